"""Run the designs that a plan tries, on seeds for searching or on fresh ones, and count the work.

Work is reckoned from votes rather than read off a clock, so that a plan comes out the same on
every machine and with any number of processes. The clock steps in only where the reckoning fails:
for a run that takes many seconds, or an algorithm that is several times slower than reckoned.
"""

import itertools
import math
import time
from collections.abc import Callable
from typing import NamedTuple

import joblib
import numpy as np

from duelsim._support.watchdog import Overtime
from duelsim.errors import DuelsimError
from duelsim.evaluators.instant import Instant
from duelsim.evaluators.pool import Pool
from duelsim.planning.requirement import Requirement, Runs
from duelsim.scenario.combination import Combination
from duelsim.studies.batches import RAISED
from duelsim.studies.execute import execute
from duelsim.studies.intervals import binomial_interval
from duelsim.studies.summary import RECORDED, as_records

_BLOCK = 1_000_000  # Of run numbers. Studies use the first, searches the second.
_MOST_RUNS = _BLOCK // 2
_SECONDS_ALONE = 2.0
_SECONDS_WORTH_SHARING = 0.15
# CPU seconds, roughly: for a run, an item, and a vote that Python or a compiled kernel handles.
_RUN, _ITEM, _SINGLE_VOTE, _BATCHED_VOTE = 1.5e-3, 2e-5, 1e-5, 1.5e-7
_FITS = 0.02  # An anytime algorithm fits its scores afresh many times in a run.
_LEAPT_VOTES = 5000  # Instant leaps through long tests, at about the cost of so many an item.
_LARGE_POOL = 40_000  # A vote costs twice as much on a pool of this size.
_MISRECKONED = 3.0
_FUTILE = 0.9


class TooSlow(Exception):
    """One run has taken longer than the plan has room for."""


class Trial(NamedTuple):
    """A design, which is a combination with its pool and settings, and some of its runs."""

    design: Combination
    runs: Runs


def search_seeds(start: int, stop: int) -> range:
    """Return run numbers for a search. All designs get the same, which pairs their runs."""
    return range(_BLOCK + start, _BLOCK + stop)


def fresh_seeds(attempt: int, start: int, stop: int) -> range:
    """Return run numbers that no search or earlier attempt at confirming saw."""
    return range((2 + attempt) * _BLOCK + start, (2 + attempt) * _BLOCK + stop)


class Simulator:
    """Makes all the runs of one plan."""

    def __init__(self, jobs: int | None, effort: float, progress: Callable[[int], None]) -> None:
        self.effort = effort
        """Multiplies every allowance of work."""
        self.runs, self.seconds = 0, 0.0
        self._ending = self._time_limit = math.inf
        self._slowness: dict[str, float] = {}
        self._jobs, self._progress = jobs, progress
        self._began, self._last_each = time.monotonic(), 0.0

    def allow(self, seconds: float, time_limit: float) -> None:
        """Set the work that is left, and the CPU seconds after which one run is too slow."""
        self._ending, self._time_limit = self.seconds + seconds, time_limit

    @property
    def left(self) -> float:
        return self._ending - self.seconds

    def run_seconds(self, design: Combination, votes: float) -> float:
        """Return about how long one run with so many votes takes to simulate."""
        setup, declaration = design.setup(), design.declaration
        is_batched = isinstance(setup.evaluator, Pool | Instant) and not declaration.needs_budget
        each = _BATCHED_VOTE if is_batched else _SINGLE_VOTE
        if is_batched and not design.annotators:
            votes = min(votes, _LEAPT_VOTES * setup.model.n)
        each *= 1 + math.sqrt((design.annotators or 0) / _LARGE_POOL)
        seconds = _RUN + _FITS * declaration.anytime + _ITEM * setup.model.n + each * votes
        return seconds * self._slowness.get(design.label, 1)

    def seconds_each(self, trial: Trial) -> float:
        """Return about how long one more run like these takes."""
        return self.run_seconds(trial.design, trial.runs["comparisons"].mean())

    def run(self, design: Combination, *numbers: range) -> Runs:
        """Return the runs with these numbers, or raise ``TooSlow``."""
        # No one batch is worth starting workers for, but a long search as a whole is.
        is_long = time.monotonic() - self._began > _SECONDS_ALONE
        is_large = self._last_each * sum(map(len, numbers)) > _SECONDS_WORTH_SHARING
        jobs = (self._jobs or joblib.cpu_count()) if is_long and is_large else 1
        rows, watched = [], 0.0
        try:
            for batch in execute(
                [(design, some) for some in numbers], jobs, None, self._time_limit
            ):
                for reason, note in batch.select(("stop_reason", "note")):
                    if reason == RAISED:
                        raise DuelsimError(f"A run of {design.label} raised.\n{note}")
                rows += batch.select(RECORDED)
                self._last_each, watched = batch.seconds / len(batch.rows), watched + batch.watched
                self.runs += len(batch.rows)
                self._progress(self.runs)
        except Overtime:
            self.seconds += watched + 2 * self._time_limit  # Another core was as busy, or idle.
            raise TooSlow from None
        runs = as_records(sorted(rows))
        if len(runs):
            reckoned = len(runs) * self.seconds_each(Trial(design, runs))
            if watched > _MISRECKONED * max(reckoned, 0.3):
                label = design.label
                self._slowness[label] = self._slowness.get(label, 1) * watched / reckoned
                reckoned = watched
            self.seconds += reckoned
        return runs

    def affordable(self, trial: Trial, need: Requirement, seconds: float, misses: int) -> int:
        """Return how many runs confirm a design: what ``seconds`` buy, up to so many misses."""
        each = self.seconds_each(trial)
        wanted = self.effort * min(seconds / each, misses / (1 - need.confidence))
        count = min(max(int(float(f"{wanted:.2g}")), need.fewest_runs), int(self.left / each))
        return min(max(count, need.least_runs, trial.design.config.get("runs", 0)), _MOST_RUNS)

    def can_confirm(self, trial: Trial, need: Requirement) -> bool:
        """Return whether the work that is left could confirm a design like this."""
        return need.least_runs * self.seconds_each(trial) <= self.left

    def confirm(self, design: Combination, need: Requirement, count: int, attempt: int) -> Runs:
        """Return runs on fresh seeds.

        They end early once they are unlikely to confirm the design, but never because they seem to.
        """
        enough = 1 - need.allowed_misses(count) / count
        parts: list[Runs] = []
        for start, stop in itertools.pairwise(count * quarter // 4 for quarter in range(5)):
            parts.append(self.run(design, fresh_seeds(attempt, start, stop)))
            hits = sum(int(need.successes(part).sum()) for part in parts)
            is_lost = stop - hits > need.allowed_misses(count)
            if is_lost or binomial_interval(hits, stop, _FUTILE)[1] < enough:
                break
        return np.concatenate(parts)
