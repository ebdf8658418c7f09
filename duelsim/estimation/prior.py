"""What is believed of the scores before any vote, and how the votes revise it.

A score is its item's features times their weights, plus a normal residual. The weights are normal
too, so the whole is one Gaussian: a diagonal, and a direction for each feature. The votes teach the
residuals' deviation and each weight's, so features that tell nothing fade away.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from attrs import evolve, frozen

from duelsim._support.arrays import Floats, dot

TYPICAL_SPREAD = 1.3
SPREAD_LIMITS = 0.02, 30.0
_TYPICAL_RESIDUAL = 0.5  # Beside features. With more, a good one is wasted on a few items.
_TYPICAL_WORTH = 0.8
"""The deviation of what all the features together add to a score."""
_MOST_FEATURES = 256
"""More than these, as in an embedding, give way to half as many principal components."""


@frozen(eq=False, slots=False)
class Prior:
    spread: float
    """The deviation of a residual."""
    widths: Floats
    """Each item's residual variance over ``spread ** 2``."""
    features: Floats
    """A standardised row for each, with NaN for gaps."""
    worth: Floats
    """The variance of each feature's weight."""
    usual_worth: float
    """That of a feature that does not stand out."""
    freedoms: Floats
    """Further directions along which the scores may move, each times its deviation."""
    centres: Floats | float = 0.0
    """Each item's prior mean."""

    @classmethod
    def of(cls, n: int, spread: float = TYPICAL_SPREAD, features: Any = None) -> "Prior":
        """Return the prior before any vote. ``features`` has a row for each item."""
        rows = _standardised(features, n)
        usual = _TYPICAL_WORTH**2 / max(len(rows), 1)
        if len(rows):
            # A few votes hardly move the spread, so it starts between that of useless features and
            # that of good ones. From the former, they would undo a good feature's order.
            spread = math.sqrt(spread * _TYPICAL_RESIDUAL)
        return cls(spread, np.ones(n), rows, np.full(len(rows), usual), usual, rows[:0])

    @property
    def typical_spread(self) -> float:
        return _TYPICAL_RESIDUAL if len(self.features) else TYPICAL_SPREAD

    @cached_property
    def variances(self) -> Floats:
        return self.widths * self.spread**2

    @cached_property
    def directions(self) -> Floats:
        if not len(self.features):
            return self.freedoms
        return np.vstack(
            [np.nan_to_num(self.features) * np.sqrt(self.worth)[:, None], self.freedoms]
        )

    @cached_property
    def basis(self) -> Floats:
        """The precision matrix is ``diag(1 / variances) - basis.T @ basis``."""
        if not len(self.directions):
            return self.directions
        return _whitening(self.directions, 1 / self.variances) @ (self.directions / self.variances)

    def freed(self, directions: Floats) -> "Prior":
        return evolve(self, freedoms=np.vstack([self.freedoms, directions]))

    def pull(self, scores: Floats) -> Floats:
        """Return the precision matrix times the scores, or times each of their columns."""
        pull = (scores.T / self.variances).T
        return np.asarray(pull - self.basis.T @ (self.basis @ scores) if len(self.basis) else pull)

    def item_precisions(self, from_votes: Floats) -> Floats:
        """Return each item's prior precision, once the others' votes have taught the weights."""
        if not len(self.directions):
            return 1 / self.variances
        seen = from_votes / (1 + from_votes * self.variances)
        unsure = ((_whitening(self.directions, seen) @ self.directions) ** 2).sum(axis=0)
        return np.asarray(1 / (self.variances + unsure / (1 - seen * unsure).clip(1e-9)))

    def likelier(self, pull: Floats, from_votes: Floats, precisions: Floats) -> "Prior":
        """Take MacKay's step: a variance is the squares over the number that are determined."""
        determined = dot(self.variances, precisions * from_votes / (precisions + from_votes))
        residuals = dot(self.variances, pull**2) * self.spread**2 + self.typical_spread**2
        low, high = SPREAD_LIMITS
        spread = min(max(math.sqrt(residuals / (determined + 1)), low), high)
        if not (count := len(self.features)):
            return evolve(self, spread=spread)

        seen = from_votes / (1 + from_votes * self.variances)
        known = 1 - (_whitening(self.directions, seen)[:, :count] ** 2).sum(axis=0)
        squares = self.worth * (self.directions[:count] @ pull) ** 2
        usual = self.usual_worth * (squares / self.worth).sum() + _TYPICAL_WORTH**2 / count / 4
        usual /= known.sum() + 1 / 4
        # Student's t with two degrees of freedom lets one rating stand out from an embedding.
        worth = (squares + 2 * usual) / (known + 2)
        widths = 1 + squares @ np.isnan(self.features) / spread**2  # What gaps leave unknown.
        return evolve(self, spread=spread, widths=widths, worth=worth, usual_worth=float(usual))


def _whitening(directions: Floats, precisions: Floats) -> Floats:
    """Return W such that ``W.T @ W`` is the weights' covariance, given scores this precise."""
    inner = np.eye(len(directions)) + (directions * precisions) @ directions.T
    return np.asarray(np.linalg.inv(np.linalg.cholesky(inner)))


def _standardised(features: Any, n: int) -> Floats:
    """Return a row for each feature that varies. Features that are not numbers are not for us."""
    try:
        rows = np.array([] if features is None else features, float).reshape(n, -1).T
    except (TypeError, ValueError):
        return np.zeros((0, n))
    gaps = ~np.isfinite(rows)
    known = (~gaps).sum(axis=1, keepdims=True).clip(1)
    rows = np.where(gaps, 0, rows)
    size = np.abs(rows).max(axis=1, keepdims=True, initial=0)
    rows = np.where(gaps, 0, rows - rows.sum(axis=1, keepdims=True) / known)
    deviations = np.sqrt((rows**2).sum(axis=1, keepdims=True) / known)
    varies = (deviations > 1e-12 * size)[:, 0]
    rows = rows[varies] / deviations[varies]
    if len(rows) <= _MOST_FEATURES:
        return np.where(gaps[varies], np.nan, rows)
    _, sizes, axes = np.linalg.svd(rows, full_matrices=False)
    rows = (sizes[:, None] * axes)[: _MOST_FEATURES // 2]
    return np.asarray(rows / math.sqrt(np.mean(rows**2)))
