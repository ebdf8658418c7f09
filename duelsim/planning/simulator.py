"""Make a plan's runs, on seeds for searching or on fresh ones, within one allowance of work.

Work is counted from items and votes rather than read off a clock, so that a plan comes out the
same on every machine and with any number of processes. Its unit is one short run. The clock only
guards against an algorithm that thinks far longer than its votes suggest.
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
from duelsim.planning.requirement import Requirement, Runs
from duelsim.scenario.combination import Combination
from duelsim.studies.batches import LARGEST_TRACED_BUDGET, RAISED
from duelsim.studies.execute import execute
from duelsim.studies.summary import RECORDED, as_records

ALLOWANCE = 24_000
"""The work for one job, at an effort of 1."""
_PATIENCE = 300.0  # CPU seconds after which the allowance is gone, however little was counted.
_LONGEST_RUN = 10.0  # CPU seconds.
# So many items, places in the pool, or votes count as one more run.
_ITEMS_A_RUN, _PLACES_A_RUN, _VOTES_A_RUN = 200, 10_000, 30_000
# An algorithm that spends a budget fits scores as it goes, and chooses each vote by them.
_RUNS_FOR_FITTING, _CHOSEN_VOTES_A_RUN = 4, 500
_HOPELESS = 0.05
_BLOCK = 1_000_000  # Of run numbers. Studies use the first, searches the second.
_SECONDS_WORTH_WORKERS, _WORK_WORTH_SHARING = 2.0, 50


class TooSlow(Exception):
    """One run has taken longer than the plan has room for."""


class Sample(NamedTuple):
    """A design, which is a combination with its pool and settings, and some of its runs."""

    design: Combination
    runs: Runs

    @property
    def price(self) -> float:
        """The mean cost, or the mean votes where nobody is paid."""
        cost = self.runs["cost"].mean()
        return float(cost if cost > 0 else self.runs["comparisons"].mean())


def search_seeds(start: int, stop: int) -> range:
    """Return run numbers for a search. All designs get the same, which pairs their runs."""
    return range(_BLOCK + start, _BLOCK + stop)


def fresh_seeds(attempt: int, start: int, stop: int) -> range:
    """Return run numbers that no search or earlier attempt at confirming saw."""
    return range((2 + attempt) * _BLOCK + start, (2 + attempt) * _BLOCK + stop)


class Simulator:
    """Makes all the runs of one plan. A confirmation is sized to allow about so many ``misses``."""

    def __init__(
        self, processes: int | None, effort: float, misses: int, progress: Callable[[int], None]
    ) -> None:
        self.effort = effort
        self.runs = 0
        self.allowed = self.left = 0.0
        self._processes, self._misses, self._progress = processes, misses, progress
        self._slowness: dict[str, float] = {}
        self._began, self._latest_work = time.monotonic(), 0.0

    def allow(self, share: float = 1.0) -> None:
        """Begin on a share of a job's allowance. A low effort saves runs, but rules out nothing."""
        self.allowed = self.left = share * ALLOWANCE * max(self.effort, 1)

    def work(self, sample: Sample) -> float:
        """Return the work of one more run like these."""
        design, votes = sample.design, float(sample.runs["comparisons"].mean())
        declaration = design.declaration
        work = 1 + design.model.build().n / _ITEMS_A_RUN + (design.annotators or 0) / _PLACES_A_RUN
        if declaration.needs_budget and not declaration.aim.counts_regret:
            work += _RUNS_FOR_FITTING + votes / _CHOSEN_VOTES_A_RUN
        elif design.annotators or declaration.needs_budget:  # With no clock, tests are leapt.
            work += votes / _VOTES_A_RUN
        return float(work * self._slowness.get(design.label, 1))

    def run(self, design: Combination, *numbers: range) -> Sample:
        """Make the runs with these numbers, or raise ``TooSlow``."""
        # No one batch is worth starting workers for, but a long search as a whole is.
        is_long = time.monotonic() - self._began > _SECONDS_WORTH_WORKERS
        is_large = self._latest_work * sum(map(len, numbers)) > _WORK_WORTH_SHARING
        processes = (self._processes or joblib.cpu_count()) if is_long and is_large else 1
        limit, work = _LONGEST_RUN * max(self.effort, 1), [(design, some) for some in numbers]
        rows, seconds = [], 0.0
        try:
            for batch in execute(work, processes, None, limit):
                for reason, note in batch.select(("stop_reason", "note")):
                    if reason == RAISED:
                        raise DuelsimError(f"A run of {design.label} raised.\n{note}")
                rows += batch.select(RECORDED)
                seconds += batch.watched
                self.runs += len(batch.rows)
                self._progress(self.runs)
        except Overtime:
            self.left -= (seconds + limit) * ALLOWANCE / _PATIENCE
            raise TooSlow from None
        sample = Sample(design, as_records(sorted(rows)))
        _mark_stalled(sample)
        self._charge(sample, seconds)
        return sample

    def _charge(self, sample: Sample, seconds: float) -> None:
        counted, timed = len(sample.runs) * self.work(sample), seconds * ALLOWANCE / _PATIENCE
        if timed > counted and seconds > 1:  # A shorter time may be a hiccup.
            label = sample.design.label
            self._slowness[label] = self._slowness.get(label, 1) * timed / counted
        self._latest_work = self.work(sample)
        self.left -= len(sample.runs) * self._latest_work

    def runs_within(self, share: float, sample: Sample) -> float:
        """Return how many runs like these a share of the allowance buys, at an effort of 1."""
        return share * ALLOWANCE / self.work(sample)

    def fresh_runs(self, sample: Sample, need: Requirement) -> int:
        """Return how many runs confirm a design like this. More need a narrower margin."""
        enough = self._misses / (1 - need.confidence)
        wanted = self.effort * min(self.runs_within(1 / 4, sample), enough)
        count = max(int(float(f"{wanted:.2g}")), need.fewest_runs)
        count = min(count, int(self.left / self.work(sample) / 2))  # The rest is for a retry.
        return min(max(count, need.least_runs, sample.design.config.get("runs", 0)), _BLOCK)

    def is_running_out(self, sample: Sample, need: Requirement) -> bool:
        """Return whether more searching would take work that confirming needs."""
        return self.left < max(self.allowed / 2, need.fewest_runs * self.work(sample))

    def can_confirm(self, sample: Sample, need: Requirement) -> bool:
        return need.least_runs * self.work(sample) <= self.left

    def effort_to_confirm(self, sample: Sample, need: Requirement) -> int:
        """Return an effort whose allowance has room both to search and to confirm."""
        return math.ceil(
            max(self.effort, 1) * 2 * need.fewest_runs * self.work(sample) / self.allowed
        )

    def confirm(
        self, design: Combination, need: Requirement, count: int, attempt: int
    ) -> tuple[Sample, bool]:
        """Return runs on fresh seeds, and whether they show that the design meets the need.

        They end early once they are unlikely to show it, but never because they seem to.
        """
        parts, misses = [], 0
        ends = sorted({count * sixteenths // 16 for sixteenths in (0, 1, *range(4, 17, 2))})
        for start, stop in itertools.pairwise(ends):
            parts.append(self.run(design, fresh_seeds(attempt, start, stop)).runs)
            misses += int((~need.successes(parts[-1])).sum())
            if need.chance_to_confirm(misses, stop, count) < _HOPELESS:
                return Sample(design, np.concatenate(parts)), False
        return Sample(design, np.concatenate(parts)), True


def _mark_stalled(sample: Sample) -> None:
    """An anytime algorithm finishes when nobody may vote any more, but that is too small a pool."""
    design, runs = sample
    setup = design.setup()
    pool, budget = setup.evaluator, setup.settings.get("budget")
    can_run_out = getattr(pool, "quota", None) or not getattr(pool, "repeats", True)
    # The largest budget only stands in for none.
    if can_run_out and design.declaration.anytime and budget not in (None, LARGEST_TRACED_BUDGET):
        is_short = (runs["stop_reason"] == b"finished") & (runs["comparisons"] < budget)
        runs["stop_reason"][is_short] = b"stalled"
