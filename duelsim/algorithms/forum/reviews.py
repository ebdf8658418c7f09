"""The forum's reviews, compiled: which one comes next, and what its answer does to the estimates.

The estimates follow the paper's update, which is Elo's rule with a step that shrinks. Of the step,
only "2", "0.5" and "(1 + k)" are legible in the scan that this follows. It is read as
``2 / (1 + k)^0.5``, since the other shrinking readings have finite sums and would freeze the
estimates.

In the queue's tournament an item waits in the line, is away from it for a match, or has lost and
is in the database. So matches that overlap never share a queued item. Plain sampling has no line.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from duelsim._support.arrays import Floats
from duelsim._support.compiled import inlined, lean_entry, record
from duelsim._support.eligibility import PASSES
from duelsim.algorithms.common.allowed_pairs import (
    Restrictions,
    may_judge,
    may_pair,
    may_rate,
    nearest_pair_finder,
)
from duelsim.algorithms.forum import standings
from duelsim.algorithms.forum.standings import Standings, arm_at
from duelsim.protocol.policy import CompiledPolicy
from duelsim.protocol.requests import Vote

_CALLS_BACK, _THUMB = CompiledPolicy.CALLS_BACK, CompiledPolicy.THUMB
SAMPLING, THUMBS, QUEUE = range(3)
_MOST_SKIPS = 3
"""After so many an item leaves the queue, where everyone in turn might otherwise skip it."""
PLAN = record(
    mechanism="i8",
    allowance="f8",  # The reviews that an arrival pays for, beside those that shorten the queue.
    threshold="i8",
    scale="f8",
    power="f8",
    most_in_flight="i8",
    arrived="i8",
    admitted="i8",  # Those of them that are in the standings.
    allowance_used="i8",
    started="i8",
    answered="i8",
    away="i8",  # From the line, for a match.
    retired="i8",
    recorded="i8",  # How many had retired at the last callback.
    turns="i8",
    most_asked="i8",  # The most reviews of one item, answered or not.
    known_steps="i8",
)
POST = record(
    score="f8",
    head_start="f8",
    reviews="i8",
    asked="i8",
    skips="i4",  # Of its matches, since the last that was judged.
    opponent="i4",  # In its match for the queue.
    is_away="?",
)


class Reviews(NamedTuple):
    plan: Any
    posts: Any
    steps: Floats
    """A user's function of k, as far as it is known. Empty for the plan's scale and power."""
    ranked: Standings
    """Every item, by discounted estimate."""
    weight_up_to: Floats
    """The sums of r^-gamma."""
    line: Standings
    """The items that wait, by their turn."""
    waiting: Standings
    """The same, by estimate."""
    database: Standings
    restrictions: Restrictions
    rng: np.random.Generator


@inlined
def _logistic(lead: float) -> float:
    return 0.5 + 0.5 * math.tanh(lead / 2)  # Unlike exp, it cannot overflow.


@inlined
def _move(state: Reviews, arm: int, surprise: float) -> None:
    plan, post = state.plan[0], state.posts[arm]
    if len(state.steps):
        step = state.steps[min(post.reviews, len(state.steps) - 1)]
    else:
        step = plan.scale * (1.0 + post.reviews) ** -plan.power
    post.score += step * surprise
    post.reviews += 1
    standings.move(state.ranked, arm, post.score + post.head_start)
    if plan.mechanism == QUEUE:
        standings.move(state.waiting, arm, post.score)
        standings.move(state.database, arm, post.score)


@inlined
def _update_estimates(state: Reviews, winner: int, loser: int) -> None:
    """Move both, by more if the result was a surprise. A thumb is a match with a score of 0."""
    of_winner = 0.0 if winner == _THUMB else state.posts[winner].score
    of_loser = 0.0 if loser == _THUMB else state.posts[loser].score
    surprise = _logistic(of_loser - of_winner)
    for arm, change in ((winner, surprise), (loser, -surprise)):
        if arm != _THUMB:
            _move(state, arm, change)


@inlined
def _allowance_left(plan: Any) -> int:
    # The margin keeps 0.29 * 100 from falling short of 29.
    return int(min(plan.allowance * plan.arrived + 1e-6, 2.0**62)) - int(plan.allowance_used)


@inlined
def _ready(plan: Any) -> int:
    """Return how many reviews could start now."""
    ready = _allowance_left(plan)
    if plan.mechanism == QUEUE:
        in_line = plan.arrived - plan.retired - plan.away
        # Reviews that stood in for barred matches may have overdrawn the allowance.
        unstarted_matches = plan.arrived - 1 - (plan.started - plan.allowance_used)
        ready = min(max(ready, 0) + in_line // 2, ready + unstarted_matches)
    room = plan.most_in_flight - (plan.started - plan.answered)
    return int(min(ready, room)) if plan.arrived > 1 else 0


@lean_entry
def count_arrival(plan: Any) -> int:
    """Let one more item in, and return how many more reviews could start."""
    before = _ready(plan[0])
    plan[0].arrived += 1
    return _ready(plan[0]) - before


@inlined
def is_ready(state: Reviews) -> bool:
    """Also True if a departure is to be recorded now, and no lane's end will bring Python in."""
    plan = state.plan[0]
    return _ready(plan) > 0 or (plan.retired != plan.recorded and plan.started > plan.answered)


@inlined
def _join_line(state: Reviews, arm: int) -> None:
    plan = state.plan[0]
    plan.turns += 1
    standings.add(state.line, arm, 0.0, plan.turns)
    standings.add(state.waiting, arm, state.posts[arm].score, plan.turns)


@inlined
def _admit_arrivals(state: Reviews) -> None:
    plan = state.plan[0]
    for arm in range(plan.admitted, plan.arrived):
        standings.add(state.ranked, arm, state.posts[arm].head_start, arm)
        if plan.mechanism == QUEUE:
            _join_line(state, arm)
    plan.admitted = plan.arrived


_nearest_pair = nearest_pair_finder(arm_at)


@inlined
def _draw_place(state: Reviews, places: int) -> int:
    """Return ``r - 1`` for a rank ``r`` up to ``places``, drawn in proportion to r^-gamma."""
    weight = state.rng.random() * state.weight_up_to[places - 1]
    return int(np.searchsorted(state.weight_up_to[: places - 1], weight, "right"))


@inlined
def _sampled_review(state: Reviews, annotator: int) -> tuple[int, int]:
    """Compare a drawn rank with the next one down, or rate it. If that is barred, look nearby."""
    n, ranked, restrictions = state.plan[0].arrived, state.ranked, state.restrictions
    if state.plan[0].mechanism != THUMBS:
        return _nearest_pair(restrictions, annotator, ranked, n, _draw_place(state, n - 1))
    place = _draw_place(state, n)
    for step in range(n):
        arm = arm_at(ranked, (place + step) % n)
        if may_rate(restrictions, annotator, arm):
            return arm, _THUMB
    return PASSES, PASSES


@inlined
def _distance(state: Reviews, a: int, b: int) -> float:
    return math.inf if b < 0 else float(abs(state.posts[a].score - state.posts[b].score))


@inlined
def _closest_allowed(state: Reviews, annotator: int, head: int, rivals: Standings) -> int:
    """Return the rival with the closest estimate whom the annotator may set against it, or -1."""
    score, size = state.posts[head].score, standings.size(rivals)
    rival = standings.closest(rivals, score) if size else -1
    if rival < 0 or may_pair(state.restrictions, annotator, head, rival):
        return rival
    middle, best = standings.count_above(rivals, score), -1
    for start, end, step in ((middle, size, 1), (middle - 1, -1, -1)):
        for place in range(start, end, step):
            other = arm_at(rivals, place)
            if may_pair(state.restrictions, annotator, head, other):
                if _distance(state, head, other) < _distance(state, head, best):
                    best = other
                break
    return best


@inlined
def _call_up(state: Reviews, arm: int, opponent: int) -> None:
    standings.remove(state.line, arm)
    if standings.holds(state.waiting, arm):
        standings.remove(state.waiting, arm)
    state.posts[arm].is_away, state.posts[arm].opponent = True, opponent
    state.plan[0].away += 1


@inlined
def _match(state: Reviews, annotator: int) -> tuple[int, int]:
    """Set the head of the line against the closest estimate. If that is barred, try the next."""
    plan, length = state.plan[0], standings.size(state.line)
    for place in range(length - 1):
        head = arm_at(state.line, place)
        if not may_judge(state.restrictions, annotator, head):
            continue
        standings.remove(state.waiting, head)
        rival = _closest_allowed(state, annotator, head, state.waiting)
        if length <= plan.threshold and _allowance_left(plan) > 0:
            outsider = _closest_allowed(state, annotator, head, state.database)
            if _distance(state, head, outsider) < _distance(state, head, rival):
                plan.allowance_used += 1
                _call_up(state, head, outsider)
                return head, outsider
        if rival >= 0:
            _call_up(state, head, rival)
            _call_up(state, rival, head)
            return head, rival
        standings.add(state.waiting, head, state.posts[head].score, state.line[head].turn)
    return PASSES, PASSES


@inlined
def choose(state: Reviews, t: int, annotator: int) -> tuple[int, int]:
    """Return the queue's next match, or else a sampled review, which the allowance pays for."""
    plan = state.plan[0]
    lacks_step = plan.known_steps < min(plan.most_asked + 1, len(state.steps))
    if lacks_step or plan.retired != plan.recorded:
        return _CALLS_BACK, _CALLS_BACK
    if _ready(plan) <= 0:
        return -1, -1
    _admit_arrivals(state)
    a = b = PASSES
    if plan.mechanism == QUEUE:
        a, b = _match(state, annotator)
    if a < 0:
        a, b = _sampled_review(state, annotator)
        if a < 0:
            return a, b
        plan.allowance_used += 1
    plan.started += 1
    for arm in (a, b):
        if arm != _THUMB:
            state.posts[arm].asked += 1
            plan.most_asked = max(plan.most_asked, state.posts[arm].asked)
    return a, b


@inlined
def _comes_back(state: Reviews, arm: int, opponent: int) -> bool:
    """Return whether a review was this arm's match in the queue, and if so end its absence.

    Should a sampled review of the same two overlap their match, the first to end counts as it.
    """
    if arm == _THUMB or not (state.posts[arm].is_away and state.posts[arm].opponent == opponent):
        return False
    state.posts[arm].is_away = False
    state.plan[0].away -= 1
    return True


@inlined
def _retire(state: Reviews, arm: int) -> None:
    state.plan[0].retired += 1
    standings.add(state.database, arm, state.posts[arm].score, state.plan[0].retired)


@inlined
def update(state: Reviews, vote: Vote) -> None:
    """Update both estimates. In the queue, the winner goes to the tail and the loser leaves."""
    plan, winner, loser = state.plan[0], vote.winner, vote.loser
    _admit_arrivals(state)
    _update_estimates(state, winner, loser)
    plan.answered += 1
    winner_is_queued = _comes_back(state, winner, loser)
    if winner_is_queued:
        state.posts[winner].skips = 0
        _join_line(state, winner)
    if _comes_back(state, loser, winner):
        _retire(state, loser)
        if not winner_is_queued:
            plan.allowance_used -= 1  # It shortened the queue after all.


@inlined
def forget(state: Reviews, a: int, b: int) -> None:
    """Take back a review that was skipped. Queued items go to the tail."""
    plan, queued = state.plan[0], 0
    _admit_arrivals(state)
    for arm, opponent in ((a, b), (b, a)):
        if _comes_back(state, arm, opponent):
            queued += 1
            state.posts[arm].skips += 1
            if state.posts[arm].skips < _MOST_SKIPS or plan.retired + 1 == plan.arrived:
                _join_line(state, arm)
            else:
                _retire(state, arm)
                plan.allowance_used -= 1  # The review that it would have lost is spare.
    plan.started -= 1
    if queued < 2:
        plan.allowance_used -= 1
