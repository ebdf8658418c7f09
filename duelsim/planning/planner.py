"""Check what a plan is asked, enter candidates in a race for each job, and choose the winners."""

import functools
import json
import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from attrs import evolve, frozen

from duelsim._support import validate
from duelsim._support.durations import as_seconds
from duelsim._support.limits import MAX_ANNOTATORS
from duelsim.errors import InputError
from duelsim.evaluators.pool import Pool
from duelsim.models.model import Model, RandomModel
from duelsim.planning.pools import may_speculate
from duelsim.planning.proposal import Proposal
from duelsim.planning.race import Candidate, PoolCandidate, race
from duelsim.planning.requirement import Requirement, Target, read_target
from duelsim.planning.simulator import Simulator
from duelsim.planning.spending import SpendingCandidate
from duelsim.scenario.combination import Combination, ModelSource
from duelsim.scenario.loading import Scenario, ScenarioSource, load_scenario
from duelsim.studies.batches import LARGEST_TRACED_BUDGET
from duelsim.studies.summary import POOL_SIZE, job_of

LARGEST_POOL = 100_000
_MAX_EFFORT = 1000
# The misses that a confirmation allows. Votes buy success slowly, so there a narrow margin pays.
_MISSES_FOR_SPENDING, _MISSES_FOR_A_POOL = 300, 20
_LEAST_SHARE = 1 / 8  # Of the allowance, for each algorithm's pool, however many share the job.
_LEAST_POOLS = (2, 16, 128)
_DIFFERENCES = ("spammers", "contrarians", "skill_spread", "taste")

Job = list[tuple[Combination, Requirement]]
"""The combinations that answer one question."""


@frozen(eq=False)
class Planner:
    """A checked request for a plan."""

    scenario: Scenario
    cheapest: bool
    largest: int
    judge_price: float | None
    jobs: list[Job]

    def plan(
        self, processes: int | None, effort: float, progress: Callable[[int], None] | None
    ) -> "Planned":
        """Search. ``progress`` is called with the number of runs made so far."""
        effort = validate.number("effort", effort, 0, _MAX_EFFORT, strict=True)
        processes = validate.optional_count("jobs", None if processes == -1 else processes)
        misses = _MISSES_FOR_SPENDING if self.cheapest else _MISSES_FOR_A_POOL
        simulator = Simulator(processes, effort, misses, progress or (lambda runs: None))
        proposals: dict[Combination, Proposal] = {}
        choices = []
        for job in self.jobs:
            found = self._propose(job, simulator)
            if (winner := _cheapest_met(found)) is not None:
                plain = self._without_feature(job, winner, simulator)
                found[winner] = evolve(found[winner], without_feature=plain)
                choices.append(found[winner])
            proposals |= found
        order = proposals if self.cheapest else self.scenario.combinations
        return Planned(self, [proposals[each] for each in order], choices, simulator)

    def _propose(self, job: Job, simulator: Simulator) -> dict[Combination, Proposal]:
        if self.cheapest:
            simulator.allow()
            return self._race(job, simulator)
        found: dict[Combination, Proposal] = {}
        share_left = 1.0
        for at, entry in enumerate(job):  # What one leaves goes to those after it.
            share = max(share_left / (len(job) - at), _LEAST_SHARE)
            simulator.allow(share)
            found |= self._race([entry], simulator)
            share_left -= share * (1 - simulator.left / simulator.allowed)
        return found

    def _race(self, job: Job, simulator: Simulator) -> dict[Combination, Proposal]:
        """Return a proposal for each combination, cheapest first. At most one is met."""
        kind = SpendingCandidate if self.cheapest else PoolCandidate
        entries: dict[Combination, list[Candidate]] = {}
        for combination, need in job:
            design = _opened(combination, need, self.cheapest)
            entries[combination] = [kind(design, need, simulator, p) for p in self._pools(design)]
        winner = race([each for entry in entries.values() for each in entry], simulator)
        to_beat = math.inf if winner is None else winner.proposal(math.inf).sample.price

        def standing(each: Candidate) -> tuple[bool, bool, float]:
            return each is not winner, not each.is_running, each.likely_price

        def best_of(entry: list[Candidate]) -> Candidate:
            """Of those that have all ended, the one with the largest pools has most to say."""
            line = [each for first in entry for each in first.with_successors()]
            best = min(line, key=standing)
            return best if best is winner or best.is_running else line[-1]

        bests = {combination: best_of(entry) for combination, entry in entries.items()}
        ranked = sorted(bests, key=lambda combination: standing(bests[combination]))
        return {combination: bests[combination].proposal(to_beat) for combination in ranked}

    def _pools(self, design: Combination) -> list[range]:
        """Return the ranges of pool size to race.

        Where annotators differ, a small pool may hold mostly bad ones, so larger ones race too.
        """
        evaluator, size = design.setup().evaluator, design.annotators or 1
        conflicts = getattr(evaluator, "conflicts", None) or {}
        are_known_people = getattr(evaluator, "panel", False) or conflicts
        if not design.is_resizable or (self.cheapest and are_known_people):
            return [range(size, size + 1)]
        fewest = 1 + max(conflicts, default=0)
        most = max(min(self.largest, MAX_ANNOTATORS // getattr(evaluator, "bundle", 1)), fewest)
        are_alike = isinstance(evaluator, Pool) and not any(
            getattr(evaluator.crowd, name, 0) for name in _DIFFERENCES
        )
        if are_alike or not self.cheapest:
            return [range(fewest, most + 1)]
        starts = sorted({min(least, most) for least in _LEAST_POOLS})
        return [range(*ends) for ends in zip(starts, [*starts[1:], most + 1], strict=True)]

    def _without_feature(
        self, job: Job, winner: Combination, simulator: Simulator
    ) -> Proposal | None:
        """Make the same plan again with no feature, which shows what the feature is worth."""
        if not has_feature(winner):
            return None
        model = winner.model.build()
        draw = functools.partial(_draw_without_features, model)
        plain = ModelSource(
            evolve(model, draw=draw, feature_correlation=None), winner.model.plugins
        )
        rivals = [
            (evolve(combination, model=plain), need)
            for combination, need in job
            if not combination.declaration.needs_features
            and (self.cheapest or combination is winner)
        ]
        if not rivals:
            return None
        return next(iter(self._propose(rivals, simulator).values()))


@frozen(eq=False)
class Planned:
    """A proposal for each combination, job by job, and the cheapest of each job that is met."""

    asked: Planner
    proposals: list[Proposal]
    choices: list[Proposal]
    simulator: Simulator

    def rows(self) -> list[dict[str, Any]]:
        return [each.row() | {"chosen": each in self.choices} for each in self.proposals]


def planner_for(
    source: ScenarioSource,
    deadline: float | str | None,
    confidence: float,
    cheapest: bool,
    target: str | Mapping[str, float] | None,
    max_annotators: int,
    judge_price: float | None,
) -> Planner:
    """Check everything that can be checked before a run is made."""
    confidence = validate.number("confidence", confidence, 0, 1, strict=True)
    validate.number("confidence", confidence, 0, 0.9999)
    largest = validate.count("max_annotators", max_annotators, 1, MAX_ANNOTATORS)
    grade = read_target(target)
    replaced = [POOL_SIZE]
    replaced += ["deadline"] if deadline is not None else []
    replaced += ["budget"] if cheapest else []
    scenario = load_scenario(source, unsweep=tuple(replaced), budget_optional=True)
    jobs: dict[str, Job] = {}
    for combination in scenario.combinations:
        need = _requirement(combination, deadline, confidence, cheapest, grade)
        job = json.dumps([combination.declaration.goal, job_of(combination.swept)])
        jobs.setdefault(job, []).append((combination, need))
    if judge_price is not None:
        judge_price = validate.number("the judge's price", judge_price, 0)
        if not (cheapest and any(map(has_feature, scenario.combinations))):
            raise InputError(
                "A judge's price is weighed against what its votes save, so it needs --cheapest "
                "and a model with a feature_correlation, which `duelsim calibrate --reference` "
                "writes."
            )
    return Planner(scenario, cheapest, largest, judge_price, list(jobs.values()))


def has_feature(combination: Combination) -> bool:
    """Return whether its model draws a feature, such as a cheap judge's scores."""
    return getattr(combination.model.build(), "feature_correlation", None) is not None


def _draw_without_features(model: RandomModel, rng: Any) -> Model:
    truth: Model = model.draw(rng)
    return evolve(truth, features=None)


def _cheapest_met(proposals: dict[Combination, Proposal]) -> Combination | None:
    met = [each for each, proposal in proposals.items() if proposal.verdict == "met"]
    return min(met, key=lambda each: proposals[each].sample.price, default=None)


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
        raise InputError(
            "A plan needs a deadline. Give one, such as --deadline 2h, or put it in the scenario. "
            "To find the least cost with no deadline, pass --cheapest."
        )
    seconds = math.inf
    if deadline is not None:
        seconds = validate.number("deadline", as_seconds(deadline), 0, strict=True)
    if not (combination.is_resizable or (cheapest and (combination.annotators or not deadline))):
        raise InputError(
            'A plan varies the number of annotators, so [evaluator] needs kind = "pool" with '
            "a latency or a crowd, and a number of annotators rather than a list. For a log "
            "without times, calibrate with --latency SECONDS."
        )
    if target is not None:
        _check_target(target, combination)
    lacks_budget = not cheapest and declaration.needs_budget and combination.settings.budget is None
    if lacks_budget and not declaration.anytime:
        raise InputError(f"{label} needs a budget. Give it one, or have --cheapest search for it.")
    judges_answers = cheapest or lacks_budget or target is not None
    return Requirement(seconds, confidence, target, judges_answers, runs_to_deadline=lacks_budget)


def _check_target(target: Target, combination: Combination) -> None:
    declaration, is_fitted = combination.declaration, target.grade == "reliability"
    if not (declaration.goal == "ranking" if is_fitted else target.grade in declaration.aim.grades):
        raise InputError(
            f"{target.grade} does not grade {combination.label}, whose goal is {declaration.goal}. "
            "For tau or reliability, list algorithms for a ranking, or calibrate with --goal "
            "ranking. For recall, list those for the top k, or calibrate with --top."
        )
    model = combination.model.build()
    if is_fitted and getattr(model, "scores", 0) is None:
        raise InputError(
            f"reliability compares fitted scores with the true ones, but the model {model.name} "
            "has none. Use bradley_terry or thurstone, or a target such as tau=0.8."
        )


def _opened(combination: Combination, need: Requirement, cheapest: bool) -> Combination:
    """Return a combination with the plan's deadline, and without what the plan is to find."""
    config, label = dict(combination.config), combination.label
    searched = ["speculate"] if may_speculate(combination) else []
    if cheapest:
        searched.append("budget" if combination.declaration.needs_budget else "epsilon")
        config.pop("budget", None)
        if "pilot" in config:  # Only the budget that was dropped made it repeat the pilot.
            config["pilot"] = {k: v for k, v in config["pilot"].items() if k != "repeat"}
    for name in () if combination.is_labelled else combination.own.keys() & searched:
        setting = re.escape(f"{name}={combination.own[name]}")
        label = re.sub(rf"\({setting}\)|(?<=\(){setting}, |, {setting}(?=[,)])", "", label)
    design = evolve(combination, config=config, label=label)
    changes: dict[str, Any] = {"deadline": need.time_limit}
    if "budget" in searched:
        changes["budget"] = None
    elif need.needs_trace and design.settings.budget is None:  # Only runs with one are traced.
        changes["budget"] = design.pilot.spent + LARGEST_TRACED_BUDGET
    if "speculate" in searched:
        changes["speculate"] = 0.0
    return design.variant(**changes)
