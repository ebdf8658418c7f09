"""Stopping rules' boundaries, computed a block at a time into a bounded cache.

Kernels read the cache. On a miss they change nothing and return to Python, which loads the
block and calls them again, so what happens to be cached never affects a run.

A block at level ``k`` holds every ``32**k``-th vote count. Coarse levels let ``Instant`` leap
through very long tests without computing the boundaries in between.
"""

import functools
import itertools
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duelsim._support.arrays import Ints
from duelsim._support.compiled import inlined, kernel, record
from duelsim.errors import AlgorithmError
from duelsim.protocol.rules import Rule

LEVEL_BITS = 5
_BLOCK_BITS = 9
_BLOCK_SIZE = 1 << _BLOCK_BITS

_SLOT = record(rule="i8", key="i8", block="i8")


class BoundaryTable(NamedTuple):
    slots: NDArray[Any]
    """An open-addressed hash table from rule and key to block. Rule 0 marks a free slot."""
    bounds: Ints


_rule_numbers = itertools.count(1)


@functools.lru_cache(maxsize=4096)
def register(rule: Rule) -> tuple[int, bool]:
    """Return the number by which kernels know a rule, and whether it is steady."""
    return next(_rule_numbers), rule.steady


@inlined
def _probe(boundaries: BoundaryTable, rule: int, level: int, votes: int) -> tuple[int, int]:
    key = (votes >> (LEVEL_BITS * level + _BLOCK_BITS) << 4) + level
    index = ((int(rule) * 0x9E3779B1 + int(key)) * 0x85EBCA6B >> 20) & (len(boundaries.slots) - 1)
    while boundaries.slots[index].rule and (
        boundaries.slots[index].rule != rule or boundaries.slots[index].key != key
    ):
        index = (index + 1) & (len(boundaries.slots) - 1)
    return index, key


@inlined
def look_up(boundaries: BoundaryTable, rule: int, level: int, votes: int) -> tuple[bool, int, int]:
    """Return whether the block is there, and the bounds at the level's last count <= ``votes``."""
    slot = boundaries.slots[_probe(boundaries, rule, level, votes)[0]]
    offset = (votes >> (LEVEL_BITS * level)) & (_BLOCK_SIZE - 1)
    return (
        slot.rule != 0,
        boundaries.bounds[slot.block, offset, 0],
        boundaries.bounds[slot.block, offset, 1],
    )


@inlined
def decide(wins: int, lower: int, upper: int) -> tuple[bool, bool]:
    """Return ``won`` and ``decided``. Where both bounds are met, the one met by more wins."""
    won = wins >= upper and (wins > lower or 2 * wins > lower + upper)
    return won, wins <= lower or wins >= upper


@kernel
def _enter(boundaries: BoundaryTable, rule: int, level: int, votes: int, block: int) -> None:
    index, key = _probe(boundaries, rule, level, votes)
    slot = boundaries.slots[index]
    slot.rule, slot.key, slot.block = rule, key, block


class BoundaryCache:
    """Room for ``size`` blocks, a power of two. When it is full, it starts again from empty."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.boundaries = BoundaryTable(
            np.zeros(2 * size, _SLOT), np.empty((size, _BLOCK_SIZE, 2), np.int64)
        )
        self._block_numbers = itertools.cycle(range(size))
        self._lock = threading.Lock()

    def load(self, rule: Rule, number: int, level: int, votes: int) -> None:
        """Compute the block that a kernel missed."""
        bounds = _compute(rule, level, votes)
        with self._lock:
            block = next(self._block_numbers)
            if block == 0:
                self.boundaries.slots["rule"] = 0
            self.boundaries.bounds[block].T[:] = bounds
            _enter(self.boundaries, number, level, votes, block)


SHARED = BoundaryCache(2048)
"""Serves every run of this process, unless one has more tests open than would fit."""


def _compute(rule: Rule, level: int, votes: int) -> tuple[Any, Any]:
    shift = LEVEL_BITS * level
    first = votes >> (shift + _BLOCK_BITS) << _BLOCK_BITS
    counts = np.arange(first, first + _BLOCK_SIZE, dtype=np.float64) * (1 << shift)
    counts = counts.clip(1, rule.last_vote)
    answer = rule.bounds(counts.copy())
    try:
        lower, upper = (np.broadcast_to(np.asarray(side, float), counts.shape) for side in answer)
    except (TypeError, ValueError):
        raise AlgorithmError(
            f"{rule!r} must return (lower, upper), each a number or an array like its argument."
        ) from None
    if (broken := np.isnan(lower) | np.isnan(upper)).any():
        raise AlgorithmError(
            f"{rule!r} gives NaN at {counts[broken][0]:.0f} votes. For no bound, use an infinity."
        )
    return np.floor(lower).clip(-1, counts), np.ceil(upper).clip(0, counts + 1)
