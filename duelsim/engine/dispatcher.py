"""Python's side of the request queue: it posts the lanes' requests and delivers their answers.

Rare events (sleeps, arrivals, the deadline) wait in a SimPy calendar. Whoever uses the dispatcher
moves time forward and serves the votes: the pool with its kernel, or ``Session`` by hand.
"""

import math
from collections.abc import Callable, Iterable
from numbers import Real
from typing import Any

import numpy as np
import simpy

from duelsim._support.arrays import Floats, Ints
from duelsim._support.compiled import Entry, lean_entry
from duelsim._support.eligibility import Eligibility, with_room
from duelsim._support.handles import Handle
from duelsim._support.limits import MAX_TRACE_ROWS
from duelsim.engine import boundary_cache
from duelsim.engine.codes import (
    BLOCKS_FULL,
    BOUNDS_MISSING,
    DECIDED,
    ELIGIBILITY_FULL,
    LIMIT,
    NONE,
    PLAY,
    POLICY_DONE,
    POLL,
    TRACE_FULL,
    VOTES,
    WINS,
    WON,
    A,
    B,
)
from duelsim.engine.lanes import PENDING, Lane
from duelsim.engine.outcome import Outcome
from duelsim.engine.playing import PROGRESS, Playing
from duelsim.engine.request_parsing import (
    BadYield,
    PairBatch,
    batch_answer,
    parse_poll,
    parse_request,
)
from duelsim.engine.request_queue import (
    BLOCK,
    HEADER,
    LIST,
    NEVER,
    OVERTIME,
    REQUEST,
    ROW,
    TEST,
    TICKET,
    TRACED_VOTE,
    RequestQueue,
    collect,
    discard,
    next_wanted,
    post,
)
from duelsim.engine.run_context import RunContext
from duelsim.engine.sleepers import Sleepers
from duelsim.engine.streams import Stream, stream
from duelsim.engine.trace import VoteTrace, check_trace_size
from duelsim.engine.work_rules import MAX_SPECULATION, nobody_may
from duelsim.protocol.requests import CompareUntil, Play, Poll, Verdict, Vote
from duelsim.protocol.rules import Rule
from duelsim.protocol.task import OpenTest

# Sums of latencies carry rounding error, and an answer exactly at the deadline must count.
_DEADLINE_TOLERANCE = 1e-9
_ASLEEP = -1
_TEST_FIELDS = ["a", "b", "wins", "handed", "pending", "is_decided", "sibling"]


@Entry
def _wrap(queue: RequestQueue) -> Handle:
    return Handle(queue)


@lean_entry
def _post(handle: Handle, pairs: Ints, rule: int, serial: int) -> int:
    return post(handle.state, pairs, rule, serial)


@lean_entry
def _collect(handle: Handle, slot: int, tallies: Ints) -> int:
    return collect(handle.state, slot, tallies)


@lean_entry
def _discard(handle: Handle, slot: int) -> None:
    discard(handle.state, slot)


@lean_entry
def _next_wanted(handle: Handle) -> int:
    return next_wanted(handle.state)


class Dispatcher:
    """One run's queue, lanes and calendar."""

    def __init__(self, context: RunContext, capacity: int, tickets: int) -> None:
        self.context = context
        self.calendar = simpy.Environment()
        deadline = context.settings.deadline
        header = np.zeros(1, HEADER)
        for link in ("turn_head", "done_head", "free_request", "free_row", "free_block"):
            header[link] = NONE
        header["closes"] = math.inf if deadline is None else deadline * (1 - _DEADLINE_TOLERANCE)
        header["check_every"], budget = context.rules.check_every, context.settings.budget
        # Wasted votes must not use up what a run needs in order to finish. A budget that is raised
        # leaves this as it was, since a live run must replay as it first went.
        header["ahead_until"] = NEVER if budget is None else budget // 2
        self.asks_ahead = False
        self._speculate = context.rules.speculate or 0.0
        self.header = header[0]
        self._cache = boundary_cache.SHARED
        self._misses = 0
        self.clock: Any = header["now"].data
        self.queue = RequestQueue(
            header,
            np.empty(64, REQUEST),
            np.empty(64, PROGRESS),
            np.empty(256, ROW),
            np.empty(256, TEST),
            np.array([(NONE, NONE)] * (OVERTIME + 1), LIST),
            np.empty(16, BLOCK),
            np.empty(tickets, TICKET),
            np.empty(4096 if context.settings.trace else 0, TRACED_VOTE),
            np.full(0 if context.arrivals is None else context.n, np.nan),
            context.ledger,
            self._cache.boundaries,
            context.eligibility,
            stream(context.settings.seed, Stream.SIDES),
        )
        self.handle = _wrap.call(self.queue)
        self._open: dict[int, tuple[Lane, int, tuple[int, ...], Rule | None]] = {}
        """By slot: the lane, the serial number, a batch's shape and a test's rule."""
        self._plays: dict[int, Playing] = {}
        self._polls: dict[int, Poll] = {}
        self._serial = 0
        self._used = 0
        self._used_requests: list[int] | None = [] if context.settings.trace else None
        self._sleepers = Sleepers(self.call_at, self._wake)
        self._pair = np.empty((3, 1), np.int64)
        self._tally = np.empty((4, 1), np.int64)
        self._pair_view: Any = self._pair[:, 0].data
        self._tally_view: Any = self._tally[:, 0].data

        context.open_tests = self._open_tests
        self.lanes = context.start(self, capacity, self.clock)
        self.header["items"] = self.lanes.arrived
        if context.arrivals is not None:
            self._admit(context.arrivals)
        if deadline is not None:
            self.call_at(deadline * (1 + _DEADLINE_TOLERANCE), lambda: self._expire(deadline))
        self.lanes.run()

    def submit(self, lane: Lane, request: Any) -> Any:
        parsed = parse_request(request, self.lanes.arrived)
        if type(parsed) is PairBatch:
            pairs, shape, rule = parsed.pairs, parsed.shape, parsed.rule
        else:
            pairs, shape, pair = self._pair, (), self._pair_view
            pair[A], pair[B], pair[LIMIT], rule = parsed
        number = 0
        if rule is not None:
            number, _ = boundary_cache.register(rule)
        # What `_post` does, without the call, which is a twentieth of the cost of a single vote.
        slot = _post.call(self.handle, pairs, number, self._serial)
        if slot == NONE:
            self._post(lane, pairs, number, shape, rule)
        else:
            lane.ticket, self._open[slot] = slot, (lane, self._serial, shape, rule)
            self._serial += 1
        if rule is not None and (request.speculate or self._speculate):
            self._let_ask_ahead(lane.ticket, request)
        return PENDING

    def _let_ask_ahead(self, slot: int, test: CompareUntil) -> None:
        speculate = self._speculate if test.speculate is None else test.speculate
        if not isinstance(speculate, Real) or not 0 <= float(speculate) <= MAX_SPECULATION:
            raise BadYield(f"speculate is {speculate!r}, but it must be from 0 to 100.")
        if not isinstance(test.likely_votes, Real) or not 0 <= float(test.likely_votes) < math.inf:
            raise BadYield(f"likely_votes is {test.likely_votes!r}, but it must be 0 or more.")
        request, self.asks_ahead = self.queue.requests[slot], True
        request["speculate"], request["likely_votes"] = speculate, test.likely_votes
        request["is_anytime"] = test.rule.is_anytime

    def _open_tests(self) -> list[OpenTest]:
        rows, found = self.queue.rows, []
        for slot, (*_, rule) in self._open.items():
            index = NONE if rule is None else self.queue.requests[slot]["first_row"]
            while index != NONE:
                a, b, wins, handed, pending, is_decided, index = rows[index][_TEST_FIELDS].item()
                if votes := handed if is_decided else handed - pending:
                    found.append(OpenTest(a, b, wins, votes))
        return found

    def poll(self, lane: Lane, request: Poll) -> Any:
        a, b = parse_poll(request, self.lanes.arrived)
        self._pair[:, 0] = a, b, 1
        self._post(lane, self._pair, POLL)
        self._polls[lane.ticket] = Poll(a, b)
        return PENDING

    def play(self, lane: Lane, request: Play) -> None:
        playing = Playing(request, self.context.n)
        rows = np.full((3, playing.lanes), NONE)
        rows[LIMIT] = np.arange(playing.lanes) < playing.first_lanes
        self._post(lane, rows, PLAY)
        self._plays[lane.ticket] = playing
        progress = self.queue.progress[lane.ticket]
        row = self.queue.requests[lane.ticket]["first_row"]
        playing.begin(progress)
        if playing.first_lanes < playing.lanes:
            for _ in range(playing.first_lanes - 1):
                row = self.queue.rows[row]["sibling"]
            progress["last_lane"] = row

    def _post(
        self,
        lane: Lane,
        pairs: Ints,
        number: int,
        shape: tuple[int, ...] = (),
        rule: Rule | None = None,
    ) -> None:
        while (slot := _post.call(self.handle, pairs, number, self._serial)) == NONE:
            self._make_room(pairs.shape[1])
        lane.ticket, self._open[slot] = slot, (lane, self._serial, shape, rule)
        self._serial += 1

    def deliver(self, slot: int) -> None:
        """Send a finished request's answer to its lane, and run whatever that sets going."""
        lane, serial, shape, rule = self._open.pop(slot)
        lane.ticket, tally = None, self._tally_view
        answer: Any
        if shape:
            tallies = np.empty((1 if rule is None else 4, math.prod(shape)), np.int64)
            self._used += _collect.call(self.handle, slot, tallies)
            answer = batch_answer(tallies, shape, rule)
        elif slot in self._plays:
            answer = self._drop(slot)
        else:
            self._used += _collect.call(self.handle, slot, self._tally)
            if rule is not None:
                answer = Verdict(tally[WON] == 1, tally[DECIDED] == 1, tally[WINS], tally[VOTES])
            elif slot in self._polls:
                poll, progress = self._polls.pop(slot), self.queue.progress[slot]
                winner, loser = (poll.a, poll.b) if tally[WINS] else (poll.b, poll.a)
                answer = Vote(1, winner, loser, bool(progress["tie"]), int(progress["annotator"]))
            else:
                answer = tally[WINS]
        if self._used_requests is not None:
            self._used_requests.append(serial)
        self.lanes.resume(lane, answer)
        self.lanes.run()

    def sleep(self, lane: Lane, seconds: float) -> None:
        lane.ticket = _ASLEEP
        self._sleepers.add(lane, self.clock[0] + seconds)

    def withdraw(self, lane: Lane) -> None:
        slot, lane.ticket = lane.ticket, None
        if slot == _ASLEEP:
            self._sleepers.drop_closed()
        else:
            del self._open[slot]
            self._polls.pop(slot, None)
            self._drop(slot)

    def _drop(self, slot: int) -> int:
        """Free a request, and return how many of its votes a policy has used."""
        used = int(self.queue.progress[slot]["answered"]) if self._plays.pop(slot, None) else 0
        self._used += used
        _discard.call(self.handle, slot)
        return used

    def call_at(self, time: float, action: Callable[[], None]) -> None:
        """Put an action in the calendar, whose own clock stands at its last event."""
        event = self.calendar.timeout(max(time - self.calendar.now, 0))
        event.callbacks.append(lambda _: action())

    def step(self) -> None:
        """Move to the calendar's next event and act on it."""
        self.clock[0] = max(self.clock[0], self.calendar.peek())
        self.calendar.step()
        self.lanes.run()

    def wants_vote(self) -> bool:
        """Whether any request wants a vote now, budget aside."""
        return bool(_next_wanted.call(self.handle) != NONE)

    def awaits_event(self) -> bool:
        """Whether a lane sleeps, or waits for an item."""
        return bool(self._sleepers.count or self.lanes.awaiting_item)

    def stop_if_stuck(self) -> None:
        """End the run if it cannot go on. For use when no vote is in flight."""
        if self.wants_vote():
            if self.context.spent[0] == self.context.ledger.totals["budget"][0]:
                self.lanes.stop("budget")
        elif not self.awaits_event():
            self.lanes.stop("stalled", "Every lane waits for a signal that no lane can fire.")

    def refill(self, status: int) -> None:
        """Supply what ``prepare`` found lacking."""
        row = self.queue.rows[self.header["offered"]]
        slot = int(row["request"])
        if status == BLOCKS_FULL:
            self.grow("blocks", 2 * (len(self.queue.blocks) + len(self.queue.tickets)))
        elif status == ELIGIBILITY_FULL:
            self.restrict(with_room(self.queue.eligibility))
        elif status == BOUNDS_MISSING:
            _, _, _, rule = self._open[slot]
            number = int(self.queue.requests[slot]["rule"])
            assert rule is not None
            self._misses += 1
            if min(self._misses, len(self._open)) > self._cache.size // 2:
                # Open tests take turns, so with too few blocks each would evict the next one's.
                self._cache = boundary_cache.BoundaryCache(4 * self._cache.size)
                self._replace(boundaries=self._cache.boundaries)
            self._cache.load(rule, number, level=0, votes=int(row["handed"]) + 1)
        elif status == TRACE_FULL:
            size = len(self.queue.trace)
            check_trace_size(size + 1)
            self.grow("trace", min(2 * size, MAX_TRACE_ROWS))
        elif status != POLICY_DONE:
            lane, _, _, _ = self._open[slot]
            try:
                self._plays[slot].attend(status, self.queue.progress[slot])
            except Exception as error:
                self.lanes.throw(lane, error)
            self.lanes.run()

    def restrict(self, table: Eligibility) -> None:
        """Go on with this table of who may take which vote, and have policies fetch it."""
        if table is not self.queue.eligibility:
            self.context.eligibility = table
            self._replace(eligibility=table)
            for slot, playing in self._plays.items():
                playing.call_back_soon(self.queue.progress[slot])

    def wanted_pair(self) -> tuple[int, int] | None:
        """Return the items of the vote whose turn it is, unless a policy has yet to choose them."""
        row = self.queue.rows[_next_wanted.call(self.handle)]
        opponent = row["b"] if row["again"] == NONE else self.queue.blocks[row["again"]]["opponent"]
        return None if row["a"] == NONE else (int(row["a"]), int(opponent))

    def stop_unanswered(self, annotators: Iterable[int]) -> None:
        """End a run that wants votes which none of these annotators may cast."""
        if (pair := self.wanted_pair()) is not None:
            why = nobody_may(self.queue.eligibility, annotators, *pair, self.context.pair(*pair))
            self.lanes.stop("stalled", why)
        else:
            # An algorithm that answers whenever it is stopped has had all that there is.
            reason = "budget" if self.context.declaration.anytime else "stalled"
            self.lanes.stop(reason, "No vote is left that an annotator may cast.")

    def grow(self, name: str, size: int) -> None:
        """Enlarge one of the queue's arrays."""
        old = getattr(self.queue, name)
        new = np.empty(size, old.dtype)
        new[: len(old)] = old
        self._replace(**{name: new})

    def finish(self, **figures: Any) -> Outcome:
        """Return the outcome of a run that has stopped."""
        log = None
        if self._used_requests is not None:
            log = VoteTrace(self.queue.trace[: self.header["traced"]], self._used_requests)
        wait = float(self.header["waited"]) / max(int(self.header["handed"]), 1)
        # A policy that is cut short has still used the votes that came back.
        used = self._used + sum(int(self.queue.progress[slot]["answered"]) for slot in self._plays)
        if self.context.arrivals is not None:
            by_label = self.context.rows.argsort()
            figures |= {
                "arrived": self.context.arrivals[by_label],
                "last_votes": self.queue.last_votes[by_label],
            }
        return self.context.finish(
            self.lanes, used, self.clock[0], queue_wait=wait, log=log, **figures
        )

    def _replace(self, **parts: Any) -> None:
        self.queue = self.queue._replace(**parts)
        self.handle = _wrap.call(self.queue)

    def _wake(self, lane: Lane) -> None:
        lane.ticket = None
        self.lanes.ready.append((lane, None))

    def _make_room(self, rows: int) -> None:
        needed = int(self.header["rows_in_use"]) + rows
        if needed > len(self.queue.rows):
            self.grow("rows", max(needed, 2 * len(self.queue.rows)))
            self.grow("tests", len(self.queue.rows))
        requests = len(self.queue.requests)
        if self.header["free_request"] == NONE and self.header["fresh_request"] == requests:
            self.grow("requests", 2 * requests)
            self.grow("progress", 2 * requests)

    def _admit(self, times: Floats, due: int = 0) -> None:
        """Let in ``due`` items and any others whose time has come, then wait for the next."""
        arrived = max(due, int(times.searchsorted(self.clock[0], "right")))
        self.header["items"] = self.lanes.arrived = arrived
        if arrived < len(times):
            self.call_at(float(times[arrived]), lambda: self._admit(times, arrived + 1))

    def _expire(self, deadline: float) -> None:
        self.clock[0] = float(deadline)
        self.lanes.stop("deadline")
