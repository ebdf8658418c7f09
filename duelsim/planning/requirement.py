"""What a design must achieve, and how many runs it takes to show that it does."""

import functools
import math
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray
from scipy import special

from duelsim._support import validate
from duelsim._support.arrays import Floats
from duelsim.errors import InputError
from duelsim.goals.truth import ROUNDING
from duelsim.studies.metrics import METRICS
from duelsim.studies.summary import binomial_interval, is_finished

Runs = NDArray[Any]
_POWER = 0.8  # The chance that a design which has the rate aimed for is confirmed.
_FEWEST_MISSES = 6


class Target(NamedTuple):
    """A grade that an answer must reach, in place of being right."""

    grade: str
    least: float


def read_target(given: str | Mapping[str, float] | None) -> Target | None:
    """Return the target in text such as "recall=0.8", or in a dict with one key."""
    if given is None:
        return None
    grade: Any
    least: Any
    if isinstance(given, Mapping) and len(given) == 1:
        ((grade, least),) = given.items()
    elif found := re.fullmatch(r"\s*(\w+)\s*>?=\s*(\d*\.?\d+)\s*", str(given)):
        grade, least = found[1], float(found[2])
    else:
        raise InputError(f"target is {given!r}, but it must name one grade, as in recall=0.8.")
    grades = [name for name, metric in METRICS.items() if metric.higher_is_better]
    grade = validate.choice(
        "the target's grade", "kendall_tau" if grade == "tau" else grade, grades
    )
    return Target(grade, validate.number("the target", least, 0, 1))


@frozen
class Requirement:
    """The share ``confidence`` of runs must be on time and, if answers are judged, good."""

    deadline: float
    confidence: float
    target: Target | None
    judges_answers: bool
    runs_to_deadline: bool = False
    """Whether the algorithm has no budget, and goes on until the deadline stops it."""

    @property
    def time_limit(self) -> float | None:
        """The deadline, as a run takes it."""
        return None if math.isinf(self.deadline) else self.deadline

    @property
    def needs_trace(self) -> bool:
        """Whether runs are graded on scores that are fitted to their votes."""
        return self.target is not None and self.target.grade == "reliability"

    def times(self, runs: Runs) -> Floats:
        """Return when each run finished; never, for one that was cut short.

        Where answers are not judged, an anytime algorithm must spend its budget: stopping at the
        deadline would be on time with any pool.
        """
        done = is_finished(runs) if self.judges_answers else runs["stop_reason"] == b"finished"
        return np.where(done, np.nan_to_num(runs["wall_clock"]), np.inf)

    def time(self, runs: Runs) -> float:
        """Return the time that the share ``confidence`` of runs kept within."""
        may_be_late = math.floor(len(runs) * (1 - self.confidence) + 1e-9)
        return float(np.sort(self.times(runs))[-1 - may_be_late])

    def on_time(self, runs: Runs) -> NDArray[np.bool_]:
        times = self.times(runs)
        return np.isfinite(times) & (times <= self.deadline * (1 + 1e-9))

    def finishes(self, runs: Runs) -> NDArray[np.bool_]:
        """Return which runs came to their own end in time, rather than being stopped."""
        return np.asarray(self.on_time(runs) & (runs["stop_reason"] == b"finished"))

    def good(self, runs: Runs) -> NDArray[np.bool_]:
        """Return which answers are right, or reach the target."""
        if self.target is None:
            return np.asarray(runs["correct"] == 1)
        return np.asarray(runs[self.target.grade] >= self.target.least - ROUNDING)

    def successes(self, runs: Runs) -> NDArray[np.bool_]:
        return self.on_time(runs) & (self.good(runs) | (not self.judges_answers))

    def ends_well(self, runs: Runs) -> NDArray[np.bool_]:
        """Like ``successes``, but a run that was given no deadline is never late."""
        return is_finished(runs) & self.good(runs)

    def lacks_right_answers(self, runs: Runs) -> bool:
        """Return whether the truth clearly has no right answer in too many runs, as in a cycle."""
        least, _ = binomial_interval(int(np.isnan(runs["correct"]).sum()), len(runs))
        return self.judges_answers and self.target is None and least > 1 - self.confidence

    @property
    def least_runs(self) -> int:
        """Enough to confirm a design if none of them misses."""
        return math.floor(math.log(0.025) / math.log(self.confidence)) + 1

    @property
    def fewest_runs(self) -> int:
        """Enough to confirm a design even though one of them misses."""
        return math.ceil(_FEWEST_MISSES / (1 - self.confidence) - 1e-9)

    def allowed_misses(self, runs: int) -> int:
        """Return the most misses with which the 95% interval's lower end reaches the confidence."""
        return _allowed_misses(runs, self.confidence)

    def chance_to_confirm(self, misses: int, made: int, runs: int) -> float:
        """Return the chance that so many ``runs`` will confirm a design, given the first of them.

        The misses to come are beta-binomial.
        """
        if not misses:
            return 1.0
        rest, hits = runs - made, made - misses + 1
        more = np.arange(min(self.allowed_misses(runs) - misses, rest) + 1)
        log_ways = -special.betaln(more + 1, rest - more + 1) - math.log(rest + 1)
        log_each = special.betaln(misses + more, hits + rest - more) - special.betaln(misses, hits)
        return float(np.exp(log_ways + log_each).sum())

    def aim(self, runs: int) -> float:
        """Return the true rate of success that this many runs will probably confirm."""
        misses = self.allowed_misses(runs)
        return float(special.betaincinv(runs - misses, misses + 1, _POWER))


@functools.cache
def _allowed_misses(runs: int, confidence: float) -> int:
    misses = np.arange(math.ceil(runs * (1 - confidence)))
    return int((special.bdtr(misses, runs, 1 - confidence) <= 0.025).sum()) - 1
