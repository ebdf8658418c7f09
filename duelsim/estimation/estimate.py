"""Votes to Bradley-Terry scores, intervals and annotators' reliability.

A score is that of the average honest person, on a new case, with the sides shuffled and the
covariates equal.
"""

import math
from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from duelsim._support import validate
from duelsim._support.arrays import Floats, Ints
from duelsim.estimation import ranks, shape
from duelsim.estimation.posterior import Posterior
from duelsim.estimation.propagation import CAREFUL, KINDS, SPAMMER
from duelsim.estimation.trust import AGREES, MIRRORS
from duelsim.estimation.uncertainty import (
    DENSE_ITEMS,
    Moments,
    SpreadPosterior,
    centred,
    centred_covariance,
    covariance,
)
from duelsim.protocol.votes import Votes

_CONFOUNDED = 5.0  # Not knowing the scores makes an effect's variance so many times larger.


@frozen(eq=False)
class Estimate:
    """What the votes show. Arrays are by item unless they say otherwise."""

    scores: Floats
    """Posterior means of the log-strengths. They sum to zero in each part."""
    deviations: Floats
    """Posterior deviations, over all spreads. An item with no votes has that of the prior."""
    votes: Ints
    """How many votes each item was in, against other items."""
    part: Ints
    """Each item's connected part. Part 0 has the most items; an item with no votes is alone."""
    placed: Any
    """Whether anything is known of each item: it has votes, or there are features."""
    spreads: Floats
    """The posterior of the true scores' deviation, as equally likely values in rising order."""
    reliability: float
    """The expected squared correlation of ``scores`` with the truth, among items with votes."""
    annotator_kinds: Floats
    """By annotator, the chances of being careful, careless, a spammer and a contrarian."""
    correlations: dict[str, float]
    """Between two votes that share an item, and an "annotator" or a "case"."""
    tie_weight: float
    """How much more a vote tells than it would if ties were coin flips."""
    effects: dict[str, tuple[float, float]]
    """The log-odds that being on the "left" or a unit of a covariate adds, and its deviation."""
    confounded: list[str]
    """The effects that the votes can hardly tell from the scores."""
    held_out_gaps: Floats = field(repr=False)
    """By row of the votes, left's score less right's in a fit without that one vote."""
    held_out_variances: Floats = field(repr=False)
    """By row of the votes, the variance of the true gap about ``held_out_gaps``."""
    _margins: Floats = field(repr=False)
    """Factors on each deviation, below and above, since the item may be an outlier."""
    _skewness: Floats = field(repr=False)
    """Of each score, since the spread is not known."""
    _mean: Floats = field(repr=False)
    _uncertainty: Floats = field(repr=False)
    """At the median spread: the covariance matrix, or with many items just the variances."""

    @property
    def spread(self) -> float:
        """The posterior median of the true scores' deviation."""
        return float(np.median(self.spreads))

    @property
    def annotator_reliability(self) -> Floats:
        """By annotator: 1 for a careful one, 0 for a spammer, -1 for a contrarian."""
        return np.asarray(self.annotator_kinds @ KINDS)

    @cached_property
    def ranks(self) -> Ints:
        """Ranks within each part, from 1. Equal scores share the better rank."""
        return ranks.ranks_within(self.scores, self.part)

    @cached_property
    def ranked_parts(self) -> list[Ints]:
        """The items of each part, best first."""
        ranked = np.lexsort((self.ranks, self.part))
        return np.split(ranked, np.cumsum(np.bincount(self.part))[:-1])

    @property
    def disconnection(self) -> str | None:
        """A sentence on the parts of the comparison graph, if there are several."""
        sizes = np.bincount(self.part).tolist()
        if len(sizes) == 1:
            return None
        shown = ", ".join(map(str, sizes[:10])) + ", ..." * (len(sizes) > 10)
        return (
            f"The comparison graph is disconnected: no vote links its {len(sizes):,} parts (of "
            f"{shown} items), so scores in different parts cannot be compared."
        )

    def score_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return bounds that hold each true score, less its part's mean, with chance ``level``."""
        z = _normal_reach(level)
        lean = (self._skewness * (z * z - 1) / 6).clip(-z / 2, z / 2)  # After Cornish and Fisher.
        below, above = np.array([z - lean, z + lean]) * self.deviations * self._margins
        return self.scores - below, self.scores + above

    def rank_interval(self, level: float = 0.95) -> tuple[Ints, Ints]:
        """Return the best and the worst rank that each item may have within its part."""
        z = _normal_reach(level)
        if self._uncertainty.ndim == 2:
            low, high = ranks.joint_rank_interval(self._mean, self._uncertainty, self.part, level)
        else:
            deviation = np.sqrt(self._uncertainty)
            low, high = ranks.pooled_rank_interval(self._mean, deviation, self.part, z)
        own = self.ranks
        return np.minimum(low, own), np.maximum(high, own)


def best_guess(votes: Votes, features: Any = None) -> Posterior:
    """Fit the votes without working out intervals, which is quicker and needs no SciPy."""
    posterior = Posterior(len(votes.labels), features=features)
    posterior.add_table(votes)
    posterior.fit()
    return posterior


def order(votes: Votes) -> Ints:
    """Return the best guess at the order of the items, best first."""
    return best_guess(votes).order()


def estimate(
    votes: Votes, *, trust: bool = True, features: Any = None, anchor: int | None = None
) -> Estimate:
    """Fit the votes. With an ``anchor``, the scores in its part are differences from its own."""
    n = len(votes.labels)
    posterior = Posterior(n, features=features, trust=trust)
    merged, row = _merged(votes)
    units = posterior.add_table(merged)
    linked = _parts(posterior)
    posterior.fit()
    early = np.array([votes.left[n // 2 : 2 * n], votes.right[n // 2 : 2 * n]])
    posterior = shape.follow_the_votes(posterior, linked, early)
    _allow_for_guessers(posterior)
    shown = np.bincount(merged.left, merged.count, n) + np.bincount(merged.right, merged.count, n)
    # Features put every item on one scale, with or without votes.
    has_features = len(posterior.prior.features) > 0
    part, placed = np.zeros(n, np.int64) if has_features else linked, (shown > 0) | has_features

    fits = SpreadPosterior(posterior, part)
    means, variances = fits.by_spread()
    reliability = _reliability(means, variances, fits.spreads, part[placed])
    posterior.refit_at(float(np.median(fits.spreads)))
    at_median = fits.at(posterior.spread)
    shift, margins = shape.heavy_tails(posterior)
    shift = centred(shift + posterior.exact_step(), part)
    means += shift
    inflation = posterior.inflation()
    variance = variances.mean(axis=0) * inflation * margins.mean(axis=0) ** 2
    if anchor is not None:
        beside = part == part[anchor]
        means -= means[:, [anchor]] * beside
        shared = _correlations(posterior, part, anchor, at_median.variance)
        variance += beside * (variance[anchor] - 2 * shared * np.sqrt(variance * variance[anchor]))
        variance[anchor] = 0
    variance = np.where(placed, variance.clip(0) + means.var(axis=0), np.mean(fits.spreads**2))

    # An outlier's long tail points away from the other items, so it leaves no rank in doubt.
    below, above = margins
    inflation = inflation * np.where(at_median.mean > 0, below, above) ** 2
    matrix, uncertainty = None, inflation * at_median.variance
    if n <= DENSE_ITEMS:
        matrix = covariance(posterior)
        uncertainty = centred_covariance(matrix, part) * np.sqrt(np.outer(inflation, inflation))
    gaps, gap_variances = (np.append(each, 0.0)[row] for each in _held_out(posterior, matrix))
    kinds = np.zeros((int(votes.annotator.max(initial=-1)) + 1, len(KINDS)))
    kinds[:, CAREFUL] = 1
    assessed, chances = posterior.kinds
    kinds[assessed] = chances
    effects, confounded = _effects(posterior, units)
    return Estimate(
        scores=means.mean(axis=0),
        deviations=np.sqrt(variance),
        votes=shown.astype(np.int64),
        part=part,
        placed=placed,
        spreads=fits.spreads * _beyond_the_spread(posterior, part, at_median),
        reliability=reliability,
        annotator_kinds=kinds,
        correlations=posterior.correlations,
        tie_weight=float(posterior.belief.totals["tie_weight"][0]),
        effects=effects,
        confounded=confounded,
        held_out_gaps=gaps,
        held_out_variances=gap_variances,
        margins=margins / margins.mean(axis=0),
        skewness=_skewness(means, variances, variance),
        mean=centred(posterior.mean, part) + shift,
        uncertainty=uncertainty,
    )


def _allow_for_guessers(posterior: Posterior) -> None:
    """A vote is discounted by itself, but whoever guesses, guesses in all of theirs.

    How many do is uncertain too, and the scores are the further apart, the more there are.
    """
    spammer = posterior.kinds[1][:, SPAMMER]
    strays = 1 - posterior.accounts[:, AGREES] - posterior.accounts[:, MIRRORS]
    doubtful = np.flatnonzero((strays > 0.1) & (spammer > 0.01) & (spammer < 0.95))
    if len(doubtful):
        without = posterior.copy()
        without.belief.kinds[doubtful] = np.eye(len(KINDS))[SPAMMER]
        without.refit(6, 0.03, learn_crowd=False)
        # More than all, as some guessers are not even doubted. With 1.5, a fifth of spammers left
        # 90% intervals holding 85%, in small logs and beside good features.
        posterior.allow_for(without, 2.5)


def _skewness(means: Floats, variances: Floats, variance: Floats) -> Floats:
    """A larger spread puts a score further out and makes it less sure, so its tail points out."""
    apart = means - means.mean(axis=0)
    return np.asarray(np.mean(apart**3 + 3 * apart * variances, axis=0) / (variance**1.5 + 1e-300))


def _merged(votes: Votes) -> tuple[Votes, Ints]:
    """Give votes that are alike one row. Also return each vote's row, or -1 if it has none."""
    real = np.flatnonzero((votes.left != votes.right) & (votes.count > 0))
    key = np.zeros(len(real), np.int64)
    outcome = (2 * votes.share).astype(np.int64) + 3 * votes.sided
    columns = [votes.annotator + 1, votes.case + 1, votes.left, votes.right, outcome]
    columns += [np.unique(each, return_inverse=True)[1] for each in votes.covariates.values()]
    for codes in columns:
        size = int(codes.max(initial=0)) + 1
        if int(key.max(initial=0)) >= 2**62 // size:  # Renumber the keys, lest they overflow.
            key = np.unique(key, return_inverse=True)[1]
        key = key * size + codes[real]
    keys, group = np.unique(key, return_inverse=True)
    member, row = np.empty(len(keys), np.int64), np.full(len(votes), -1)
    member[group] = real  # Any of a group stands for it. Finding its first takes a slower sort.
    row[real] = group
    return evolve(votes[member], count=np.bincount(group, votes.count[real])), row


def _parts(posterior: Posterior) -> Ints:
    from scipy.sparse import coo_array, csgraph  # Slow to import, and `order` does without.

    n, votes = len(posterior.mean), posterior.votes
    ends = np.array([votes["left"], votes["right"]])
    graph = coo_array((np.ones(len(votes)), tuple(ends)), (n, n))
    part = csgraph.connected_components(graph, directed=False)[1]
    return np.asarray(np.argsort(np.argsort(-np.bincount(part), kind="stable"))[part])


def _reliability(means: Floats, variances: Floats, spreads: Floats, voted_parts: Ints) -> float:
    """Return the scores' expected squared correlation with the truth, over the spreads."""
    scores, unknown_offsets = means.mean(axis=0), len(np.unique(voted_parts)) - 1
    if scores @ scores <= 1e-12:
        return 0.0
    squares = (means**2 + variances).sum(axis=1) + unknown_offsets * spreads**2
    along = (means @ scores) ** 2 + variances @ scores**2
    return float(np.mean(along / (scores @ scores * squares)))


def _beyond_the_spread(posterior: Posterior, part: Ints, fit: Moments) -> float:
    """Return the true scores' deviation over the spread, which is only that of their residuals."""
    if not len(posterior.prior.directions):
        return 1.0
    free = max(len(part) - int(part.max()) - 1, 1)
    return max(math.sqrt((fit.mean @ fit.mean + fit.variance.sum()) / free) / posterior.spread, 1.0)


def _correlations(posterior: Posterior, part: Ints, anchor: int, variance: Floats) -> Floats:
    """Return the correlation of each centred score's error with the anchor's."""
    n = len(part)
    target = centred(1.0 * (np.arange(n) == anchor), part)
    shared = centred(posterior.covariance_times(target[:, None])[:n, 0], part)
    return np.asarray((shared / np.sqrt(variance * variance[anchor] + 1e-300)).clip(-1, 1))


def _effects(
    posterior: Posterior, units: dict[str, float]
) -> tuple[dict[str, tuple[float, float]], list[str]]:
    """Return the effect of each term that some vote has, and those that are confounded."""
    n, belief = len(posterior.mean), posterior.belief
    effects, confounded = {}, []
    for at, (name, unit) in enumerate(units.items()):
        if belief.terms[:, at : at + 1].any():
            target = 1.0 * (np.arange(n + len(belief.effects)) == n + at)[:, None]
            variance = float(posterior.covariance_times(target)[n + at, 0])
            effects[name] = unit * float(belief.effects[at]), unit * math.sqrt(variance)
            # The scale is its precision if the scores were known.
            confounded += (
                [name] if variance * posterior.system()[0].scale[n + at] > _CONFOUNDED else []
            )
    return effects, confounded


def _held_out(posterior: Posterior, matrix: Floats | None) -> tuple[Floats, Floats]:
    """Return the mean and variance of each site's cavity."""
    votes = posterior.votes
    left, right, precision = votes["left"], votes["right"], votes["precision"]
    if matrix is None:
        variance = 1 / (posterior.belief.precision[left] - votes["to_left"])
        variance += 1 / (posterior.belief.precision[right] - votes["to_right"])
    else:
        with_vote = matrix[left, left] + matrix[right, right] - 2 * matrix[left, right]
        variance = with_vote / (1 - precision * with_vote)
    return posterior.mean[left] - posterior.mean[
        right
    ] - variance * posterior.site_pulls(), variance


def _normal_reach(level: float) -> float:
    tail = (1 - validate.number("level", level, 0, 1, strict=True)) / 2
    return math.fabs(NormalDist().inv_cdf(tail))
