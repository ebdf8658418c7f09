"""How sure the scores are: their true variances at one spread, and the posterior of the spread.

A pair of near-equals is a coin toss under every spread, so votes that were chosen adaptively say
little about it. Intervals from one fitted spread are then far too narrow.
"""

import bisect
import math
from typing import Any, NamedTuple

import numpy as np

from duelsim._support.arrays import Floats, Ints
from duelsim._support.compiled import Entry
from duelsim.estimation.posterior import SIDE_DEVIATION, Posterior
from duelsim.estimation.prior import SPREAD_LIMITS

DENSE_ITEMS = 400
"""Up to here the precision matrix is inverted. Past it, variances come from random draws."""
_DRAWS = 12
_PRIOR_WIDTH = 1.2  # The deviation of ln(spread) before any vote.
_NEGLIGIBLE = 5.0  # A fall in log density past which spreads are not visited.
_QUANTILES = 40


class Moments(NamedTuple):
    """The scores at one spread, each measured from the mean of its part."""

    log_spread: float
    mean: Floats
    variance: Floats
    slope: float = 0.0
    """Of the log posterior density of ``log_spread``."""


def centred(values: Floats, part: Ints) -> Floats:
    """Return the values less the mean of their part."""
    return np.asarray(values - (np.bincount(part, values) / np.bincount(part))[part])


def covariance(posterior: Posterior) -> Floats:
    """Return the covariance matrix of the scores and then the effects."""
    n, votes = len(posterior.mean), posterior.votes
    link = votes["count"].astype(float) * votes["precision"]
    links = np.bincount(votes["left"].astype(np.int64) * n + votes["right"], link, n * n)
    links = links.reshape(n, n) + links.reshape(n, n).T
    system, _ = posterior.system()
    scores = np.diag(system.diagonal + links.sum(axis=1)) - links - system.basis.T @ system.basis
    precision = np.block([[scores, system.border[:, :n].T], [system.border]])
    return np.asarray(np.linalg.inv(precision))


def centred_covariance(matrix: Floats, part: Ints) -> Floats:
    """Return the covariance of the scores less the means of their parts."""
    n = len(part)
    centring = np.eye(n) - (part[:, None] == part) / np.bincount(part)[part]
    return np.asarray(centring @ matrix[:n, :n] @ centring)


@Entry
def _add_links(votes: Any, terms: Floats, signs: Ints, noise: Floats, diagonal: Floats) -> None:
    """Add each site's precision, and its root with a sign for each draw, one bit of ``signs``."""
    for row, vote in enumerate(votes):
        link = np.float64(vote.count) * vote.precision
        diagonal[vote.left] += link
        diagonal[vote.right] += link
        for draw in range(_DRAWS):
            flow = math.sqrt(link) * (2 * (signs[row] >> draw & 1) - 1)
            noise[vote.left, draw] += flow
            noise[vote.right, draw] -= flow
            for term in range(terms.shape[1]):
                noise[len(diagonal) + term, draw] += flow * terms[row, term]


class _Variances:
    """Finds the variances of the centred scores, and of their residuals, as the spread varies."""

    def __init__(self, part: Ints) -> None:
        self._part = part
        self._draws: Floats | None = None

    def __call__(self, posterior: Posterior) -> tuple[Floats, Floats]:
        if len(self._part) > DENSE_ITEMS:
            return self._sampled(posterior)
        prior, matrix = posterior.prior, centred_covariance(covariance(posterior), self._part)
        residual = np.diag(prior.pull(prior.pull(matrix).T)) * prior.variances**2
        return np.diag(matrix).clip(0), residual

    def _sampled(self, posterior: Posterior) -> tuple[Floats, Floats]:
        """Solve for noise whose covariance is the precision matrix, which gives posterior draws.

        An item's variance given its neighbours is known, so only the rest is left to chance.
        """
        part, n, prior = self._part, len(self._part), posterior.prior
        rng = np.random.default_rng(0)  # The same noise at every spread keeps the curve smooth.
        precisions = np.r_[
            1 / prior.variances, [SIDE_DEVIATION**-2] * len(posterior.belief.effects)
        ]
        noise = rng.standard_normal((len(precisions), _DRAWS)) * np.sqrt(precisions)[:, None]
        if len(prior.directions):
            weights = rng.standard_normal((len(prior.directions), _DRAWS))
            noise[:n] = prior.pull(noise[:n] / precisions[:n, None] + prior.directions.T @ weights)
        diagonal, signs = (
            precisions[:n].copy(),
            rng.integers(1 << _DRAWS, size=len(posterior.votes)),
        )
        _add_links.call(posterior.votes, posterior.belief.terms, signs, noise, diagonal)
        target = np.vstack([self._centred(noise[:n]), noise[n:]])
        start = np.zeros_like(target) if self._draws is None else self._draws
        self._draws = posterior.solved(target, start, 0.02)
        draws, size = self._centred(self._draws[:n]), np.bincount(part)[part]

        def variance(draws: Floats) -> Floats:
            rest = np.mean((draws - noise[:n] / diagonal[:, None]) ** 2, axis=1)
            return np.where(size > 1, rest + (1 - 2 / size) / diagonal, 0.0)

        return variance(draws), variance(prior.pull(draws) * prior.variances[:, None])

    def _centred(self, columns: Floats) -> Floats:
        return np.column_stack([centred(column, self._part) for column in columns.T])


class SpreadPosterior:
    """The fits at a range of spreads, and how likely each spread is.

    The slope of the log evidence in ln(spread) is the expected sum of squared residuals over the
    squared spread, less their number. It is found at steps to either side of the fitted spread,
    and integrated.
    """

    def __init__(self, posterior: Posterior, part: Ints) -> None:
        self._part, self._free = part, len(part) - int(part.max()) - 1
        self._fits: list[Moments] = []
        self._walk(posterior)
        grid, log_density = self._log_density()
        mass = np.cumsum(np.exp(log_density))
        self._nodes = np.array([fit.log_spread for fit in self._fits])
        self.spreads: Floats = np.exp(
            np.interp((np.arange(_QUANTILES) + 0.5) / _QUANTILES, mass / mass[-1], grid)
        )
        """Equally likely values, in rising order."""

    def at(self, spread: float) -> Moments:
        """Return the scores at a spread, from the fits on either side of it."""
        x = math.log(spread)
        above = int(np.searchsorted(self._nodes, x).clip(1, len(self._nodes) - 1))
        low, high = self._fits[above - 1 : above + 1]
        t = (x - low.log_spread) / (high.log_spread - low.log_spread)
        mean = low.mean + t * (high.mean - low.mean)
        return Moments(x, mean, low.variance + t * (high.variance - low.variance))

    def by_spread(self) -> tuple[Floats, Floats]:
        """Return the scores' means and their variances, with a row for each of ``spreads``."""
        fits = [self.at(spread) for spread in self.spreads]
        return np.array([fit.mean for fit in fits]), np.array([fit.variance for fit in fits])

    def _log_density(self) -> tuple[Floats, Floats]:
        """Return a grid of ln(spread) across the fits so far, and the density less its peak."""
        nodes, slopes = np.transpose([(fit.log_spread, fit.slope) for fit in self._fits])
        grid = np.linspace(nodes[0], nodes[-1], 2000)
        slope = np.interp(grid, nodes, slopes)
        if len(nodes) > 2:  # The slope is concave, so straight lines would favour small spreads.
            bends = np.diff(np.diff(slopes) / np.diff(nodes)) / (nodes[2:] - nodes[:-2])
            off_chord = grid**2 - np.interp(grid, nodes, nodes**2)
            slope += np.interp(grid, nodes[1:-1], bends) * off_chord
        log_density = (np.cumsum(slope) - slope / 2) * (grid[1] - grid[0])
        return grid, log_density - log_density.max()

    def _walk(self, start: Posterior) -> None:
        low, high = np.log(SPREAD_LIMITS)
        start.refit(learn_spread=False, learn_crowd=False)
        variances = _Variances(self._part)
        first = self._fit(start, variances, math.log(start.spread))
        # With many items the peak is narrow, so one stride uphill can pass it and end the walk.
        to_peak = first.slope / (self._free + 1)
        for direction in (1, -1) if to_peak > 0 else (-1, 1):
            posterior, fit = start.copy(), first
            end = -1 if direction > 0 else 0
            step = min(0.4, 0.03 + 2.5 / math.sqrt(self._free + 1))
            step = max(step, min(0.2, 1.5 * direction * to_peak))
            while (
                self._log_density()[1][end] > -_NEGLIGIBLE
                and low < fit.log_spread + direction * step / 2 < high
            ):
                posterior.refit_at(math.exp(log_spread := fit.log_spread + direction * step))
                fit = self._fit(posterior, variances, log_spread)
                if direction * fit.slope * step > -1:
                    step = min(0.4, 1.5 * step)

    def _fit(self, posterior: Posterior, variances: _Variances, log_spread: float) -> Moments:
        prior, (variance, of_residuals) = posterior.prior, variances(posterior)
        squares = prior.variances @ posterior.pull**2
        squares += of_residuals @ (1 / prior.variances)
        free = self._free - prior.variances @ (prior.basis**2).sum(axis=0)
        towards_typical = (math.log(prior.typical_spread) - log_spread) / _PRIOR_WIDTH**2
        mean = centred(posterior.mean, self._part)
        fit = Moments(log_spread, mean, variance, float(squares - free + towards_typical))
        bisect.insort(self._fits, fit, key=lambda each: each.log_spread)
        return fit
