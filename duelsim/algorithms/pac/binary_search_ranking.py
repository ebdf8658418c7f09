"""BINARY-SEARCH-RANKING, from "Maximum Selection and Ranking under Noisy Comparisons".

As in the paper, anchors run from worst to best. They are numbered from 1, and bin ``k`` lies
between anchors ``k`` and ``k + 1``.
"""

import functools
import math

import numpy as np
from attrs import frozen

from duelsim._support import validate
from duelsim._support.arrays import Ints
from duelsim.algorithms.common.sizes import sample_size
from duelsim.algorithms.common.sorting import ProvisionalOrder
from duelsim.algorithms.common.tree_walk import tree_walk
from duelsim.algorithms.pac.compare import ICML_SOURCE
from duelsim.algorithms.pac.merge_rank import merge_rank, rank
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Compare, Parallel, Steps
from duelsim.protocol.task import Task

_FEWEST_ITEMS = 94  # From here up, n / ln^3 n is at least 1.


@algorithm(goal="ranking", assumes=["sst", "sti"], source=ICML_SOURCE)
def binary_search_ranking(task: Task, anchors: int | None = None) -> Steps[list[int]]:
    """Rank a few random anchors, search for each other item's bin among them, and rank the bins.

    Cost: O(n log n (log log n)^3 / epsilon^2) votes, with constants so large that ``merge_rank``
    is cheaper at any size that can be run. All searches run side by side, and so do all bins.

    There are ``n / ln^3 n`` anchors unless ``anchors`` says otherwise. Below 94 items that makes
    none, and this is ``merge_rank``. The paper fixes delta at ``1 / n``. A smaller delta is
    honoured: confidences shrink in proportion, and counts use ``ln(1 / delta)`` for ``ln n``.

    A test past 2^19 votes is checked at counts 2% apart, for up to 2% more votes.
    """
    n = len(task.items)
    if anchors is None:
        anchors = int(n / math.log(n) ** 3) if n >= _FEWEST_ITEMS else 0
    count = min(validate.count("anchors", anchors, 0), n)
    if not count:
        return (yield from merge_rank(task))
    delta, accuracy = min(task.delta, 1 / n), task.epsilon / 15
    shuffled, standings = task.rng.permutation(task.items).tolist(), ProvisionalOrder(task)

    task.phase("rank_anchors", anchors=count)
    ranked = yield from rank(shuffled[:count], task.epsilon / 16, delta / n**5, standings.spread)
    ladder, others = Ladder(ranked[::-1], accuracy, -math.log(delta)), shuffled[count:]
    width = 1 / (count + 1)  # Of a bin, in the standings.

    def search(item: int) -> Steps[int]:
        k = yield from ladder.find_bin(item)
        standings.place([item], (k + 0.5) * width)
        return k

    task.phase("search")
    bins = np.array((yield Parallel([search(item) for item in others])), np.int64)
    near = yield from ladder.near_anchors(np.array(others, np.int64), bins)
    beside: list[list[int]] = [[], *([anchor] for anchor in ladder.anchors)]
    between: list[list[int]] = [[] for _ in beside]
    for item, k, anchor in zip(others, bins.tolist(), near.tolist(), strict=True):
        (beside[anchor] if anchor else between[k]).append(item)

    def rank_bin(k: int) -> Steps[list[int]]:
        standings.place(beside[k], k * width)
        report = functools.partial(standings.spread, low=k * width, high=(k + 1) * width)
        inside = yield from rank(between[k], accuracy, delta / n**3, report)
        return inside + beside[k][::-1]

    task.phase("rank_bins")
    runs = yield Parallel([rank_bin(k) for k in reversed(range(count + 1))])
    return [item for run in runs for item in run]


@frozen
class Ladder:
    """The ranked anchors, and the tests that place an item among them."""

    anchors: list[int]
    accuracy: float
    log_n: float

    @property
    def probe_votes(self) -> int:
        """Enough votes to know a chance to within the accuracy, all but surely."""
        return sample_size(10 * self.log_n, self.accuracy)

    def find_bin(self, item: int) -> Steps[int]:
        """INTERVAL-BINARY-SEARCH: return the item's bin, or that of an anchor close to it."""
        votes, steps = sample_size(10, self.accuracy), math.ceil(30 * self.log_n)
        walk = yield from tree_walk(item, self.anchors, votes, steps)
        if walk.confirmations > 10 * self.log_n:
            return walk.low
        # A walk that does not settle has met an anchor that is nearly the item's equal.
        return (yield from self.bisect(item, sorted(walk.visited - {len(self.anchors) + 1})))

    def bisect(self, item: int, met: list[int]) -> Steps[int]:
        """BINARY-SEARCH: return one of ``met`` that is close to the item, or the last it beats."""
        low, high = 0, len(met) - 1
        while low < high:
            middle = (low + high + 1) // 2
            wins = yield Compare(item, self.anchors[met[middle] - 1], self.probe_votes)
            lead = wins / self.probe_votes - 0.5
            if abs(lead) <= 3 * self.accuracy:
                return met[middle]
            low, high = (middle, high) if lead > 0 else (low, middle - 1)
        return met[low]

    def near_anchors(self, items: Ints, bins: Ints) -> Steps[Ints]:
        """Return for each item the end of its bin that it is close to, or 0 for neither."""
        near, anchors = np.zeros_like(bins), np.array(self.anchors)
        for ends in (bins, bins + 1):
            asked = np.flatnonzero((near == 0) & (ends >= 1) & (ends <= len(anchors)))
            wins = yield Compare(items[asked], anchors[ends[asked] - 1], self.probe_votes)
            close = asked[abs(wins / self.probe_votes - 0.5) <= 6 * self.accuracy]
            near[close] = ends[close]
        return near
