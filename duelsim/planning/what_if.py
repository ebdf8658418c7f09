"""A few more runs around a plan's design, for its page: other pools, budgets and crowds."""

import contextlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from attrs import evolve

from duelsim._support.limits import MAX_ANNOTATORS
from duelsim.crowd.annotator import Annotator
from duelsim.crowd.latency import Constant, Empirical, Latency
from duelsim.evaluators.pool import Pool
from duelsim.planning.proposal import Proposal, figures
from duelsim.planning.simulator import Simulator, TooSlow, search_seeds
from duelsim.scenario import schema
from duelsim.scenario.combination import Combination

WORSE_CROWDS = {
    "A further 10% of the votes are guesses": {"guesses": 0.1},
    "A further 25% of the votes are guesses": {"guesses": 0.25},
    "Votes take 1.5 times as long": {"slower": 1.5},
}
_POOL_FACTORS = (1 / 64, 1 / 16, 1 / 4, 1 / 2, 2, 4, 16)
_VOTE_FACTORS = (1 / 4, 1 / 2, 3 / 4, 1.5, 2)
# Shares of an allowance, for one point.
_FOR_A_RATE, _FOR_A_TIME = 1 / 30, 1 / 100
_MOST_RUNS = 400

Row = dict[str, Any]


def other_pools(proposal: Proposal, simulator: Simulator) -> list[Row]:
    """Return the design's figures on smaller and larger pools, with no deadline."""
    design = proposal.sample.design
    evaluator = design.setup().evaluator
    is_fixed = not design.is_resizable or getattr(evaluator, "conflicts", None)
    if is_fixed or proposal.need.runs_to_deadline:
        return []
    most = MAX_ANNOTATORS // getattr(evaluator, "bundle", 1)
    sizes = {min(math.ceil((design.annotators or 1) * factor), most) for factor in _POOL_FACTORS}
    sizes.discard(design.annotators or 1)
    others = (design.variant(annotators=size, deadline=None) for size in sorted(sizes))
    return _measured(others, proposal, simulator, _FOR_A_TIME)


def other_spending(proposal: Proposal, simulator: Simulator) -> list[Row]:
    """Return the design's figures with fewer and with more votes, and no deadline."""
    design = proposal.sample.design.variant(deadline=None)
    if design.declaration.needs_budget:
        spent = design.pilot.spent
        votes = (design.settings.budget or 0) - spent
        budgets = sorted({math.ceil(votes * factor) for factor in _VOTE_FACTORS} - {votes})
        return _measured((design.variant(budget=spent + n) for n in budgets), proposal, simulator)
    epsilons = (design.settings.epsilon / math.sqrt(factor) for factor in _VOTE_FACTORS)
    others = (design.variant(epsilon=epsilon) for epsilon in epsilons if epsilon < 0.5)
    return _measured(others, proposal, simulator)


def worse_crowds(proposal: Proposal, simulator: Simulator) -> list[Row]:
    """Return the design's figures with each of the ``WORSE_CROWDS``."""
    design = proposal.sample.design
    pool = schema.resizable(design.setup().evaluator)
    if not isinstance(pool, Pool):
        return []
    designs = (design.variant(evaluator=_worse(pool, **how)) for how in WORSE_CROWDS.values())
    rows = _measured(designs, proposal, simulator, 3 * _FOR_A_RATE)
    return rows if len(rows) == len(WORSE_CROWDS) else []


def _worse(pool: Pool, guesses: float = 0.0, slower: float = 1.0) -> Pool:
    def slowed(latency: Latency) -> Latency:
        if slower == 1:
            return latency
        return Empirical(slower * latency.draw(np.random.default_rng(0), 5000))

    def worse(person: Annotator) -> Annotator:
        latency = slowed(person.latency or pool.latency or Constant(1.0))
        changes: dict[str, Any] = {"latency": latency, "spam": min(person.spam + guesses, 1.0)}
        if stint := getattr(person, "stint_seconds", None):
            # Or a slower crowd would be one of more people, whose tastes average out better.
            changes["stint_seconds"] = slower * stint
        return evolve(person, **changes)

    if isinstance(pool.annotators, int):
        return evolve(pool, latency=None, crowd=worse(pool.crowd or Annotator()))
    changed = {person: worse(person) for person in set(pool.annotators)}
    return evolve(pool, annotators=[changed[person] for person in pool.annotators])


def _affordable(proposal: Proposal, simulator: Simulator, share: float) -> int:
    """Return the runs for one point, so that a page takes a small part of an allowance."""
    if not len(proposal.sample.runs):
        return 0
    room = simulator.runs_within(share, proposal.sample)
    if room * max(simulator.effort, 1) < 2:
        return 0
    return max(int(simulator.effort * min(room, _MOST_RUNS)), min(int(room), 30), 2)


def _measured(
    designs: Iterable[Combination],
    proposal: Proposal,
    simulator: Simulator,
    share: float = _FOR_A_RATE,
) -> list[Row]:
    count, rows = _affordable(proposal, simulator, share), []
    for design in designs if count else ():
        with contextlib.suppress(TooSlow):
            sample = simulator.run(design, search_seeds(0, count))
            rows.append(figures(sample, proposal.need) | {"measured_with": design.annotators})
    return rows
