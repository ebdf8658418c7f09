"""How many votes to ask for, when to look at them or give up, and how large a table may be."""

import math
from collections.abc import Callable

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim._support.limits import MAX_VOTES
from duelsim.errors import GiveUp, InputError
from duelsim.protocol.requests import Parallel, Steps
from duelsim.protocol.task import Task

MAX_TABLE_ITEMS = 2_000
"""The limit for algorithms that keep, and go over, a count for every pair."""


def sample_size(weight: float, accuracy: float) -> int:
    """Return ``weight / accuracy^2`` rounded up, the form that Hoeffding's inequality gives."""
    if not weight <= MAX_VOTES * accuracy**2:
        raise InputError(
            f"Telling chances apart to within {accuracy:.3g} would take over {MAX_VOTES:.0e} "
            "votes on one pair. Ask for less: a larger epsilon, gap or delta."
        )
    return math.ceil(weight / accuracy**2)


def rounds_to_next_look(done: int) -> int:
    """Return how many rounds to play together before a stopping condition is looked at again.

    A confidence radius that holds after every round holds after any of them, so looking less
    often is sound. It costs up to about 2% more votes, and the looks grow only as their log.
    """
    return max(1, done // 50)


def table_size(
    task: Task, name: str, instead: str = "fast_max, fast_ranking or borda_ranking"
) -> int:
    """Return the number of items, if ``name`` can keep a table of all their pairs."""
    n = len(task.items)
    if n > MAX_TABLE_ITEMS:
        raise InputError(
            f"{name} keeps a count for every pair, so it takes at most {MAX_TABLE_ITEMS:,} items, "
            f"not {n:,}. For more, use {instead}."
        )
    return n


def too_close(votes: int) -> GiveUp:
    """Return the reason why an exact method stops at two items that it cannot separate."""
    return GiveUp(
        f"Two items look tied after {votes:,} votes each, and an exact method must separate them. "
        "Raise the option max_votes, or use an algorithm that allows an error of epsilon."
    )


def survey(
    task: Task,
    ask: Callable[[int], Steps[Ints]],
    questions: int,
    times: int,
    report: Callable[[Floats], None],
) -> Steps[Floats]:
    """Return the share of wins in ``times`` votes on each question.

    ``ask(t)`` gets ``t`` more votes on every question and returns the wins. The votes go out in
    instalments, all at once, so nobody waits. The small ones return first, and the shares so far
    go to ``report``. A budget that is too small is spread evenly over the questions.
    """
    wins, votes = np.zeros(questions, np.int64), 0

    def instalment(size: int) -> Steps[None]:
        nonlocal wins, votes
        won = yield from ask(size)
        wins, votes = wins + won, votes + size
        report(wins / votes)

    affordable = times
    if task.budget is not None:
        affordable = min(times, (task.budget - task.spent) // questions)
    totals = sorted({0, *(affordable // 4**power for power in range(5))})
    yield Parallel([instalment(size) for size in np.diff(totals).tolist()])
    if affordable < times:
        yield from instalment(times - affordable)
    return wins / votes
