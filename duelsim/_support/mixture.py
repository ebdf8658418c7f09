"""Where a mixture of likelihood ratios reaches its threshold."""

import numpy as np

from duelsim._support.arrays import Floats


def wins_needed(drift: Floats, tilt: Floats, steps: int) -> Floats:
    """Return, for each column, the wins at which ``exp(drift + tilt * wins)`` sums to 1."""
    # The log of the sum is convex in wins, so Newton's method, started where one term alone
    # suffices, descends to the boundary and errs only on the safe side.
    wins: Floats = (-drift / tilt).min(axis=0)
    for _ in range(steps):
        terms = np.exp(np.maximum(drift + tilt * wins, -50))
        total = terms.sum(axis=0)
        wins -= np.log(total) * total / (tilt * terms).sum(axis=0)
    return wins
