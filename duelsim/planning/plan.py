"""Check what a plan is asked, run the search that answers it, and choose among the results."""

import contextlib
import json
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from attrs import frozen

from duelsim._support import validate
from duelsim._support.durations import as_seconds
from duelsim._support.limits import MAX_ANNOTATORS
from duelsim.errors import InputError
from duelsim.planning.cheapest import cheapest_design
from duelsim.planning.proposal import Proposal, figures, price
from duelsim.planning.requirement import Requirement, Target, read_target
from duelsim.planning.simulator import Simulator, TooSlow, Trial, search_seeds
from duelsim.planning.smallest_pool import PoolSearch
from duelsim.scenario.combination import Combination
from duelsim.scenario.loading import Scenario, ScenarioSource, load_scenario
from duelsim.studies.summary import POOL_SIZE, job_of

LARGEST_POOL = 100_000
_MAX_EFFORT = 1000
_JOB_SECONDS = 80.0  # Of reckoned work, which two cores do in under a minute.
_LEAST_SECONDS = 10.0  # For each algorithm's pool, however many share the job.
_LONGEST_RUN = 1 / 8  # Of the work allowed.
_FRONTIER_FACTORS = (1 / 16, 1 / 4, 1 / 2, 2, 4, 16)
_FRONTIER_SECONDS, _FRONTIER_RUNS = 0.6, (3, 100)


@frozen(eq=False)
class Planned:
    """A proposal for each combination, job by job, and the cheapest of each job that is met."""

    scenario: Scenario
    cheapest: bool
    proposals: list[Proposal]
    choices: list[Proposal]
    jobs: int
    simulator: Simulator

    def rows(self) -> list[dict[str, Any]]:
        return [each.row() | {"chosen": each in self.choices} for each in self.proposals]

    def other_pools(self, proposal: Proposal) -> list[dict[str, Any]]:
        """Return a few runs' figures for the proposed design on smaller and larger pools."""
        design, runs = proposal.trial
        is_open = design.settings.budget is None and design.declaration.anytime
        if not design.is_resizable or is_open or not len(runs):
            return []
        fewest, most = _FRONTIER_RUNS
        affordable = _FRONTIER_SECONDS / self.simulator.seconds_each(proposal.trial)
        if max(self.simulator.effort, 1) * affordable < 1:
            return []
        seeds = search_seeds(0, int(min(max(self.simulator.effort * affordable, fewest), most)))
        sizes = {math.ceil((design.annotators or 1) * factor) for factor in _FRONTIER_FACTORS}
        rows = []
        for size in sizes - {design.annotators}:
            other = design.variant(annotators=min(size, MAX_ANNOTATORS), deadline=None)
            with contextlib.suppress(TooSlow):
                trial = Trial(other, self.simulator.run(other, seeds))
                rows.append(figures(trial, proposal.need) | {"measured_with": other.annotators})
        return rows


@frozen(eq=False)
class Question:
    """A checked request for a plan. Combinations of one job answer the same question."""

    scenario: Scenario
    cheapest: bool
    largest: int
    jobs: list[list[tuple[Combination, Requirement]]]

    def answer(
        self, processes: int | None, effort: float, progress: Callable[[int], None] | None
    ) -> Planned:
        """Search. ``progress`` is called with the number of runs made so far."""
        effort = validate.number("effort", effort, 0, _MAX_EFFORT, strict=True)
        processes = validate.optional_count("jobs", None if processes == -1 else processes)
        simulator = Simulator(processes, effort, progress or (lambda runs: None))
        by_job = list(self._cheapest(simulator) if self.cheapest else self._pools(simulator))
        proposals, choices = [each for found in by_job for each in found], []
        for found in by_job:
            met = [each for each in found if each.verdict == "met"]
            choices += sorted(met, key=lambda each: price(each.trial))[:1]
        if not self.cheapest:  # Back in the scenario's order.
            asked = [combination for job in self.jobs for combination, _ in job]
            by_combination = dict(zip(asked, proposals, strict=True))
            proposals = [by_combination[each] for each in self.scenario.combinations]
        return Planned(self.scenario, self.cheapest, proposals, choices, len(self.jobs), simulator)

    def _cheapest(self, simulator: Simulator) -> Iterator[list[Proposal]]:
        seconds = max(simulator.effort, 1) * _JOB_SECONDS
        for job in self.jobs:
            need = job[0][1]
            # A run that is several times too slow to be confirmed need not be seen to its end.
            simulator.allow(seconds, 2 * seconds / max(need.least_runs, 36))
            yield cheapest_design([each for each, _ in job], need, simulator, self.largest)

    def _pools(self, simulator: Simulator) -> Iterator[list[Proposal]]:
        """The algorithms share the work, and what one leaves goes to those after it."""
        scale, combinations = max(simulator.effort, 1), self.scenario.combinations
        swept = {json.dumps(job_of(each.swept)) for each in combinations}
        ending, waiting = scale * _JOB_SECONDS * len(swept), len(combinations)
        for job in self.jobs:
            found = []
            for each in job:
                share = max((ending - simulator.seconds) / waiting, scale * _LEAST_SECONDS)
                share, waiting = min(share, scale * _JOB_SECONDS), waiting - 1
                simulator.allow(share, _LONGEST_RUN * max(share, scale * _JOB_SECONDS / 2))
                found.append(PoolSearch(*each, simulator, self.largest).answer())
            yield found


def ask(
    source: ScenarioSource,
    deadline: float | str | None,
    confidence: float,
    cheapest: bool,
    target: str | Mapping[str, float] | None,
    max_annotators: int,
) -> Question:
    """Check everything that can be checked before a run is made."""
    confidence = validate.number("confidence", confidence, 0, 1, strict=True)
    validate.number("confidence", confidence, 0, 0.9999)
    largest = validate.count("max_annotators", max_annotators, 1, MAX_ANNOTATORS)
    grade = read_target(target)
    replaced = (POOL_SIZE, *["deadline"] * (deadline is not None), *["budget"] * cheapest)
    scenario = load_scenario(source, unsweep=replaced, budget_optional=True)
    jobs: dict[str, list[tuple[Combination, Requirement]]] = {}
    for combination in scenario.combinations:
        need = _requirement(combination, deadline, confidence, cheapest, grade)
        job = json.dumps([combination.declaration.goal, job_of(combination.swept)])
        jobs.setdefault(job, []).append((combination, need))
    return Question(scenario, cheapest, largest, list(jobs.values()))


def _requirement(
    combination: Combination,
    deadline: float | str | None,
    confidence: float,
    cheapest: bool,
    target: Target | None,
) -> Requirement:
    declaration, label = combination.declaration, combination.label
    deadline = combination.config.get("deadline") if deadline is None else deadline
    if deadline is None and not cheapest:
        raise InputError("A plan needs a deadline. Give one, or put it in the scenario.")
    seconds = math.inf
    if deadline is not None:
        seconds = validate.number("deadline", as_seconds(deadline), 0, strict=True)
    if not (combination.is_resizable or (cheapest and (combination.annotators or not deadline))):
        raise InputError(
            'A plan varies the number of annotators, so [evaluator] needs kind = "pool" with '
            "a latency or a crowd, and a number of annotators rather than a list. For a log "
            "without times, calibrate with --latency SECONDS."
        )
    if target is not None and target.grade not in declaration.aim.grades:
        raise InputError(
            f"{target.grade} does not grade {label}, whose goal is {declaration.goal}."
        )
    lacks_budget = declaration.needs_budget and combination.settings.budget is None
    if lacks_budget and not (cheapest or declaration.anytime):
        raise InputError(f"{label} needs a budget. Give it one, or have --cheapest search for it.")
    return Requirement(seconds, confidence, target, cheapest or lacks_budget or target is not None)
