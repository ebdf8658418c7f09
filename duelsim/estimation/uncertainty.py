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
from duelsim.estimation.posterior import SPREAD_LIMITS, TYPICAL_SPREAD, Posterior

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


def centred(values: Floats, part: Ints) -> Floats:
    """Return the values less the mean of their part."""
    return np.asarray(values - (np.bincount(part, values) / np.bincount(part))[part])


def covariance(posterior: Posterior, part: Ints) -> Floats:
    """Return the covariance matrix of the centred scores."""
    n, votes = len(part), posterior.votes
    cells = votes["left"].astype(np.int64) * n + votes["right"]
    links = np.bincount(cells, votes["count"].astype(float) * votes["precision"], n * n).reshape(
        n, n
    )
    links = links + links.T
    inverse = np.linalg.inv(np.diag(links.sum(axis=1) + posterior.spread**-2) - links)
    centring = np.eye(n) - (part[:, None] == part) / np.bincount(part)[part]
    return np.asarray(centring @ inverse @ centring)


@Entry
def _add_links(votes: Any, signs: Ints, noise: Floats, diagonal: Floats) -> None:
    """Add each site's precision, and its root with a sign for each draw, one bit of ``signs``."""
    for row, vote in enumerate(votes):
        link = np.float64(vote.count) * vote.precision
        diagonal[vote.left] += link
        diagonal[vote.right] += link
        for draw in range(_DRAWS):
            flow = math.sqrt(link) * (2 * (signs[row] >> draw & 1) - 1)
            noise[vote.left, draw] += flow
            noise[vote.right, draw] -= flow


class _Variances:
    """Finds the variances of the centred scores as the spread varies."""

    def __init__(self, part: Ints) -> None:
        self._part = part
        self._draws = np.zeros((len(part), _DRAWS))

    def __call__(self, posterior: Posterior) -> Floats:
        if len(self._part) <= DENSE_ITEMS:
            return np.diag(covariance(posterior, self._part)).clip(0)
        return self._sampled(posterior)

    def _sampled(self, posterior: Posterior) -> Floats:
        """Solve for noise whose covariance is the precision matrix, which gives posterior draws.

        An item's variance given its neighbours is known, so only the rest is left to chance.
        """
        part, n = self._part, len(self._part)
        rng = np.random.default_rng(0)  # The same noise at every spread keeps the curve smooth.
        noise = rng.standard_normal((n, _DRAWS)) / posterior.spread
        diagonal = np.full(n, posterior.spread**-2)
        signs = rng.integers(1 << _DRAWS, size=len(posterior.votes))
        _add_links.call(posterior.votes, signs, noise, diagonal)
        target = np.column_stack([centred(column, part) for column in noise.T])
        self._draws = posterior.solved(target, self._draws, 0.02)
        draws = np.column_stack([centred(column, part) for column in self._draws.T])
        rest = np.mean((draws - noise / diagonal[:, None]) ** 2, axis=1)
        size = np.bincount(part)[part]
        return np.where(size > 1, rest + (1 - 2 / size) / diagonal, 0.0)


class SpreadPosterior:
    """The fits at a range of spreads, and how likely each spread is.

    The slope of the log evidence in ln(spread) is the expected sum of squared scores over the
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

    def _slope(self, fit: Moments) -> float:
        squares = (fit.mean @ fit.mean + fit.variance.sum()) * math.exp(-2 * fit.log_spread)
        prior = (math.log(TYPICAL_SPREAD) - fit.log_spread) / _PRIOR_WIDTH**2
        return float(squares - self._free + prior)

    def _log_density(self) -> tuple[Floats, Floats]:
        """Return a grid of ln(spread) across the fits so far, and the density less its peak."""
        nodes = [fit.log_spread for fit in self._fits]
        grid = np.linspace(nodes[0], nodes[-1], 2000)
        slope = np.interp(grid, nodes, [self._slope(fit) for fit in self._fits])
        log_density = (np.cumsum(slope) - slope / 2) * (grid[1] - grid[0])
        return grid, log_density - log_density.max()

    def _walk(self, start: Posterior) -> None:
        low, high = np.log(SPREAD_LIMITS)
        start.refit(learn_spread=False, learn_trust=False)
        variances = _Variances(self._part)
        first = self._fit(start, variances, math.log(start.spread))
        # With many items the peak is narrow, so one stride uphill can pass it and end the walk.
        to_peak = self._slope(first) / (self._free + 1)
        for direction in (1, -1) if to_peak > 0 else (-1, 1):
            posterior, fit, end = start.copy(), first, -(direction > 0)
            step = min(0.4, 0.03 + 2.5 / math.sqrt(self._free + 1))
            step = max(step, min(0.2, 1.5 * direction * to_peak))
            while (
                self._log_density()[1][end] > -_NEGLIGIBLE
                and low < fit.log_spread + direction * step / 2 < high
            ):
                posterior.refit_at(math.exp(log_spread := fit.log_spread + direction * step))
                fit = self._fit(posterior, variances, log_spread)
                if direction * self._slope(fit) * step > -1:
                    step = min(0.4, 1.5 * step)

    def _fit(self, posterior: Posterior, variances: _Variances, log_spread: float) -> Moments:
        fit = Moments(log_spread, centred(posterior.mean, self._part), variances(posterior))
        bisect.insort(self._fits, fit, key=lambda each: each.log_spread)
        return fit
