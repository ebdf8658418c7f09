"""AR, from "Active Ranking from Pairwise Comparisons", an exact method for Borda scores."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from duelsim._support import validate
from duelsim._support.limits import DEFAULT_MAX_VOTES, MAX_VOTES
from duelsim.algorithms.common.opponents import against_the_field
from duelsim.algorithms.common.sizes import rounds_to_next_look, too_close
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import Task

SOURCE = "Heckel, Shah, Ramchandran and Wainwright, Annals of Statistics 2019"

_MANY_ITEMS = 100


@algorithm(goal="borda_max", assumes=["distinct_borda"], guarantee="exact", source=SOURCE)
def active_ranking(
    task: Task, width: float = 4.0, max_votes: int = DEFAULT_MAX_VOTES
) -> Steps[int]:
    """Duel every item against uniform opponents until it is surely the Borda winner or surely not.

    Cost: about the sum of ``1 / gap^2`` over the items' Borda gaps to the best, times logs.

    Scores count as different once they are ``width`` confidence radii apart. The proof needs 4;
    the authors' code uses 1. A tie gives up after ``max_votes`` duels of each tied item.

    The paper looks at the scores after every round; here, after 2% more rounds. From 100 items
    up an item may draw itself, which keeps the order of the scores, costs up to 2% more votes
    and makes a round far quicker to simulate.
    """
    groups = yield from split_by_borda(task, [1], width, max_votes, task.suggest)
    return groups[0][0]


def split_by_borda(
    task: Task,
    cuts: Sequence[int],
    width: float = 4.0,
    max_votes: int = DEFAULT_MAX_VOTES,
    suggest: Callable[[int], None] = lambda leader: None,
) -> Steps[list[list[int]]]:
    """AR in full: return the items in groups, best first, cut after each of the places ``cuts``.

    ``[k]`` finds the top ``k``, and ``range(1, n)`` the whole ranking. ``suggest`` is told the
    best item that has no group yet.
    """
    width = validate.number("width", width, 0, strict=True)
    max_votes = validate.count("max_votes", max_votes, 1, MAX_VOTES)
    n, t = len(task.items), 0
    active, wins = task.rng.permutation(task.items), np.zeros(n, np.int64)
    ends = np.array([0, *cuts, n])  # Group g has the active places from ends[g] to ends[g + 1].
    groups: list[list[int]] = [[] for _ in ends[1:]]
    margin = float(MAX_VOTES)  # In wins.
    while len(active):
        order = np.argsort(-wins, kind="stable")
        active, wins = active[order], wins[order]
        suggest(int(active[0]))
        group = ends.searchsorted(np.arange(len(active)), "right") - 1
        padded = np.concatenate([[np.inf], wins, [-np.inf]])
        last_above, first_below = padded[ends[group]], padded[ends[group + 1] + 1]
        settled = (wins < last_above - margin) & (wins > first_below + margin)
        if settled.any():
            for item, g in zip(active[settled].tolist(), group[settled].tolist(), strict=True):
                groups[g].append(item)
            ends[1:] -= np.bincount(group[settled], minlength=len(groups)).cumsum()
            active, wins = active[~settled], wins[~settled]
            continue
        if t == max_votes:
            raise too_close(t)
        rounds = min(rounds_to_next_look(t), max_votes - t)
        wins += yield from against_the_field(task, active, rounds, itself=n >= _MANY_ITEMS)
        t += rounds
        margin = width * math.sqrt(t * math.log(125 * n * math.log(1.12 * t) / task.delta))
    return groups
