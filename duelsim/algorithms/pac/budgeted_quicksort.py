"""Budgeted quicksort, from which PLPAC and PLPAC-AMPR draw their pairwise estimates.

A sort counts as one duel of every pair that it separates, even if the two never met. Only under
Plackett-Luce does that give their true chance.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from duelsim._support.arrays import Ints
from duelsim._support.compiled import Entry
from duelsim.algorithms.common.sizes import rounds_to_next_look
from duelsim.protocol.requests import Compare, Steps
from duelsim.protocol.task import Task

_CELLS_PER_BATCH = 1 << 24


def rounds_together(done: int, size: int) -> int:
    """Return how many sorts of ``size`` items to run before the next look, in bounded memory."""
    return max(1, min(rounds_to_next_look(done), _CELLS_PER_BATCH // size**2))


def budgeted_quicksorts(
    task: Task, items: Ints, sizes: Ints, budgets: ArrayLike, rounds: int, above: Ints
) -> Steps[None]:
    """Sort each block of ``items`` ``rounds`` times, counting in ``above`` who came above whom.

    The blocks follow one another, with these ``sizes`` and ``budgets`` of votes. All sorts advance
    together, a level of pivots at a time, and one that has spent its budget splits no further.
    """
    m = len(items)
    block = np.repeat(np.arange(len(sizes)), sizes)
    # All sorts lie end to end, each shuffled, so a bucket's first item is a uniform pivot.
    sort = np.repeat(np.arange(rounds * len(sizes)), np.tile(sizes, rounds))
    order = np.argsort(block + task.rng.random((rounds, m)), axis=1).ravel()
    position, left = np.arange(rounds * m), np.tile(np.asarray(budgets, float), rounds)
    pivot = _bucket_starts(sort)
    while len(asked := np.flatnonzero((position != pivot) & (left > 0)[sort])):
        wins = yield Compare(items[order[asked]], items[order[pivot[asked]]])
        left -= np.bincount(sort[asked], minlength=len(left))
        bucket = 3 * pivot
        bucket[asked] += 1 - 2 * wins
        moved = np.argsort(bucket, kind="stable")
        order, pivot = order[moved], _bucket_starts(bucket[moved])

    place = np.empty((rounds, m), np.int16)
    place[position // m, order] = pivot % m
    _count_places.call(place, np.cumsum(sizes), above)


@Entry
def _count_places(place: Any, ends: Ints, above: Ints) -> None:
    """Add 1 for each sort and each pair of one block that it separates."""
    start, by_item = 0, place.T.copy()
    for end in ends:
        for i in range(start, end):
            for j in range(start, end):
                count = np.int32(0)
                for sort in range(len(place)):
                    count = np.int32(count + (by_item[i, sort] < by_item[j, sort]))
                above[i, j] += count
        start = end


def _bucket_starts(buckets: Ints) -> Ints:
    """Return, for each entry of a sorted array, where the run of its equals starts."""
    starts = np.arange(len(buckets))
    starts[1:] *= buckets[1:] != buckets[:-1]
    return np.maximum.accumulate(starts)
