"""Count votes without a clock: Python's side of ``instant_kernel``.

Requests are served whole, in order. While lanes race, a policy plays or a switch of the truth lies
ahead, that would decide who is first. So they are then served in slices, and share the votes evenly
as they do on a pool of one.
"""

import heapq
import itertools
from collections import deque
from collections.abc import Callable, Generator
from typing import Any, ClassVar

import numpy as np
from attrs import frozen

from duelsim._support.arrays import Ints
from duelsim.engine import boundary_cache
from duelsim.engine.codes import (
    ANYONE_CODE,
    BAD_DUEL,
    BOUNDS_MISSING,
    CALLBACK_DUE,
    DECIDED,
    NONE,
    NOT_ELIGIBLE,
    OUT_OF_BUDGET,
    PAUSED,
    SWITCH_DUE,
    UNANSWERABLE,
    VOTES,
    WON,
)
from duelsim.engine.lanes import PENDING, Lane, Lanes
from duelsim.engine.ledger import enter_stage
from duelsim.engine.outcome import Outcome
from duelsim.engine.playing import PROGRESS, Playing
from duelsim.engine.request_parsing import (
    PairBatch,
    ParsedRequest,
    batch_answer,
    parse_poll,
    parse_request,
)
from duelsim.engine.run_context import RunContext
from duelsim.engine.streams import Stream, stream
from duelsim.engine.trace import RequestLog
from duelsim.engine.work_rules import nobody_may
from duelsim.evaluators import instant_kernel
from duelsim.evaluators.instant_kernel import (
    PAIR,
    SLICE_OVER,
    InstantState,
    serve_batch,
    serve_pair,
)
from duelsim.models.model import Model, Switching
from duelsim.protocol.requests import Play, Poll, Verdict, Vote
from duelsim.protocol.rules import Rule

Slices = Generator[int, None, Any]
"""Yields the votes of each slice, and returns the answer when its next turn comes."""

_NO_RULE = (0, False)  # In place of what `boundary_cache.register` returns.
_WHOLE = 1 << 62  # An allowance that never runs out.
_SLICES = 16  # A slice adds 1/16 to a request's votes, which bounds what a race overspends.
_LOGGED_DUELS = 4096  # A traced policy returns to Python after so many.
_BORDA_PRICE = 24  # All of a large model's Borda scores cost about this many votes an item.
_MANY_PAIRS = 96  # For fewer, the kernel finds those that it needs sooner.


@frozen
class Instant:
    """Answers at once, with the model's own chances. The quickest way to count votes."""

    capacity: ClassVar[int] = 1
    has_clock: ClassVar[bool] = False

    def run(self, context: RunContext, model: Model | Switching) -> Outcome:
        """Play one run to its end."""
        return _InstantRun(context, model).run()


class _InstantRun:
    def __init__(self, context: RunContext, model: Model | Switching) -> None:
        self._context, self._n = context, context.n
        self._lanes = context.start(self, 1, [0.0])
        self._ready = self._lanes.ready
        self._queue: deque[tuple[Lane, ParsedRequest | None]] = deque()
        self._shares = _FairShares(self._lanes)
        self._is_sharing = False
        self._server = _Server(context, model, self._lanes, self._shares.turns)

    def run(self) -> Outcome:
        lanes, queue, shares, server = self._lanes, self._queue, self._shares, self._server
        lanes.run()
        while lanes.stop_reason is None and (queue or shares):
            if self._is_sharing or lanes.races or server.awaits_switch:
                self._share()
            else:
                lane, parsed = queue.popleft()
                if not lane.closed:
                    lanes.resume(lane, None if parsed is None else server.serve(parsed))
            lanes.run()
        lanes.stop("stalled", "Every lane waits for a signal that no lane can fire.")
        shares.close()
        used = self._context.spent[0] - server.wasted
        return self._context.finish(lanes, used, None, log=server.log and server.log.trace())

    def submit(self, lane: Lane, request: Any) -> Any:
        parsed = parse_request(request, self._n)
        if self._queue or self._ready or self._is_sharing:
            self._queue.append((lane, parsed))
            return PENDING
        return self._server.serve(parsed)

    def poll(self, lane: Lane, request: Poll) -> Any:
        return self._add(lane, self._server.poll(*parse_poll(request, self._n)))

    def play(self, lane: Lane, request: Play) -> None:
        self._add(lane, self._server.play(lane, Playing(request, self._n)))

    def sleep(self, lane: Lane, seconds: float) -> None:
        self._queue.append((lane, None))

    def withdraw(self, lane: Lane) -> None:
        """Closed lanes are skipped when their turn comes, so no lane here holds a ticket."""

    def _add(self, lane: Lane, slices: Slices) -> Any:
        self._shares.add(lane, slices)
        self._is_sharing = True
        return PENDING

    def _share(self) -> None:
        while self._queue:
            lane, parsed = self._queue.popleft()
            if parsed is None:
                self._shares.sleep(lane)
            else:
                self._add(lane, self._server.serve_in_slices(parsed))
        self._is_sharing = True
        self._shares.step()
        self._is_sharing = bool(self._shares)


class _FairShares:
    """Gives the next slice to the request that has had the least."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self.turns: list[tuple[int, int, Lane, Slices]] = []
        """A heap by share, and then by serial number."""
        self._share = 0
        """The votes that a request would have had by now, had it been open all the time."""
        self._serials = itertools.count()
        self._asleep: list[Lane] = []
        self._waking: list[Lane] = []
        self._awaited: set[int] = set()
        """The serial numbers of the requests that must end before those lanes wake."""

    def __bool__(self) -> bool:
        return bool(self.turns or self._asleep or self._waking)

    def add(self, lane: Lane, slices: Slices) -> None:
        heapq.heappush(self.turns, (self._share, next(self._serials), lane, slices))

    def sleep(self, lane: Lane) -> None:
        """Votes take no time, so a sleep outlasts the requests that are open as it begins."""
        self._asleep.append(lane)

    def step(self) -> None:
        """Serve a slice, deliver an answer or wake sleepers, whichever is due."""
        if (self._asleep or self._waking) and not self._awaited:
            self._lanes.ready.extend((lane, None) for lane in self._waking)
            self._waking, self._asleep = self._asleep, []
            if self._waking:
                self._awaited = {serial for _, serial, _, _ in self.turns}
            return
        self._share, serial, lane, slices = heapq.heappop(self.turns)
        if lane.closed:
            slices.close()
        try:
            heapq.heappush(self.turns, (self._share + next(slices), serial, lane, slices))
        except StopIteration as stop:
            self._awaited.discard(serial)
            if not lane.closed:
                self._lanes.resume(lane, stop.value)

    def close(self) -> None:
        """Book the votes of the requests that are still open as wasted."""
        for *_, slices in self.turns:
            slices.close()


class _Server:
    """Answers for one run. ``rivals`` holds the other requests that are due their share."""

    def __init__(
        self, context: RunContext, model: Model | Switching, lanes: Lanes, rivals: list[Any]
    ) -> None:
        self._context, self._truth, self._lanes, self._rivals = context, model, lanes, rivals
        self._model = model.stages[0].model
        self.awaits_switch = bool(model.at)
        self._record = np.zeros(1, PAIR)
        self._pair = self._record[0]
        self._pair["allowance"] = _WHOLE
        self._tally: Any = self._record.view(np.int64).data
        """The record as a column of tallies, which is quicker to read than its fields."""
        self._borda = np.full(context.n, np.nan)
        self._knows_borda = False
        self._state = InstantState(
            self._record,
            context.ledger,
            boundary_cache.SHARED.boundaries,
            self._model.preferences,
            context.rows,
            self._borda,
            context.eligibility,
            stream(context.settings.seed, Stream.VOTES),
        )
        self._handle = instant_kernel.wrap.call(self._state)
        self.log = RequestLog() if context.settings.trace else None
        self.wasted = 0

    def serve(self, parsed: ParsedRequest) -> Any:
        """Return a request's answer, or PENDING if the budget ends first."""
        if type(parsed) is PairBatch:
            return self._serve_batch(parsed.pairs, parsed.shape, parsed.rule)
        a, b, limit, rule = parsed
        number, steady = _NO_RULE if rule is None else boundary_cache.register(rule)
        wins = serve_pair.call(self._handle, a, b, limit, number, steady)
        tally = self._tally
        if wins < 0:
            if (wins := self._carry_on(wins, a, b, rule)) < 0:
                return PENDING
        elif self.log is not None:
            self.log.add_pair(a, b, wins, tally[VOTES])
        if rule is None:
            return wins
        return Verdict(tally[WON] == 1, tally[DECIDED] == 1, wins, tally[VOTES])

    def _carry_on(self, status: int, a: int, b: int, rule: Rule | None) -> int:
        """Finish a pair on which the kernel returned early. Return its wins, or else why not."""
        tallies = self._record.view(np.int64)[:, None]
        self._open(np.array([[a], [b]]), tallies)
        while status < 0 and self._refill(status, rule):
            status = serve_pair.call(self._handle, NONE, 0, 0, 0, False)
        self._close(tallies, status >= 0)
        return status

    def _serve_batch(self, pairs: Ints, shape: tuple[int, ...], rule: Rule | None) -> Any:
        number, steady = _NO_RULE if rule is None else boundary_cache.register(rule)
        self._learn_borda(pairs, rule)
        tallies = np.zeros((2 if rule is None else 4, pairs.shape[1]), np.int64)
        self._open(pairs, tallies)
        status = serve_batch.call(self._handle, pairs, tallies, number, steady, True)
        while status < 0 and self._refill(status, rule):
            status = serve_batch.call(self._handle, pairs, tallies, number, steady, False)
        self._close(tallies, status >= 0)
        return PENDING if status < 0 else batch_answer(tallies, shape, rule)

    def serve_in_slices(self, parsed: ParsedRequest) -> Slices:
        if type(parsed) is PairBatch:
            pairs, shape, rule = parsed.pairs, parsed.shape, parsed.rule
        else:
            a, b, limit, rule = parsed
            pairs, shape = np.array([[a], [b], [limit]], np.int64), ()
        number, steady = _NO_RULE if rule is None else boundary_cache.register(rule)
        if self.awaits_switch:
            self._learn_borda(pairs, rule)
        tallies, used = np.zeros((4, pairs.shape[1]), np.int64), False

        def call(fresh: bool) -> Any:
            return serve_batch.call(self._handle, pairs, tallies, number, steady, fresh)

        self._open(pairs, tallies)
        try:
            used = (yield from self._slices(call, rule)) >= 0
        finally:
            self._close(tallies, used)
        if not used:
            return PENDING
        answer = batch_answer(tallies, shape, rule)
        if shape:
            return answer
        return answer.item() if rule is None else Verdict(*(each.item() for each in answer))

    def poll(self, a: int, b: int) -> Slices:
        wins, tie = instant_kernel.poll.call(self._handle, a, b)
        while wins < 0:
            if not self._refill(wins, None):
                return PENDING
            wins, tie = instant_kernel.poll.call(self._handle, a, b)
        if self._rivals:
            tallies, used = np.array([[wins], [1]]), False
            self._open(np.array([[a], [b]]), tallies)
            try:
                yield 1
                used = True
            finally:
                self._close(tallies, used)
        elif self.log is not None:
            self.log.add_pair(a, b, wins, 1)
        winner, loser = (a, b) if wins else (b, a)
        return Vote(1, winner, loser, bool(tie), annotator=0)

    def play(self, lane: Lane, playing: Playing) -> Slices:
        progress = np.zeros(1, PROGRESS)
        playing.begin(progress[0])
        duels = np.empty((0 if self.log is None else _LOGGED_DUELS, 3), np.int64)

        def call(fresh: bool) -> Any:
            status = instant_kernel.play.call(self._handle, progress, duels)
            if self.log is not None:
                self.log.add_duels(duels[: self._pair["column"]])
            if status not in (CALLBACK_DUE, BAD_DUEL):
                return status
            try:
                playing.attend(status, progress[0])
            except Exception as error:
                lane.error = error
                return 0
            # The callback may have woken other lanes.
            return SLICE_OVER if self._rivals or self._lanes.ready else PAUSED

        status = yield from self._slices(call, None)
        return PENDING if status < 0 else int(progress[0]["answered"])

    def _slices(self, call: Callable[[bool], int], rule: Rule | None) -> Slices:
        """Call a kernel until it is done, and return its last status."""
        spent, served, status, fresh = self._context.spent, 0, SLICE_OVER, True
        while status == SLICE_OVER:
            self._pair["allowance"] = 1 + served // _SLICES if self._rivals else _WHOLE
            before, status, fresh = spent[0], call(fresh), False
            while status < 0 and status != SLICE_OVER and self._refill(status, rule):
                status = call(False)
            self._pair["allowance"] = _WHOLE
            saved, votes = self._record.tobytes(), spent[0] - before
            served += votes
            yield votes
            self._record[:] = np.frombuffer(saved, PAIR)
        return status

    def _learn_borda(self, pairs: Ints, rule: Rule | None) -> None:
        """The kernel takes n steps for each item's Borda score. The model finds all at once."""
        if pairs.shape[1] <= _MANY_PAIRS or rule is not None:
            return
        _, opponents, limits = pairs
        if opponents[0] != ANYONE_CODE:
            return
        if self._context.spent[0] + limits.sum(dtype=float) > _BORDA_PRICE * self._context.n:
            self._borda[:], self._knows_borda = self._model.borda[self._state.rows], True

    def _switch(self) -> None:
        context, truth = self._context, self._truth
        stage = truth.stages[enter_stage(context.ledger, truth.at, np.nan)]
        self.awaits_switch = stage is not truth.stages[-1]
        self._model, rows = stage.model, stage.own(context.rows)
        self._borda[:] = stage.model.borda[rows] if self._knows_borda else np.nan
        self._state = self._state._replace(preferences=stage.model.preferences, rows=rows)
        self._handle = instant_kernel.wrap.call(self._state)
        if self.log is not None:
            self.log.cut()

    def _open(self, pairs: Ints, tallies: Ints) -> None:
        if self.log is not None:
            self.log.open(pairs, tallies)

    def _close(self, tallies: Ints, used: bool) -> None:
        if self.log is not None:
            self.log.close(tallies, used)
        if not used:
            self.wasted += int(tallies[VOTES].sum())

    def _refill(self, status: int, rule: Rule | None) -> bool:
        """Deal with a kernel's early return, and say whether it can go on."""
        pair = self._pair
        if status == BOUNDS_MISSING and rule is not None:
            missing = (int(pair[name]) for name in ("rule", "level", "votes"))
            boundary_cache.SHARED.load(rule, *missing)
        elif status == NOT_ELIGIBLE:
            context, a, b = self._context, int(pair["a"]), int(pair["opponent"])
            why = nobody_may(context.eligibility, (), a, b, context.pair(a, b))
            self._lanes.stop("stalled", why)
        elif status == UNANSWERABLE:
            raise self._model.cannot_answer(self._state.rows, pair["a"], pair["opponent"])
        elif status == SWITCH_DUE:
            self._switch()
        elif status == OUT_OF_BUDGET:
            self._lanes.stop("budget")
        return status not in (OUT_OF_BUDGET, NOT_ELIGIBLE)
