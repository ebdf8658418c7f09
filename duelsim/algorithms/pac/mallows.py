"""The exact methods of "Preference-Based Rank Elicitation using Statistical Models".

They were made for Mallows models, but need only an order without ties.
"""

import functools
import math

from duelsim._support.limits import DEFAULT_MAX_VOTES
from duelsim.algorithms.common.sorting import ProvisionalOrder, by_test, merge_sort
from duelsim.algorithms.pac.seq_eliminate import hold_the_title
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.rules import Hoeffding
from duelsim.protocol.task import Task

SOURCE = "Busa-Fekete, Hüllermeier and Szörényi, ICML 2014"


@algorithm(goal="max", assumes=["wst", "no_ties"], guarantee="exact", source=SOURCE)
def mallows_mpi(task: Task, max_votes: int = DEFAULT_MAX_VOTES) -> Steps[int]:
    """Keep a champion, and duel each challenger until one of the two is surely better.

    Cost: O(n / gap^2 * log(n / (delta gap))) votes for the smallest gap met, in a chain of
    ``n - 1`` tests. The paper's test never ends on a tie; this one gives up at ``max_votes``.
    It never asks about a pair whose order it can infer, so a cycle goes unnoticed.
    """
    rule = Hoeffding(task.delta / len(task.items), max_votes=max_votes)
    return (yield from hold_the_title(task, rule, task.suggest))


@algorithm(goal="ranking", assumes=["wst", "no_ties"], guarantee="exact", source=SOURCE)
def mallows_mpr(task: Task, max_votes: int = DEFAULT_MAX_VOTES) -> Steps[list[int]]:
    """Merge sort, duelling each pair until one of the two is surely better.

    Cost: O(n log n / gap^2 * log(n / (delta gap))) votes for the smallest gap. The paper's test
    never ends on a tie; this one gives up at ``max_votes``.
    It never asks about a pair whose order it can infer, so a cycle goes unnoticed.
    """
    n = len(task.items)
    most_tests = math.ceil(n * math.log2(n) - 0.91392 * n + 1)
    rule = Hoeffding(task.delta / most_tests, max_votes=max_votes)
    shuffled = task.rng.permutation(task.items).tolist()
    duel = functools.partial(by_test, rule)
    return (yield from merge_sort(shuffled, duel, ProvisionalOrder(task).spread))
