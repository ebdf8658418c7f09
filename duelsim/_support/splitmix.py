"""Random bits by index, for kernels that need more than a generator's calls could supply."""

from typing import Any

import numpy as np

from duelsim._support.compiled import inlined


@inlined
def scrambled(bits: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ bits >> np.uint64(31)


@inlined
def random_bits(start: Any, index: int) -> Any:
    """Return 64 bits: the stream that begins at ``start``, at this index."""
    return scrambled(np.uint64(start) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15))
