"""A sequential test that has more votes out than it is sure to need.

Its votes count in the order asked, so its verdict is the one that it would reach vote by vote,
whoever is quick. It does not wait for a vote that cannot matter: if it reaches a boundary with
every open vote filled in at its worst, no real answer can undo that.

Such a row keeps a list of *blocks*. The first holds the votes that were out when it began to ask
ahead, whose order cannot matter, and each later one adds one vote. A block is dropped once it and
all before it are answered, and with the last one the row is an ordinary one again.
"""

from typing import Any

from duelsim._support.compiled import inlined
from duelsim.engine.boundary_cache import decide
from duelsim.engine.codes import NONE
from duelsim.engine.request_queue import (
    AHEAD,
    NEVER,
    NOWHERE,
    OVERTIME,
    RequestQueue,
    free_block,
    free_blocks,
    new_block,
)


@inlined
def list_for(row: Any, test: Any, request: Any) -> int:
    """Return where a test that is not sure to need another vote should wait for one."""
    length = row.handed if row.first_block == NONE else test.length
    allowed = (1 + request.speculate) * max(length, request.likely_votes)
    if not row.pending or row.handed >= row.limit or row.handed + 1 > allowed:
        return NOWHERE
    expected = row.wins + row.pending * (row.wins + 1) / (row.handed - row.pending + 2)
    return AHEAD if row.lower < expected < row.upper else OVERTIME


@inlined
def _append_block(queue: RequestQueue, row: Any, test: Any, pending: int, traced: int) -> int:
    index = new_block(queue, row)
    block = queue.blocks[index]
    block.end, block.lower, block.upper = row.handed, row.lower, row.upper
    block.wins, block.pending, block.traced = 0, pending, traced
    if row.first_block == NONE:
        row.first_block = index
    else:
        queue.blocks[test.last_block].next = index
    test.last_block = index
    if test.next_block == NONE:
        test.next_block = index
    test.wins_to_go = min(test.wins_to_go, row.upper - row.wins)
    test.losses_to_go = min(test.losses_to_go, row.wins + row.pending - row.lower)
    return index


@inlined
def begin(queue: RequestQueue, row: Any, test: Any) -> None:
    """Start to keep the order of a row's votes."""
    test.settled_wins, test.length, test.looks_decided = row.wins, row.handed, False
    test.owed = 0
    test.next_block, test.wins_to_go, test.losses_to_go = NONE, NEVER, NEVER
    _append_block(queue, row, test, row.pending, NONE)


@inlined
def add_vote(queue: RequestQueue, row: Any, test: Any, traced: int) -> int:
    """Return the block of the vote that the row has just counted as handed out."""
    return _append_block(queue, row, test, 1, traced)


@inlined
def _settle(queue: RequestQueue, row: Any, index: int, won: bool, wins: int, votes: int) -> None:
    """Give a row the tallies and the verdict that it has at the end of a block."""
    row.wins, row.handed, row.is_decided = wins, votes, True
    row.lower, row.upper = (-1, wins) if won else (wins, NEVER)
    later = queue.blocks[index].next
    while later != NONE and len(queue.trace):
        queue.trace[queue.blocks[later].traced].spare = True
        later = queue.blocks[later].next
    free_blocks(queue, row)


@inlined
def _look_for_verdict(queue: RequestQueue, row: Any, test: Any) -> None:
    """Follow the best and the worst that the open votes allow, to where either meets a boundary."""
    is_anytime, index = queue.requests[row.request].is_anytime, row.first_block
    wins, pending, may_have_won, may_have_lost = test.settled_wins, 0, False, False
    test.wins_to_go = test.losses_to_go = NEVER
    previous = NONE
    while index != NONE:
        block = queue.blocks[index]
        wins, pending = wins + block.wins, pending + block.pending
        won_at_worst, ends_at_worst = decide(wins, block.lower, block.upper)
        won_at_best, ends_at_best = decide(wins + pending, block.lower, block.upper)
        is_won = won_at_worst and not may_have_lost
        is_lost = ends_at_best and not won_at_best and not may_have_won
        if is_anytime and not is_lost:
            is_won = wins >= block.upper
            is_lost = not is_won and wins + pending <= block.lower
        if is_won or is_lost:
            _settle(queue, row, index, is_won, wins, block.end - pending)
            return
        may_have_won = may_have_won or won_at_best
        may_have_lost = may_have_lost or (ends_at_worst and not won_at_worst)
        test.wins_to_go = min(test.wins_to_go, block.upper - wins)
        test.losses_to_go = min(test.losses_to_go, wins + pending - block.lower)
        # Thousands of answered votes may wait behind a straggler. Those at which the test cannot
        # have stopped are folded into the next block, so that no later look goes over them.
        is_passed = not (may_have_won or may_have_lost) and block.end < row.handed - row.pending
        if is_passed and not block.pending and previous != NONE:
            queue.blocks[block.next].wins += block.wins
            wins -= block.wins
            index = queue.blocks[previous].next = free_block(queue, index)
        else:
            previous, index = index, block.next


@inlined
def _has_likely_ended(queue: RequestQueue, row: Any, test: Any) -> bool:
    """Whether the votes in the order asked meet a boundary, with the open ones at their mean."""
    answered, index = row.handed - row.pending, row.first_block
    chance, wins = (row.wins + 1) / (answered + 2), float(test.settled_wins)
    while index != NONE and queue.blocks[index].end <= answered:
        block = queue.blocks[index]
        wins += block.wins + chance * block.pending
        if not block.lower < wins < block.upper:
            return True
        index = block.next
    return False


@inlined
def count_answer(queue: RequestQueue, row: Any, test: Any, index: int, won: int) -> None:
    """Put an answer, which the row has counted, in its block. That may decide the row."""
    block = queue.blocks[index]
    block.wins, block.pending = block.wins + won, block.pending - 1
    test.wins_to_go, test.losses_to_go = test.wins_to_go - won, test.losses_to_go - (1 - won)

    # The allowance grows only while the votes, as they come, leave the test open.
    answered, reached = row.handed - row.pending, queue.blocks[test.next_block]
    if not test.looks_decided and test.length < answered:
        test.length += 1
    if answered == reached.end:
        if reached.upper != NEVER:
            has_crossed = not reached.lower < row.wins < reached.upper
            # A near tie drifts back over its boundary, though it has all but ended.
            test.looks_decided = has_crossed or (
                test.looks_decided and _has_likely_ended(queue, row, test)
            )
        test.next_block = reached.next

    if min(test.wins_to_go, test.losses_to_go) <= 0:
        _look_for_verdict(queue, row, test)
    while row.first_block != NONE and not queue.blocks[row.first_block].pending:
        test.settled_wins += queue.blocks[row.first_block].wins
        row.first_block = free_block(queue, row.first_block)
