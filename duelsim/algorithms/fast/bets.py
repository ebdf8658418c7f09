"""What gap a test should bet on: that which the fit foresees, or which ended tests have shown."""

from typing import Any

import numpy as np

from duelsim.algorithms.fast.evidence import Bet, tilts

_STAKES = np.array([0.1, 0.5, 0.8, 0.97])
_FEWEST_TESTS, _MOST_TESTS = 4, 256
_BLUR = 0.1  # Fitted scores that are closer than this say nothing of how close a pair is.


def lead_of(gaps: Any) -> Any:
    """Return the leads that these gaps in Bradley-Terry scores give."""
    return np.tanh(gaps / 2) / 2


def likely_lead(gaps: Any) -> Any:
    """Return the better item's lead, given such gaps in fitted scores."""
    return lead_of(np.hypot(gaps, _BLUR))


class Bettor:
    """Follows the bet that would have done best in the latest half of the tests."""

    def __init__(self, epsilon: float) -> None:
        doubling = tilts(2 * epsilon)
        self._edges = np.sort([0, *doubling, *(doubling * 2**0.5), 2 * doubling[-1]])
        self.bet = Bet(4 * epsilon, 0.5)  # A lead of about epsilon.
        self._tests: list[tuple[int, int]] = []
        self._seen, self._due = 0, _FEWEST_TESTS

    def learn(self, wins: list[int], votes: list[int]) -> None:
        """Take in tests that have ended: their winners' wins, and their votes."""
        self._tests += zip(wins, votes, strict=True)
        self._seen += len(votes)
        if self._seen >= self._due:
            self._choose()

    def bet_on(self, lead: float) -> Bet:
        """Return an even bet on about this lead. Bets are few, so that tests share boundaries."""
        edge = 2 * np.arctanh(2 * min(lead, 0.45))
        return Bet(float(self._edges[np.abs(self._edges - edge).argmin()]), 0.5)

    def _choose(self) -> None:
        self._due = self._seen + max(_FEWEST_TESTS, self._seen // 3)
        del self._tests[: -min(_MOST_TESTS, max(_FEWEST_TESTS, self._seen // 2))]
        wins, votes = np.array(self._tests, float).T
        edges = self._edges[:, None]
        fit = edges * wins - np.logaddexp(0, edges) * votes
        likelihood = np.exp(np.maximum(fit - fit.max(axis=0), -50))
        stakes = _STAKES[:, None, None]
        growth = np.log(stakes * likelihood + (1 - stakes) * likelihood.mean(axis=0))
        # Long tests have more to save. One imagined miss keeps a few tests from staking all.
        weights = np.sqrt(votes)
        gain = growth @ (weights / weights.mean()) + np.log(1 - _STAKES)[:, None]
        stake, edge = np.unravel_index(gain.argmax(), gain.shape)
        self.bet = Bet(float(self._edges[edge]), float(_STAKES[stake]))
