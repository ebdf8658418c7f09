"""D-TS and D-TS+: algorithms 1 and 2 of "Double Thompson Sampling for Dueling Bandits".

The first arm needs only who wins each pair. D-TS+ needs a few draws in full, and makes them given
their side of 1/2.
"""

import math
from typing import NamedTuple

import numpy as np

from duelsim._support import validate
from duelsim._support.arrays import Ints
from duelsim._support.compiled import inlined
from duelsim.algorithms.regret.arms import below, count_arms, divergence
from duelsim.algorithms.regret.confidence import Bounds, advance, count_win, list_hopefuls, no_duels
from duelsim.algorithms.regret.policy import run_policy
from duelsim.algorithms.regret.posterior import (
    Tournament,
    add_result,
    beats,
    draw_row,
    no_tournament,
    start_draw,
)
from duelsim.protocol.declaration import algorithm
from duelsim.protocol.policy import CompiledPolicy
from duelsim.protocol.requests import Steps, Vote
from duelsim.protocol.task import Task


@algorithm(goal="regret", assumes=["no_ties"], copeland=True, source="Wu and Liu, NeurIPS 2016")
def double_thompson(task: Task, alpha: float = 0.51, plus: bool = False) -> Steps[int]:
    """Duel the winner of one posterior draw against its strongest rival in another.

    Copeland regret: O(n^2 log T), and O(n log T + n^2 log log T) with a Condorcet winner.
    ``plus`` gives D-TS+, which settles a tie for the first item by the regret that confirming
    each would cost. That helps where there are several Copeland winners.

    A choice takes O(n) time, or O(n^2) while many items are candidates.
    """
    policy = double_thompson_policy(count_arms(task), task.rng, alpha, validate.flag("plus", plus))
    return (yield from run_policy(task, policy))


class _State(NamedTuple):
    plus: bool
    bounds: Bounds
    tournament: Tournament
    candidates: Ints
    rng: np.random.Generator


def double_thompson_policy(
    n: int, rng: np.random.Generator, alpha: float, plus: bool
) -> CompiledPolicy:
    """Return D-TS or D-TS+ as a policy over ``n`` arms."""
    bounds = no_duels(n, alpha)
    state = _State(plus, bounds, no_tournament(n), np.zeros(n, np.int64), rng)
    return CompiledPolicy(state, _choose, _update, bounds.best)


@inlined
def draw_above_half(rng: np.random.Generator, wins: int, losses: int) -> float:
    """Draw from Beta(wins + 1, losses + 1), given that the draw is above 1/2."""
    behind = losses - wins
    while behind <= math.sqrt(wins + losses):
        theta = rng.beta(wins + 1.0, losses + 1.0)
        if theta > 0.5:
            return theta
    # Far in the tail, retries could take for ever. The density is log-concave, so its tangent at
    # 1/2 gives an exponential envelope.
    while True:
        lean = -math.log(1 - rng.random()) / behind
        if 0 < lean < 1:
            log_ratio = wins * math.log1p(lean) + losses * math.log1p(-lean) + behind * lean
            if rng.random() < math.exp(log_ratio):
                return (1 + lean) / 2


@inlined
def _cost_to_confirm(state: _State, i: int) -> float:
    """D-TS+: return the regret of settling all of ``i``'s pairs, if the draw were the truth."""
    wins, scores, cost = state.bounds.wins, state.tournament.scores, 0.0
    for j in range(len(wins)):
        draw_row(state.tournament, j, state.rng)
        if scores[j] != scores[i]:
            a, b = (i, j) if beats(state.tournament, i, j) else (j, i)
            theta = draw_above_half(state.rng, wins[a, b], wins[b, a])
            cost += (scores[i] - scores[j]) / 2 / divergence(theta)
    return cost


@inlined
def _keep_top_scorers(state: _State, count: int) -> int:
    """Draw a tournament, and keep those of ``count`` candidates that win most. Return how many."""
    candidates, scores, leads = state.candidates, state.tournament.scores, state.bounds.leads
    start_draw(state.tournament)
    # With the likeliest winner drawn first, most others are soon too far behind to need a row.
    for place in range(count):
        if leads[candidates[place]] > leads[candidates[0]]:
            candidates[0], candidates[place] = candidates[place], candidates[0]
    top = tied = rows = 0
    for place in range(count):
        i = candidates[place]
        if scores[i] + len(leads) - 1 - rows >= top:
            draw_row(state.tournament, i, state.rng)
            rows += 1
            if scores[i] > top:
                top, tied = scores[i], 0
            if scores[i] == top:
                candidates[tied] = i
                tied += 1
    return tied


@inlined
def _first_arm(state: _State) -> int:
    count = list_hopefuls(state.bounds, state.candidates)
    if count > 1:
        count = _keep_top_scorers(state, count)
    start = below(state.rng, count)
    first, lowest = state.candidates[start], np.inf
    if state.plus and count > 1:
        for step in range(count):
            i = state.candidates[(start + step) % count]
            cost = _cost_to_confirm(state, i)
            if cost < lowest:
                first, lowest = i, cost
    return int(first)


@inlined
def _choose(state: _State, t: int, annotator: int) -> tuple[int, int]:
    wins = state.bounds.wins
    advance(state.bounds, t)
    first = _first_arm(state)
    second, highest = first, 0.5
    for i in range(len(wins)):
        if i != first and not state.bounds.lost[first, i]:
            if wins[first, i] or state.tournament.edge[first, i]:  # Whether they have met.
                theta = state.rng.beta(wins[i, first] + 1.0, wins[first, i] + 1.0)
            else:
                theta = state.rng.random()
            if theta > highest:
                second, highest = i, theta
    return first, second


@inlined
def _update(state: _State, vote: Vote) -> None:
    if vote.winner != vote.loser:
        add_result(state.tournament, state.bounds.wins, vote.winner, vote.loser)
        count_win(state.bounds, vote.winner, vote.loser)
