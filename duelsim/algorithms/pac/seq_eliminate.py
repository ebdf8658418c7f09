"""SEQ-ELIMINATE: algorithm 1 of "Maxing and Ranking with Few Assumptions"."""

from collections.abc import Callable

from duelsim.algorithms.common.sizes import too_close
from duelsim.algorithms.pac.compare import SOURCE, compare_rule
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import CompareUntil, Steps
from duelsim.protocol.rules import Rule
from duelsim.protocol.task import Task

Suggest = Callable[[int], None]


@algorithm(goal="max", assumes=["sst"], source=SOURCE)
def seq_eliminate(task: Task) -> Steps[int]:
    """Keep a running item, and replace it with any challenger that tests better.

    Cost: O(n / epsilon^2 * log(n / delta)) votes, in a chain of ``n - 1`` tests.
    """
    return (yield from eliminate(task, task.suggest))


def eliminate(task: Task, suggest: Suggest) -> Steps[int]:
    """SEQ-ELIMINATE as a part of an algorithm that wants to hear of each running item."""
    rule = compare_rule(0, task.epsilon, task.delta / len(task.items))
    return (yield from hold_the_title(task, rule, suggest))


def hold_the_title(task: Task, rule: Rule, suggest: Suggest) -> Steps[int]:
    """Let each item in random order challenge the running one. An undecided test gives up."""
    running, *challengers = task.rng.permutation(task.items).tolist()
    suggest(running)
    for challenger in challengers:
        verdict = yield CompareUntil(challenger, running, rule)
        if verdict.won:
            running = challenger
            suggest(running)
        elif not verdict.decided:
            raise too_close(verdict.votes)
    return int(running)
