"""Where the normal prior and the votes conflict, the votes win.

The prior holds that all items are drawn alike from one bell. Three things in real logs deny that.
Pairs may have been chosen for being close, as in a ladder or in leagues that seldom meet. Scores
may fall into two clusters. And one item may lie far from the rest. The constants were chosen with
``scenarios/crowds/untidy.py``.
"""

import math
import warnings
from typing import Any

import numpy as np
from attrs import evolve

from duelsim._support.arrays import Floats, Ints
from duelsim.estimation.posterior import Posterior

_THIN = 0.25
"""A direction is thin if its eigenvalue in the graph's normalised Laplacian is below this."""
_MOST_THIN, _DENSE_GRAPH = 48, 1000
_FREEDOMS = np.array([0, 0.5, 1, 2, 4, 8, 16]) ** 2
"""The variances that thin directions may add to a score."""
_VOTES_HOLD = 0.15  # Of the precision along a direction. Sorts and Swiss rounds leave over 0.2.

_FEWEST_ITEMS, _ROUNDS = 10, 10
_FAINT_GAIN = 0.7
"""In nats: by how much two bells must fit better than one, to be tried."""
_CLEAR_GAIN, _CLEAR_GAIN_AN_ITEM = 5.0, 0.2
"""And after the trial, to be kept. Trying them flatters them, by up to 0.16 an item."""

_OUTLIERS = 0.01
"""The prior share of items that come from a bell three times as wide."""
_MISJUDGED = 0.1
"""And of those that their features miss by about 1 more, as a model judge does its own answers."""
_GRID = np.linspace(-4, 4, 65)
_MOST_TAIL_VOTES = 20_000


def follow_the_votes(posterior: Posterior, part: Ints, first_pairs: Ints) -> Posterior:
    """Return a fitted posterior under a prior that its votes do not contradict.

    ``first_pairs`` are the two ends of some early votes.
    """
    if not len(posterior.prior.features):  # With those, close pairs may have been chosen by them.
        _free_thin_links(posterior, np.flatnonzero(part == 0), first_pairs)
    return _allow_two_bells(posterior)


def _free_thin_links(posterior: Posterior, items: Ints, first_pairs: Ints) -> None:
    """Let scores wander along the graph, as in a random walk, as far as the votes ask."""
    eigenvalues, vectors, pairs = _thin_directions(posterior, items)
    if not len(eigenvalues):
        return
    n, prior = len(posterior.mean), posterior.prior
    directions = np.zeros((n, len(eigenvalues)))
    directions[items] = vectors * np.sqrt(len(items) / eigenvalues / (1 / eigenvalues).sum())
    pulls = prior.pull(directions)
    known = pulls.T @ (directions - posterior.covariance_times(pulls)[:n])
    # Pairs that were chosen by earlier votes are close too, and there the prior is right. Such a
    # log starts with pairs from all over, and its single votes hold their own against the prior.
    thinnest = directions[:, 0]
    reach = np.mean(np.diff(thinnest[first_pairs], axis=0) ** 2) / (2 * thinnest[items].var())
    if reach > max(0.22, 2.2 * eigenvalues[0]):
        return
    is_repeated = posterior.votes["count"].sum() >= 3 * pairs
    if known[0, 0] > _VOTES_HOLD * pulls[:, 0] @ thinnest and not is_repeated:
        return
    information, axes = np.linalg.eigh((known + known.T) / 2)
    score, gain = axes.T @ (pulls.T @ posterior.mean), np.outer(_FREEDOMS, information.clip(0))
    evidence = (_FREEDOMS[:, None] * score**2 / (1 + gain) - np.log1p(gain)).sum(axis=1) / 2
    evidence[0] += math.log((len(_FREEDOMS) - 1) * len(eigenvalues))
    chances = np.exp(evidence - evidence.max()).cumsum()
    # A prior that is too wide does less harm than one too narrow, so both choices lean that way.
    if freedom := _FREEDOMS[chances.searchsorted(0.7 * chances[-1])]:
        posterior.prior = prior.freed(2 * math.sqrt(freedom) * directions.T)
        posterior.refit()


def _thin_directions(posterior: Posterior, items: Ints) -> tuple[Floats, Floats, int]:
    """Return the small eigenvalues of the graph of who met whom, their vectors, and its edges."""
    from scipy import linalg, sparse
    from scipy.sparse.linalg import lobpcg

    votes, n = posterior.votes, len(posterior.mean)
    ends = np.array([votes["left"], votes["right"]])
    graph = sparse.csr_array((np.ones(len(votes), bool), tuple(ends)), (n, n))
    graph = (graph + graph.T)[items][:, items].astype(float)
    root = np.sqrt(graph.sum(axis=1))
    if len(items) < 3:
        return np.zeros(0), np.zeros((len(items), 0)), 0
    scaling = sparse.diags_array(1 / root)
    laplacian = sparse.eye_array(len(items)) - scaling @ graph @ scaling
    if len(items) <= _DENSE_GRAPH:
        values, vectors = linalg.eigh(laplacian.toarray(), subset_by_value=(1e-10, _THIN))
    else:
        for size in (1, 8, _MOST_THIN):
            start = np.random.default_rng(0).standard_normal((len(items), size))
            with warnings.catch_warnings(action="ignore"):  # Rough vectors will do.
                values, vectors = lobpcg(
                    laplacian, start, Y=root[:, None], largest=False, maxiter=25, tol=1e-3
                )
            if values.max() > _THIN:
                break
    thin = np.flatnonzero(values < _THIN)[:_MOST_THIN]
    vectors = vectors[:, thin] / root[:, None]
    vectors -= vectors.mean(axis=0)
    return values[thin], vectors / np.linalg.norm(vectors, axis=0), graph.nnz // 2


def _allow_two_bells(posterior: Posterior) -> Posterior:
    """Return the fit under a mixture of two bells, if that is clearly better.

    It is expectation propagation again: an item's prior is the normal one that moves it as the
    mixture would. One bell blurs clusters, so a faint sign of them is worth following up.
    """
    one_bell, trial = posterior.prior, posterior
    seen = np.flatnonzero(posterior.from_votes > 1e-3)
    if len(seen) < _FEWEST_ITEMS:
        return posterior
    # Narrow, since the votes that set the bells' distance have also chosen their members.
    deviation = one_bell.spread / 2
    for _ in range(_ROUNDS):
        # What each item's own votes say of its residual, and with what variance.
        noise, pull = 1 / trial.from_votes[seen].clip(1e-3), trial.pull
        explained = one_bell.directions.T @ (one_bell.directions @ pull)
        heard = (trial.mean - explained)[seen] + pull[seen] * noise
        gain, chances, centres, variances = _two_bells(heard, noise)
        if gain < _FAINT_GAIN:
            return posterior
        kept = variances / (variances + noise)
        means = centres + kept * (heard - centres)
        mean = (chances * means).sum(axis=0)
        variance = (chances * (kept * noise + (means - mean) ** 2)).sum(axis=0)
        whole = float(chances.mean(axis=1) @ (variances + centres**2)[:, 0])
        widths, prior_means = np.full(len(pull), whole), np.zeros(len(pull))
        widths[seen] = 1 / np.maximum(1 / variance - 1 / noise, 1 / (2 * whole))
        prior_means[seen] = mean + (mean - heard) * widths[seen] / noise
        apart = np.zeros(len(pull))  # The bells' distance is not known, so the votes may change it.
        apart[seen] = chances[0] - chances[0].mean()
        prior_means -= apart * (centres[0] - centres[1])
        spread, trial = math.sqrt(np.median(widths)), trial.copy()
        mixture = evolve(one_bell, spread=spread, widths=widths / spread**2, centres=prior_means)
        trial.prior = mixture.freed(deviation * apart[None])
        trial.refit(4, learn_spread=False, learn_crowd=False)
    if gain < max(_CLEAR_GAIN, _CLEAR_GAIN_AN_ITEM * len(seen)):
        return posterior
    trial.allow_for(posterior, 0.25)
    return trial


def _two_bells(heard: Floats, noise: Floats) -> tuple[float, Floats, Floats, Floats]:
    """Return the gain over one bell, items' chances of each, their centres and variances."""
    rank = np.argsort(np.argsort(heard / np.sqrt(noise + heard.var()))) / len(heard)
    one, *two = (_fit_bells(heard, noise, rank < share) for share in (1, 0.2, 0.5, 0.8))
    best = max(two, key=lambda fit: fit[0])
    return best[0] - one[0], *best[1:]


def _fit_bells(heard: Floats, noise: Floats, first: Any) -> tuple[float, Floats, Floats, Floats]:
    """Expectation maximisation for bells of one width, from a split of the items."""
    chances = np.array([first] if first.all() else [first, ~first], float)
    variances = np.full((len(chances), 1), heard.var() / len(chances) ** 2)
    for _ in range(12):
        weights = chances / (variances + noise) + 1e-12
        centres = (weights @ heard / weights.sum(axis=1))[:, None]
        kept = variances / (variances + noise)  # MacKay's step, with one made-up residual.
        squares = (chances * (kept * (heard - centres)) ** 2).sum() + 1
        variances[:] = squares / ((chances * kept).sum() + 1)
        total, shares = variances + noise, chances.mean(axis=1, keepdims=True)
        density = shares * np.exp(-((heard - centres) ** 2) / total / 2) / np.sqrt(total) + 1e-300
        chances = density / density.sum(axis=0)
    return float(np.log(density.sum(axis=0)).sum()), chances, centres, variances


def heavy_tails(posterior: Posterior) -> tuple[Floats, Floats]:
    """Return how scores move if a few items are outliers, and factors on their two margins.

    An item that nearly always wins may lie anywhere above the rest. No normal site can say so, so
    the likelihood of such an item's votes is worked out in full.
    """
    n, votes, variance = len(posterior.mean), posterior.votes, posterior.variance
    prior_variance = 1 / (posterior.belief.precision - posterior.from_votes)
    lead = posterior.pull * prior_variance  # Over the prior's mean.
    ends = np.array([votes["left"], votes["right"]])
    has_features = len(posterior.prior.features) > 0
    # Good features leave the prior so narrow that even a misjudged item is hardly moved from it.
    usual = (prior_variance - variance).clip(1e-12) if has_features else prior_variance
    items = np.flatnonzero((lead**2 > usual) & (variance > 0.02 * prior_variance))
    items = items[np.argsort(-(lead**2 / usual)[items])]
    items = items[np.bincount(ends.ravel(), minlength=n)[items].cumsum() <= _MOST_TAIL_VOTES]
    position = np.full(n, -1)
    position[items] = np.arange(len(items))
    side, row = np.nonzero(position[ends] >= 0)
    own, other, sign, cast = ends[side, row], ends[1 - side, row], 1 - 2 * side, votes[row]

    moves = np.sqrt(variance[items, None]) * np.sinh(_GRID)
    gap = sign * (posterior.gaps()[row] - variance[other] * posterior.site_pulls()[row])
    blur = np.sqrt(1 + math.pi / 8 * variance[other])
    wins = 1 / (1 + np.exp(-((gap[:, None] + moves[position[own]]) / blur[:, None]).clip(-30, 30)))
    wins = 0.5 + posterior.worth()[row, None] * (wins - 0.5)
    share = np.where(side, 1 - cast["share"], cast["share"])[:, None]
    weight = cast["count"] * cast["weight"] * posterior.belief.totals["tie_weight"]
    terms = weight[:, None] * (share * np.log(wins) + (1 - share) * np.log1p(-wins))
    log_likelihood = np.zeros_like(moves)
    np.add.at(log_likelihood, position[own], terms)
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True, initial=-np.inf))

    def mass(prior_variance: Floats) -> Floats:
        squares = (lead[items, None] + moves) ** 2 / prior_variance[items, None]
        density = np.exp(-squares / 2) / np.sqrt(prior_variance[items, None])
        return np.asarray(likelihood * density * np.cosh(_GRID) + 1e-300)

    def mean_and_margins(mass: Floats) -> Floats:
        mass = mass / mass.sum(axis=1, keepdims=True)
        mean, below = (mass * moves).sum(axis=1), mass.cumsum(axis=1) - mass / 2
        limits = [np.interp([0.05, 0.95], *each) for each in zip(below, moves, strict=True)]
        return np.vstack([mean, np.abs(np.reshape(limits, (-1, 2)).T - mean)])

    normal, wide = mass(prior_variance), mass(9 * np.maximum(prior_variance, 1))
    misjudged = _MISJUDGED * mass(prior_variance + 1) if has_features else 0
    before, after = map(mean_and_margins, (normal, normal + _OUTLIERS * wide + misjudged))
    shift, factors = np.zeros(n), np.ones((2, n))
    shift[items], factors[:, items] = after[0] - before[0], after[1:] / before[1:]
    return shift, factors
