"""MERGE-RANK, from "Maximum Selection and Ranking under Noisy Comparisons"."""

from collections.abc import Callable

from duelsim.algorithms.common.sorting import ProvisionalOrder, merge_sort
from duelsim.algorithms.pac.compare import ICML_SOURCE, fine_duel
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import Task


@algorithm(goal="ranking", assumes=["sst", "sti"], source=ICML_SOURCE)
def merge_rank(task: Task) -> Steps[list[int]]:
    """Merge sort, with tests so fine that the errors of all its levels add up to epsilon.

    Cost: O(n log^3 n / epsilon^2 * log(n / delta)) votes. Separate merges run side by side.

    A test past 2^19 votes is checked at counts 2% apart, for up to 2% more votes.
    """
    shuffled = task.rng.permutation(task.items).tolist()
    return (yield from rank(shuffled, task.epsilon, task.delta, ProvisionalOrder(task).spread))


def rank(
    items: list[int], epsilon: float, delta: float, report: Callable[[list[int]], None]
) -> Steps[list[int]]:
    """Return an epsilon-ranking with probability ``1 - delta``. Sorted runs go to ``report``."""
    if len(items) < 2:
        return items
    levels = (len(items) - 1).bit_length()
    duel = fine_duel(epsilon / levels, delta / len(items) ** 2)
    return (yield from merge_sort(items, duel, report))
