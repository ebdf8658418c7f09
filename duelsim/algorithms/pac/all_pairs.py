"""STRONG-TRANSITIVITY-RANKING: appendix B.2 of "Maxing and Ranking with Few Assumptions"."""

import math

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim.algorithms.common.sizes import sample_size, survey, table_size
from duelsim.algorithms.pac.compare import SOURCE
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Compare, Steps
from duelsim.protocol.task import Task


@algorithm(goal="ranking", assumes=["wst"], source=SOURCE)
def all_pairs_ranking(task: Task) -> Steps[list[int]]:
    """Estimate every pair to within ``epsilon / 2``, then keep taking an item that none beats.

    Cost: ``n (n - 1) / 2 * ceil(2 / epsilon^2 * ln(2 n^2 / delta))`` votes, all at once.

    Beating means by more than ``epsilon / 2``. The appendix prints epsilon there, which would
    give only a ``1.5 epsilon``-ranking. In a cycle every item is beaten, and the least beaten
    is taken.
    """
    n = table_size(task, "all_pairs_ranking")
    if n == 1:
        return list(task.items)
    items = task.rng.permutation(task.items)
    rows, columns = np.triu_indices(n, 1)

    def ask(times: int) -> Steps[Ints]:
        wins: Ints = yield Compare(items[rows], items[columns], times)
        return wins

    def order(shares: Floats) -> list[int]:
        lead = np.zeros((n, n))
        lead[rows, columns], lead[columns, rows] = shares - 0.5, 0.5 - shares
        return list(items[unbeaten_first(lead, task.epsilon / 2)].tolist())

    task.suggest(items)
    times = sample_size(2 * math.log(2 * n**2 / task.delta), task.epsilon)
    shares = yield from survey(
        task, ask, len(rows), times, lambda shares: task.suggest(lambda: order(shares))
    )
    return order(shares)


def unbeaten_first(lead: Floats, margin: float) -> list[int]:
    """Keep taking the row that the fewest remaining rows lead by more than ``margin``.

    Among equals it takes the one that trails them least in all.
    """
    # The leads over any row sum to less than n / 2 in size, so they can only break ties.
    harm = (lead > margin) + lead / len(lead)
    suffered, order = harm.sum(axis=0), []
    for _ in range(len(lead)):
        row = int(suffered.argmin())
        order.append(row)
        suffered -= harm[row]
        suffered[row] = np.inf
    return order
