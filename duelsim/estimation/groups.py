"""Votes that share an error, because one person cast them or they were on one case.

Each person, and each case, has a private deviation on each item. A *cell* is one group's votes on
one item. With ``e`` a vote's standardised residual and ``x`` its row of +1 and -1, two votes of a
group have the covariance ``correlation * x.x'``. So what a cell tells saturates: a busy voter
counts as one person, and intervals allow for other people and other cases. How much a vote counts
depends on how many are like it, and never on its outcome.
"""

import math
from typing import Any

import numpy as np

from duelsim._support.arrays import Floats, Ints, dot

MOST_CORRELATION = 0.5
"""Votes on one pair share two items, so here they would be copies of one another."""


class Groups:
    """The cells of one column of the votes, such as their annotators."""

    def __init__(self, votes: Any, group: Ints, n: int) -> None:
        self.rows = slice(None) if group.min() >= 0 else np.flatnonzero(group >= 0)
        self._count = count = votes["count"][self.rows].astype(float)
        self._n, ends = n, np.array([votes["left"][self.rows], votes["right"][self.rows]])
        cells, self._cell = _numbered(group[self.rows].astype(np.int64) * n + ends)
        self._item = cells % n
        self._size = self._by_cell(count)
        _, pair = _numbered(self._cell.min(axis=0) * len(cells) + self._cell.max(axis=0))
        self.overlap: Floats = self._size[self._cell] + np.bincount(pair, count)[pair] - 2
        """For each end of a vote, the sum of ``x.x'`` over the other votes in its cell."""
        self._links = self._by_cell(*count * self.overlap)
        self.count = len(cells)
        on_pair = np.asarray(np.bincount(pair, count), float)
        self.repeats = float(4 * dot(on_pair, on_pair - 1) / max(self._links.sum(), 1))
        """The share of all that overlap which is between votes on one pair."""

    def correlation(
        self, residuals: Floats, reliability: Floats, guess: float
    ) -> tuple[float, float]:
        """Return by how much residuals are more alike within cells than between an item's cells.

        Whatever error the fit has on an item is in both, and cancels. The last ``guess`` says how
        much to make of a large cell. Also return the standard error, were the correlation 0.
        """
        likeness = self._likeness(residuals, reliability, guess)
        found, evidence, noise = (float(each.sum()) for each in likeness)
        if evidence < 1e-6:
            return 0.0, MOST_CORRELATION
        found, noise = found / evidence, noise / evidence**2
        # Less what chance alone would give, so that a tidy crowd keeps all its weight.
        found = min(max(found - noise / found, 0.0), MOST_CORRELATION) if found > 0 else 0.0
        return found, math.sqrt(noise)

    def item_correlations(self, residuals: Floats, reliability: Floats, usual: float) -> Floats:
        """Return each item's own correlation, since some divide people and others do not.

        It leaves the ``usual`` one only so far as the items differ by more than chance.
        """
        found, evidence, noise = self._likeness(residuals, reliability, usual)
        noise *= (1 - usual + usual * self._links / self._size) ** 2
        found, evidence, noise = map(self._by_item, (found, evidence, noise))
        seen, correlations = evidence > 1e-6, np.full(self._n, usual)
        if seen.any():
            found, precision = found[seen] / evidence[seen], evidence[seen] ** 2 / noise[seen]
            found -= np.average(found, weights=precision)
            variance = max(dot(precision, found**2) - len(found) + 1, 0) / precision.sum()
            correlations[seen] += found * variance / (variance + 1 / precision)
        return correlations.clip(0)

    def _likeness(
        self, residuals: Floats, reliability: Floats, guess: float
    ) -> tuple[Floats, Floats, Floats]:
        """Return each cell's likeness, its mean at a correlation of 1, and its variance at 0."""
        size, count, reliability = self._size, self._count, reliability[self.rows]
        residuals = residuals[self.rows] * reliability
        total = self._by_cell(count * residuals, -count * residuals)
        within = total**2 - self._by_cell(count * residuals**2)
        reliable = (self._by_cell(count * reliability) / size) ** 2

        discount = 1 / (1 + guess * self._links / size)
        mass, weighted = discount * size, discount * total
        item_mass, item_weighted = self._by_item(mass), self._by_item(weighted)
        across = item_mass**2 - self._by_item(mass**2)
        between = (item_weighted**2 - self._by_item(weighted**2)) / np.maximum(across, 1e-9)
        # A cell can differ from the item's others only so far as there are others.
        weight = discount * (1 - mass / item_mass[self._item])
        found = weight * (within - between[self._item] * size * (size - 1))
        return found, weight * reliable * self._links, 2 * (weight * reliable) ** 2 * self._links

    def incidence(self, rows: int) -> Any:
        """Return a sparse row for each vote, with +1 for its left cell and -1 for its right."""
        from scipy import sparse

        at = np.tile(np.arange(rows)[self.rows], 2)
        signs = np.repeat([1.0, -1.0], len(at) // 2)
        return sparse.csr_array((signs, (at, self._cell.ravel())), (rows, self.count))

    def _by_cell(self, *values: Floats) -> Floats:
        return _summed(self._cell, values, len(self._item))

    def _by_item(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._item, values, self._n), float)


def _summed(ends: Ints, values: Any, size: int) -> Floats:
    """Add up values at both ends of each vote. They have a row for each end, or one for both."""
    return np.asarray(
        np.bincount(ends[0], values[0], size) + np.bincount(ends[1], values[-1], size)
    )


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    distinct, numbers = np.unique(keys.ravel(), return_inverse=True)
    return distinct, numbers.reshape(keys.shape)


def weights(votes: Any, design_effects: Floats, n: int) -> Floats:
    """Return each vote's weight.

    ``design_effects`` says, for each end of each vote, how many such votes tell as much of that
    item as one independent vote. The two ends differ where all are set against one baseline. The
    vote then keeps the weight that the other item needs, and ``inflation`` puts the baseline right.
    """
    ends, count = ends_of(votes), votes["count"].astype(float)
    typical = _ratio(ends, count / design_effects, count / design_effects**2, n)[ends]
    return np.asarray(1 / ((design_effects / typical).mean(axis=0) * typical.min(axis=0)))


def inflation(votes: Any, design_effects: Floats, n: int) -> Floats:
    """Return each item's true variance over that which the weighted votes give."""
    weighted = votes["count"].astype(float) * votes["weight"]
    return _ratio(ends_of(votes), weighted * votes["weight"] * design_effects, [weighted], n)


def ends_of(votes: Any) -> Ints:
    return np.array([votes["left"], votes["right"]], np.int64)


def _ratio(ends: Ints, above: Any, below: Any, n: int) -> Floats:
    return (_summed(ends, above, n) + 1e-300) / (_summed(ends, below, n) + 1e-300)


def unshared(residuals: Floats, count: Floats, groups: list[tuple[Groups, float]]) -> Floats:
    """Return the inverse covariance matrix times the residuals, which ``weights`` only nears.

    It takes out each cell's likely deviation, and so also that on a vote's other item.
    """
    from scipy import sparse
    from scipy.sparse.linalg import LinearOperator, cg

    cells = sparse.hstack([math.sqrt(rho) * each.incidence(len(count)) for each, rho in groups])
    own = max(1 - 2 * sum(rho for _, rho in groups), 0.2)
    size = cells.shape[1]
    inner = LinearOperator((size, size), lambda x: own * x + cells.T @ (count * (cells @ x)))
    deviations, _ = cg(inner, cells.T @ (count * residuals), rtol=1e-3, maxiter=100)
    return np.asarray((residuals - cells @ deviations) / own)
