"""Top-k by a quickselect whose small errors never add up."""

import math

from duelsim._support import validate
from duelsim.algorithms.fast import pivots
from duelsim.algorithms.fast.evidence import SOURCE, round_down
from duelsim.algorithms.fast.pairs import LEFT_BY_PAIRS
from duelsim.algorithms.fast.warm_up import warm_up
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import Task

_ROUND_RISK = 0.4  # The share of what is left of delta that a split takes.


@algorithm(goal="top_k", assumes=["sst", "sti"], source=SOURCE)
def fast_top_k(task: Task) -> Steps[list[int]]:
    """Split as ``fast_ranking`` does, but go on only with the side that holds the k-th place.

    Cost: O(n) tests. For a small ``k``, most take O(log(k / delta) / epsilon^2) votes.
    """
    n = len(task.items)
    k = min(n, validate.count("k", task.k))
    groups = pivots.PartialOrder(task, k)
    if k < n:
        yield from warm_up(groups.tally, min(2 / task.epsilon, 60), k, _select(task, groups, k))
    return list(groups.tally.answer(groups.order[:k]))


def _select(task: Task, groups: pivots.PartialOrder, k: int) -> Steps[None]:
    n, tally = len(task.items), groups.tally
    # No test has ended yet to learn from, and a fit overrates the lead in its own votes.
    tally.bettor.bet = tally.bettor.bet_on(max(task.epsilon, 0.75 * tally.near_lead()))
    start, end, delta, hopeful = 0, n, task.delta, True
    while start < k < end:
        size = end - start
        if hopeful and groups.suits_pairs(start, end, task.capacity):
            if (yield from groups.sort_by_pairs(start, end, delta)):
                break
            delta, hopeful = delta * LEFT_BY_PAIRS, False
        risk = delta * _ROUND_RISK
        delta -= risk
        # Only a true top item can do harm by going down, and only one of the rest by going up.
        up, down = (round_down(risk / 2 / min(items, size - 1)) for items in (n - k, k))
        # Leaning to the middle makes it likelier that the k-th place ends up on the smaller side.
        share = (k - start) / size
        lean = 0.7 * math.sqrt(share * (1 - share) / size) + 0.5 / size
        at = yield from groups.split(
            start, end, min(max(0.5, share - lean), share + lean), up, down
        )
        start, end = (at + 1, end) if at < k else (start, at)
