"""The queue of open requests: its arrays, and how requests enter, wait in and leave it.

A request has a row for each of its pairs. Requests that are sure to need a vote take turns in one
linked queue, and so do the rows within each. Tests that ask ahead wait in three further lists.
``voting`` hands the votes out and takes the answers in.

A ``Play`` has a row for each of its lanes. Such a row has no items until its turn comes and the
policy chooses duel ``t``. It then stands for vote ``t`` of ``t``, and starts afresh after it.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from duelsim._support.compiled import inlined, record
from duelsim._support.eligibility import Eligibility
from duelsim.engine.boundary_cache import BoundaryTable, decide
from duelsim.engine.codes import DECIDED, LIMIT, NONE, VOTES, WINS, WON, A, B
from duelsim.engine.ledger import Ledger

NEVER = 1 << 62

# Where a row waits for an annotator. The first three are lists of their own, in order of priority,
# except that the requests' turns come after URGENT.
URGENT = 0  # It has asked ahead, and is now sure to need another vote.
AHEAD = 1  # It may need another.
OVERTIME = 2  # It probably has enough, but more could spare it the wait for a straggler.
IN_TURN = 3  # In its request's queue of rows that are sure to need a vote.
NOWHERE = 4

# An index that cannot be NONE is unsigned, which spares kernels a test for a negative one.
HEADER = record(
    now="f8",
    closes="f8",  # No vote is handed out from this time on.
    ahead_until="i8",  # And none is asked ahead once so many are spent.
    items="i8",  # How many have arrived.
    check_every="i8",
    handed="i8",  # Unlike the ledger, this counts votes that were given back.
    in_flight="i8",
    waited="f8",
    traced="i8",
    offered="u4",  # The row that `prepare` looked at last.
    search="i8",  # Counts the searches for a row that an annotator may take.
    listed_rows="i8",  # In the three lists.
    turn_head="i8",
    turn_tail="u4",
    done_head="i8",
    done_tail="u4",
    free_request="i8",
    fresh_request="i8",
    free_row="i8",
    fresh_row="i8",
    rows_in_use="i8",
    free_block="i8",
    fresh_block="i8",
    blocks_in_use="i8",
)
REQUEST = record(
    serial="i8",
    rule="i8",
    speculate="f8",
    likely_votes="f8",
    passed="i8",  # The latest search in which its policy had nothing for the annotator.
    open_rows="i4",
    in_flight="i4",
    rows="i4",
    first_row="i4",
    last_row="i4",
    ready_head="i4",
    ready_tail="u4",
    next="i4",
    listed="?",  # In the queue of turns or of finished requests.
    cancelled="?",
    is_anytime="?",  # As its rule is.
    has_blocks="?",
)
ROW = record(
    limit="i8",
    handed="i8",
    wins="i8",
    lower="i8",  # The rule's bounds at `handed` votes.
    upper="i8",
    wanted_since="f8",
    a="i4",
    b="i4",
    pending="i4",
    request="u4",
    next="i4",
    sibling="i4",  # The request's next row, or the next free one.
    again="i4",  # The first of the blocks that stand for votes to ask again.
    first_block="i4",  # Of the votes since it began to ask ahead.
    refused="i4",  # The latest search in which the annotator might not take it.
    waits="i1",
    is_decided="?",  # Though votes are still out.
)
TEST = record(
    looks_decided="?",  # By its votes in the order of their arrival.
    previous="i4",  # In its list.
    last_block="i4",
    next_block="i4",  # The first that ends after as many votes as have been answered.
    owed="i4",  # Votes that were given back.
    settled_wins="i8",  # Before the first block.
    length="i8",  # How many votes it has seemed to need so far.
    wins_to_go="i8",  # No verdict can come before so many more wins, or so many more losses.
    losses_to_go="i8",
)
BLOCK = record(
    end="i8",  # A run of a test's votes, in the order asked, up to this number.
    lower="i8",  # The rule's bounds there.
    upper="i8",
    wins="i8",
    traced="i8",
    pending="i4",
    next="i4",
    opponent="i4",  # For a vote to ask again: whom it was against, and the block that it is of.
    block="i4",
)
LIST = record(first="i8", last="i8")
TICKET = record(
    traced="i8",
    row="u4",
    block="i4",
    left="i4",
    right="i4",
    annotator="i4",
    stage="u2",
    swapped="?",
)
TRACED_VOTE = record(
    request="i8",
    queued="f8",
    started="f8",
    finished="f8",
    left="i4",
    right="i4",
    annotator="i4",
    place="i4",
    swapped="?",
    learned="?",  # A policy has used it, whatever becomes of its request.
    spare="?",  # Its test was decided without it.
    outcome="i1",
)


class RequestQueue(NamedTuple):
    header: NDArray[Any]
    requests: NDArray[Any]
    progress: NDArray[Any]
    """For each request that is a ``Play`` or a ``Poll``."""
    rows: NDArray[Any]
    tests: NDArray[Any]
    """For each row that asks ahead. It is apart from the rows, so that large batches stay small."""
    lists: NDArray[Any]
    """The ends of URGENT, AHEAD and OVERTIME."""
    blocks: NDArray[Any]
    tickets: NDArray[Any]
    """One for each vote in flight."""
    trace: NDArray[Any]
    """Empty unless the run is traced."""
    last_votes: NDArray[np.float64]
    """When each item's latest vote came in. Empty unless items arrive."""
    ledger: Ledger
    boundaries: BoundaryTable
    eligibility: Eligibility
    rng: np.random.Generator
    has_extras: bool = True
    """False promises that nothing asks ahead, is restricted or is bundled. In a kernel that sets it
    so, the compiler drops the code for those, which makes a vote a fifth quicker."""


@inlined
def without_extras(queue: RequestQueue) -> RequestQueue:
    """Return ``queue._replace(has_extras=False)``, which Numba lacks. It is the last field."""
    return RequestQueue(*(queue[:-1] + (False,)))  # noqa: RUF005


@inlined
def lacks_blocks(queue: RequestQueue) -> bool:
    """Whether there may be too few for another vote, and for giving back those in flight."""
    header = queue.header[0]
    return bool(header.blocks_in_use + header.in_flight + 4 > len(queue.blocks))


@inlined
def new_block(queue: RequestQueue, row: Any) -> int:
    header = queue.header[0]
    index: int = header.free_block
    if index != NONE:
        header.free_block = queue.blocks[index].next
    else:
        index = header.fresh_block
        header.fresh_block += 1
    header.blocks_in_use += 1
    queue.requests[row.request].has_blocks = True
    queue.blocks[index].next = NONE
    return index


@inlined
def free_block(queue: RequestQueue, index: int) -> int:
    """Free a block, and return the one after it."""
    header, following = queue.header[0], queue.blocks[index].next
    queue.blocks[index].next, header.free_block = header.free_block, index
    header.blocks_in_use -= 1
    return int(following)


@inlined
def free_blocks(queue: RequestQueue, row: Any) -> None:
    while row.first_block != NONE:
        row.first_block = free_block(queue, row.first_block)
    while row.again != NONE:
        row.again = free_block(queue, row.again)


@inlined
def move_row(queue: RequestQueue, index: int, to: int) -> None:
    """Take a row out of any list that it is in, and put it last in another, or NOWHERE."""
    rows, tests, lists, row = queue.rows, queue.tests, queue.lists, queue.rows[index]
    if row.waits <= OVERTIME:
        queue.header[0].listed_rows -= 1
        previous = tests[index].previous
        if previous == NONE:
            lists[row.waits].first = row.next
        else:
            rows[previous].next = row.next
        if row.next == NONE:
            lists[row.waits].last = previous
        else:
            tests[row.next].previous = previous
    row.waits = to
    if to <= OVERTIME:
        queue.header[0].listed_rows += 1
        previous = tests[index].previous = lists[to].last
        row.next, lists[to].last = NONE, index
        if previous == NONE:
            lists[to].first = index
        else:
            rows[previous].next = index


@inlined
def _append(queue: RequestQueue, slot: int, head: int, tail: int) -> tuple[int, int]:
    """Put a request at the end of a queue, and return the queue's new head and tail."""
    queue.requests[slot].next, queue.requests[slot].listed = NONE, True
    if head == NONE:
        return slot, slot
    queue.requests[tail].next = slot
    return head, slot


@inlined
def take_turn(queue: RequestQueue, slot: int) -> None:
    header = queue.header[0]
    header.turn_head, header.turn_tail = _append(queue, slot, header.turn_head, header.turn_tail)


@inlined
def queue_row(queue: RequestQueue, index: int) -> None:
    row = queue.rows[index]
    request = queue.requests[row.request]
    row.next, row.waits = NONE, IN_TURN
    if request.ready_head == NONE:
        request.ready_head = index
    else:
        queue.rows[request.ready_tail].next = index
    request.ready_tail = index


@inlined
def want_row(queue: RequestQueue, index: int) -> None:
    queue_row(queue, index)
    slot = queue.rows[index].request
    queue.rows[index].wanted_since = queue.header[0].now
    if not queue.requests[slot].listed:
        take_turn(queue, slot)


@inlined
def finish(queue: RequestQueue, slot: int) -> None:
    header = queue.header[0]
    header.done_head, header.done_tail = _append(queue, slot, header.done_head, header.done_tail)


@inlined
def discard(queue: RequestQueue, slot: int) -> None:
    """Drop a request. Its space is reused once no queue and no vote in flight refers to it."""
    header, request = queue.header[0], queue.requests[slot]
    if not request.cancelled and (request.has_blocks or request.speculate):
        index = request.first_row
        while index != NONE:
            free_blocks(queue, queue.rows[index])
            move_row(queue, index, NOWHERE)
            index = queue.rows[index].sibling
    request.cancelled = True
    if request.listed or request.in_flight:
        return
    if request.rows:
        queue.rows[request.last_row].sibling, header.free_row = header.free_row, request.first_row
        header.rows_in_use -= request.rows
    request.next, header.free_request = header.free_request, slot


@inlined
def post(queue: RequestQueue, pairs: Any, rule: int, serial: int) -> int:
    """Open a request for the columns ``(a, b, limit)``. Return its slot, or NONE if full."""
    header, size = queue.header[0], pairs.shape[1]
    if header.rows_in_use + size > len(queue.rows):
        return NONE
    slot: int = header.free_request
    if slot != NONE:
        header.free_request = queue.requests[slot].next
    elif header.fresh_request < len(queue.requests):
        slot = header.fresh_request
        header.fresh_request += 1
    else:
        return NONE
    request = queue.requests[slot]
    request.serial, request.rule = serial, rule
    request.open_rows = request.in_flight = 0
    request.first_row = request.ready_head = NONE
    request.listed = request.cancelled = request.has_blocks = False
    request.speculate, request.passed = 0, NONE
    header.rows_in_use += size
    previous = NONE
    for column in range(size):
        index = header.free_row
        if index != NONE:
            header.free_row = queue.rows[index].sibling
        else:
            index = header.fresh_row
            header.fresh_row += 1
        row = queue.rows[index]
        row.a, row.b, row.limit = pairs[A, column], pairs[B, column], pairs[LIMIT, column]
        row.handed = row.wins = row.pending = 0
        row.again = row.first_block = row.refused = NONE
        row.waits, row.is_decided = NOWHERE, False
        row.lower, row.upper, row.request, row.sibling = -1, NEVER, slot, NONE
        if previous == NONE:
            request.first_row = index
        else:
            queue.rows[previous].sibling = index
        previous = index
        if row.limit:
            request.open_rows += 1
            want_row(queue, index)
    request.rows, request.last_row = size, previous
    if not request.open_rows:
        finish(queue, slot)
    return slot


@inlined
def is_refused(queue: RequestQueue, index: Any) -> bool:
    return bool(queue.rows[index].refused == queue.header[0].search)


@inlined
def next_row(queue: RequestQueue, searching: bool) -> int:
    """Return the row whose turn it is, or NONE. A search passes over those that it has tried."""
    header = queue.header[0]
    while header.turn_head >= 0 and queue.requests[header.turn_head].cancelled:
        slot = header.turn_head
        header.turn_head, queue.requests[slot].listed = queue.requests[slot].next, False
        discard(queue, slot)
    in_turn = NONE if header.turn_head < 0 else queue.requests[header.turn_head].ready_head
    if not queue.has_extras or not (header.listed_rows or searching):
        return int(in_turn)
    may_ask_ahead = queue.ledger.totals[0].spent < header.ahead_until
    ahead = queue.lists[AHEAD].first if may_ask_ahead else NONE
    overtime = queue.lists[OVERTIME].first if may_ask_ahead else NONE
    for index in (queue.lists[URGENT].first, np.int64(in_turn), ahead, overtime):
        if index != NONE and not (searching and is_refused(queue, index)):
            return int(index)
    return NONE


@inlined
def next_wanted(queue: RequestQueue) -> int:
    """Return the row whose turn it is, or NONE if no vote is wanted."""
    return next_row(queue, False)


@inlined
def next_finished(queue: RequestQueue) -> int:
    """Take a request whose answer is complete off its queue, or return NONE."""
    header = queue.header[0]
    while header.done_head != NONE:
        slot: int = header.done_head
        header.done_head, queue.requests[slot].listed = queue.requests[slot].next, False
        if not queue.requests[slot].cancelled:
            return slot
        discard(queue, slot)
    return NONE


@inlined
def collect(queue: RequestQueue, slot: int, tallies: Any) -> int:
    """Fill in the tallies, free the request, and return how many votes it took."""
    index, votes = queue.requests[slot].first_row, 0
    for column in range(tallies.shape[1]):
        row = queue.rows[index]
        tallies[WINS, column] = row.wins
        if queue.requests[slot].rule > 0:
            tallies[VOTES, column] = row.handed
            tallies[WON, column], tallies[DECIDED, column] = decide(row.wins, row.lower, row.upper)
        votes += row.handed
        index = row.sibling
    discard(queue, slot)
    return votes
