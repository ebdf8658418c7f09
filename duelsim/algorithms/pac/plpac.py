"""PLPAC and PLPAC-AMPR, from "Online Rank Elicitation for Plackett-Luce".

Outside Plackett-Luce their estimates are biased, and they can fail more often than delta.

PLPAC asks only two things of its confidence bounds, and kernels answer both without going over
every pair.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from duelsim._support.arrays import Floats, Ints
from duelsim._support.compiled import Entry, inlined
from duelsim.algorithms.common.sizes import table_size
from duelsim.algorithms.pac.budgeted_quicksort import budgeted_quicksorts, rounds_together
from duelsim.errors import GiveUp
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.requests import Steps
from duelsim.protocol.task import Task

SOURCE = "Szörényi, Busa-Fekete, Paul and Hüllermeier, NeurIPS 2015"

_RADII_KEPT = 1024
_NO_ORDER = (
    "The votes fit no order of strengths, as in a cycle, so the model is not Plackett-Luce. "
    "borda_max and borda_ranking assume nothing."
)


@algorithm(goal="max", assumes=["plackett_luce"], source=SOURCE)
def plpac(task: Task) -> Steps[int]:
    """Split the active items around a random pivot again and again, dropping the surely beaten.

    Cost: O(n / epsilon^2 * log(n / (epsilon delta))) votes.

    The paper looks at the estimates after every pivot; here, after 2% more pivots, which go out
    together. If every active item is surely beaten by another, it gives up.
    """
    n = table_size(task, "plpac")
    active, wins, done = task.rng.permutation(task.items), np.zeros((n, n), np.int64), 0
    safe_until = np.zeros(n)
    while True:
        kept = unbeaten.call(wins, n, task.delta, done, safe_until)
        if not kept.any():
            raise GiveUp(_NO_ORDER)
        if not kept.all():
            active, safe_until = active[kept], safe_until[kept]
            wins = wins[kept].compress(kept, axis=1)
        place, worst_case = safest.call(wins, n, task.delta)
        leader = int(active[place])
        if worst_case > -task.epsilon:
            return leader
        task.suggest(leader)
        size, rounds = np.array([len(active)]), rounds_together(done, len(active))
        yield from budgeted_quicksorts(task, active, size, size - 1, rounds, wins)
        done += rounds


@algorithm(goal="ranking", assumes=["plackett_luce"], source=SOURCE)
def plpac_ampr(task: Task) -> Steps[list[int]]:
    """Keep sorting the items whose possible ranks overlap, until all such pairs are near ties.

    Cost: O(n log n / epsilon^2 * log(n / (epsilon delta))) votes.

    The paper looks at the estimates after every sort; here, after 2% more sorts, which run side
    by side and spend their budgets level by level rather than depth first. In a cycle the
    paper's loop never ends; this one gives up when more votes could not help.
    """
    n = table_size(task, "plpac_ampr")
    items, wins, done = task.rng.permutation(task.items), np.zeros((n, n), np.int64), 0
    while True:
        lead, radius = estimates(wins, n, task.delta)
        unsure = (abs(lead) <= radius) & (radius > 0)
        low = (lead > radius).sum(axis=1)  # Each item beats between low and high others.
        high = low + unsure.sum(axis=1)
        linked = (low[:, None] <= high) & (low <= high[:, None])
        ranking = items[np.lexsort((-lead.sum(axis=1), -low))]
        if (abs(lead) + radius < task.epsilon)[linked].all():
            return list(ranking.tolist())
        task.suggest(ranking)

        members, sizes = _components(low, high)
        within = np.ix_(members, members)
        component = np.repeat(np.arange(len(sizes)), sizes)
        # Under Plackett-Luce, linked items differ by at most 4 radii of the unsure pairs, so their
        # intervals lie within 6. The loop would have ended before those radii were this small.
        helpful = (unsure & (radius > task.epsilon / 6))[within]
        if not helpful[component[:, None] == component].any():
            raise GiveUp(_NO_ORDER)
        budgets, rounds = 3 * (sizes + 1) * np.log(sizes), rounds_together(done, len(members))
        above = np.ascontiguousarray(wins[within])
        yield from budgeted_quicksorts(task, items[members], sizes, budgets, rounds, above)
        wins[within] = above
        done += rounds


def _components(low: Ints, high: Ints) -> tuple[Ints, Ints]:
    """Return the chains of two or more overlapping intervals: members in a row, and sizes."""
    order = np.argsort(low, kind="stable")
    reach = np.maximum.accumulate(high[order])
    sizes = np.bincount(np.cumsum(np.r_[False, low[order][1:] > reach[:-1]]))
    return order[np.repeat(sizes > 1, sizes)], sizes[sizes > 1]


def _radius(duels: Any, n: int, delta: float) -> Any:
    return np.sqrt((2 * np.log(2.0 * n * duels) - np.log(delta)) / (2 * duels))


_one_radius = inlined(_radius)


def estimates(wins: Ints, n: int, delta: float) -> tuple[Floats, Floats]:
    """Return each pair's estimated lead over 1/2, and its confidence radius.

    The radius of a pair with no duels is above 1/2, and that of an item against itself is 0.
    """
    duels = np.maximum(wins + wins.T, 1)
    radius = _radius(duels, n, delta)
    np.fill_diagonal(radius, 0)
    return (wins - wins.T) / (2 * duels), radius


@inlined
def _estimate(wins: Ints, i: int, j: int, n: int, delta: float, radii: Floats) -> Any:
    """Return one pair's lead, radius and duels. Many have equal counts, so ``radii`` keeps some."""
    duels = max(wins[i, j] + wins[j, i], 1)
    at = duels % _RADII_KEPT
    if radii[at, 0] != duels:
        radii[at, 0], radii[at, 1] = duels, _one_radius(duels, n, delta)
    return (wins[i, j] - wins[j, i]) / (2 * duels), radii[at, 1], duels


@Entry
def unbeaten(wins: Ints, n: int, delta: float, done: int, safe_until: Floats) -> NDArray[np.bool_]:
    """Return which items are not surely beaten after ``done`` sorts.

    A sort adds at most one loss to a pair, and the deficit that settles it only grows. So an item
    is looked at again only once ``done`` passes its ``safe_until``, which is kept up to date.
    """
    radii = np.zeros((_RADII_KEPT, 2))
    for i in range(len(wins)):
        if safe_until[i] < done:
            spare = np.inf
            for j in range(len(wins)):
                lead, radius, duels = _estimate(wins, i, j, n, delta, radii)
                if j != i:
                    spare = min(spare, 2 * duels * (lead + radius))
            safe_until[i] = done + spare
    return safe_until >= done


@Entry
def safest(wins: Ints, n: int, delta: float) -> tuple[int, float]:
    """Return the first item whose least ``lead - radius`` is highest, and that bound."""
    radii = np.zeros((_RADII_KEPT, 2))
    leader, highest, threat = 0, -np.inf, 0
    for i in range(len(wins)):
        least, j = 0.0, threat  # What ruled out the last item is likely to rule out this one.
        for _ in range(len(wins)):
            lead, radius, _duels = _estimate(wins, i, j, n, delta, radii)
            if j != i and lead - radius < least:
                least, threat = lead - radius, j
            if least <= highest:
                break
            j = j + 1 if j + 1 < len(wins) else 0
        if least > highest:
            leader, highest = i, least
    return leader, highest
