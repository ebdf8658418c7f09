"""What an algorithm says along the way, thinned to a bounded size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from duelsim._support.eligibility import Eligibility
from duelsim._support.log import log_event
from duelsim.errors import AlgorithmError
from duelsim.protocol.task import OpenTest

_SUGGESTION_SPACING = 10  # Kept suggestions lie about 1/10 apart in votes.
_MAX_SERIES_POINTS = 2048


class History:
    """The engine's side of a task: suggestions, recorded series and phase events."""

    def __init__(
        self,
        spent: Any,
        clock: Any,
        context: dict[str, Any],
        dismiss: Callable[[int], bool],
        eligibility: Callable[[], Eligibility],
        open_tests: Callable[[], list[OpenTest]],
    ) -> None:
        # One-element views of the kernels' own counters, which are quicker to read than arrays.
        self._spent = spent
        self._clock = clock
        self._context, self.dismiss, self.eligibility = context, dismiss, eligibility
        self.open_tests = open_tests
        self._kept: list[tuple[int, float, Any]] = []
        self._latest: tuple[int, float, Any] | None = None
        self._next_kept = 0
        self._series: dict[str, _Series] = {}

    def now(self) -> float:
        return float(self._clock[0])

    def spent(self) -> int:
        return int(self._spent[0])

    def suggest(self, answer: Any) -> None:
        spent = self._spent[0]
        if type(answer) is not int:
            answer = _snapshot(answer)
        if spent < self._next_kept:
            self._latest = (spent, self._clock[0], answer)
            return
        # The guess that was in force until now may have held for long, so it is kept too.
        if self._latest is not None and not callable(self._latest[2]):
            self._kept.append(self._latest)
        self._kept.append((spent, self._clock[0], _settle(answer)))
        self._latest = (spent, self._clock[0], answer) if callable(answer) else None
        self._next_kept = spent + 1 + spent // _SUGGESTION_SPACING

    def suggestions(self) -> list[tuple[int, float, Any]]:
        """Return the kept ``(votes, time, answer)``, ending with the one in force."""
        if self._latest is None:
            return list(self._kept)
        answer = self._latest[2]
        latest = (self.spent(), self.now(), _settle(answer)) if callable(answer) else self._latest
        return [*self._kept, latest]

    def record(self, name: str, value: float) -> None:
        if name not in self._series:
            self._series[name] = _Series()
        self._series[name].add((self._spent[0], self._clock[0], _number(name, value)))

    def series(self) -> dict[str, Any]:
        """Return each series as a record array of ``comparisons``, ``time`` and ``value``."""
        point = [("comparisons", "i8"), ("time", "f8"), ("value", "f8")]
        return {name: np.array(series.points(), point) for name, series in self._series.items()}

    def phase(self, name: str, details: dict[str, Any]) -> None:
        where = {"phase": name, "comparisons": self.spent(), "time": self.now()}
        log_event("phase", **{**details, **self._context, **where})


class _Series:
    """Every ``stride``-th point and the last. The stride doubles whenever the list is full."""

    def __init__(self) -> None:
        self._kept: list[tuple[int, float, float]] = []
        self._last: list[tuple[int, float, float]] = []
        self._seen = 0
        self._stride = 1

    def add(self, point: tuple[int, float, float]) -> None:
        if self._seen % self._stride:
            self._last = [point]
        else:
            self._kept.append(point)
            self._last = []
            if len(self._kept) > _MAX_SERIES_POINTS:
                self._kept = self._kept[::2]
                self._stride *= 2
        self._seen += 1

    def points(self) -> list[tuple[int, float, float]]:
        return self._kept + self._last


def _number(name: Any, value: Any) -> float:
    try:
        if type(name) is str:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise AlgorithmError(f"task.record takes a name and a number, not {name!r} and {value!r}.")


def _snapshot(answer: Any) -> Any:
    """Copy an answer that the algorithm may go on to change."""
    return answer.copy() if isinstance(answer, list | np.ndarray | set) else answer


def _settle(answer: Any | Callable[[], Any]) -> Any:
    return _snapshot(answer()) if callable(answer) else answer
