"""How many annotators does a deadline need? Search pool sizes, then confirm one on fresh seeds.

Every size is tried on the same seeds, and given up as soon as too many of its runs are late. A
larger pool can be slower, since it holds more slow and cold annotators, so the search climbs in
small steps rather than bisecting from afar.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from duelsim.planning.proposal import Proposal
from duelsim.planning.requirement import Requirement, Runs
from duelsim.planning.simulator import Simulator, TooSlow, Trial, fresh_seeds, search_seeds
from duelsim.planning.slow_runs import SlowRunSearch, is_busy, too_slow
from duelsim.scenario.combination import Combination
from duelsim.studies.intervals import binomial_interval

_CONFIRM_SECONDS = 3.0
_CONFIRM_MISSES = 20
_SEARCH_SECONDS = 5.0  # After this, each size gets fewer runs.
_SLOW_TRY = 1.0  # Seconds. Past this, sizes a sixteenth apart are close enough.
_RUNS_TO_SEARCH = 100  # With no room for so many, besides those that confirm, runs count as slow.
_ESTIMATING_RUNS = 8
_ATTEMPTS = 5
_PILOT_RUNS = 2
_FEWEST_SEARCH_RUNS = 12
_EVERY_SIZE_UP_TO = 16
_WORTH_NOTING = 0.93  # Smaller gains than this are mostly noise, and each costs a full set of runs.


class PoolSearch:
    """For one combination, with its settings as they are."""

    def __init__(
        self, combination: Combination, need: Requirement, simulator: Simulator, largest: int
    ) -> None:
        self._combination, self._need, self._simulator = combination, need, simulator
        self._largest, self._began, self._allowed = largest, simulator.seconds, simulator.left
        self._latest: Trial | None = None
        self._verdict_so_far = "too_slow"
        self._is_open = combination.declaration.anytime and combination.settings.budget is None

    def answer(self) -> Proposal:
        try:
            return self._search()
        except TooSlow:
            known = too_slow(self._combination, self._need, self._simulator, self._latest)
            return evolve(known, verdict=self._verdict_so_far)

    def _search(self) -> Proposal:
        too_few = 0
        for size, runs, is_enough in self._climb(self._largest, lambda: self._need.deadline):
            if self._is_slow(size, runs) and not self._is_open:
                return self._with_few_runs(size)
            if is_enough:
                return self._confirm(*self._narrow(too_few, size, runs))
            too_few = size
            if self._is_slow(size, runs):  # Without a budget, an anytime run grows with its pool.
                return self._proposal("out_of_reach", size, runs)
        if self._is_open:
            return self._proposal("pool_limit", size, runs)
        self._verdict_so_far = "pool_limit" if is_busy(runs) else "impossible"
        return self._quickest()

    def _is_slow(self, size: int, runs: Runs) -> bool:
        needed = _RUNS_TO_SEARCH + self._need.fewest_runs
        return needed * self._seconds_each(size, runs) > self._allowed

    def _seconds_each(self, size: int, runs: Runs) -> float:
        return self._simulator.seconds_each(Trial(self._sized(size), runs))

    def _with_few_runs(self, start: int) -> Proposal:
        need, simulator = self._need, self._simulator
        size, trial = SlowRunSearch(self._combination, need, simulator, self._largest).size(start)
        if size is None:
            at_limit = is_busy(trial.runs) and trial.design.annotators == self._largest
            verdict = "pool_limit" if at_limit else "impossible"
            verdict = "unfinished" if math.isinf(need.time(trial.runs)) else verdict
            return self._proposal(verdict, trial.design.annotators or 1, trial.runs)
        each = self._seconds_each(size, trial.runs)
        if need.least_runs * each <= simulator.left:
            return self._confirm(size, trial.runs)
        count = max(min(int(simulator.left / each), _ESTIMATING_RUNS) // 2 * 2, 2)
        runs = simulator.run(self._sized(size), fresh_seeds(0, 0, count))
        wanted = simulator.seconds - self._began + need.fewest_runs * each
        effort = math.ceil(max(simulator.effort, 1) * wanted / self._allowed)
        return evolve(self._proposal("unconfirmed", size, runs), effort=effort)

    def _climb(
        self, largest: int, deadline: Callable[[], float]
    ) -> Iterator[tuple[int, Runs, bool]]:
        """Yield ever larger sizes, their runs, and whether they meet the deadline of the moment."""
        size = step = 0
        while size < largest:
            size = min(size + (1 if size < _EVERY_SIZE_UP_TO else step), largest)
            runs, is_enough = self._try(size, deadline())
            yield size, runs, is_enough
            # A pool that mostly idles gains little from a few more. Once no vote waits, only an
            # algorithm that changes its ways can gain at all.
            step = size // 4 if is_busy(runs) else size if runs["queue_wait"].any() else 3 * size

    def _narrow(self, too_few: int, enough: int, runs: Runs) -> tuple[int, Runs]:
        seconds = self._seconds_each(enough, runs) * self._search_runs(enough, runs)
        is_slow = seconds > _SLOW_TRY * max(self._simulator.effort, 1)
        while enough - too_few > max(1, enough // (16 if is_slow else 128)):
            middle = (too_few + enough) // 2
            tried, is_enough = self._try(middle, self._need.deadline)
            if is_enough:
                enough, runs = middle, tried
            else:
                too_few = middle
        return enough, runs

    def _is_tired(self) -> bool:
        return self._simulator.seconds - self._began > _SEARCH_SECONDS * self._simulator.effort

    def _try(self, size: int, deadline: float) -> tuple[Runs, bool]:
        """Return runs, and whether so few are late that fresh runs should confirm the size."""
        design, need = self._sized(size, deadline), evolve(self._need, deadline=deadline)
        runs = self._simulator.run(design, search_seeds(0, _PILOT_RUNS))
        self._latest = Trial(design, runs)
        while not self._is_slow(size, runs):
            aim, wanted = need.aim(self._fresh_runs(size, runs)), self._search_runs(size, runs)
            late = int(_wants_more(runs, need).sum())
            is_hopeless = binomial_interval(len(runs) - late, len(runs), 0.98)[1] < aim
            if is_hopeless or late > wanted * (1 - aim):
                return runs, False
            if len(runs) >= wanted:
                return runs, True
            more = self._simulator.run(design, search_seeds(len(runs), min(3 * len(runs), wanted)))
            runs = np.concatenate([runs, more])
        return runs, not _wants_more(runs, need).any()

    def _fresh_runs(self, size: int, runs: Runs) -> int:
        trial = Trial(self._sized(size), runs)
        return self._simulator.affordable(trial, self._need, _CONFIRM_SECONDS, _CONFIRM_MISSES)

    def _search_runs(self, size: int, runs: Runs) -> int:
        share = 4 if self._is_tired() else 2
        return max(self._fresh_runs(size, runs) // share, _FEWEST_SEARCH_RUNS)

    def _confirm(self, size: int, runs: Runs) -> Proposal:
        """Try the size on fresh seeds, and larger ones for as long as lateness is the cause."""
        need = self._need
        for attempt in range(_ATTEMPTS):
            count = self._fresh_runs(size, runs)
            runs = self._simulator.confirm(self._sized(size, need.deadline), need, count, attempt)
            wrong = int((~need.successes(runs) & ~_wants_more(runs, need)).sum())
            if need.is_shown_by(runs) and len(runs) == count:
                verdict = "unreliable" if self._breaks_promise(runs) else "met"
                return self._proposal(verdict, size, self._completed(size, runs))
            if wrong > len(runs) * need.allowed_misses(count) / count:
                return self._proposal("unreliable", size, runs)
            has_room = self._simulator.can_confirm(Trial(self._sized(size), runs), need)
            if size == self._largest or attempt == _ATTEMPTS - 1 or not has_room:
                break
            late_share = _wants_more(runs, need).mean()
            size = min(math.ceil(size * (1 + late_share + 0.04 * 2**attempt)), self._largest)
        return self._proposal("unconfirmed", size, self._completed(size, runs))

    def _breaks_promise(self, runs: Runs) -> bool:
        judged = runs["correct"][self._need.on_time(runs) & ~np.isnan(runs["correct"])]
        has_promise = self._combination.declaration.guarantee in ("pac", "exact")
        is_broken = (judged == 0).sum() > self._combination.settings.delta * len(judged)
        return bool(has_promise and is_broken and self._need.target is None)

    def _completed(self, size: int, runs: Runs) -> Runs:
        """Give runs that were cut at a deadline their full length, which belongs in the means."""
        late = (runs["stop_reason"] == b"deadline") & np.isinf(self._need.times(runs))
        if late.any():
            numbers = (range(run, run + 1) for run in runs["run"][late])
            runs[late] = self._simulator.run(self._sized(size), *numbers)
        return runs

    def _quickest(self) -> Proposal:
        """Report the best that any pool does. A few runs guess it, and other sizes may beat it."""
        need, largest = self._need, self._largest
        middling = max(largest // 64, 1)
        if self._is_slow(largest, self._simulator.run(self._sized(middling), search_seeds(0, 1))):
            return self._with_few_runs(middling)
        pilots = self._pilots()
        times = {size: need.times(runs).mean() for size, runs in pilots.items()}
        best = min(size for size in times if _WORTH_NOTING * times[size] <= min(times.values()))
        each = self._seconds_each(best, pilots[best])
        affordable = int(_SEARCH_SECONDS * max(self._simulator.effort, 1) / each)
        count = max(min(self._search_runs(best, pilots[best]), affordable), _PILOT_RUNS)
        more = self._simulator.run(self._sized(best), search_seeds(_PILOT_RUNS, count))
        kept = np.concatenate([pilots[best], more])

        def time_to_beat() -> float:
            return _WORTH_NOTING * need.time(kept)

        furthest = min(largest, 16 * max(best, 4)) if count < affordable else 0
        for size, runs, is_quicker in self._climb(furthest, time_to_beat):
            if is_quicker and need.time(runs) < need.time(kept):
                best, kept = size, self._completed(size, runs)
            if self._is_tired() and size >= _EVERY_SIZE_UP_TO:
                break
        if need.time(kept) <= need.deadline:
            return self._confirm(*self._narrow(0, best, kept))
        if math.isinf(need.time(kept)):
            return self._proposal("unfinished", best, kept)
        still_gaining = best == largest and times[best] < 0.9 * times.get(max(best // 4, 1), 0)
        still_gaining |= largest == 1
        return self._proposal("pool_limit" if still_gaining else "impossible", best, kept)

    def _pilots(self) -> dict[int, Runs]:
        """Return a few whole runs on ever smaller pools, until those are clearly too small."""
        pilots, least = {}, math.inf
        for size in sorted({max(1, self._largest // 4**step) for step in range(10)}, reverse=True):
            runs = pilots[size] = self._simulator.run(
                self._sized(size), search_seeds(0, _PILOT_RUNS)
            )
            time = self._need.times(runs).mean()
            least = min(least, time)
            if time > 2 * least and is_busy(runs):
                break
        return pilots

    def _sized(self, size: int, deadline: float = math.inf) -> Combination:
        limit = None if math.isinf(deadline) else deadline
        return self._combination.variant(annotators=size, deadline=limit)

    def _proposal(self, verdict: str, size: int, runs: Runs) -> Proposal:
        return Proposal(verdict, Trial(self._sized(size, self._need.deadline), runs), self._need)


def _wants_more(runs: Runs, need: Requirement) -> NDArray[np.bool_]:
    """Return which runs miss for a reason that more annotators might mend."""
    had_its_time = need.on_time(runs) & (runs["stop_reason"] == b"finished")
    return np.asarray(~(need.successes(runs) | had_its_time))
