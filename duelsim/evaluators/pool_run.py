"""One run on a pool: alternate between the kernel, the algorithm and SimPy's calendar."""

import math

import numpy as np

from duelsim.crowd.roster import Roster
from duelsim.engine.codes import NO_ANSWER, NONE, NOT_ELIGIBLE, PAUSED, SWITCH_DUE, UNANSWERABLE
from duelsim.engine.dispatcher import Dispatcher
from duelsim.engine.ledger import enter_stage
from duelsim.engine.outcome import Outcome
from duelsim.engine.run_context import RunContext
from duelsim.engine.streams import Stream, stream
from duelsim.evaluators.event_queue import FIRST, empty_event_queue
from duelsim.evaluators.pool_kernel import (
    CALENDAR_DUE,
    LATENCIES_SPENT,
    NOBODY_ANSWERS,
    PLACE,
    QUIET,
    STATUS,
    SUPPLY,
    PoolState,
    begin,
    catch_up,
    may_take_any,
    play,
    play_plainly,
    vacate,
    wrap,
)
from duelsim.models.model import Model, Switching

_FIRST_BLOCK = 256  # Blocks of latencies double from here, so that short runs draw few.
_LARGEST_BLOCK = 8192
_ALL_BLOCKS = 1 << 20


class PoolRun:
    """The annotators of one run, at work on its dispatcher."""

    def __init__(
        self,
        context: RunContext,
        model: Model | Switching,
        roster: Roster,
        *,
        timeout: float | None,
        rate_limit: int | None,
        bundle: int,
        is_panel: bool,
    ) -> None:
        self._context, self._truth, self._roster = context, model, roster
        self._model = model.stages[0].model
        size, kinds = len(roster.terms), len(roster.latencies)
        status = np.zeros(1, STATUS)
        status["timeout"] = math.inf if timeout is None else timeout
        status["people"], status["bundle"], status["is_panel"] = size, bundle, is_panel
        if roster.traits["taste"].any():
            status["taste_seed"] = stream(context.settings.seed, Stream.TASTES).integers(1 << 62)
        self._status = status[0]
        self._pool = PoolState(
            status,
            roster.traits,
            np.zeros(size, PLACE),
            np.empty(size, np.uint32),
            np.empty(size, np.int64),
            np.empty(size * bundle, np.int8),
            empty_event_queue(size),
            roster.hours,
            empty_event_queue(len(roster.hours)),
            np.empty((kinds, min(_LARGEST_BLOCK, max(16, _ALL_BLOCKS // kinds)))),
            np.zeros(kinds, SUPPLY),
            np.full(rate_limit or 0, -math.inf),
            self._model.preferences,
            context.rows,
            context.rows,
            stream(context.settings.seed, Stream.VOTES),
            stream(context.settings.seed, Stream.LATENCIES),
        )
        self._pool.places["annotator"] = np.arange(size)
        context.dismiss = self._dismiss
        if is_panel:
            roster.traits["newcomers"] = 0
            self._share_out()
        self._has_extras = bundle > 1 or bool(context.eligibility.terms["is_used"][0])
        self._handle = wrap.call(self._pool)
        begin.call(self._handle)
        self._dispatcher = Dispatcher(context, size * bundle, size * bundle)

    def play(self) -> Outcome:
        """Run to the end."""
        dispatcher = self._dispatcher
        lanes, peek = dispatcher.lanes, dispatcher.calendar.peek
        while lanes.stop_reason is None:
            kernel = play if dispatcher.asks_ahead or self._has_extras else play_plainly
            status = kernel.call(dispatcher.handle, self._handle, float(peek()))
            if status >= 0:
                dispatcher.deliver(status)
            elif status == CALENDAR_DUE:
                dispatcher.step()
            elif status == LATENCIES_SPENT:
                self._draw_latencies()
            elif status == SWITCH_DUE:
                self._switch()
            elif status == QUIET:
                self._wait_or_stop()
            elif status == NOBODY_ANSWERS:
                lanes.stop("stalled", "Every vote runs into the timeout.")
            elif status == UNANSWERABLE:
                place = self._status["chosen"]
                index = place * self._status["bundle"] + self._pool.places["held"][place]
                ticket = dispatcher.queue.tickets[index]
                raise self._model.cannot_answer(self._pool.rows, ticket["left"], ticket["right"])
            elif status != PAUSED:
                dispatcher.refill(status)
        outcome = self._close()
        # The dispatcher is in a reference cycle, where a large queue would await the collector.
        del dispatcher.queue, dispatcher.handle
        return outcome

    def _dismiss(self, annotator: int) -> bool:
        places = self._pool.places
        held = np.flatnonzero((places["annotator"] == annotator) & ~places["vacant"])
        if not len(held):
            return bool(annotator < self._status["people"])  # Whoever has left will not be back.
        place = int(held[0])
        if not self._status["is_panel"] and self._roster.replace(place):
            places["annotator"][place], places["has_voted"][place] = self._status["people"], False
            self._status["people"] += 1
        elif places["vacant"].sum() < len(places) - 1:
            vacate.call(self._handle, place, self._context.now())
            if self._status["is_panel"]:
                self._share_out()
        else:
            return False
        return True

    def _share_out(self) -> None:
        """Give those of a panel who are left equal shares of the budget."""
        places, budget = self._pool.places, self._context.settings.budget
        if budget is not None:
            left = budget - places["votes"][places["vacant"]].sum()
            share = max(math.ceil(left / (~places["vacant"]).sum()), 1)
            terms = self._context.eligibility.terms
            terms["is_used"], terms["quota"] = True, min(share, self._context.rules.quota or share)

    def _switch(self) -> None:
        context, truth = self._context, self._truth
        stage = truth.stages[enter_stage(context.ledger, truth.at, context.now())]
        self._model, rows = stage.model, stage.own(context.rows)
        self._pool = self._pool._replace(preferences=stage.model.preferences, rows=rows)
        self._handle = wrap.call(self._pool)

    def _draw_latencies(self) -> None:
        pool = self._pool
        kind = pool.traits["latency"][self._status["chosen"]]
        size = min(max(2 * int(pool.supply["end"][kind]), _FIRST_BLOCK), pool.latencies.shape[1])
        pool.latencies[kind, :size] = self._roster.latencies[kind].draw(pool.time_rng, size)
        pool.supply[kind] = (0, size)

    def _wait_or_stop(self) -> None:
        dispatcher = self._dispatcher
        dispatcher.stop_if_stuck()
        if dispatcher.lanes.stop_reason is None and dispatcher.wants_vote():
            if self._status["resting"] and not self._status["is_awaited"] and self._is_awaited():
                self._status["is_awaited"] = True
                return
            is_refused = self._status["resting"] or self._context.rules.quota
            if is_refused and not self._status["idle"] and not dispatcher.awaits_event():
                dispatcher.stop_unanswered(self._pool.places["annotator"].tolist())
            elif self._is_deserted():
                note = "Votes are wanted, but no annotator will work again."
                dispatcher.lanes.stop("stalled", note)
        if dispatcher.lanes.stop_reason is None:
            dispatcher.step()

    def _is_awaited(self) -> bool:
        """Whether someone who will come on duty may take a vote that those on duty may not."""
        dispatcher, pool = self._dispatcher, self._pool
        returns = pool.duty_changes.times[len(pool.hours) :] < math.inf
        is_away = returns.repeat(pool.hours["end"] - pool.hours["first"]) & ~pool.places["on_duty"]
        for annotator in pool.places["annotator"][is_away & ~pool.places["vacant"]].tolist():
            status = may_take_any.call(dispatcher.handle, annotator)
            while status not in (NONE, NOT_ELIGIBLE):
                dispatcher.refill(status)
                status = may_take_any.call(dispatcher.handle, annotator)
            if status == NONE or not dispatcher.wants_vote():
                return True
        return False

    def _is_deserted(self) -> bool:
        is_anyone_here = self._status["idle"] or self._status["resting"]
        return not is_anyone_here and self._pool.duty_changes.times[FIRST] == math.inf

    def _close(self) -> Outcome:
        dispatcher, pool, terms = self._dispatcher, self._pool, self._roster.terms
        now, places, bundle = dispatcher.clock[0], pool.places, int(self._status["bundle"])
        while not catch_up.call(self._handle, now):
            pass
        busy = np.flatnonzero(places["busy"])
        ends = pool.finishing.times[len(places) + busy]
        if len(trace := dispatcher.queue.trace):
            # Votes in flight are paid for, so the trace shows how they end.
            at, position = np.nonzero(np.arange(bundle) < places["held"][busy, None])
            tickets = busy[at] * bundle + position
            answered = pool.outcomes[tickets] != NO_ANSWER
            votes = dispatcher.queue.tickets["traced"][tickets[answered]]
            trace["finished"][votes], trace["spare"][votes] = ends[at[answered]], True
            trace["outcome"][votes] = pool.outcomes[tickets[answered]]
        still_here = places["on_duty"] | places["busy"]
        present = places["present"] + np.where(still_here, now - places["since"], 0)
        worked = float(places["worked"].sum() - (ends - now).sum())
        available = float(present.sum())
        pay = places["votes"] * terms["per_vote"] + present * terms["per_hour"] / 3600
        # A vote that is about to time out as the run ends has not been given back yet.
        doomed = busy[pool.outcomes[busy * bundle] == NO_ANSWER]
        pay[doomed] += places["held"][doomed] * terms["per_vote"][doomed]
        return dispatcher.finish(
            utilization=min(max(worked / available, 0.0), 1.0) if available else 0.0,
            cost=float(pay.sum()),
            people=int(self._status["voters"]),
            person_hours=available / 3600,
        )
