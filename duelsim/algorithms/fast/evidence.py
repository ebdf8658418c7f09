"""The sequential test that the fast algorithms share: lemmas 1 and 2 of docs/results/proofs.md."""

import math
from typing import NamedTuple

import numpy as np
from attrs import frozen

from duelsim._support import mixture
from duelsim._support.arrays import Floats
from duelsim.errors import GiveUp
from duelsim.protocol.rules import Rule

SOURCE = "duelsim's own; its manual has the proof"

MOST_VOTES = 10**10
"""For one pair: enough to settle a tie at epsilon = 0.0001, yet few enough to reach in seconds."""

FINEST = 1 / math.sqrt(MOST_VOTES)
"""No finer gap could be detected."""

_DECAY = 0.7  # Of the weights, from one tilt to the next: narrow gaps have more votes to save.


class Bet(NamedTuple):
    """A share ``stake`` of the weight goes on the winner's log-odds being ``edge``."""

    edge: float
    stake: float


def tilts(smallest: float, start: float = 0.0) -> Floats:
    """Return doubling shifts of the log-odds, until they take ``start`` to near certainty."""
    shifts = [max(smallest, FINEST)]
    while start + shifts[-1] < 2 or len(shifts) < 2:
        shifts.append(2 * shifts[-1])
    return np.array(shifts)


@frozen(cache_hash=True)
class Tolerant(Rule):
    """Wald's guarantee, at a cost that adapts to the true gap.

    ``a`` wins with probability at most ``false_accept`` if its chance is ``low`` or less, and
    loses with probability at most ``false_reject`` if it is ``high`` or more, whatever the bet.
    Each side also bets on the midpoint, so the boundaries meet and even a tie is decided.
    """

    steady = is_anytime = True
    low: float
    high: float
    false_accept: float
    false_reject: float
    bet: Bet
    max_votes: int = MOST_VOTES
    earlier: tuple[int, int] = (0, 0)
    """The wins and votes of a test that paused at its ``max_votes``, and that this carries on."""

    def bounds(self, votes: Floats) -> tuple[Floats, Floats]:
        # Stricter than asked, but their log-odds are finite.
        low, high = _log_odds(max(self.low, 0.001)), _log_odds(min(self.high, 0.999))
        wins, votes = self.earlier[0], votes + self.earlier[1]
        losses_needed = _wins_needed(votes, -high, high - low, self.false_reject, self.bet)
        wins_needed = _wins_needed(votes, low, high - low, self.false_accept, self.bet)
        return votes - losses_needed - wins, wins_needed - wins

    def likely_votes(self, lead: float) -> float:
        """Return about how many votes it takes to reject an item that trails by ``lead``."""
        return -math.log(self.false_reject) / 2 / (lead + self.high - 0.5) ** 2


def _wins_needed(votes: Floats, null: float, width: float, error: float, bet: Bet) -> Floats:
    """Return the wins at which the mixture against the log-odds ``null`` reaches ``1 / error``."""
    spread = tilts(width / 2, null)
    weights = _DECAY ** np.arange(len(spread))
    weights = np.append((1 - bet.stake) * weights / weights.sum(), bet.stake)
    tilt = np.append(spread, max(bet.edge - null, spread[0]))[:, None]
    per_vote = np.log1p(np.expm1(tilt) / (1 + math.exp(-null)))
    drift = (np.log(weights) + math.log(error))[:, None] - per_vote * votes
    return mixture.wins_needed(drift, tilt, 3)


def round_down(error: float) -> float:
    """Return a power of ``sqrt(2)``, so that tests share a few rules and their boundaries."""
    return float(2 ** (math.floor(2 * math.log2(error)) / 2))


def too_close() -> GiveUp:
    """Return the reason for stopping at ``MOST_VOTES``."""
    return GiveUp(f"Two items are too close to call in {MOST_VOTES:,} votes. Raise epsilon.")


def annotators_per_test(error: float) -> float:
    """Return about how many annotators a test keeps busy: the unanimous votes that end it."""
    return max(1.0, -math.log2(error))


def _log_odds(chance: float) -> float:
    return math.log(chance / (1 - chance))
