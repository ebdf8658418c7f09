"""Answer whole requests without a clock, by binomial draws.

The pair being served lives in a record, so that the kernel can return to Python at any step and
carry on exactly where it was.

A batch is served pair by pair. While a switch of the truth lies ahead, that would give the old
truth to its first pairs alone. It is then served in rounds, which share those votes evenly.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duelsim._support.arrays import Floats, Ints
from duelsim._support.compiled import Entry, inlined, lean_entry, record
from duelsim._support.eligibility import ALLOWED, Eligibility, objection
from duelsim._support.handles import Handle
from duelsim.engine.boundary_cache import LEVEL_BITS, BoundaryTable, decide, look_up
from duelsim.engine.codes import (
    ANYONE_CODE,
    BOUNDS_MISSING,
    DECIDED,
    LIMIT,
    NOT_ELIGIBLE,
    OUT_OF_BUDGET,
    PAUSED,
    POLICY_DONE,
    SWITCH_DUE,
    UNANSWERABLE,
    VOTES,
    WINS,
    WON,
    A,
    B,
)
from duelsim.engine.ledger import NO_SWITCH, Ledger, spend, votes_left, votes_to_switch
from duelsim.engine.playing import choose_duel, learn
from duelsim.models.preference_kernel import REPLAY_ONLY, PreferenceKernel, vote_chances

PAIR = record(
    wins="i8",
    votes="i8",
    won="i8",
    decided="i8",
    a="i8",
    b="i8",
    opponent="i8",  # The one drawn last, for an error message.
    limit="i8",
    rule="i8",
    steady="i8",  # Whether the rule's bounds rise by at most one a vote, so that steps can be long.
    level="i8",  # Of the boundary cache. Each level up has bounds for fewer counts of votes.
    column="i8",  # Its place in the batch.
    round_end="i8",  # No pair of the batch gets more votes than this until the next round.
    unfinished="i8",  # The pairs that need another round.
    effort="i8",  # Steps since the last pause.
    allowance="i8",  # The votes left in this slice.
)
"""Its first four fields are laid out as a column of tallies."""

SLICE_OVER = -20  # The pair's allowance of votes is spent.
_ROUND_OVER = -21  # The pair has had its share of the batch's round.

_FEW = 24  # Up to here, single draws are quicker than setting up a binomial.
_STRIDES_TO_CLIMB = 4  # Coarser bounds are used once a step spans so many of their strides.
_EFFORT_BETWEEN_PAUSES = 1 << 20


class InstantState(NamedTuple):
    pair: NDArray[Any]
    ledger: Ledger
    boundaries: BoundaryTable
    preferences: PreferenceKernel
    rows: Ints
    borda: Floats
    """Each item's chance against anyone; NaN until it is needed."""
    eligibility: Eligibility
    rng: np.random.Generator


@inlined
def _chance_against_anyone(state: InstantState, a: int) -> Any:
    if math.isnan(state.borda[a]):
        total = 0.0
        for b in range(state.preferences.n):
            total += vote_chances(state.preferences, state.rows, a, b)[0]
        state.borda[a] = total / state.preferences.n
        state.pair[0].effort += state.preferences.n
    return state.borda[a]


@inlined
def _fault(state: InstantState, a: int, b: int, p: float) -> int:
    """Return 0, or note a pair that cannot be voted on and return why."""
    is_barred = objection(state.eligibility, 0, a, b) != ALLOWED
    if not is_barred and not math.isnan(p):
        return 0
    state.pair[0].a, state.pair[0].opponent = a, b
    return NOT_ELIGIBLE if is_barred else UNANSWERABLE


@inlined
def _vote(state: InstantState, votes: int) -> int:
    """Add up to ``votes`` votes to the pair. Return 0, or why there can be none."""
    pair, b = state.pair[0], state.pair[0].b
    # Votes against fresh uniform opponents are draws at the Borda score, which costs n to learn.
    pooled = b == ANYONE_CODE and not (
        len(state.ledger.gaps)
        or state.preferences.kind == REPLAY_ONLY
        or state.eligibility.terms[0].is_used
    )
    if pooled and (
        pair.votes + votes > state.preferences.n // 4 or not math.isnan(state.borda[pair.a])
    ):
        p = _chance_against_anyone(state, pair.a)
    else:
        if b == ANYONE_CODE:
            b, votes = int(state.rng.random() * state.preferences.n), 1
        p = vote_chances(state.preferences, state.rows, pair.a, b)[0]
    fault = _fault(state, pair.a, b, p)
    if fault:
        return fault
    if votes <= _FEW:
        for _ in range(votes):
            pair.wins += state.rng.random() < p
    else:
        pair.wins += state.rng.binomial(votes, p)
    pair.votes += votes
    pair.allowance -= votes
    spend(state.ledger, pair.a, b, votes, np.nan)
    return 0


@inlined
def _room(state: InstantState) -> Any:
    """Return how many votes may be cast before Python must step in."""
    return min(state.pair[0].allowance, votes_left(state.ledger), votes_to_switch(state.ledger))


@inlined
def _why_no_room(state: InstantState) -> int:
    if not state.pair[0].allowance:
        return SLICE_OVER
    return SWITCH_DUE if votes_left(state.ledger) else OUT_OF_BUDGET


@inlined
def _serve(state: InstantState) -> Any:
    """Carry the pair to its end. Return its wins, or why Python must step in first."""
    pair = state.pair[0]
    while True:
        pair.effort += 1
        if pair.effort > _EFFORT_BETWEEN_PAUSES:
            pair.effort = 0
            return PAUSED
        step = pair.limit - pair.votes
        level = pair.level
        if pair.rule and not pair.votes:
            step = 1
        elif pair.rule:
            found, lower, upper = look_up(state.boundaries, pair.rule, level, pair.votes)
            if not found:
                return BOUNDS_MISSING
            # Bounds from `stale` votes ago: since then, lower has risen by at most one a vote.
            stride = 1 << (LEVEL_BITS * level)
            next_stride, stale = stride << LEVEL_BITS, pair.votes & (stride - 1)
            step = min(step, pair.wins - lower - stale, upper - pair.wins)
            if level and step < stride:
                pair.level -= 1
                continue
            if step <= 0:
                pair.won, pair.decided = decide(pair.wins, lower, upper)
                return pair.wins
            if not pair.steady:
                step = 1
            elif step >= _STRIDES_TO_CLIMB * next_stride and pair.votes >= next_stride:
                pair.level += 1
        elif not step:
            return pair.wins
        step = min(step, _room(state), pair.round_end - pair.votes)
        if not step:
            return _ROUND_OVER if _room(state) else _why_no_room(state)
        fault = _vote(state, step)
        if fault:
            return fault


@inlined
def _begin(state: InstantState, a: int, b: int, limit: int) -> None:
    pair = state.pair[0]
    pair.a, pair.b, pair.limit = a, b, limit
    pair.wins = pair.votes = pair.level = 0


@inlined
def _begin_round(state: InstantState, unfinished: int) -> None:
    pair = state.pair[0]
    pair.column = pair.unfinished = 0
    if state.ledger.totals[0].stage_end == NO_SWITCH:
        pair.round_end = NO_SWITCH
    else:
        votes = min(votes_to_switch(state.ledger), pair.allowance)
        pair.round_end += max(votes // max(unfinished, 1), 1)


@inlined
def _serve_batch(state: InstantState, pairs: Any, tallies: Any, fresh: bool) -> Any:
    pair = state.pair[0]
    while pair.column < pairs.shape[1]:
        at = pair.column
        if fresh:
            _begin(state, pairs[A, at], pairs[B, at], pairs[LIMIT, at])
            pair.wins, pair.votes = tallies[WINS, at], tallies[VOTES, at]
        status = _serve(state)
        tallies[WINS, at], tallies[VOTES, at] = pair.wins, pair.votes
        if pair.rule:
            tallies[WON, at], tallies[DECIDED, at] = pair.won, pair.decided
        if status == _ROUND_OVER:
            pair.unfinished += 1
        elif status < 0:
            return status
        pair.column += 1
        if pair.column == pairs.shape[1] and pair.unfinished:
            _begin_round(state, pair.unfinished)
        fresh = True
    return 0


@inlined
def _duel(state: InstantState, a: int, b: int) -> tuple[int, bool]:
    """Cast one vote. Return ``a``'s wins, or why there is none, and whether it was a tie."""
    p, ties = vote_chances(state.preferences, state.rows, a, b)
    fault = _fault(state, a, b, p)
    if fault:
        return fault, False
    spend(state.ledger, a, b, 1, np.nan)
    uniform = state.rng.random()
    # A tie is half a win, so ties are the draws nearest to p, half on each side.
    return int(uniform < p), abs(uniform - p) < ties / 2


@inlined
def _play(state: InstantState, progress: Any, log: Any) -> int:
    pair = state.pair[0]
    for _ in range(len(log) or _EFFORT_BETWEEN_PAUSES):
        if progress.next > progress.last:
            return 0
        if not _room(state):
            return _why_no_room(state)
        a, b = choose_duel(progress, 0, state.preferences.n)
        if a < 0:
            return 0 if a in (POLICY_DONE, NOT_ELIGIBLE) else a
        won, tie = _duel(state, a, b)
        if won < 0:
            return won
        pair.allowance -= 1
        learn(progress, progress.next - 1, a, b, won, tie, 0)
        if len(log):
            log[pair.column, 0], log[pair.column, 1], log[pair.column, 2] = a, b, won
            pair.column += 1
    return PAUSED


@lean_entry
def play(handle: Handle, progress: Any, log: Any) -> int:
    """Play a policy. A ``log`` that has rows gets ``(a, b, wins)``, and ``column`` counts them."""
    handle.state.pair[0].column = 0
    return _play(handle.state, progress[0], log)


@lean_entry
def poll(handle: Handle, a: int, b: int) -> tuple[int, bool]:
    if not _room(handle.state):
        return _why_no_room(handle.state), False
    return _duel(handle.state, a, b)


@Entry
def wrap(state: InstantState) -> Handle:
    return Handle(state)


@lean_entry
def serve_pair(handle: Handle, a: int, b: int, limit: int, rule: int, steady: bool) -> Any:
    """Serve one pair; with a negative ``a``, carry on with the one before."""
    state = handle.state
    if a >= 0:
        state.pair[0].rule, state.pair[0].steady = rule, steady
        state.pair[0].round_end = NO_SWITCH
        _begin(state, a, b, limit)
    return _serve(state)


@lean_entry
def serve_batch(
    handle: Handle, pairs: Any, tallies: Any, rule: int, steady: bool, fresh: bool
) -> Any:
    """Serve the columns of ``pairs`` in order; unless ``fresh``, from where the last call left."""
    state = handle.state
    if fresh:
        state.pair[0].rule, state.pair[0].steady, state.pair[0].round_end = rule, steady, 0
        _begin_round(state, pairs.shape[1])
    return _serve_batch(state, pairs, tallies, fresh)
