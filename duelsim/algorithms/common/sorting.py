"""Merge sort with a sequential test for each comparison, and the order to suggest meanwhile."""

from collections.abc import Callable, Iterable, Sequence

from duelsim.algorithms.common.sizes import too_close
from duelsim.protocol.requests import CompareUntil, Parallel, Steps
from duelsim.protocol.rules import Rule
from duelsim.protocol.task import Task


class ProvisionalOrder:
    """Gives each item a height, at first 1/2, and suggests the highest ``size`` of them."""

    def __init__(self, task: Task, size: int | None = None) -> None:
        self._task, self._size = task, size
        self._heights = dict.fromkeys(task.items, 0.5)
        task.suggest(self.best_first)

    def best_first(self) -> list[int]:
        return sorted(self._heights, key=self._heights.__getitem__, reverse=True)[: self._size]

    def place(self, items: Iterable[int], height: float) -> None:
        """Put items level with each other."""
        self._heights.update(dict.fromkeys(items, height))
        self._task.suggest(self.best_first)

    def spread(self, run: Sequence[int], low: float = 0.0, high: float = 1.0) -> None:
        """Space a best-first run evenly between two heights, so that separate runs interleave."""
        step = (high - low) / (len(run) + 1)
        for place, item in enumerate(run, 1):
            self._heights[item] = high - place * step
        self._task.suggest(self.best_first)


Duel = Callable[[int, int], Steps[bool]]
"""Returns whether the first item is to go before the second."""


def by_test(rule: Rule, a: int, b: int) -> Steps[bool]:
    """Return whether ``a`` wins a test. An undecided one gives up."""
    verdict = yield CompareUntil(a, b, rule)
    if not verdict.decided:
        raise too_close(verdict.votes)
    return bool(verdict.won)


def merge_sort(
    items: list[int], duel: Duel, report: Callable[[list[int]], None]
) -> Steps[list[int]]:
    """Return the items best first, passing each sorted run to ``report``.

    The two halves are sorted side by side.
    """
    if len(items) < 2:
        return items
    halves = items[: len(items) // 2], items[len(items) // 2 :]
    left, right = yield Parallel([merge_sort(half, duel, report) for half in halves])
    merged: list[int] = []
    i = j = 0
    while i < len(left) and j < len(right):
        if (yield from duel(left[i], right[j])):
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    merged += left[i:] + right[j:]
    report(merged)
    return merged
