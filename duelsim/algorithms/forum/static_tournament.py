"""The static tournament: single elimination, with one vote a match."""

import numpy as np

from duelsim._support.arrays import Ints
from duelsim.algorithms.common.intake import receive
from duelsim.algorithms.forum.forum import SOURCE
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Compare, Steps
from duelsim.protocol.task import Task


@algorithm(goal="ranking", guarantee="none", takes_arrivals=True, source=SOURCE)
def static_tournament(task: Task) -> Steps[Ints]:
    """Play a knockout with one vote a match, and rank items by the round in which they lose.

    Cost: ``n - 1`` votes in ``ceil(log2 n)`` batches, once every item has arrived.

    The paper leaves a round's losers tied. Here the one whose conqueror went further comes first.

    An odd item out gets a bye.
    """
    items = task.rng.permutation(task.items)
    task.suggest(items)
    yield from receive(task)
    n = len(items)
    height, conqueror, alive = np.zeros(n, np.int64), np.arange(n), np.arange(n)

    def ranking() -> Ints:
        return items[np.lexsort((-height[conqueror], -height))]

    while len(alive) > 1:
        paired, bye = np.split(alive, [len(alive) // 2 * 2])
        a, b = paired[::2], paired[1::2]
        a_won = yield Compare(items[a], items[b])
        winners, losers = np.where(a_won, a, b), np.where(a_won, b, a)
        conqueror[losers] = winners
        alive = np.concatenate([bye, winners])  # At the front, it cannot sit out twice running.
        height[alive] += 1
        task.suggest(ranking)
        task.record("reviews_per_item", (n - len(alive)) / n)
    return ranking()
