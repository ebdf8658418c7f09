"""The candidate that seeks the least spending at which an algorithm's answers are good.

Its knob is the budget or, for an algorithm that stops by itself, the epsilon that it is told. It
starts on its smallest pool, with no deadline. Once it knows roughly what it must spend, it finds a
pool that is on time with that, and goes on there, since the pool changes both answers and cost.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from duelsim.planning.pools import is_busy
from duelsim.planning.proposal import Proposal
from duelsim.planning.race import Candidate
from duelsim.planning.requirement import Requirement, Runs
from duelsim.planning.search import Knob, Search, Standard, ladder
from duelsim.planning.simulator import Sample, Simulator, TooSlow
from duelsim.scenario.combination import Combination
from duelsim.studies.batches import LARGEST_TRACED_BUDGET
from duelsim.studies.summary import as_records, binomial_interval

_LOOSEST_EPSILON = 0.45
_LARGEST_BUDGET = 50_000_000
_SLOPE = 1.5
_HITS_BEFORE_SIZING = 24
_MARGIN_RUNS = 4  # Times the fewest. With 2, plans cost more; with 6, fewer are confirmed.
# As shares of the misses that the confidence allows: the lateness aimed for, and the most borne.
_LATE_AIM, _LATE_LIMIT = 0.1, 0.25
_EASY_SHARE = 0.25  # Of the deadline.
_STEP_BACK = 0.25  # In levels, from spending that no pool brings in on time.


def _stalls(runs: Runs) -> bool:
    """Return whether the pool mostly ran out of people who may vote, as under a quota."""
    return bool((runs["stop_reason"] == b"stalled").mean() > 0.5)


class SpendingCandidate(Candidate):
    def __init__(
        self, design: Combination, need: Requirement, simulator: Simulator, sizes: range
    ) -> None:
        super().__init__(design, need, simulator, sizes)
        self.design = self.design.variant(deadline=None)
        self._sized_at: float | None = None
        """The level of spending for which the pool was found."""
        self._pool_follows = False
        """Whether the pool grows and shrinks with the spending."""
        self._is_quickest = False
        """Whether the pool is only the best there is, and leaves a few runs late."""
        self._first_on_pool = 0
        """Among the samples that the search has tried."""
        self.search = Search(self._knob(), self._had_enough, self._standard, need, simulator)

    def _had_enough(self, runs: Runs) -> NDArray[np.bool_]:
        """Return which runs show that their spending suffices.

        If the pool ran out of people or was often late, and the answer was good even so, the pool
        was too small. To count that as a miss would send the search to more spending still.
        """
        ran_out = (runs["stop_reason"] == b"stalled") & self.design.declaration.needs_budget
        late = runs["stop_reason"] == b"deadline"
        is_often_late = late.mean() > 1 - self._need.confidence and not self._is_quickest
        too_small = ran_out | (late & is_often_late)
        return np.asarray(self._need.ends_well(runs) | (too_small & self._need.good(runs)))

    def _standard(self, sample: Sample) -> Standard:
        """Dearer runs are confirmed on fewer, which calls for a wider margin and dearer runs still.

        To break that circle the margin has a limit, past which a retry is the better buy.
        """
        rate, hits = super()._standard(sample)
        runs = _MARGIN_RUNS * self._need.fewest_runs * min(self._simulator.effort, 1)
        if runs > self._need.fewest_runs:
            rate = min(rate, self._need.aim(int(runs)))
        return Standard(rate, hits)

    def _knob(self) -> Knob:
        design = self.design
        if design.declaration.needs_budget:
            most = LARGEST_TRACED_BUDGET if self._need.needs_trace else _LARGEST_BUDGET
            votes = np.unique(ladder(max(design.model.build().n // 2, 1), most).round())
            levels = np.log2(votes)
            settings = [{"budget": design.pilot.spent + int(each)} for each in votes]
        else:
            judged_at = design.variant(epsilon=None).settings.epsilon
            epsilons = ladder(min(design.settings.epsilon, judged_at) / 2, _LOOSEST_EPSILON)[::-1]
            levels = -2 * np.log2(epsilons)  # Votes grow as 1 / epsilon^2, at most.
            settings = [{"epsilon": each} for each in epsilons.tolist()]
        return Knob(levels, lambda rung: self._turned(settings[rung], levels[rung]), _SLOPE)

    def _turned(self, setting: dict[str, Any], level: float) -> Combination:
        design = self.design.variant(**setting)
        if self._sized_at is None or not self._pool_follows:
            return design
        return self._pools.sized(design, (design.annotators or 1) * 2 ** (level - self._sized_at))

    @property
    def is_settled(self) -> bool:
        return self.search.is_settled and not self._needs_pool()

    def _advance(self) -> None:
        if self._needs_pool():
            self._find_pool()
        if self.is_running:
            self.search.probe()
            self._limit_to_what_can_be_confirmed()
            self._reprice()

    def _needs_pool(self) -> bool:
        search, need = self.search, self._need
        samples = [sample.runs for _, sample in search.tried[self._first_on_pool :]]
        if not samples or not self.design.annotators:
            return False
        if _stalls(samples[-1]):
            return True
        if need.time_limit is None:
            return False
        if self._sized_at is None:
            return search.is_settled or (search.is_found and search.hits >= _HITS_BEFORE_SIZING)
        runs = np.concatenate(samples)
        late, _ = binomial_interval(int((runs["stop_reason"] == b"deadline").sum()), len(runs))
        borne = 1.0 if self._is_quickest else _LATE_LIMIT
        has_moved = search.is_settled and abs(search.level - self._sized_at) > 1
        return late > borne * (1 - need.confidence) or has_moved

    def _find_pool(self) -> None:
        """Move to a pool that is on time with the likely spending, or else rule that out."""
        need, pools, knob = self._need, self._pools, self.search.knob
        latest_rung, latest = self.search.tried[-1]
        rung = latest_rung if _stalls(latest.runs) else self.search.rung
        level, design = knob.levels[rung], knob.turn(rung).variant(deadline=need.time_limit)
        if self._has_time_to_spare():
            self._move(latest, level, False)
            return
        has_failed_here = self._sized_at is not None and abs(level - self._sized_at) <= 1
        hits = self._simulator.fresh_runs(latest, need) / 8
        standard = Standard(1 - _LATE_AIM * (1 - need.confidence), hits)
        least = (design.annotators or 1) + 1 if has_failed_here else self._too_few(level)
        search = pools.search(design, lambda _: standard, least=least)
        is_enough = pools.settle(search)
        if not search.tried:
            raise TooSlow
        self._first_on_pool = len(self.search.tried)
        if is_enough:
            self._move(Sample(search.design, search.latest.runs), level, _stalls(latest.runs))
            self._is_quickest = False
            return
        self._try_speculation(search, standard.rate)
        was_quickest = has_failed_here and self._is_quickest
        best = pools.quickest(design, search) if search.hits and not was_quickest else None
        if best is not None and need.finishes(best.runs).mean() > need.confidence:
            self._move(best, level, False)  # Better answers may make up for the late runs.
            self._is_quickest = True
        else:
            self._too_late = search
            self.search.limit(level - _STEP_BACK)

    def _too_few(self, level: float) -> int:
        """Return a pool that the work alone would overwhelm, below which no search need start."""
        rung, (design, runs) = self.search.tried[-1]
        worked = (runs["wall_clock"] * runs["utilization"]).min() * (design.annotators or 1)
        worked *= min(2 ** (level - self.search.knob.levels[rung]), 1)
        return int(worked / self._need.deadline / 2)

    def _has_time_to_spare(self) -> bool:
        """Whether no run on its smallest pool has come near the deadline."""
        runs = np.concatenate([sample.runs for _, sample in self.search.tried])
        is_smallest = self.design.annotators == self._pools.sizes[0]
        return is_smallest and bool(
            self._need.times(runs).max() < _EASY_SHARE * self._need.deadline
        )

    def _move(self, sample: Sample, level: float, is_for_quota: bool) -> None:
        design = self._pools.sized(self.design, sample.design.annotators or 1)
        self.design = design.variant(deadline=self._need.time_limit)
        size, least = design.annotators or 1, self._pools.sizes[0]
        self._sized_at = level
        self._pool_follows = size > least and (is_for_quota or is_busy(sample.runs))

    def _reprice(self) -> None:
        search = self.search
        highest = max(search.knob.levels[rung] for rung, _ in search.tried)
        self.least_price = self._price(min(search.low, search.level, highest + 1))
        self.likely_price = self._price(min(search.level, highest + 1))

    def _price(self, level: float) -> float:
        """Return the price at a level, from a line through the logarithms of those near it."""
        knob, tried = self.search.knob, self.search.tried[self._first_on_pool :]
        offsets = knob.levels[[rung for rung, _ in tried]] - max(level, knob.levels[0])
        prices = np.log2([max(sample.price, 1e-12) for _, sample in tried])
        weights = np.exp(abs(offsets).min() - abs(offsets)) * [len(s.runs) for _, s in tried]
        middle, mean = (np.average(each, weights=weights) for each in (offsets, prices))
        spread = weights * (offsets - middle)
        # As if one more run had shown that a level doubles the price.
        slope = (spread @ (prices - mean) + 1) / (spread @ (offsets - middle) + 1)
        return float(2 ** (mean - max(slope, 0) * middle))

    def _conclude(self, sample: Sample, is_shown: bool, count: int) -> Proposal | None:
        return self._proposal("met", sample) if is_shown else None

    def _fell_short(self) -> Proposal:
        if not self.search.tried:
            return Proposal("too_slow", Sample(self.design, as_records([])), self._need)
        tried = self._tried()
        most = tried[-1]
        if np.isin(most.runs["stop_reason"], (b"finished", b"deadline")).mean() < 0.5:
            return self._proposal("unfinished", most)
        cause = "no_gain" if self._gains_nothing(tried) else None
        is_at_top = max(rung for rung, _ in self.search.tried) == len(self.search.knob.levels) - 1
        if is_at_top and not self.design.declaration.needs_budget:
            cause = "tightest_epsilon"
        return self._proposal("out_of_reach", most, cause=cause)

    def _gains_nothing(self, samples: tuple[Sample, ...]) -> bool:
        """Whether the dearer half of what was tried clearly falls short, and did no better."""
        if len(samples) < 8:
            return False
        halves = samples[: len(samples) // 2], samples[len(samples) // 2 :]
        cheap, dear = (
            self._need.ends_well(np.concatenate([each.runs for each in half])) for half in halves
        )
        return bool(0 < binomial_interval(int(dear.sum()), len(dear))[0] <= cheap.mean())

    def _on_too_slow(self) -> None:
        tried = [self.search.knob.levels[rung] for rung, _ in self.search.tried]
        if not tried or self.search.is_found:
            self._ending = Proposal("too_slow", Sample(self.design, as_records([])), self._need)
        else:
            self.search.limit(max(tried))

    def _tried(self) -> tuple[Sample, ...]:
        """Return what was tried, cheapest first, with the runs at about one level as one sample."""
        groups: dict[int, list[Sample]] = {}
        for rung, sample in sorted(self.search.tried, key=lambda entry: entry[0]):
            groups.setdefault(round(2 * self.search.knob.levels[rung]), []).append(sample)
        return tuple(
            Sample(group[-1].design, np.concatenate([sample.runs for sample in group]))
            for group in groups.values()
        )
