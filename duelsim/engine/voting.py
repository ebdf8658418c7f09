"""Hand out a vote from the request queue, and take in its answer.

These compiled operations hold the rules of the engine, once, for the pool's kernel and for
``Session``. They know neither the truth nor who answers.
"""

from typing import Any

import numpy as np

from duelsim._support.compiled import inlined
from duelsim._support.eligibility import ALLOWED, count_vote, has_reached_quota, is_full, objection
from duelsim.engine.asking_ahead import add_vote, begin, count_answer, list_for
from duelsim.engine.boundary_cache import look_up
from duelsim.engine.codes import (
    ANYONE_CODE,
    BLOCKS_FULL,
    BOUNDS_MISSING,
    ELIGIBILITY_FULL,
    LEFT,
    NO_ANSWER,
    NONE,
    NOT_ELIGIBLE,
    PLAY,
    POLICY_DONE,
    POLL,
    SKIP,
    TIE,
    TRACE_FULL,
)
from duelsim.engine.ledger import refund, spend
from duelsim.engine.playing import choose_duel, forget, lanes_after, learn
from duelsim.engine.request_queue import (
    IN_TURN,
    NEVER,
    NOWHERE,
    URGENT,
    RequestQueue,
    discard,
    finish,
    free_block,
    is_refused,
    lacks_blocks,
    move_row,
    new_block,
    next_row,
    queue_row,
    take_turn,
    want_row,
)


@inlined
def _wants_vote(row: Any) -> Any:
    """Whether one more vote is sure to be needed, however the pending ones turn out."""
    return (row.handed < row.limit) & (row.wins > row.lower) & (row.wins + row.pending < row.upper)


@inlined
def _is_restricted(queue: RequestQueue) -> Any:
    return queue.has_extras and queue.eligibility.terms[0].is_used


@inlined
def _is_ahead(queue: RequestQueue, row: Any) -> Any:
    return queue.has_extras and row.first_block != NONE


@inlined
def _close_idle_lanes(queue: RequestQueue) -> None:
    """Take the rows that have no duel out of the ``Play`` whose turn it is. It has no more."""
    header = queue.header[0]
    slot = header.turn_head
    request = queue.requests[slot]
    index, request.ready_head = request.ready_head, NONE
    while index != NONE:
        following = queue.rows[index].next
        if queue.rows[index].a == NONE:
            request.open_rows -= 1
            queue.rows[index].waits = NOWHERE
        else:
            queue_row(queue, index)
        index = following
    if request.ready_head == NONE:
        header.turn_head, request.listed = request.next, False
        if not request.open_rows:
            finish(queue, slot)


@inlined
def _is_allowed(queue: RequestQueue, annotator: int, a: int, b: int) -> bool:
    return objection(queue.eligibility, annotator, a, b) == ALLOWED


@inlined
def _prepare_duel(queue: RequestQueue, row: Any, annotator: int) -> int:
    header, request, progress = (
        queue.header[0],
        queue.requests[row.request],
        queue.progress[row.request],
    )
    if row.a != NONE:  # Its vote was given back, or is waiting for someone who may take it.
        if not (_is_restricted(queue) and progress.can_forget) or _is_allowed(
            queue, annotator, row.a, row.b
        ):
            return NONE
        forget(progress, row.a, row.b)
        row.a = NONE
    if queue.has_extras and request.passed == header.search:
        return NOT_ELIGIBLE
    a, b = choose_duel(progress, annotator, header.items)
    if a >= 0:
        row.a, row.b, row.limit, row.handed = a, b, progress.next - 1, progress.next - 2
    elif a == NOT_ELIGIBLE:
        request.passed = header.search
    if a == POLICY_DONE or progress.next > progress.last:
        _close_idle_lanes(queue)
    return min(a, NONE)


@inlined
def _prepare_test(queue: RequestQueue, row: Any, test: Any) -> int:
    header, votes = queue.header[0], row.handed + 1
    if _is_ahead(queue, row) and test.owed:
        return NONE
    lower, upper = -1, NEVER
    if header.check_every == 1 or votes % header.check_every == 0 or votes == row.limit:
        found, lower, upper = look_up(queue.boundaries, queue.requests[row.request].rule, 0, votes)
        if not found:
            return BOUNDS_MISSING
    if queue.has_extras and row.waits != IN_TURN and row.first_block == NONE:
        begin(queue, row, test)
    row.lower, row.upper = lower, upper
    return NONE


@inlined
def _ask_again(queue: RequestQueue, row: Any, opponent: int, block: int) -> None:
    """Keep a vote's opponent. Another draw would favour the pairs that are quickly judged."""
    index = new_block(queue, row)
    note = queue.blocks[index]
    note.opponent, note.block, note.next, row.again = opponent, block, row.again, index


@inlined
def _may_take(queue: RequestQueue, row: Any, annotator: int) -> bool:
    if row.b == ANYONE_CODE and row.again == NONE:
        _ask_again(queue, row, int(queue.rng.random() * queue.header[0].items), NONE)
    opponent = row.b if row.again == NONE else queue.blocks[row.again].opponent
    return _is_allowed(queue, annotator, row.a, opponent)


@inlined
def _pass_over(queue: RequestQueue, index: int) -> None:
    """Send a row to the back, and its request too once all of its rows have been tried."""
    header, row = queue.header[0], queue.rows[index]
    request = queue.requests[row.request]
    row.refused = header.search
    if row.waits != IN_TURN:
        move_row(queue, index, row.waits)
        return
    request.ready_head = row.next
    queue_row(queue, index)
    if is_refused(queue, request.ready_head):
        header.turn_head = request.next
        take_turn(queue, row.request)


@inlined
def prepare(queue: RequestQueue, annotator: int) -> int:
    """Find a wanted vote that the annotator may take, and fetch what it needs.

    Return NONE, or NOT_ELIGIBLE, or why Python must step in first.
    """
    header, is_restricted = queue.header[0], _is_restricted(queue)
    if 0 < len(queue.trace) == header.traced:
        return TRACE_FULL
    if queue.has_extras:
        header.search = (header.search + 1) & 0x7FFFFFFF
    if is_restricted and is_full(queue.eligibility):
        return ELIGIBILITY_FULL
    if is_restricted and has_reached_quota(queue.eligibility, annotator):
        return NOT_ELIGIBLE
    searching = False
    while True:
        index = next_row(queue, searching)
        if index < 0:
            return NOT_ELIGIBLE
        header.offered, row = index, queue.rows[index]
        may_add_block = (queue.has_extras and row.waits != IN_TURN) or row.b == ANYONE_CODE
        if may_add_block and lacks_blocks(queue):
            return BLOCKS_FULL
        rule = queue.requests[row.request].rule
        status = _prepare_duel(queue, row, annotator) if rule == PLAY else NONE
        if status == NONE and is_restricted and not _may_take(queue, row, annotator):
            status = NOT_ELIGIBLE
        if status != NOT_ELIGIBLE or not queue.has_extras:
            return _prepare_test(queue, row, queue.tests[index]) if rule > 0 else status
        _pass_over(queue, index)
        searching = True


@inlined
def _refile(queue: RequestQueue, index: int) -> None:
    """Put a test that may ask ahead where it should now wait."""
    row, test = queue.rows[index], queue.tests[index]
    if row.waits == IN_TURN:
        return
    if (row.first_block != NONE and test.owed) or _wants_vote(row):
        waits = IN_TURN if row.first_block == NONE else URGENT
    else:
        waits = list_for(row, test, queue.requests[row.request])
    if waits != row.waits:
        row.wanted_since = queue.header[0].now
        move_row(queue, index, NOWHERE if waits == IN_TURN else waits)
        if waits == IN_TURN:
            want_row(queue, index)


@inlined
def hand_out(queue: RequestQueue, ticket_index: int, annotator: int, place: int) -> None:
    """Put the wanted vote on a ticket. It must directly follow a successful ``prepare``."""
    header, ticket = queue.header[0], queue.tickets[ticket_index]
    index = header.offered
    row = queue.rows[index]
    request = queue.requests[row.request]
    a, b, queued, ticket.block = row.a, row.b, row.wanted_since, NONE
    if row.again != NONE:
        b, ticket.block = queue.blocks[row.again].opponent, queue.blocks[row.again].block
        row.again = free_block(queue, row.again)
    elif b == ANYONE_CODE:
        b = int(queue.rng.random() * header.items)
    if queue.has_extras and ticket.block != NONE:
        queue.tests[index].owed -= 1
        queue.blocks[ticket.block].traced = header.traced
    else:
        row.handed += 1
        row.pending += 1
    request.in_flight += 1
    header.handed += 1
    header.in_flight += 1
    header.waited += header.now - queued
    if request.rule > 0:  # A test cannot want its next vote before this one is out.
        row.wanted_since = header.now

    if not queue.has_extras or row.waits == IN_TURN:
        request.ready_head, row.waits = row.next, NOWHERE
        if _wants_vote(row):
            queue_row(queue, index)
        header.turn_head, request.listed = request.next, False
        if request.ready_head != NONE:
            take_turn(queue, row.request)
    else:
        move_row(queue, index, NOWHERE)
        if ticket.block == NONE:
            ticket.block = add_vote(queue, row, queue.tests[index], header.traced)
    if queue.has_extras and request.speculate:
        _refile(queue, index)

    swapped = (b >= 0) & (queue.rng.random() < 0.5)
    ticket.row, ticket.swapped, ticket.annotator = index, swapped, annotator
    swap = swapped * (b - a)  # A branch here would be mispredicted for every other vote.
    ticket.left, ticket.right = a + swap, b - swap
    ticket.stage = queue.ledger.totals[0].stage
    spend(queue.ledger, a, b, 1, header.now)
    if _is_restricted(queue):
        count_vote(queue.eligibility, annotator, a, b, 1)

    if len(queue.trace):
        ticket.traced = header.traced
        header.traced += 1
        vote = queue.trace[ticket.traced]
        vote.request, vote.outcome, vote.learned, vote.spare = request.serial, NONE, False, False
        vote.annotator, vote.place = annotator, place
        vote.left, vote.right, vote.swapped = ticket.left, ticket.right, swapped
        vote.queued, vote.started, vote.finished = queued, header.now, np.nan


@inlined
def _free_lane(queue: RequestQueue, index: int) -> bool:
    """Let a ``Play``'s row stand for another duel. Return False if there will be none."""
    row = queue.rows[index]
    if queue.progress[row.request].next > queue.progress[row.request].last:
        return False
    row.a, row.wins, row.handed, row.limit = NONE, 0, 0, 1
    want_row(queue, index)
    return True


@inlined
def _pass_on(queue: RequestQueue, ticket: Any, tie: bool) -> bool:
    """Give a ``Poll`` or a ``Play`` its vote in full. Return whether the row wants another."""
    row = queue.rows[ticket.row]
    request, progress = queue.requests[row.request], queue.progress[row.request]
    if request.rule == POLL:
        progress.annotator, progress.tie = ticket.annotator, tie
        return False
    learn(progress, row.limit, row.a, row.b, row.wins, tie, ticket.annotator)
    if len(queue.trace):
        queue.trace[ticket.traced].learned = True
    while progress.closed_lanes and request.open_rows < lanes_after(progress.answered):
        progress.closed_lanes -= 1
        progress.last_lane = queue.rows[progress.last_lane].sibling
        request.open_rows += _free_lane(queue, progress.last_lane)
    return _free_lane(queue, ticket.row)


@inlined
def _give_back(queue: RequestQueue, ticket: Any, is_skip: bool) -> None:
    """Have a vote asked again, or after a skip let a policy that can choose another."""
    row = queue.rows[ticket.row]
    request, progress = queue.requests[row.request], queue.progress[row.request]
    block = row.first_block if ticket.block == NONE else ticket.block
    if block != NONE or row.b == ANYONE_CODE:
        _ask_again(queue, row, ticket.left if ticket.swapped else ticket.right, block)
    if block != NONE:
        queue.tests[ticket.row].owed += 1
        return
    # The vote was sure to be needed, so the test cannot stop without it.
    row.handed, row.pending, row.lower, row.upper = row.handed - 1, row.pending - 1, -1, NEVER
    if is_skip and request.rule == PLAY and progress.can_forget:
        forget(progress, row.a, row.b)
        row.a = NONE


@inlined
def take_in(queue: RequestQueue, ticket_index: int, outcome: int) -> None:
    """Record what came of a ticket's vote. NO_ANSWER and SKIP refund it."""
    header, ticket = queue.header[0], queue.tickets[ticket_index]
    row = queue.rows[ticket.row]
    request = queue.requests[row.request]
    request.in_flight -= 1
    header.in_flight -= 1
    won = int((outcome == LEFT) != ticket.swapped)
    if outcome >= NO_ANSWER:
        refund(queue.ledger, ticket.stage, ticket.left, ticket.right)
        if _is_restricted(queue):
            count_vote(queue.eligibility, ticket.annotator, ticket.left, ticket.right, -1)
    else:
        won = int(queue.rng.random() < 0.5) if outcome == TIE else won
        if len(queue.last_votes):
            queue.last_votes[ticket.left] = header.now
            queue.last_votes[ticket.right if ticket.right >= 0 else ticket.left] = header.now
    if len(queue.trace):
        vote = queue.trace[ticket.traced]
        vote.finished, vote.annotator, vote.spare = header.now, ticket.annotator, row.is_decided
        vote.outcome = min(outcome, NO_ANSWER)

    if request.cancelled:
        discard(queue, row.request)
        return
    if queue.has_extras and row.is_decided:
        return
    if outcome >= NO_ANSWER:
        _give_back(queue, ticket, outcome == SKIP)
    else:
        row.pending -= 1
        row.wins += won
        if _is_ahead(queue, row):
            block = row.first_block if ticket.block == NONE else ticket.block
            count_answer(queue, row, queue.tests[ticket.row], block, won)

    is_wanted = _wants_vote(row)
    if (queue.has_extras and row.is_decided) | ((row.pending == 0) & (not is_wanted)):
        if request.rule < 0 and _pass_on(queue, ticket, outcome == TIE):
            return
        if queue.has_extras:
            move_row(queue, ticket.row, NOWHERE)
        request.open_rows -= 1
        if not request.open_rows:
            finish(queue, row.request)
    elif queue.has_extras and request.speculate:
        _refile(queue, ticket.row)
    elif is_wanted & (row.waits != IN_TURN):
        want_row(queue, ticket.row)
