"""Race candidates for the cheapest design that meets a requirement, and confirm the winner.

Runs go to whichever candidate might yet be cheapest, so one that is clearly dearer costs only a
few. Nothing that the race saw counts towards the winner's verdict. Where only the pool is sought,
an algorithm races alone, or against itself with speculation.
"""

import abc
import math
from typing import Any

import numpy as np
from attrs import evolve

from duelsim.planning.pools import Pools, is_busy
from duelsim.planning.proposal import Proposal
from duelsim.planning.requirement import Requirement, Runs
from duelsim.planning.search import Search, Standard
from duelsim.planning.simulator import Sample, Simulator, TooSlow, fresh_seeds
from duelsim.scenario.combination import Combination

_ATTEMPTS = 5
_WORTH_RACING = 0.93  # A rival must stand to cost less than this share of the leader's price.
_SEARCH_SHARE = 0.6  # Of the runs that confirm. More searching would tell less than those will.


def race(entries: list["Candidate"], simulator: Simulator) -> "Candidate | None":
    """Return the candidate whose design was confirmed, if any was."""
    attempt = 0
    while attempt < _ATTEMPTS:
        running = [each for first in entries for each in first.with_successors() if each.is_running]
        # What work is left must not go to a design that is too slow to confirm with it.
        running = [each for each in running if not each.search.tried or each.can_confirm] or running
        found = [each for each in running if each.search.is_found]
        leader = min(found, key=lambda each: each.likely_price, default=None)
        if leader is not None:
            to_beat = 0 if leader.is_running_out else _WORTH_RACING * leader.likely_price
            running = [each for each in running if each is leader or each.least_price < to_beat]
        unsettled = [each for each in running if not each.is_settled]
        if unsettled and simulator.left > 0:
            min(unsettled, key=lambda each: each.least_price).step()
        elif leader is None or not leader.can_confirm:
            return None
        elif leader.confirm(attempt):
            return leader
        else:
            attempt += 1
    return None


class Candidate(abc.ABC):
    """One algorithm on one range of pools, with the search for its setting."""

    search: Search

    def __init__(
        self, design: Combination, need: Requirement, simulator: Simulator, sizes: range
    ) -> None:
        self._need, self._simulator = need, simulator
        self._pools = Pools(sizes, need, simulator)
        self.design = self._pools.sized(design, 1)
        self.least_price = self.likely_price = 0.0
        self._ending: Proposal | None = None
        self._too_late: Search | None = None
        """The latest search that found no pool to be quick enough."""
        self._successor: Candidate | None = None

    def with_successors(self) -> list["Candidate"]:
        """Return it, and those like it but for more speculation that joined when it was late."""
        return [self, *(self._successor.with_successors() if self._successor else ())]

    @property
    def is_running(self) -> bool:
        return self._ending is None and not self.search.is_exhausted

    @property
    def is_settled(self) -> bool:
        return self.search.is_settled

    @property
    def is_running_out(self) -> bool:
        return self._simulator.is_running_out(self.search.latest, self._need)

    @property
    def can_confirm(self) -> bool:
        return self._simulator.can_confirm(self.search.latest, self._need)

    def step(self) -> None:
        """Search a little further."""
        try:
            self._advance()
        except TooSlow:
            self._on_too_slow()
            return
        runs = np.concatenate([sample.runs for _, sample in self.search.tried])
        if self._need.lacks_right_answers(runs):
            self._ending = self._proposal("impossible", cause="no_right_answer")

    def confirm(self, attempt: int) -> bool:
        """Try the best guess on fresh seeds. If that fails, only higher settings remain."""
        count = self._simulator.fresh_runs(self.search.latest, self._need)
        try:
            sample, is_shown = self._simulator.confirm(
                self.search.design, self._need, count, attempt
            )
            self._ending = self._conclude(sample, is_shown, count)
        except TooSlow:
            self._on_too_slow()
            return False
        if self._ending is None:
            self.search.reject(sample)
            self._reprice()
            if self.search.is_exhausted and self._too_late is None:
                self._ending = self._proposal("unconfirmed")
        return self._ending is not None and self._ending.verdict == "met"

    def proposal(self, to_beat: float) -> Proposal:
        """Say how it ended, in a race that a design of this price won."""
        if self._ending is not None:
            return self._ending
        if self._too_late is not None and self.search.is_exhausted:
            return evolve(self._pools.why_none(self._too_late), tried=self._tried())
        if self.search.is_exhausted or not (self.search.is_found or math.isfinite(to_beat)):
            short, need = self._fell_short(), self._need
            # A search aims above the confidence, so it can give up on a design that would do.
            may_do = (
                short.verdict == "out_of_reach"
                and need.ends_well(short.sample.runs).mean() >= need.confidence
            )
            return self._proposal("unconfirmed", short.sample) if may_do else short
        if self.likely_price >= to_beat:
            return self._proposal("dearer", likely_price=self.likely_price)
        if math.isfinite(to_beat):
            return self._proposal("unconfirmed", likely_price=self.likely_price)
        return self._unconfirmed()

    @abc.abstractmethod
    def _advance(self) -> None: ...

    @abc.abstractmethod
    def _conclude(self, sample: Sample, is_shown: bool, count: int) -> Proposal | None:
        """Return the verdict after runs on fresh seeds, or None to go on searching."""

    @abc.abstractmethod
    def _fell_short(self) -> Proposal:
        """Say why no setting that was tried is enough."""

    @abc.abstractmethod
    def _on_too_slow(self) -> None: ...

    def _reprice(self) -> None:  # noqa: B027  With a pool alone to find, the price is given.
        """Bring the prices up to date."""

    def _standard(self, sample: Sample) -> Standard:
        count = self._simulator.fresh_runs(sample, self._need)
        return Standard(self._need.aim(count), _SEARCH_SHARE * count)

    def _limit_to_what_can_be_confirmed(self) -> None:
        """For a knob that doubles the work with each level."""
        rung, sample = self.search.tried[-1]
        room = self._simulator.allowed / 2 / self._need.least_runs / self._simulator.work(sample)
        if room < 2:
            levels = self.search.knob.levels
            self.search.limit(max(levels[rung] + math.log2(room), levels[0]))

    def _try_speculation(self, failed: Search, rate: float) -> None:
        """Enter a rival like itself that speculates more, if that would be on time."""
        if self._successor is None and (speculate := self._pools.more_speculation(failed, rate)):
            design = self.design.variant(speculate=speculate)
            self._successor = type(self)(design, self._need, self._simulator, self._pools.sizes)

    def _unconfirmed(self) -> Proposal:
        """Where runs are too slow to confirm the best guess, a few still show how it does."""
        effort = self._simulator.effort_to_confirm(self.search.latest, self._need)
        if self.can_confirm or effort <= max(self._simulator.effort, 1):
            return self._proposal("unconfirmed")
        try:
            sample = self._simulator.run(self.search.design, fresh_seeds(_ATTEMPTS, 0, 2))
        except TooSlow:
            sample = self.search.latest
        return Proposal("unconfirmed", sample, self._need, self._tried(), effort=effort)

    def _proposal(self, verdict: str, sample: Sample | None = None, **more: Any) -> Proposal:
        return Proposal(verdict, sample or self.search.latest, self._need, self._tried(), **more)

    def _tried(self) -> tuple[Sample, ...]:
        return ()


class PoolCandidate(Candidate):
    """Seeks the smallest pool for an algorithm, with its settings as they are."""

    def __init__(
        self, design: Combination, need: Requirement, simulator: Simulator, sizes: range
    ) -> None:
        super().__init__(design, need, simulator, sizes)
        # An anytime algorithm without a budget is always on time, and a pool buys it votes.
        self._buys_votes = need.runs_to_deadline
        passes = need.successes if self._buys_votes else need.finishes
        self.search = self._pools.search(design, self._standard, passes)

    def _advance(self) -> None:
        self._pools.probe(self.search)
        if self._buys_votes:
            self._limit_to_what_can_be_confirmed()
        elif self.search.is_exhausted:
            self._too_late = self.search
            self._try_speculation(self.search, self._standard(self.search.latest).rate)

    def _conclude(self, sample: Sample, is_shown: bool, count: int) -> Proposal | None:
        need, runs = self._need, sample.runs
        if is_shown:
            verdict = "unreliable" if self._breaks_promise(runs) else "met"
            return self._proposal(verdict, self._completed(sample))
        wrong = (need.finishes(runs) & ~need.successes(runs)).mean()
        if not self._buys_votes and wrong > need.allowed_misses(count) / count:
            return self._proposal("unreliable", sample)
        return None

    def _breaks_promise(self, runs: Runs) -> bool:
        judged = runs["correct"][self._need.on_time(runs) & ~np.isnan(runs["correct"])]
        has_promise = self.design.declaration.guarantee in ("pac", "exact")
        is_broken = (judged == 0).sum() > self.design.settings.delta * len(judged)
        return bool(has_promise and is_broken and self._need.target is None)

    def _completed(self, sample: Sample) -> Sample:
        """Give runs that were cut at the deadline their full length, which belongs in the means."""
        design, runs = sample
        late = (runs["stop_reason"] == b"deadline") & np.isinf(self._need.times(runs))
        if late.any():
            numbers = (range(run, run + 1) for run in runs["run"][late])
            runs[late] = self._simulator.run(design.variant(deadline=None), *numbers).runs
        return sample

    def _fell_short(self) -> Proposal:
        if not self._buys_votes or not self.search.tried:
            return self._pools.too_slow(self.search)
        design, runs = self.search.latest
        if not runs["comparisons"].any():
            return self._proposal("impossible", cause="nobody_on_duty")
        if not is_busy(runs):
            return self._proposal("impossible")
        is_at_limit = design.annotators == self._pools.sizes[-1]
        return self._proposal("pool_limit" if is_at_limit else "out_of_reach")

    def _on_too_slow(self) -> None:
        self._ending = self._pools.too_slow(self.search)
