"""The two kinds of array that duelsim passes around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]


def dot(a: Floats, b: Floats) -> float:
    """Return ``a @ b`` on one thread. BLAS wakes several, which on a busy machine takes 5 ms."""
    return float((a * b).sum())
