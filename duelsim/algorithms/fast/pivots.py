"""What ranking and top-k share: an order that is split into ever smaller groups."""

import functools
import math
from typing import Any

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim.algorithms.fast.bets import lead_of
from duelsim.algorithms.fast.evidence import FINEST, Bet, Tolerant
from duelsim.algorithms.fast.pairs import PairProof, needed_places
from duelsim.algorithms.fast.tally import Tally
from duelsim.protocol.requests import CompareUntil, Parallel, Steps
from duelsim.protocol.task import Task

_ROUGH_ERROR = 0.1
_SMALLEST_BATCH, _MOST_BATCHES = 8, 16
_SMALL_GROUP, _FEW_ITEMS, _LARGEST_TOP_K, _LARGEST_IF_IDLE = 8, 12, 32, 200
_MISPLACED_LINE = 1.5  # Tests that all start at once include some that a later order does not need.
_FLAT = 0.7  # Under this spread, items keep crossing the line until all have met.
_CHANCE_GAIN = 0.3  # In nats: what one more score gains by fitting noise.
_CLEAR = 0.22  # If near equals differ by this lead, a pivot's stricter tests are short too.


class PartialOrder:
    """An order of all items, in which a group is a range that no test has yet put in order."""

    def __init__(self, task: Task, size: int | None = None) -> None:
        """The guess is the first ``size`` items."""
        self.tally = Tally(task, self._guess)
        self.order = np.arange(self.tally.n)
        self._task, self._size = task, size
        self._starts = np.zeros(self.tally.n, int)  # By item: where its group begins.

    def _guess(self, scores: Floats) -> Ints:
        return np.lexsort((-scores, self._starts))[: self._size]

    def split(self, start: int, end: int, aim: float, up: float, down: float) -> Steps[int]:
        """Split a group at a pivot that about ``aim`` of it beats, and return the pivot's place.

        An item ends more than ``epsilon / 2`` too high with probability at most ``up``, and too
        low with at most ``down``.
        """
        tally, half = self.tally, self._task.epsilon / 2
        group = self.order[start:end]
        group = group[np.argsort(-tally.scores(is_fresh=False).mean[group], kind="stable")]
        index = yield from self._scout(group, aim)
        pivot, others = group[index], np.delete(group, index)
        above = np.zeros(len(others), bool)
        size = max(_SMALLEST_BATCH, self._task.capacity, len(group) // _MOST_BATCHES)
        batches = -(-len(others) // size)
        firsts = iter(range(batches))

        def lane() -> Steps[None]:
            for first in firsts:
                batch = others[first::batches]  # Near and far alike, so that bets carry over.
                rule = Tolerant(0.5 - half, 0.5 + half, up, down, tally.bettor.bet)
                verdicts = yield from tally.test_all(batch, np.full(len(batch), pivot), rule)
                above[first::batches] = verdicts.won

        if batches > 1:
            yield Parallel([lane(), lane()])  # One fills the pool while the other trails off.
        else:
            yield from lane()
        at = start + int(above.sum())
        self.order[start:end] = np.concatenate([others[above], [pivot], others[~above]])
        self._starts[pivot], self._starts[others[~above]] = at, at + 1
        return at

    def _scout(self, group: Ints, aim: float) -> Steps[int]:
        """Return the index of a pivot: the median, by rough tests, of a few likely ones."""
        # A sample of s costs about s^2 rough tests, and its error wastes len(group) / s full ones.
        size = int((4 * len(group)) ** (1 / 3)) | 1
        centre = min(len(group) - 1, int(aim * len(group)))
        size = min(size, 2 * min(centre, len(group) - 1 - centre) + 1)
        if len(group) < 2 * size or size < 3:
            return centre
        sample = centre - size // 2 + np.arange(size)
        a, b = (group[sample[side]] for side in _pairs(size))
        epsilon = self._task.epsilon
        most = math.ceil(0.25 / max(epsilon, 0.01) ** 2)  # Between near ties, either will do.
        bet = Bet(8 * epsilon, 0.5)
        rough = Tolerant(0.5 - epsilon, 0.5 + epsilon, _ROUGH_ERROR, _ROUGH_ERROR, bet, most)
        _, _, wins, votes = yield CompareUntil(self.tally.items[a], self.tally.items[b], rough)
        self.tally.keep(a, b, wins, votes)
        return int(sample[_by_wins(size, 2 * wins > votes, wins / votes)[size // 2]])

    def suits_pairs(self, start: int, end: int, annotators: float) -> bool:
        """Whether a proof by pairs should cost less than pivots, or be sooner at a fair price."""
        tally, size, k = self.tally, end - start, self._line(start)
        pairs = math.comb(size, 2) if k is None else k * (size - k)
        tests = tests_to_sort(size) if k is None else _tests_to_select(size, k)
        lead = tally.bettor.bet.edge / 4
        if size <= _SMALL_GROUP and pairs * self._length(lead, 1) <= tests * self._length(
            lead, 0.5
        ):
            return True
        # Larger groups go by the fit. It sees gaps where there are none, so it has its limits.
        fit = tally.scores(is_fresh=False)
        if k is not None and (size > _FEW_ITEMS or not tally.spare) and self._looks_flat():
            return False
        if not tally.spare:
            may_be_tied = tally.n <= _FEW_ITEMS or tally.near_lead() < _CLEAR
            return k is not None and size <= _LARGEST_TOP_K and may_be_tied
        if size > _LARGEST_IF_IDLE:
            return False
        scores, (a, b) = -np.sort(-fit.mean[self.order[start:end]]), needed_places(size, k)
        by_pairs = self._length(lead_of(scores[a] - scores[b]).clip(tally.near_lead()), 1).sum()
        by_pivots = tests * self._length(tally.near_lead(), 0.5)
        dearer = float(max(by_pairs / by_pivots, pairs / size / 7))
        if k is not None:
            dearer *= _MISPLACED_LINE
        # The further votes must take less time than the levels of pivots that they spare.
        is_sooner = (dearer - 1) * by_pivots / annotators < 5 * math.log2(size)
        if dearer > 1 + tally.spare / 2 or not is_sooner:
            return False
        tally.expect(dearer)
        return True

    def _looks_flat(self) -> bool:
        """Whether distant pairs may be as close as neighbours, which makes them dear to test."""
        tally = self.tally
        if tally.scores(is_fresh=False).spread < _FLAT:
            return True
        # A fit sees a spread even where all gaps are equal. Few items have too few votes to tell.
        further = tally.n - _FEW_ITEMS
        return further > 0 and tally.gain_of_scores() < _CHANCE_GAIN * further

    def _length(self, lead: Any, tolerance: float) -> Any:
        """Return a test's votes, up to a constant factor. Its tolerance is a share of epsilon."""
        return (lead + tolerance * max(self._task.epsilon, FINEST)) ** -2

    def sort_by_pairs(self, start: int, end: int, delta: float) -> Steps[bool]:
        """Try to prove what is needed of a group's order pair by pair. Return whether it worked."""
        proof = PairProof(self.tally, self.order[start:end].copy(), self._line(start), delta)
        order = yield from proof.run()
        if order is not None:
            self.order[start:end], self._starts[order] = order, np.arange(start, end)
        return order is not None

    def _line(self, start: int) -> int | None:
        """Return how many of the group that begins here are chosen, or None for a ranking."""
        return None if self._size is None else self._size - start


def tests_to_sort(size: int) -> float:
    """Return ``log2(size!)``, which exceeds ``size - 1`` from 3 items up."""
    return math.lgamma(size + 1) / math.log(2)


def _tests_to_select(size: int, k: int) -> float:
    """Return about how many a quickselect takes. In a large group, pivots often miss the line."""
    return (size + min(k, size - k) - 2) * min(max(math.log10(size), 1), 1.5)


def _by_wins(size: int, won: Ints, shares: Floats) -> Ints:
    """Return the order after a round robin: by pairs won, and then by shares of the votes."""
    a, b = _pairs(size)
    points = np.zeros((size, size))
    points[a, b], points[b, a] = won + shares / size, 1 - won + (1 - shares) / size
    return np.argsort(-points.sum(axis=1), kind="stable")


@functools.lru_cache(maxsize=32)
def _pairs(size: int) -> tuple[Ints, Ints]:
    a, b = np.triu_indices(size, 1)
    return a, b
