"""A running belief about the scores, which takes votes as they come and refits when asked.

This is the part of the estimator that algorithms use. It needs only NumPy and the kernels.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from duelsim._support.arrays import Floats, Ints
from duelsim.estimation import trust
from duelsim.estimation.propagation import KINDS, TOTALS, VOTE, Belief, solve, sweep

TYPICAL_SPREAD = 1.3
SPREAD_LIMITS = 0.02, 30.0
_MOST_TIE_WEIGHT = 3.0
_SLIGHT = 0.01


class Posterior:
    """Bradley-Terry log-strengths of the items ``0..n-1``, at one fitted spread.

    Its variances are good enough to choose pairs by. For intervals, use ``estimate``.
    ``presumption`` is the prior odds that annotators are all alike.
    """

    def __init__(self, n: int, spread: float = TYPICAL_SPREAD, presumption: float = 1.0) -> None:
        self._presumption = presumption
        totals = np.array([(0, spread, 1.0)], TOTALS)
        nobody = np.zeros(0, np.int64), np.eye(1, len(KINDS))
        self.belief = Belief(
            np.zeros(n), np.full(n, spread**-2), np.zeros(0, VOTE), totals, *nobody
        )
        """The kernels' view. ``reserve``, ``add`` and ``refit`` may replace it."""

    @property
    def mean(self) -> Floats:
        return self.belief.mean

    @property
    def variance(self) -> Floats:
        return 1 / self.belief.precision

    @property
    def votes(self) -> Any:
        """The votes so far: a record array with left, right, share, annotator and count."""
        return self.belief.votes[: self.belief.totals["rows"][0]]

    @property
    def kinds(self) -> tuple[Ints, Floats]:
        """The annotators who have been assessed, and the chance that each is of each kind."""
        return self.belief.annotators, self.belief.kinds[:-1]

    @property
    def spread(self) -> float:
        """The deviation of the normal prior on the scores."""
        return float(self.belief.totals["spread"][0])

    @spread.setter
    def spread(self, value: float) -> None:
        self.belief.precision[:] += value**-2 - self.spread**-2
        self.belief.totals["spread"] = value

    def order(self) -> Ints:
        """Return the items, best first. Equal ones keep their order."""
        return np.argsort(-self.mean.round(9), kind="stable")

    def copy(self) -> "Posterior":
        """Return a posterior that can be refitted without changing this one."""
        twin = Posterior(0, presumption=self._presumption)
        twin.belief = Belief._make(map(np.copy, self.belief._replace(votes=self.votes)))
        return twin

    def reserve(self, rows: int) -> None:
        """Make room for so many more votes."""
        used = self.votes
        if len(used) + rows > len(self.belief.votes):
            votes = np.zeros(len(used) + max(rows, len(used) // 2), VOTE)
            votes[: len(used)] = used
            self.belief = self.belief._replace(votes=votes)

    def add(
        self,
        left: ArrayLike,
        right: ArrayLike,
        share: ArrayLike,
        annotator: ArrayLike = -1,
        count: ArrayLike = 1,
    ) -> None:
        """Add votes, which tell from the next refit on. Those of an item on itself are dropped."""
        columns = np.broadcast_arrays(np.atleast_1d(left), right, share, annotator, count)
        real = (columns[0] != columns[1]) & (columns[4] > 0)
        start, rows = len(self.votes), int(real.sum())
        self.reserve(rows)
        self.belief.totals["rows"] += rows
        added = self.votes[start:]
        names = "left", "right", "share", "annotator", "count"
        for name, column in zip(names, columns, strict=True):
            added[name] = column[real]
        added["forecast"] = 0.5

    def fit(self, learn_trust: bool = True) -> None:
        """Fit votes that were added in bulk."""
        # Forecasts at too wide a spread would make everyone look careless, so that comes first.
        self.refit(12, 0.03, learn_trust=False)
        if learn_trust and self.votes["annotator"].max(initial=-1) >= 0:
            self.refit(12, 0.03)

    def refit(
        self,
        sweeps: int = 30,
        tolerance: float = 0.01,
        *,
        learn_spread: bool = True,
        learn_trust: bool = True,
    ) -> None:
        """Sweep over the votes until the means move by less than ``tolerance`` deviations."""
        votes = self.votes
        if not len(votes):
            return
        if learn_trust:
            self._enrol(votes["annotator"])
        # One who votes alone has nobody to disagree with.
        annotators = len(self.belief.kinds) if learn_trust and len(self.belief.kinds) > 2 else 0
        tied = float((votes["count"] * votes["share"] * (1 - votes["share"])).sum(dtype=float))
        # The largest step lies so many times above the usual one, and further among more items.
        extreme = min(max(math.sqrt(len(self.mean)) / 20, 3), 10)
        for _ in range(sweeps):
            shifts, evidence = np.zeros(len(self.mean)), np.zeros((annotators, len(KINDS)))
            noise = sweep.call(self.belief, shifts, evidence)
            step = self._step(shifts, tolerance)
            moved = math.sqrt((step * step * self.belief.precision).max()) / extreme
            # A tie varies less than a win or a loss, so where there are ties a vote tells more.
            weight = 1 / max(1 - tied / (noise + 2), 1 / _MOST_TIE_WEIGHT)
            self.belief.totals["weight"] = weight
            if annotators:
                # The means feel a change of trust only in the next sweep.
                kinds = trust.kind_chances(weight * evidence, self._presumption)
                moved = max(moved, 3 * float(np.abs((kinds - self.belief.kinds) @ KINDS).mean()))
                self.belief.kinds[:] = kinds
            if learn_spread:
                self.spread = self._likelier_spread()
            if moved < tolerance:
                return

    def refit_at(self, spread: float) -> None:
        """Take a fit that has settled to another spread, and leave the annotators as they are."""
        before, self.spread = self.variance, spread
        votes, n = self.votes, len(self.mean)
        pull = votes["count"].astype(float) * votes["shift"]
        shifts = np.bincount(votes["left"], pull, n) - np.bincount(votes["right"], pull, n)
        step = self._step(np.asarray(shifts, float), 0.01)
        # Where votes far outweigh the prior, the sites still hold and no sweep is needed.
        if max(np.abs(step).max(), np.abs(self.variance / before - 1).max()) > _SLIGHT:
            self.refit(learn_spread=False, learn_trust=False)

    def _step(self, shifts: Floats, tolerance: float) -> Floats:
        """Move the means towards those that the sites give, and return the whole way there."""
        step = self.solved(shifts[:, None], self.mean[:, None], tolerance)[:, 0] - self.mean
        # Newton's method overshoots on the logistic's flat tails.
        longest = 2 + np.abs(self.mean) / 4
        self.mean[:] += step.clip(-longest, longest)
        return np.asarray(step)

    def solved(self, target: Floats, start: Floats, tolerance: float) -> Floats:
        """Return the covariance matrix times ``target``, searching from ``start``."""
        x = np.array(start, order="C")
        solve.call(self.belief, np.array(target, order="C"), x, np.empty((2, *x.shape)), tolerance)
        return x

    def _enrol(self, voters: Any) -> None:
        """Give each annotator who is new a row, which starts as a newcomer's."""
        known, kinds = self.belief.annotators, self.belief.kinds
        new = voters[(voters >= 0) & ~np.isin(voters, known)]
        if len(new):
            everyone = np.union1d(known, new)
            grown = np.tile(kinds[-1], (len(everyone) + 1, 1))
            grown[everyone.searchsorted(known)] = kinds[:-1]
            self.belief = self.belief._replace(annotators=everyone, kinds=grown)

    def _likelier_spread(self) -> float:
        """Take MacKay's step: the squared scores over the number that the votes determine."""
        determined = len(self.mean) - self.variance.sum() / self.spread**2
        squares = self.mean @ self.mean + TYPICAL_SPREAD**2
        low, high = SPREAD_LIMITS
        return min(max(math.sqrt(squares / (determined + 1)), low), high)
