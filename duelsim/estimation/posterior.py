"""A running belief about the scores, which takes votes as they come and refits when asked.

This is the part of the estimator that algorithms use. It needs only NumPy and the kernels.
"""

import copy
import math
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import ArrayLike

from duelsim._support.arrays import Floats, Ints, dot
from duelsim.estimation import groups, trust
from duelsim.estimation.prior import TYPICAL_SPREAD, Prior
from duelsim.estimation.propagation import KINDS, TOTALS, VOTE, Belief, System, gather, solve, sweep
from duelsim.estimation.trust import NO_ACCOUNTS
from duelsim.protocol.votes import Votes

SIDE_DEVIATION = 0.5
"""Of the log-odds that being on the left adds, before any vote. Terms are scaled to share it."""
_COVARIATE_DEVIATION = 1.0  # The same for a typical difference in a covariate.
_WORTH = np.maximum(KINDS, 0)
_SLIGHT = 0.01
_MOST_EXACT_ROWS = 200_000  # Past this, it is not worth its time.


class Posterior:
    """Bradley-Terry log-strengths of the items ``0..n-1``, at one fitted spread.

    Its variances are good enough to choose pairs by. For intervals, use ``estimate``. With
    ``trust`` it discounts those who guess.
    """

    def __init__(
        self,
        n: int,
        spread: float = TYPICAL_SPREAD,
        *,
        features: Any = None,
        trust: bool = True,
    ) -> None:
        self._trust = trust
        self._prior = Prior.of(n, spread, features)
        self._prior_precisions = self._prior.item_precisions(np.zeros(n))
        self.belief = Belief(
            mean=np.zeros(n),
            precision=self._prior_precisions.copy(),
            votes=np.zeros(0, VOTE),
            totals=np.array([(0, spread, 1.0)], TOTALS),
            terms=np.zeros((0, 0)),
            effects=np.zeros(0),
            annotators=np.zeros(0, np.int64),
            kinds=np.eye(1, len(KINDS)),
        )
        """The kernels' view. ``reserve``, ``add`` and ``refit`` may replace it."""
        self.accounts = NO_ACCOUNTS
        """For each of ``belief.annotators``, the chance of each account in ``trust``."""
        self.correlations = {"annotator": 0.0, "case": 0.0}
        """Between two votes of one group that share an item."""
        self._allowed_for = np.zeros(n)
        self._groups: dict[str, groups.Groups] = {}
        self._grouped_rows = 0

    @property
    def mean(self) -> Floats:
        return self.belief.mean

    @property
    def variance(self) -> Floats:
        return 1 / self.belief.precision

    @property
    def from_votes(self) -> Floats:
        """The precision that the votes alone give each item."""
        return (self.belief.precision - self._prior_precisions).clip(0)

    @property
    def pull(self) -> Floats:
        """How hard each item's votes draw it away from the prior."""
        return self._prior.pull(self.mean - self._prior.centres)

    @property
    def votes(self) -> Any:
        """The votes so far: a record array with left, right, share, annotator, case and count."""
        return self.belief.votes[: self.belief.totals["rows"][0]]

    @property
    def kinds(self) -> tuple[Ints, Floats]:
        """The annotators who have been assessed, and the chance that each is of each kind."""
        return self.belief.annotators, self.belief.kinds[:-1]

    @property
    def prior(self) -> Prior:
        return self._prior

    @prior.setter
    def prior(self, prior: Prior) -> None:
        precisions = prior.item_precisions(self.from_votes)
        self.belief.precision[:] += precisions - self._prior_precisions
        self.belief.totals["spread"] = prior.spread
        self._prior, self._prior_precisions = prior, precisions

    @property
    def spread(self) -> float:
        """The deviation of the scores about what any features say."""
        return self._prior.spread

    def gaps(self) -> Floats:
        """Return left's log-odds in each vote, with the effects of its terms."""
        gaps, terms = (
            self.mean[self.votes["left"]] - self.mean[self.votes["right"]],
            self.belief.terms,
        )
        gaps[: len(terms)] += terms @ self.belief.effects
        return np.asarray(gaps)

    def site_pulls(self) -> Floats:
        """Return how hard one vote of each row draws left up."""
        return np.asarray(self.votes["shift"] - self.votes["precision"] * self.gaps())

    def order(self) -> Ints:
        """Return the items, best first. Equal ones keep their order."""
        return np.argsort(-self.mean.round(9), kind="stable")

    def copy(self) -> "Posterior":
        """Return a posterior that can be refitted without changing this one."""
        twin, belief = copy.copy(self), self.belief
        twin.belief = Belief._make(map(np.copy, belief._replace(votes=self.votes)))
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
        case: ArrayLike = -1,
    ) -> None:
        """Add votes, which tell from the next refit on. Those of an item on itself are dropped."""
        columns = np.broadcast_arrays(np.atleast_1d(left), right, share, annotator, count, case)
        real = (columns[0] != columns[1]) & (columns[4] > 0)
        start, rows = len(self.votes), int(real.sum())
        self.reserve(rows)
        self.belief.totals["rows"] += rows
        added = self.votes[start:]
        names = "left", "right", "share", "annotator", "count", "case"
        for name, column in zip(names, columns, strict=True):
            added[name] = column[real]
        added["forecast"], added["weight"] = 0.5, 1

    def add_table(self, votes: Votes) -> dict[str, float]:
        """Add the first votes, with their sides and covariates as terms.

        Return the name of each term, and its size for one unit.
        """
        assert not len(self.votes)
        self.add(votes.left, votes.right, votes.share, votes.annotator, votes.count, votes.case)
        units = {"left": 1.0} | {
            name: _COVARIATE_DEVIATION / SIDE_DEVIATION / math.sqrt(np.mean(column**2) or 1)
            for name, column in votes.covariates.items()
        }
        terms = np.column_stack([votes.sided, *votes.covariates.values()]) * [*units.values()]
        if terms.any():
            terms = terms[(votes.left != votes.right) & (votes.count > 0)]
            self.belief = self.belief._replace(terms=terms, effects=np.zeros(len(units)))
        return units

    def fit(self) -> None:
        """Fit votes that were added in bulk."""
        votes = self.votes
        person = np.unique(np.r_[-1, votes["annotator"]], return_inverse=True)[1][1:]
        if person.any():
            # At first nobody outweighs the average person, so that heads and not speed decide
            # between an order and its mirror image.
            cast = np.bincount(person, votes["count"])
            votes["weight"] = np.where(person, np.minimum(1, cast[1:].mean() / cast[person]), 1)
            # Guessers would flatten the spread until nobody could be told from them.
            self.refit(12, 0.03, learn_spread=False, learn_crowd=False)
            self.refit(4, 0.03, learn_spread=False)
        else:
            self.refit(12, 0.03, learn_crowd=False)
        if person.any() or votes["case"].max(initial=-1) >= 0:
            self.refit(12, 0.03)

    def exact_step(self) -> Floats:
        """Return how the means would move, were shared errors taken out and not just weighted."""
        votes, n = self.votes, len(self.mean)
        shared = [(self._groups[name], rho) for name, rho in self.correlations.items() if rho]
        if not shared or len(votes) > _MOST_EXACT_ROWS:
            return np.zeros(n)
        from scipy.sparse.linalg import LinearOperator, cg

        p, worth = votes["forecast"].clip(0.02, 0.98), self.worth() + 1e-6
        root = np.sqrt(self.belief.totals["tie_weight"] * p * (1 - p))
        left, right, count = votes["left"], votes["right"], votes["count"] * worth

        def gathered(residuals: Floats) -> Floats:
            pulls = count * root * groups.unshared(residuals, count, shared)
            return np.asarray(np.bincount(left, pulls, n) - np.bincount(right, pulls, n), float)

        precision = LinearOperator(
            (n, n),
            lambda x: gathered(root * (x[left] - x[right])) + self._prior.pull(x),
            dtype=float,
        )
        roughly = LinearOperator(
            (n, n), lambda x: self.covariance_times(x[:, None])[:n, 0], dtype=float
        )
        target = gathered(self.site_pulls() / (votes["weight"] * worth * root)) - self.pull
        return np.asarray(cg(precision, target, M=roughly, rtol=0.1, maxiter=3)[0])

    def allow_for(self, other: "Posterior", weight: float) -> None:
        """Widen the intervals by the distance to another fit of the same votes."""
        distance = (other.mean - self.mean) ** 2 / self.variance
        self._allowed_for = self._allowed_for + weight * distance

    def inflation(self) -> Floats:
        """Return each item's true variance over that which the weighted votes give."""
        votes = self.votes
        if not any(self.correlations.values()):
            return 1 + self._allowed_for
        residuals, ends, effects = (
            self._residuals(),
            groups.ends_of(votes),
            np.ones((2, len(votes))),
        )
        for name, each in self._groups.items():
            if usual := self.correlations[name]:
                own = each.item_correlations(residuals, self.worth(), usual)
                effects[:, each.rows] += own[ends[:, each.rows]] * each.overlap
        return groups.inflation(votes, effects, len(self.mean)) + self._allowed_for

    def refit(
        self,
        sweeps: int = 30,
        tolerance: float = 0.01,
        *,
        learn_spread: bool = True,
        learn_crowd: bool = True,
    ) -> None:
        """Sweep over the votes until the means move by less than ``tolerance`` deviations."""
        if not len(self.votes):
            return
        n = len(self.mean)
        # The largest step lies so many times above the usual one, and further among more items.
        extreme = min(max(math.sqrt(n) / 20, 3), 10)
        for turn in range(sweeps):
            sweep.call(self.belief)
            step = self._step(tolerance)[:n]
            moved = math.sqrt((step * step * self.belief.precision).max()) / extreme
            # The means feel a change of weights only in the next sweep.
            if turn < sweeps - 1:
                moved = max(moved, self._reweigh(learn_crowd))
            if learn_spread:
                self.prior = self._prior.likelier(
                    self.pull, self.from_votes, self._prior_precisions
                )
            if moved < tolerance:
                return

    def refit_at(self, spread: float) -> None:
        """Take a fit that has settled to another spread, and leave the crowd as it is."""
        before, self.prior = self.variance, evolve(self._prior, spread=spread)
        step = self._step(0.01)
        # Where votes far outweigh the prior, the sites still hold and no sweep is needed.
        if max(np.abs(step).max(), np.abs(self.variance / before - 1).max()) > _SLIGHT:
            self.refit(learn_spread=False, learn_crowd=False)

    def system(self) -> tuple[System, Floats]:
        """Return the precision matrix of the scores and effects, and it times their mean."""
        n, terms = len(self.mean), len(self.belief.effects)
        shifts, border, scale = (
            np.zeros(n + terms),
            np.zeros((terms, n + terms)),
            self.belief.precision,
        )
        gather.call(self.belief, shifts, border)
        if terms:
            border[:, n:] += np.eye(terms) / SIDE_DEVIATION**2
            scale = np.r_[scale, border.diagonal(n)]
        if isinstance(self._prior.centres, np.ndarray):
            shifts[:n] += self._prior.pull(self._prior.centres)
        return System(1 / self._prior.variances, self._prior.basis, border, scale), shifts

    def solved(self, target: Floats, start: Floats, tolerance: float) -> Floats:
        """Return the covariance matrix times ``target``, searching from ``start``."""
        x, target = np.array(start, order="C"), np.array(target, order="C")
        solve.call(self.belief, self.system()[0], target, x, np.empty((2, *x.shape)), tolerance)
        return x

    def covariance_times(self, columns: Floats) -> Floats:
        """Return the covariance matrix times these, which may lack the rows of the effects."""
        target = np.zeros((len(self.mean) + len(self.belief.effects), columns.shape[1]))
        target[: len(columns)] = columns
        return self.solved(target, 0 * target, 1e-6)

    def _step(self, tolerance: float) -> Floats:
        """Move the means towards those that the sites give, and return the whole way there."""
        n, now = len(self.mean), np.concatenate([self.mean, self.belief.effects])
        (system, shifts), goal = self.system(), now.reshape(-1, 1).copy()
        work = np.empty((2, *goal.shape))
        solve.call(self.belief, system, shifts.reshape(-1, 1), goal, work, tolerance)
        step = goal[:, 0] - now
        # Newton's method overshoots on the logistic's flat tails.
        longest = 2 + np.abs(now) / 4
        now += step.clip(-longest, longest)
        self.mean[:], self.belief.effects[:] = now[:n], now[n:]
        return np.asarray(step)

    def _reweigh(self, learn_crowd: bool) -> float:
        """Learn what the votes are worth from the last sweep's forecasts. Return the change."""
        votes, totals = self.votes, self.belief.totals
        if not learn_crowd and not (votes["share"] == 0.5).any():
            return 0.0
        share, p = votes["share"], votes["forecast"].clip(1e-6, 1 - 1e-6)
        before = self.worth() * votes["weight"] * totals["tie_weight"]
        if learn_crowd and self._trust:
            self._assess_annotators()
        reliability = self.worth()
        # A tie varies less than a win or a loss, so where there are ties a vote tells more.
        counted = votes["count"] * reliability
        tied, noise = dot(counted, share * (1 - share)), dot(counted, p * (1 - p))
        totals["tie_weight"] = (noise + 2) / (max(noise - tied, 0) + 2)
        if learn_crowd:
            self._share_errors(self._residuals(), reliability)
        after = reliability * votes["weight"] * totals["tie_weight"]
        return 3 * float(np.abs(after - before).sum() / (after.sum() + 1e-9))

    def _residuals(self) -> Floats:
        """Return how far each vote lies from the last sweep's forecast, in deviations."""
        p, tie_weight = (
            self.votes["forecast"].clip(1e-6, 1 - 1e-6),
            self.belief.totals["tie_weight"],
        )
        return np.asarray((self.votes["share"] - p) * np.sqrt(tie_weight / (p * (1 - p))))

    def worth(self) -> Floats:
        """Return, for each vote, the expected share of its annotator's votes that are honest."""
        annotators, voters = self.belief.annotators, self.votes["annotator"]
        if not len(annotators):
            return np.ones(len(voters))
        worth = (self.belief.kinds @ _WORTH)[annotators.searchsorted(voters)]
        return np.where(voters < 0, 1.0, worth)

    def _assess_annotators(self) -> None:
        votes = self.votes
        annotators, person = np.unique(np.r_[-1, votes["annotator"]], return_inverse=True)
        if len(annotators) < 3:  # One who votes alone is all that there is to believe.
            return
        sided = self.belief.terms[:, :1].flatten()
        evidence = trust.log_likelihoods(votes, person[1:] - 1, sided, len(self.mean))
        self.accounts = trust.account_chances(evidence)
        kinds = trust.kind_chances(self.accounts)
        if len(kinds) != len(self.belief.annotators):
            room = np.empty((len(kinds) + 1, len(KINDS)))
            self.belief = self.belief._replace(annotators=annotators[1:].astype(int), kinds=room)
        self.belief.kinds[:-1], self.belief.kinds[-1] = kinds, kinds.mean(axis=0)

    def _share_errors(self, residuals: Floats, reliability: Floats) -> None:
        votes, n = self.votes, len(self.mean)
        if self._grouped_rows != len(votes):
            self._grouped_rows = len(votes)
            self._groups = {
                name: groups.Groups(votes, votes[name], n)
                for name in self.correlations
                if votes[name].max() > votes[name].min()
            }
        self.correlations = self.correlations | {
            name: each.correlation(residuals, reliability, self.correlations[name])[0]
            for name, each in self._groups.items()
        }
        votes["weight"] = 1
        if any(self.correlations.values()):
            design_effects = np.ones((2, len(votes)))
            for name, each in self._groups.items():
                design_effects[:, each.rows] += self.correlations[name] * each.overlap
            votes["weight"] = groups.weights(votes, design_effects, n)
