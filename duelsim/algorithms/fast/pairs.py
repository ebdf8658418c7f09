"""Proving an order pair by pair, with no pivot and no stages: lemma 4 of docs/results/proofs.md.

Each test may be off by the whole of epsilon, so a near tie costs a quarter of what it does at a
pivot. A top k needs only the pairs across its line.
"""

import math

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim.algorithms.fast.bets import likely_lead
from duelsim.algorithms.fast.evidence import Bet, Tolerant, round_down
from duelsim.algorithms.fast.tally import Tally, first_of
from duelsim.protocol.requests import Signal, Steps, Wait

_FIRST_TESTS, _RETESTS = 0.85, 0.1
LEFT_BY_PAIRS = 1 - _FIRST_TESTS - _RETESTS
"""The share of its allowance that a proof by pairs leaves, in case it fails."""

_BY_COST = 0.7  # The share of the first tests' risk that goes where it saves most: to long tests.
_BATCHES = 64  # The order is reviewed after each, and a batch ends as one.
_UNTESTED, _OPEN, _CLEARED, _LOST, _BARRED = range(5)  # What is known of "a may stand before b".


def needed_places(size: int, k: int | None) -> tuple[Ints, Ints]:
    """Return the pairs of places, earlier and later, on which a ranking or a top k rests."""
    if k is None:
        earlier, later = np.triu_indices(size, 1)
        return earlier, later
    return np.repeat(np.arange(k), size - k), np.tile(np.arange(k, size), k)


class PairProof:
    """Tests the pairs that the likeliest order of a group needs, and revises it as they end."""

    def __init__(self, tally: Tally, group: Ints, k: int | None, delta: float) -> None:
        self._tally, self._group, self._k, self._delta = tally, group, k, delta
        self._places = needed_places(len(group), k)
        self._claims = np.full((len(group), len(group)), _UNTESTED, np.int8)
        self._points = np.zeros((len(group), len(group)))
        self._retests = 0
        self._news = Signal()
        self._review()
        self._total_cost = self._costs.sum()
        # A ranking needs every pair whatever the order, so nothing is learned between batches.
        self._batches = min(_BATCHES, len(self._costs)) if tally.spare or k else 1
        self._risk_left = _BY_COST * _FIRST_TESTS * delta
        self._risk_per_cost = self._risk_left / self._total_cost
        self._least_risk = (1 - _BY_COST) * _FIRST_TESTS * delta / len(self._costs)

    def run(self) -> Steps[Ints | None]:
        """Return the group in a proved order, or None if its verdicts allow none."""
        # Tests that run beside each other miss what the others find, so only enough to fill a pool.
        lanes = min(math.ceil(self._tally.task.capacity / 8), self._batches)
        return (yield from first_of([self._lane() for _ in range(lanes)]))

    def _lane(self) -> Steps[Ints | None]:
        while True:
            if self._is_stale:
                self._review()
            a, b = self._earlier, self._later
            claims = self._claims[a, b]
            if (claims == _CLEARED).all():
                return self._group[self._order]
            untested = claims == _UNTESTED
            if untested.any():
                yield from self._test(a[untested], b[untested], self._costs[untested])
                continue
            # Until their other tests have ended, the order of two items may yet change.
            is_busy = np.zeros(len(self._group), bool)
            is_busy[a[claims == _OPEN]] = is_busy[b[claims == _OPEN]] = True
            upsets = np.flatnonzero((claims == _LOST) & ~is_busy[a] & ~is_busy[b])
            if len(upsets):
                yield from self._retest(a[upsets[0]], b[upsets[0]])
            elif is_busy.any():
                yield Wait(self._news)
            else:
                return None

    def _review(self) -> None:
        """Order the items by pairs won, where the fit stands in for verdicts to come."""
        self._is_stale = False
        scores = self._tally.scores(is_fresh=self._k is not None).mean[self._group]
        points = np.where(self._points, self._points, np.sign(scores[:, None] - scores))
        self._order = np.lexsort((-scores, -points.sum(axis=1)))
        a, b = (self._order[side] for side in self._places)
        leads = likely_lead(scores[a] - scores[b])
        closest = np.argsort(leads)  # They take longest, and are likeliest to change the order.
        self._earlier, self._later = a[closest], b[closest]
        self._costs = (leads[closest] + self._tally.task.epsilon) ** -2

    def _test(self, a: Ints, b: Ints, costs: Floats) -> Steps[None]:
        """Test the first of these pairs, and as many more as make up a batch."""
        tally, epsilon = self._tally, self._tally.task.epsilon
        size = min(
            len(a), 1 + int(np.searchsorted(costs.cumsum(), self._total_cost / self._batches))
        )
        a, b, cost = a[:size], b[:size], costs[:size].mean()
        risk = min(self._risk_left / size, self._risk_per_cost * cost)
        error = self._delta if len(self._group) == 2 else round_down(self._least_risk + risk)
        self._risk_left -= size * max(0, error - self._least_risk)
        bet = tally.bettor.bet_on(cost**-0.5 - epsilon) if self._batches > 1 else tally.bettor.bet
        rule = Tolerant(0.5 - epsilon, 0.5 + epsilon, error, error, bet)
        self._claims[a, b] = self._claims[b, a] = _OPEN
        won, _, wins, votes = yield from tally.test_all(self._group[a], self._group[b], rule)
        winners, losers = np.where(won, a, b), np.where(won, b, a)
        self._claims[winners, losers], self._claims[losers, winners] = _CLEARED, _LOST
        tie_break = (2 * wins / votes - 1) / len(self._group)
        self._score(a, b, np.where(won, 1, -1) + tie_break)

    def _retest(self, loser: int, winner: int) -> Steps[None]:
        """Near ties may form cycles. A loser that is placed first must show that it is close."""
        tally, epsilon = self._tally, self._tally.task.epsilon
        self._retests += 1
        error = round_down(_RETESTS * self._delta / (self._retests * (self._retests + 1)))
        # A wrong rejection costs only votes, so it may be likely.
        rule = Tolerant(0.5 - epsilon, 0.5 - epsilon / 2, error, 0.1, Bet(0.0, 0.8))
        self._claims[loser, winner] = _OPEN
        is_close = (yield from tally.test(self._group[loser], self._group[winner], rule)).won
        self._claims[loser, winner] = _CLEARED if is_close else _BARRED
        self._score(winner, loser, self._points[winner, loser] if is_close else 3)

    def _score(self, a: Ints | int, b: Ints | int, points: Floats | float) -> None:
        self._points[a, b], self._points[b, a] = points, -points
        self._is_stale = True
        self._news.fire()
