"""Run an algorithm by hand: ask for the next vote, tell its answer.

The caller supplies the time and the judges, so they may be real or simulated in any way.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from attrs import field, frozen

from duelsim._support import validate
from duelsim._support.compiled import lean_entry
from duelsim._support.eligibility import EXCLUDED, barring, count_vote, why_not, with_room
from duelsim._support.handles import Handle
from duelsim._support.limits import MAX_ANNOTATORS, MAX_ITEMS, MAX_VOTES
from duelsim.engine.codes import LEFT, NO_ANSWER, NONE, NOT_ELIGIBLE, PLAY, RIGHT, SKIP, THUMB
from duelsim.engine.dispatcher import Dispatcher
from duelsim.engine.ledger import votes_left
from duelsim.engine.outcome import Outcome
from duelsim.engine.request_queue import next_finished, next_wanted
from duelsim.engine.run_context import RunContext, RunSettings
from duelsim.engine.voting import hand_out, prepare, take_in
from duelsim.engine.work_rules import WorkRules
from duelsim.errors import InputError
from duelsim.protocol.declaration import Algorithm
from duelsim.protocol.votes import SHARES

_COMPARISON_OUTCOMES = {outcome: code for code, outcome in enumerate(SHARES)}
_THUMB_OUTCOMES = {"up": LEFT, "down": RIGHT}
_RECENT_ANSWERS, _NEARLY_ALL = 50, 0.85
"""A run stops once that share of about so many of the latest answers are skips."""
_ALL_SKIPPED = "Nearly every vote is being skipped."
_MOST_UNNAMED_SKIPS = 10
"""In a row, of a pair that the algorithm cannot do without."""


@frozen(eq=False)
class Ticket:
    """One vote to collect: show ``left`` and ``right``, or ``left`` alone if it is a thumb."""

    number: int
    """Counts the tickets of a session from 0."""
    left: Any
    right: Any
    thumb: bool
    index: int = field(repr=False)
    p: float | None = field(default=None, repr=False)
    """In a simulation, the model's chance for ``left``."""


@lean_entry
def _can_ask(handle: Handle) -> bool:
    queue = handle.state
    is_open = queue.header[0].now < queue.header[0].closes and votes_left(queue.ledger) > 0
    return bool(is_open and next_wanted(queue) != NONE)


@lean_entry
def _ask(handle: Handle, index: int, annotator: int) -> tuple[int, int, int]:
    queue = handle.state
    status = prepare(queue, annotator)
    if status == NONE:
        hand_out(queue, index, annotator, index)
    return status, queue.tickets[index].left, queue.tickets[index].right


@lean_entry
def _tell(handle: Handle, index: int, outcome: int) -> int:
    """Return who cast the vote, if anyone did."""
    take_in(handle.state, index, outcome)
    return int(handle.state.tickets[index].annotator) if outcome < NO_ANSWER else -1


@lean_entry
def _name_annotator(handle: Handle, index: int, annotator: int) -> None:
    table, ticket = handle.state.eligibility, handle.state.tickets[index]
    count_vote(table, ticket.annotator, ticket.left, ticket.right, -1)
    count_vote(table, annotator, ticket.left, ticket.right, 1)
    ticket.annotator = annotator


@lean_entry
def _next_finished(handle: Handle) -> int:
    return next_finished(handle.state)


class Session:
    """An algorithm that waits for you to serve its votes.

    ``items`` is a count, or the things to be judged. ``capacity`` tells the algorithm how many
    votes you can work on at once. ``on_work`` is called after any ``tell``, ``release`` or
    ``advance`` that leaves a vote to ask for or ends the run. Times are seconds from the start,
    and a call without ``now`` happens at the time of the one before. ``earlier_votes`` are
    ``(left, right, outcome, annotator)``, for a ``warm_start``. An annotator is a number or a name.
    ``conflicts``, ``repeats`` and ``quota`` are as for a pool, and hold for those whom ``ask``
    names.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        items: int | Iterable[Any],
        *,
        epsilon: float = 0.05,
        delta: float = 0.1,
        k: int | None = None,
        budget: int | None = None,
        deadline: float | str | None = None,
        arrivals: Iterable[float] | None = None,
        capacity: int = 1,
        check_every: int = 1,
        speculate: float | None = None,
        slow_start: bool = True,
        conflicts: Mapping[Any, Iterable[Any]] | None = None,
        repeats: bool = True,
        quota: int | None = None,
        exclude: Iterable[tuple[Any, Any]] | None = None,
        seed: int | None = None,
        trace: bool = False,
        on_work: Callable[[], None] | None = None,
        features: Any = None,
        earlier_votes: Any = None,
    ) -> None:
        labels: Any = items
        if not isinstance(items, Iterable):
            labels = range(validate.count("items", items, 1, MAX_ITEMS))
        elif not isinstance(items, range):
            labels = list(items)
        validate.count("the number of items", len(labels), 1, MAX_ITEMS)
        capacity = validate.count("capacity", capacity, 1, MAX_ANNOTATORS)
        settings = RunSettings(epsilon, delta, k, budget, deadline, seed, trace)
        context = RunContext(
            algorithm, labels, settings, arrivals, None, features, earlier_votes, exclude
        )
        rules = WorkRules(
            check_every=check_every,
            speculate=speculate,
            slow_start=slow_start,
            conflicts=conflicts,
            repeats=repeats,
            quota=quota,
        )
        self._begin(context, capacity, rules, on_work)

    def _begin(
        self,
        context: RunContext,
        capacity: int,
        rules: WorkRules,
        on_work: Callable[[], None] | None,
    ) -> None:
        self._context, context.dismiss = context, self._dismiss
        self._annotators: set[int] = set()
        self._voters: set[int] = set()
        self.dismissed: set[int | str] = set()
        """The annotators whom the algorithm wants no more votes from."""
        self._tickets: dict[int, Ticket] = {}
        self._free_indices: list[int] = []
        self._asked = 0
        self._skips: Counter[frozenset[int]] = Counter()
        self._skip_rate = 0.0
        self.is_refused = self._has_refused = False
        """Whether the last ask found votes wanted, but none that its annotator may take."""
        self._outcome: Outcome | None = None
        self.on_work = on_work
        self.skips_may_waver = False
        """Whether one who has skipped a pair that is needed is tried again, as a model may be."""
        with self._context:
            context.follow(rules)
            self._dispatcher = Dispatcher(context, capacity, 64)
            self._settle()

    @property
    def done(self) -> bool:
        """Whether the run has ended."""
        return self._outcome is not None

    @property
    def seed(self) -> int:
        """The seed in use, which was drawn if none was given."""
        return self._context.settings.seed

    @property
    def now(self) -> float:
        """The latest time that the session has been told."""
        return float(self._dispatcher.clock[0])

    @property
    def next_wake(self) -> float:
        """When to call :meth:`advance`, for a sleep, an arrival or the deadline; else infinity."""
        return math.inf if self.done else float(self._dispatcher.calendar.peek())

    def ask(self, now: float | None = None, annotator: int | str = -1) -> Ticket | None:
        """Return the next vote to collect, or ``None`` if none is wanted from this annotator."""
        dispatcher, number = self._dispatcher, self._context.names.number(annotator)
        if now is not None and self._move_to(now, inclusive=True):
            self._announce()
        self._annotators.add(number)
        self.is_refused = False
        while (
            not self.done and annotator not in self.dismissed and _can_ask.call(dispatcher.handle)
        ):
            index = self._free_indices[-1] if self._free_indices else len(self._tickets)
            if index == len(dispatcher.queue.tickets):
                dispatcher.grow("tickets", 2 * index)
            status, left, right = _ask.call(dispatcher.handle, index, number)
            if status == NONE:
                del self._free_indices[-1:]
                ticket = self._tickets[index] = self._ticket(left, right, index)
                self._asked += 1
                return ticket
            if status == NOT_ELIGIBLE:
                self._stop_if_hopeless()
                return None
            with self._context:
                dispatcher.refill(status)
                self._settle()
            if self._outcome is not None:
                self._announce()
        return None

    def tell(
        self,
        ticket: Ticket,
        outcome: str,
        now: float | None = None,
        annotator: int | str | None = None,
    ) -> None:
        """Answer a ticket with "left", "right" or "tie"; a thumb with "up" or "down".

        "skip" is no vote and costs no budget, and that annotator is not given the pair again.
        ``annotator`` says who answered, if that was not known when the ticket was asked for.
        """
        self._check(ticket)
        outcomes = _THUMB_OUTCOMES if ticket.thumb else _COMPARISON_OUTCOMES
        code = (
            SKIP if outcome == "skip" else outcomes[validate.choice("outcome", outcome, outcomes)]
        )
        if annotator is not None:
            number = self._context.names.number(annotator)
            self._annotators.add(number)
            if self._context.rules.quota or not self._context.rules.repeats:
                self._dispatcher.restrict(with_room(self._context.eligibility))
            _name_annotator.call(self._dispatcher.handle, ticket.index, number)
        self._skip_rate *= 1 - 1 / _RECENT_ANSWERS
        if code == SKIP:
            self._note_skip(ticket)
        elif self._skips:
            self._skips.pop(frozenset(self._items_of(ticket)), None)
        self._take_in(ticket, code, now)

    def release(self, ticket: Ticket, now: float | None = None) -> None:
        """Give a ticket back unanswered. It is refunded, and will be asked for again."""
        self._check(ticket)
        self._take_in(ticket, NO_ANSWER, now)

    def note_skips(self, annotators: Any, lefts: Any, rights: Any) -> None:
        """Bar pairs that were skipped before this session, by numbers and positions."""
        item_at = self._context.rows.argsort()
        table = barring(
            self._context.eligibility, annotators, item_at[lefts], item_at[rights], True
        )
        self._dispatcher.restrict(table)

    def advance(self, now: float) -> None:
        """Let time pass."""
        if self._move_to(now, inclusive=True):
            self._announce()

    def set_budget(self, budget: int | None) -> None:
        """Change how many votes may be handed out. ``task.budget`` stays what it was."""
        spent = self._context.spent[0]
        limit = validate.optional_count("budget", budget, spent, MAX_VOTES)
        self._context.ledger.totals["budget"] = MAX_VOTES if limit is None else limit
        with self._context:
            self._settle()
        self._announce()

    def stop(self, note: str = "") -> None:
        """End the run as "stalled", for when nobody will answer any more."""
        if not note and not self.done and self._has_refused and self._dispatcher.wants_vote():
            if (
                self._dispatcher.wanted_pair() is None
                and self._skips.total() > 5 * self._context.spent[0]
            ):
                self._dispatcher.lanes.stop("stalled", _ALL_SKIPPED)
            self._dispatcher.stop_unanswered(self._annotators)
        self._dispatcher.lanes.stop("stalled", note or "No annotator will work again.")
        with self._context:
            self._settle()

    def result(self) -> Outcome:
        """Return the answer and what it took, as they stood when the run ended."""
        if self._outcome is None:
            raise InputError("The run has not ended. Serve it until session.done, or call stop().")
        return self._outcome

    def _ticket(self, left: int, right: int, index: int, p: float | None = None) -> Ticket:
        thumb, label = right == THUMB, self._context.label
        return Ticket(self._asked, label(left), None if thumb else label(right), thumb, index, p)

    def _dismiss(self, annotator: int) -> bool:
        name = self._context.names.name
        if set(map(name, self._annotators - {annotator, -1})) <= self.dismissed:
            return False
        self.dismissed.add(name(annotator))
        return True

    def _items_of(self, ticket: Ticket) -> tuple[int, int]:
        record = self._dispatcher.queue.tickets[ticket.index]
        return int(record["left"]), int(record["right"])

    def _note_skip(self, ticket: Ticket) -> None:
        dispatcher, pair = self._dispatcher, self._items_of(ticket)
        record = dispatcher.queue.tickets[ticket.index]
        slot = dispatcher.queue.rows[record["row"]]["request"]
        is_play = dispatcher.queue.requests[slot]["rule"] == PLAY
        can_do_without = is_play and dispatcher.queue.progress[slot]["can_forget"]
        self._skips[frozenset(pair)] += 1
        # One who has no name may be another person next time.
        is_hopeless = self._skips[frozenset(pair)] >= _MOST_UNNAMED_SKIPS
        is_final = record["annotator"] >= 0 and not self.skips_may_waver
        if is_final or can_do_without or is_hopeless:
            table = barring(dispatcher.queue.eligibility, record["annotator"], *pair, skip=True)
            dispatcher.restrict(table)
        self._skip_rate += 1 / _RECENT_ANSWERS
        if self._skip_rate > _NEARLY_ALL:
            dispatcher.lanes.stop("stalled", _ALL_SKIPPED)

    def _stop_if_hopeless(self) -> None:
        """After a refusal, someone else may yet ask, unless annotators have no names."""
        dispatcher = self._dispatcher
        self.is_refused = self._has_refused = True
        if self._tickets or dispatcher.awaits_event() or not dispatcher.wants_vote():
            return
        pair = dispatcher.wanted_pair()
        is_excluded = pair and why_not.call(dispatcher.queue.eligibility, -1, *pair) == EXCLUDED
        if is_excluded or self._annotators == {-1}:
            self.stop()
            self._announce()

    def _check(self, ticket: Ticket) -> None:
        if not isinstance(ticket, Ticket) or self._tickets.get(ticket.index) is not ticket:
            raise InputError(f"{ticket!r} is not open in this session. Answer each ticket once.")

    def _take_in(self, ticket: Ticket, outcome: int, now: float | None) -> None:
        if now is not None:
            self._move_to(now, inclusive=False)  # An answer comes before other events of its time.
        del self._tickets[ticket.index]
        self._free_indices.append(ticket.index)
        if self.done and outcome >= NO_ANSWER:
            return  # The ledger is closed, and there it stands as paid for.
        self._voters.add(_tell.call(self._dispatcher.handle, ticket.index, outcome))
        with self._context:
            self._settle()
        self._announce()

    def _move_to(self, now: float, inclusive: bool) -> bool:
        """Play the calendar up to ``now``, and return whether anything happened."""
        dispatcher, stepped = self._dispatcher, False
        # A caller that sums its own delays may be a rounding error behind the calendar.
        now = max(validate.number("now", now, self.now * (1 - 1e-9)), self.now)
        while (due := self.next_wake) < now or (inclusive and due == now):
            stepped = True
            with self._context:
                dispatcher.step()
                self._settle()
        dispatcher.clock[0] = now
        return stepped

    def _settle(self) -> None:
        dispatcher, lanes = self._dispatcher, self._dispatcher.lanes
        while (
            lanes.stop_reason is None and (slot := _next_finished.call(dispatcher.handle)) != NONE
        ):
            dispatcher.deliver(slot)
        if not self._tickets:
            dispatcher.stop_if_stuck()
        if lanes.stop_reason is not None and self._outcome is None:
            self._outcome = dispatcher.finish(people=len(self._voters - {-1}) or None)

    def _announce(self) -> None:
        if self.on_work is not None and (self.done or _can_ask.call(self._dispatcher.handle)):
            self.on_work()
