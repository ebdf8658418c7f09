"""Ranking by a quicksort whose small errors never add up."""

from duelsim.algorithms.fast import pivots
from duelsim.algorithms.fast.evidence import SOURCE, round_down
from duelsim.algorithms.fast.pairs import LEFT_BY_PAIRS
from duelsim.algorithms.fast.warm_up import warm_up
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Parallel, Steps
from duelsim.protocol.task import Task


@algorithm(goal="ranking", assumes=["sst", "sti"], source=SOURCE)
def fast_ranking(task: Task) -> Steps[list[int]]:
    """Quicksort, with tests that may misplace an item by up to half of epsilon.

    Each pair is separated at one pivot only, so epsilon need not be divided among the levels.

    Cost: about ``n log2(n)`` tests of O(log(n / delta) / epsilon^2) votes, in O(log n) stages.
    """
    groups = pivots.PartialOrder(task)
    n = len(groups.order)

    def sort(start: int, end: int, delta: float, hopeful: bool) -> Steps[None]:
        """Sort a group, failing with probability at most ``delta``.

        It is ``hopeful`` unless testing all pairs has failed on a group that held it.
        """
        size = end - start
        if hopeful and groups.suits_pairs(start, end, task.capacity * size / n):
            if (yield from groups.sort_by_pairs(start, end, delta)):
                return
            delta, hopeful = delta * LEFT_BY_PAIRS, False
        error = round_down(delta / pivots.tests_to_sort(size))
        at = yield from groups.split(start, end, 0.5, error, error)
        # What is left of delta is shared by the sides, so a poor pivot cannot overspend it.
        left = delta - error * (size - 1)
        sides = {
            (a, b): pivots.tests_to_sort(b - a)
            for a, b in [(start, at), (at + 1, end)]
            if b > a + 1
        }
        total = sum(sides.values())
        yield Parallel(
            [sort(*side, left * tests / total, hopeful) for side, tests in sides.items()]
        )

    if n > 1:
        proof = sort(0, n, task.delta, hopeful=True)
        yield from warm_up(groups.tally, min(5 / task.epsilon, 150), None, proof)
    return list(groups.tally.answer(groups.order))
