"""The sequential tests of the two papers that Falahatgar et al. published in 2017."""

import functools
import math

import numpy as np
from attrs import evolve

from duelsim.algorithms.common.sizes import rounds_to_next_look, sample_size
from duelsim.algorithms.common.sorting import Duel, by_test
from duelsim.protocol.requests import Compare, CompareUntil, Steps
from duelsim.protocol.rules import Hoeffding

SOURCE = "Falahatgar, Hao, Orlitsky, Pichapati and Ravindrakumar, NeurIPS 2017"
ICML_SOURCE = "Falahatgar, Orlitsky, Pichapati and Suresh, ICML 2017"

_EVERY_VOTE_UP_TO = 1 << 19


@functools.lru_cache(maxsize=256)
def compare_rule(low: float, high: float, delta: float) -> Hoeffding:
    """Return COMPARE(a, b, low, high, delta), with the early stopping of appendix A.1.

    With probability ``1 - delta``, ``a`` wins if its chance is at least ``1/2 + high``, and loses
    if it is at most ``1/2 + low``. Early stops err with at most ``0.42 delta`` and the final
    count with ``delta / 2``.
    """
    cap = sample_size(2 * math.log(2 / delta), high - low)
    return Hoeffding(delta, threshold=0.5 + (low + high) / 2, cap=cap)


@functools.lru_cache(maxsize=256)
def duel_rule(epsilon: float, delta: float) -> Hoeffding:
    """Return the test of the ICML paper, which that paper also calls COMPARE.

    With probability ``1 - delta``, an item that is better by at least ``epsilon`` wins.
    """
    return Hoeffding(delta, cap=sample_size(math.log(2 / delta) / 2, epsilon), slack=epsilon)


@functools.lru_cache(maxsize=256)
def fine_duel(epsilon: float, delta: float) -> Duel:
    """Return ``duel_rule`` as a duel, for an epsilon so small that it may take millions of votes.

    Past half a million, it looks at counts 2% apart. Finding the very vote at which so long a test
    ends takes boundaries that no other test will use.
    """
    rule = duel_rule(epsilon, delta)
    if rule.last_vote <= _EVERY_VOTE_UP_TO:
        return functools.partial(by_test, rule)
    opening, counts = evolve(rule, cap=None, max_votes=_EVERY_VOTE_UP_TO), [_EVERY_VOTE_UP_TO]
    while counts[-1] < rule.last_vote:
        counts.append(min(counts[-1] + rounds_to_next_look(counts[-1]), rule.last_vote))
    lowers, uppers = rule.bounds(np.array(counts[1:], float))
    looks = list(zip(np.diff(counts).tolist(), lowers.tolist(), uppers.tolist(), strict=True))

    def duel(a: int, b: int) -> Steps[bool]:
        won, decided, wins, _ = yield CompareUntil(a, b, opening)
        if decided:
            return bool(won)
        for votes, lower, upper in looks:
            wins += yield Compare(a, b, votes)
            if not lower < wins < upper:
                break
        return bool(2 * wins > lower + upper)

    return duel
