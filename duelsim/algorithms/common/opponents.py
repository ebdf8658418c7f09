"""Duels against uniformly drawn opponents, at a cost that stops growing with the votes."""

from typing import Any

import numpy as np

from duelsim._support.arrays import Ints
from duelsim.protocol.requests import ANYONE, Compare, Steps
from duelsim.protocol.task import Task

_PAIRS_PER_REQUEST = 1 << 21


def draw_opponents(rng: np.random.Generator, times: Ints, choices: int) -> tuple[Ints, Ints, Any]:
    """Draw ``times[i]`` opponents below ``choices`` for each ``i``.

    Return ``i``, the opponent and how often they meet, as arrays in which a pair may recur.
    """
    total = int(times.sum())
    if total <= 2 * len(times) * choices:
        return np.repeat(np.arange(len(times)), times), rng.integers(choices, size=total), 1
    meetings = rng.multinomial(times, np.full(choices, 1 / choices))
    players, opponents = meetings.nonzero()
    return players, opponents, meetings[players, opponents]


def against_the_field(task: Task, players: Ints, times: Any, *, itself: bool = True) -> Steps[Ints]:
    """Return each player's wins in ``times`` duels, each against a uniform one of ``task.items``.

    ``itself`` says whether a player may be drawn as its own opponent, which is a coin flip.
    """
    # ANYONE draws from the whole run, of which a narrowed task may hold only a part.
    if itself and task.whole:
        wins: Ints = yield Compare(players, ANYONE, times)
        return wins
    field = np.sort(task.items)
    choices = len(field) - (not itself)
    wins = np.empty(len(players), np.int64)
    step = max(1, _PAIRS_PER_REQUEST // max(1, min(int(np.max(times)), choices)))
    times = np.broadcast_to(times, len(players))
    for start in range(0, len(players), step):
        group = players[start : start + step]
        who, drawn, meetings = draw_opponents(task.rng, times[start : start + step], choices)
        if not itself:
            drawn += field[drawn] >= group[who]
        won = yield Compare(group[who], field[drawn], meetings)
        wins[start : start + step] = np.bincount(who, won, len(group))
    return wins
