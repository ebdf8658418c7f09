"""Choosing the next pair, compiled, in O(log n) time.

An item's *worth* is how much the goal gains as its variance falls. The worthiest item plays the
partner with whom a vote is expected to gain most. Partners are sought among its neighbours in
score, with whom a vote tells most, and among the other worthy items.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim._support.compiled import Entry, inlined, record
from duelsim._support.eligibility import PASSES
from duelsim.algorithms.common.allowed_pairs import Restrictions, may_judge, may_pair
from duelsim.estimation.propagation import Belief, annotator_row, observe
from duelsim.protocol.requests import Vote

PLAN = record(
    k="i8",  # How many items are wanted, or 0 for a ranking.
    cutoff="f8",  # The score above which k items are expected.
    max_shown="i8",
    arrived="i8",
    admitted="i8",  # Those that have arrived and have a worth.
    sorted="i8",  # Those that had been admitted at the last renewal.
    started="i8",
    allowed="i8",  # How many duels may have started, until more items arrive.
)
ITEM = record(worth="f8", variance="f8", in_flight="i8", shown="i8", skips="i8")
DOUBT = record(
    guesses="f8",  # The chance that an annotator is guessing.
    differs="f8",  # The chance that they guess or have a taste of their own.
)

_NEIGHBOURS = 24
_BLOCKS = 32
_PROBE_SHARE = 0.05
"""Of pairs that are uneven on purpose. Near-equals alone would hide the scale of the scores."""
_TEST_SHARE, _DOUBTFUL = 0.6, 0.05
"""Of pairs that are easy on purpose, for an annotator with this chance of guessing."""
_OWN_ITEMS = 8
"""So many items are shown again and again to one who does not agree with the others."""
_UNSEEN = 1e100
"""The urgency of an item's first vote. An early leader could otherwise take the whole budget."""
_LONG_SHOT = 0.003
"""Keeps some worth in items far from the cutoff, so that none is written off for good."""
_GREED = 0.7
"""Narrows the search for a top k. Among k places a slip costs little, so it pays to be greedy."""


class Selection(NamedTuple):
    belief: Belief
    plan: Any
    items: Any
    leaders: Ints
    """A binary tree from node 1, with a leaf for each item. A node holds its most urgent item."""
    urgency: Floats
    """By item; negative if it cannot be shown. One more entry stands for no item."""
    by_score: Ints
    sorted_scores: Floats
    meetings: Any
    """How often each pair has met, hashed. A clash only makes a pair look less fresh."""
    doubts: Any
    """For each row of the belief's ``kinds``."""
    restrictions: Restrictions
    set_aside: Ints
    """Room for the items that an annotator has no pair for."""
    rng: np.random.Generator


@inlined
def _information(gap: float, variance: float) -> float:
    """Return about what share of a gap's squared variance one vote is expected to remove."""
    blur = 1 + math.pi / 8 * variance
    t = gap * gap / blur
    return 1 / (blur * (4 + t + t * t / 12))  # The series of 2 + 2 cosh.


@inlined
def _reach(state: Selection, variance: float) -> float:
    """Return the deviation with which an item is taken to reach for the cutoff."""
    # What rests on the prior is less sure than it looks, since the spread is only a guess.
    unproven = variance / state.belief.totals[0].spread ** 2
    return (1.0 if state.plan[0].k == 1 else _GREED) * math.sqrt(variance * (1 + unproven / 2))


@inlined
def _place(state: Selection, score: float) -> int:
    low, high = 0, state.plan[0].sorted
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if state.sorted_scores[middle] < score else (low, middle)
    return int(low)


@inlined
def _near(state: Selection, score: float, reach: float) -> tuple[int, int]:
    """Return the places within reach of a score, as a half-open range."""
    return _place(state, score - reach), _place(state, score + reach)


@inlined
def _crowding(state: Selection, item: int, variance: float) -> float:
    """Return how fast the expected number of wrongly ordered pairs grows with the variance."""
    mean = state.belief.mean
    low, high = _near(state, mean[item], 3.5 * math.sqrt(variance))
    stride, total = 1 + (high - low) // _NEIGHBOURS, 0.0
    for place in range(low + stride // 2, high, stride):
        other = state.by_score[place]
        if other != item:
            both = variance + state.items[other].variance
            z = (mean[item] - mean[other]) ** 2 / (2 * both)
            total += 1 / ((1 + z + z * z / 2 + z * z * z / 4) * math.sqrt(both))
    return stride * total + 1e-9


@inlined
def _assess(state: Selection, item: int) -> None:
    """Work out an item's worth, counting its votes in flight as if they were back."""
    plan, row = state.plan[0], state.items[item]
    known = 1 / state.belief.precision[item]
    variance = 1 / (1 / known + row.in_flight / (4 + known))
    if plan.k:
        z = (state.belief.mean[item] - plan.cutoff) / _reach(state, variance)
        z = min(z, 0.0) if plan.k == 1 else z  # The leader is never safe from the next rival.
        weight = (math.exp(-z * z / 2) + _LONG_SHOT / (1 + z**4 / 4)) / math.sqrt(variance)
    else:
        weight = _crowding(state, item, variance)
    # An item that nobody can judge stays uncertain, and would be asked for again and again.
    row.variance, row.worth = variance, weight * variance**2 * 0.5**row.skips
    urgency = row.worth if row.shown or row.skips else _UNSEEN
    state.urgency[item] = urgency if row.shown < plan.max_shown else -1.0


@inlined
def _settle(state: Selection, node: int) -> None:
    a, b = state.leaders[2 * node], state.leaders[2 * node + 1]
    state.leaders[node] = a if state.urgency[a] >= state.urgency[b] else b


@inlined
def _promote(state: Selection, item: int) -> None:
    """Tell the tree that an item's urgency has changed."""
    node = (len(state.leaders) // 2 + item) // 2
    while node:
        _settle(state, node)
        node //= 2


@inlined
def _meeting(state: Selection, a: int, b: int) -> tuple[int, int]:
    return max(a, b), min(a, b) % state.meetings.shape[1]


@inlined
def _may_pair(state: Selection, annotator: int, a: int, b: int) -> bool:
    return may_pair(state.restrictions, annotator, a, b)


@inlined
def _any_partner(state: Selection, item: int, annotator: int) -> int:
    """Return an item that the annotator may set against this one, or -1."""
    if not may_judge(state.restrictions, annotator, item):
        return -1
    other, admitted = state.leaders[1], state.plan[0].admitted
    for _ in range(admitted):
        if state.urgency[other] >= 0 and _may_pair(state, annotator, item, other):
            return int(other)
        other = (other + 1) % admitted
    return -1


@inlined
def _partner(state: Selection, item: int, annotator: int, best: int) -> int:
    """Return the best of the item's neighbours and of the most urgent item in each block."""
    mean, own = state.belief.mean, state.items[item]
    low, high = _near(state, mean[item], math.sqrt(1 + own.variance))
    stride = 1 + (high - low) // _NEIGHBOURS
    low += int(state.rng.random() * stride)
    blocks = min(_BLOCKS, len(state.leaders) // 2)
    most = 0.0
    for candidate in range(blocks + max(high - low + stride - 1, 0) // stride):
        if candidate < blocks:
            other = state.leaders[blocks + candidate]
        else:
            other = state.by_score[low + (candidate - blocks) * stride]
        if state.urgency[other] < 0:
            continue
        both = own.variance + state.items[other].variance
        gain = _information(mean[item] - mean[other], both) * (own.worth + state.items[other].worth)
        if gain > most:
            # The belief treats items as independent, so it overrates another vote on one pair.
            gain /= 1 + both * state.meetings[_meeting(state, item, other)] / 2
            if gain > most and _may_pair(state, annotator, item, other):
                best, most = other, gain
    return int(best)


@inlined
def _uneven_partner(state: Selection, item: int, annotator: int, best: int, easy: bool) -> int:
    """Return a distant partner. Only uneven pairs show the spread, or who is guessing."""
    most = -1.0
    for _ in range(8 if easy else 4):
        other = int(state.rng.random() * state.plan[0].admitted)
        gap = state.belief.mean[item] - state.belief.mean[other]
        both = state.items[item].variance + state.items[other].variance
        gain = gap * gap * (1 / (1 + both) if easy else _information(gap, both))
        if state.urgency[other] >= 0 and gain > most and _may_pair(state, annotator, item, other):
            best, most = other, gain
    return int(best)


@inlined
def _own_pair(state: Selection, annotator: int) -> tuple[int, int]:
    """Return two of an annotator's few items. Only those who are honest agree with themselves."""
    admitted = state.plan[0].admitted
    size = min(_OWN_ITEMS, admitted)
    first = int(state.rng.random() * size)
    second = (first + 1 + int(state.rng.random() * (size - 1))) % size
    return (annotator * size + first) % admitted, (annotator * size + second) % admitted


@inlined
def _review(state: Selection, item: int) -> None:
    _assess(state, item)
    _promote(state, item)


@inlined
def _first_allowed(state: Selection, annotator: int) -> tuple[int, int]:
    """Return the most urgent item for which the annotator has a partner, and one such, or -1."""
    item = other = -1
    tried = 0
    while other < 0 and state.urgency[state.leaders[1]] >= 0:
        item = state.set_aside[tried] = state.leaders[1]
        tried += 1
        state.urgency[item] = -1  # So that it is not its own partner.
        _promote(state, item)
        if state.urgency[state.leaders[1]] >= 0:
            other = _any_partner(state, item, annotator)
    for at in range(tried if other < 0 else tried - 1):
        _review(state, state.set_aside[at])
    return item, other


@inlined
def choose(state: Selection, _: int, annotator: int) -> tuple[int, int]:
    """Return the next pair, or -1 if no more is allowed or fewer than two items may be shown."""
    plan, belief = state.plan[0], state.belief
    while plan.admitted < plan.arrived:
        _review(state, plan.admitted)
        plan.admitted += 1
    if plan.started >= plan.allowed:
        return -1, -1
    item, other = _first_allowed(state, annotator)
    if other < 0:
        return (PASSES if state.restrictions.eligibility.terms[0].is_used else -1), -1

    doubt = state.doubts[annotator_row(belief, annotator)]
    chance = state.rng.random() if belief.totals[0].rows >= plan.admitted else 1.0
    is_test = annotator >= 0 and doubt.guesses > _DOUBTFUL and chance < _TEST_SHARE
    if is_test or chance < _PROBE_SHARE:
        other = _uneven_partner(state, item, annotator, other, is_test)
    else:
        other = _partner(state, item, annotator, other)
    if is_test and doubt.differs > 0.5:
        _review(state, item)
        a, b = _own_pair(state, annotator)
        if min(state.urgency[a], state.urgency[b]) >= 0 and _may_pair(state, annotator, a, b):
            item, other = a, b
    plan.started += 1
    meeting = _meeting(state, item, other)
    state.meetings[meeting] = min(state.meetings[meeting] + 1, 255)
    _count_in_flight(state, item, other, 1)
    return item, other


@inlined
def _count_in_flight(state: Selection, a: int, b: int, votes: int) -> None:
    for each in (a, b):
        state.items[each].in_flight += votes
        state.items[each].shown += votes
        _review(state, each)


@inlined
def forget(state: Selection, a: int, b: int) -> None:
    """Take back a pair that was skipped."""
    state.plan[0].started -= 1
    state.items[a].skips += 1
    state.items[b].skips += 1
    _count_in_flight(state, a, b, -1)


@inlined
def update(state: Selection, vote: Vote) -> None:
    """Learn from a vote."""
    observe(state.belief, vote.winner, vote.loser, 0.5 if vote.tie else 1.0, vote.annotator)
    for each in (vote.winner, vote.loser):
        state.items[each].in_flight -= 1
        state.items[each].skips = 0
        _review(state, each)


@inlined
def _cutoff(state: Selection) -> float:
    """Return the score that k items are expected to exceed, by Newton's method in a bracket."""
    plan, belief = state.plan[0], state.belief
    wanted, reach = min(plan.k, plan.sorted - 0.5), 6 * belief.totals[0].spread
    low, high = state.sorted_scores[0] - reach, state.sorted_scores[plan.sorted - 1] + reach
    cutoff = min(max(plan.cutoff, low), high)
    for _ in range(40):
        above = slope = 0.0
        for item in range(plan.sorted):
            sharpness = 1 / _reach(state, 1 / belief.precision[item])
            z = (cutoff - belief.mean[item]) * sharpness
            if z < 6:
                above += math.erfc(z / math.sqrt(2)) / 2
                slope += math.exp(-z * z / 2) * sharpness / math.sqrt(2 * math.pi)
        if abs(above - wanted) < 0.002:
            break
        low, high = (cutoff, high) if above > wanted else (low, cutoff)
        step = cutoff + (above - wanted) / max(slope, 1e-300)
        cutoff = step if low < step < high else (low + high) / 2
    return float(cutoff)


@Entry
def renew(state: Selection) -> None:
    """Assess every item that has arrived afresh. They must have been sorted by score."""
    plan = state.plan[0]
    plan.admitted = plan.sorted = plan.arrived
    if plan.k:
        plan.cutoff = _cutoff(state)
    for item in range(plan.arrived):
        state.items[item].variance = 1 / state.belief.precision[item]
    for item in range(plan.arrived):
        _assess(state, item)
    for node in range(len(state.leaders) // 2 - 1, 0, -1):
        _settle(state, node)
