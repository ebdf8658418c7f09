"""The two PAC algorithms of "The Sample Complexity of Best-k Items Selection"."""

import math

import numpy as np

from duelsim._support import validate
from duelsim.algorithms.common.sizes import sample_size
from duelsim.algorithms.common.sorting import ProvisionalOrder
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import CompareUntil, Parallel, Steps
from duelsim.protocol.rules import Hoeffding
from duelsim.protocol.task import Task

_SOURCE = "Ren, Liu and Shroff, ICML 2020"


@algorithm(goal="top_k", assumes=["sst", "sti"], source=_SOURCE)
def epsilon_quickselect(task: Task) -> Steps[list[int]]:
    """Quickselect with a third part, for the items that are close to the pivot.

    Cost: O(n / epsilon^2 * log(n / delta)) votes on average.
    """
    k = validate.count("k", task.k, 1, len(task.items))
    return (yield from quickselect(task, k, ProvisionalOrder(task, k), 0))


@algorithm(goal="top_k", assumes=["sst", "sti"], source=_SOURCE)
def tournament_top_k(task: Task) -> Steps[list[int]]:
    """Split the survivors into groups of ``2k``, and keep ``k`` from each by quickselect.

    Cost: O(n / epsilon^2 * log(k / delta)) votes. A round's groups run side by side.
    """
    k = validate.count("k", task.k, 1, len(task.items))
    survivors, standings, t = list(task.items), ProvisionalOrder(task, k), 1
    while len(survivors) > k:
        epsilon, delta = task.epsilon / 4 * 0.8**t, 6 * task.delta / (math.pi**2 * t**2 * k)
        task.rng.shuffle(survivors)
        groups = [survivors[start : start + 2 * k] for start in range(0, len(survivors), 2 * k)]
        chosen = yield Parallel(
            [quickselect(task.narrow(group, epsilon, delta), k, standings, t) for group in groups]
        )
        survivors, t = [item for group in chosen for item in group], t + 1
    return survivors


def quickselect(task: Task, k: int, standings: ProvisionalOrder, floor: float) -> Steps[list[int]]:
    """EQS: return ``k`` items that none of the others beats by more than epsilon.

    What it learns goes into the standings, between ``floor`` and ``floor + 1``.
    """
    chosen: list[int] = []
    pool, delta = list(task.items), task.delta
    height, step = floor + 0.5, 0.25
    while len(pool) > k - len(chosen):
        size, wanted = len(pool), k - len(chosen)
        pivot = pool.pop(task.rng.integers(size))
        up, middle, down = yield from _distribute(
            pool, pivot, task.epsilon, delta / (size * (size - 1))
        )
        for part, offset in ((up, step), (middle, 0), (down, -step)):
            standings.place(part, height + offset)
        if len(up) > wanted:
            pool, height = up, height + step
        elif len(up) + len(middle) >= wanted:
            pool = (up + middle)[:wanted]
        else:
            chosen, pool, height = chosen + up + middle, down, height - step
        delta, step = delta * (size - 1) / size, step / 2
    return chosen + pool


def _distribute(
    items: list[int], pivot: int, epsilon: float, delta: float
) -> Steps[tuple[list[int], list[int], list[int]]]:
    """Return the items that beat the pivot, those close to it and itself, and those it beats."""
    cap = sample_size(8 * math.log(4 / delta), epsilon)
    # This delta turns the rule's radius into the paper's sqrt(ln(pi^2 t^2 / (3 delta)) / 2t).
    rule = Hoeffding(12 * delta / math.pi**2, max_votes=cap)
    verdicts = yield CompareUntil(items, pivot, rule)
    lead = verdicts.wins / verdicts.votes - 0.5
    side = np.sign(lead) * (verdicts.decided | (abs(lead) > epsilon / 4))
    up, middle, down = (np.compress(side == sign, items).tolist() for sign in (1, 0, -1))
    return up, [pivot, *middle], down
