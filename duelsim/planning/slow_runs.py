"""Size a pool from a handful of runs, for an algorithm whose runs take long to simulate.

A run's time is taken to be a part that annotators share and a part that they cannot, ``a / size +
b``, through the last two sizes tried. Runs are whole, since a late one then says how late it is.
"""

import contextlib
import math

import numpy as np
from scipy import special

from duelsim.planning.proposal import Proposal
from duelsim.planning.requirement import Requirement, Runs
from duelsim.planning.simulator import Simulator, TooSlow, Trial, search_seeds
from duelsim.scenario.combination import Combination
from duelsim.studies.summary import as_records

_STEPS = 5
_STEP_RUNS, _SPREAD_RUNS = 2, 10
_STRIDE = 8  # Where the line leads nowhere.
_ANY_LATE = 0.1  # The chance of any late run in confirming. There may be room for one attempt only.
_NEAR = 0.1  # The line is trusted this far from a size that was tried.


def is_busy(runs: Runs) -> bool:
    """Return whether the pool mostly had work, so that a larger one would be quicker."""
    return bool(runs["utilization"].mean() > 0.5)


class SlowRunSearch:
    """For one combination, with its settings as they are."""

    def __init__(
        self, combination: Combination, need: Requirement, simulator: Simulator, largest: int
    ) -> None:
        self._combination, self._need, self._simulator = combination, need, simulator
        self._largest = largest
        self._trials: dict[int, Trial] = {}
        self._times: dict[int, float] = {}

    def size(self, start: int) -> tuple[int | None, Trial]:
        """Return a size that should be enough, or None if none seems to be; and the best trial."""
        deadline, trial = self._need.deadline, self._try(start)
        with contextlib.suppress(TooSlow):  # Votes cost more on a larger pool.
            while len(self._trials) < _STEPS and (size := self._next_size(trial)):
                trial = self._try(size)
        size, time = next(reversed(self._times.items()))
        quickest = min(self._times, key=self._times.__getitem__)
        if self._times[quickest] > deadline and self._size_for(deadline) is None:
            return None, self._trials[quickest]
        if time > deadline and self._size_for(deadline) is None:
            return quickest, self._trials[quickest]
        trial = self._with_more_runs(trial)
        wanted = self._size_for(deadline * time / self._slow_time(trial))
        return min(wanted or self._largest, _STRIDE * size), trial

    def _next_size(self, trial: Trial) -> int | None:
        size, wanted = trial.design.annotators or 1, self._size_for(self._need.deadline)
        if wanted is None and is_busy(trial.runs):
            wanted = min(_STRIDE * size, self._largest)
        has_room = self._simulator.left > 3 * _STEP_RUNS * self._simulator.seconds_each(trial)
        is_new = wanted and wanted not in self._trials and abs(wanted / size - 1) > _NEAR
        return wanted if is_new and has_room else None

    def _try(self, size: int) -> Trial:
        design = self._combination.variant(annotators=size, deadline=None)
        runs = self._simulator.run(design, search_seeds(0, _STEP_RUNS))
        self._trials[size], self._times[size] = Trial(design, runs), self._need.times(runs).mean()
        return self._trials[size]

    def _size_for(self, seconds: float) -> int | None:
        """Return where the line reaches so many seconds, if it does at a size that is allowed."""
        *earlier, (size, time) = self._times.items()
        if math.isinf(time):
            return None
        # From one size alone, the shared part is taken to be the time that annotators worked.
        shared = self._trials[size].runs["utilization"].mean() * time * size
        if earlier and (slope := (time - earlier[-1][1]) / (1 / size - 1 / earlier[-1][0])) > 0:
            shared = min(slope, time * size)
        room = seconds - (time - shared / size)
        return max(math.ceil(shared / room), 1) if shared < room * self._largest else None

    def _with_more_runs(self, trial: Trial) -> Trial:
        """Add runs to show the spread of times, out of what confirming will not need."""
        spare = self._simulator.left / self._simulator.seconds_each(trial)
        spare = spare - self._need.least_runs if spare > self._need.least_runs else spare / 2
        count = _STEP_RUNS + min(int(spare) // 2 * 2, _SPREAD_RUNS)
        more = self._simulator.run(trial.design, search_seeds(_STEP_RUNS, count))
        return Trial(trial.design, np.concatenate([trial.runs, more]))

    def _slow_time(self, trial: Trial) -> float:
        """Return a time that few runs exceed, by Student's prediction interval for its log."""
        logs = np.log(trial.runs["wall_clock"].clip(1e-9))
        reach = special.stdtrit(max(len(logs) - 1, 5), 1 - _ANY_LATE / self._need.least_runs)
        return math.exp(logs.mean() + reach * logs.std(ddof=1) * math.sqrt(1 + 1 / len(logs)))


def too_slow(
    combination: Combination, need: Requirement, simulator: Simulator, cut: Trial | None
) -> Proposal:
    """Say what is known of an algorithm of which not one whole run fits.

    Its votes can often be counted without a clock. ``cut`` has runs that the deadline cut short,
    which show what a vote takes, and so how many annotators the work alone needs.
    """
    unrun = Trial(combination.variant(annotators=1), as_records([]))
    counting = combination.variant(evaluator=None, deadline=None, arrivals=None)
    if cut is None or not cut.runs["comparisons"].all() or combination.declaration.needs_budget:
        return Proposal("too_slow", unrun, need)
    try:
        votes = float(simulator.run(counting, search_seeds(0, 1))["comparisons"][0])
    except TooSlow:
        return Proposal("too_slow", unrun, need)
    worked = cut.runs["utilization"] * cut.runs["wall_clock"] * cut.design.annotators
    least = votes * worked.sum() / cut.runs["comparisons"].sum() / need.deadline
    return Proposal("too_slow", unrun, need, least_price=votes, least_pool=math.ceil(least))
