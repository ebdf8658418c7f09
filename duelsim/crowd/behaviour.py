"""What one annotator makes of one vote, compiled: the outcome and the time it takes."""

import math
from typing import Any

import numpy as np

from duelsim._support.compiled import inlined, record
from duelsim._support.splitmix import random_bits, scrambled
from duelsim.engine.codes import LEFT, RIGHT, TIE

TRAITS = record(
    latency="i8",  # Which of the pool's distributions.
    pace="f8",
    skill="f8",
    taste="f8",
    camp="i8",  # 0 for a taste of one's own.
    contrarian="f8",
    left_odds="f8",
    ties="f8",
    spam="f8",
    close_slowdown="f8",
    warm_up_extra="f8",  # Fades as the annotator works.
    warm_up_fade="f8",
    abandon="f8",
    stint_votes="f8",  # What is left of this person's stint.
    stint_seconds="f8",
    first_newcomer="i4",  # Where in the roster those stand who may take this place, and how many.
    newcomers="i4",
    faithful="?",  # Votes with exactly the model's chances.
)


@inlined
def _side(uniform: float, p: float) -> int:
    return LEFT + (RIGHT - LEFT) * (uniform >= p)  # No branch to mispredict.


@inlined
def liking(traits: Any, seed: int, annotator: int, item: int) -> Any:
    """Return what an annotator adds to an item's score.

    It is a hash of the two, so it lasts without a table of people by items.
    """
    owner = scrambled(np.uint64(seed + (traits.camp if traits.camp else annotator)))
    bits = random_bits(owner, item)
    radius = math.sqrt(-2 * math.log(((bits >> np.uint64(32)) + 0.5) / 2**32))
    return traits.taste * radius * math.cos(2 * math.pi * (bits & np.uint64(2**32 - 1)) / 2**32)


@inlined
def respond(traits: Any, p: float, logged_ties: float, uniform: float, thumb: bool) -> int:
    """Return the outcome of a vote whose left item truly wins with chance ``p``."""
    if traits.faithful and not logged_ties:
        return _side(uniform, p)
    if traits.skill != 1:
        p = 1 / (1 + ((1 - p) / p) ** traits.skill)
    p += traits.contrarian * (1 - 2 * p)
    if traits.left_odds != 1 and not thumb:
        p = p * traits.left_odds / (p * traits.left_odds + 1 - p)
    # A tie is worth half a win, so taking half of it from each side leaves p as it was.
    tie = min(max(traits.ties * 4 * p * (1 - p), logged_ties), 2 * min(p, 1 - p))
    tie *= 0 if thumb else 1 - traits.spam
    p += traits.spam * (0.5 - p)
    # Below the chance of a tie, the side is LEFT; adding to it spares another branch.
    return _side(uniform, p + tie / 2) + (TIE - LEFT) * (uniform < tie)


@inlined
def duration(traits: Any, p: float, latency: float) -> Any:
    """Return the seconds that the next vote takes, given a draw from the annotator's latency."""
    seconds = latency * traits.pace
    # The branch lets the processor schedule a plain annotator's vote before it has worked out p.
    if traits.close_slowdown or traits.warm_up_extra:
        seconds *= (1 + traits.close_slowdown * 4 * p * (1 - p)) * (1 + traits.warm_up_extra)
        traits.warm_up_extra *= traits.warm_up_fade * (traits.warm_up_extra > 1e-9)
    return seconds


@inlined
def ends_stint(traits: Any, votes: int, seconds: float) -> Any:
    """Count votes against a person's stint, and return whether they are the last."""
    traits.stint_votes -= votes
    traits.stint_seconds -= seconds
    return traits.stint_votes <= 0 or traits.stint_seconds <= 0
