"""Borda maxing and ranking: section 5 of "Maxing and Ranking with Few Assumptions".

An item's Borda score is its chance against a uniform opponent, itself included. It exists in
every model, so nothing is assumed.
"""

import functools
import math
from collections.abc import Callable

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim.algorithms.common.opponents import against_the_field
from duelsim.algorithms.common.sizes import sample_size, survey
from duelsim.algorithms.pac.compare import SOURCE
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import Task


@algorithm(goal="borda_ranking", source=SOURCE)
def borda_ranking(task: Task) -> Steps[list[int]]:
    """Estimate every Borda score to within ``epsilon / 2``, and sort.

    Cost: ``n * ceil(2 / epsilon^2 * ln(2n / delta))`` votes, all at once.
    """
    items = task.rng.permutation(task.items)
    task.suggest(items)
    if len(items) > 1:
        times = sample_size(2 * math.log(2 * len(items) / task.delta), task.epsilon)
        items = yield from _sort_by_wins(task, items, times, task.suggest)
    return list(items.tolist())


@algorithm(goal="borda_max", source=f"{SOURCE}; Even-Dar, Mannor and Mansour, JMLR 2006")
def borda_max(task: Task) -> Steps[int]:
    """Median elimination: estimate the survivors' Borda scores, and keep the better half.

    Cost: O(n / epsilon^2 * log(1 / delta)) votes, fixed in advance, in ``ceil(log2 n)`` rounds.
    The constants are so large that ``borda_ranking`` is cheaper at any size that can be run.

    Theorem 8 allows any bandit algorithm of that order, and cites a later one than this.
    """
    survivors = task.rng.permutation(task.items)
    epsilon, delta = task.epsilon / 4, task.delta / 2
    task.suggest(int(survivors[0]))
    while len(survivors) > 1:
        times = sample_size(4 * math.log(3 / delta), epsilon)
        ranked = yield from _sort_by_wins(
            task, survivors, times, lambda guess: task.suggest(int(guess()[0]))
        )
        survivors = ranked[: (len(ranked) + 1) // 2]
        epsilon, delta = 3 * epsilon / 4, delta / 2
    return int(survivors[0])


def _sort_by_wins(
    task: Task, items: Ints, times: int, report: Callable[[Callable[[], Ints]], None]
) -> Steps[Ints]:
    """Return the items, best first, after ``times`` duels each against all of ``task.items``."""

    def order(shares: Floats) -> Ints:
        return items[np.argsort(-shares, kind="stable")]

    ask = functools.partial(against_the_field, task, items)
    shares = yield from survey(
        task, ask, len(items), times, lambda shares: report(lambda: order(shares))
    )
    return order(shares)
