"""A pool whose annotators are the user's own SimPy processes."""

import contextlib
import math
from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any, ClassVar

import numpy as np
import simpy
from attrs import field, frozen

from duelsim._support import validate
from duelsim._support.limits import MAX_ANNOTATORS, MAX_BUNDLE
from duelsim.engine.ledger import enter_stage
from duelsim.engine.outcome import Outcome
from duelsim.engine.run_context import RunContext
from duelsim.engine.session import Session, Ticket
from duelsim.engine.streams import Stream, stream
from duelsim.engine.work_rules import WorkRules
from duelsim.errors import InputError
from duelsim.models.model import Model, Switching
from duelsim.models.preference_kernel import one_vote_chance

Process = Callable[[simpy.Environment, "Worker"], Generator[Any, Any, Any]]
_HOPELESS = 100_000  # Releases in a row after which no answer is expected any more.
_DEADLOCK = (
    "Annotators hold tickets and wait for more, but no more will come until they answer. For votes "
    "that go together, give the pool bundle=N, and take them with `yield worker.next_bundle()`."
)


@frozen
class SimPyPool(WorkRules):
    """Runs ``process(env, worker)`` for each annotator, in a new environment for every run."""

    annotators: int = field(validator=validate.whole(1, MAX_ANNOTATORS))
    process: Process
    bundle: int = field(default=1, validator=validate.whole(1, MAX_BUNDLE), kw_only=True)
    """How many tickets an annotator may hold at once."""
    pay_per_vote: float = field(default=0.0, validator=validate.within(0), kw_only=True)

    has_clock: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if not callable(self.process):
            raise InputError(f"process is {self.process!r}, but it must be a generator function.")
        validate.count("annotators times bundle", self.annotators * self.bundle, 1, MAX_ANNOTATORS)
        self.check_numbers(self.annotators)

    @property
    def capacity(self) -> int:
        return self.annotators

    @property
    def rations_votes(self) -> bool:
        return super().rations_votes or self.bundle > 1

    def run(self, context: RunContext, model: Model | Switching) -> Outcome:
        """Play one run to its end."""
        return _SimPyRun(self, context, model).play()


class _Dismissed(BaseException):
    """Ends a dismissed annotator's process. Unlike closing it, this frees its resources."""


class _Waiters(list[Any]):
    """An event's callbacks. A request is served before anyone waits for it, as in SimPy.

    But once all who waited have given up, it takes no ticket until someone waits for it again.
    """

    def __init__(self, line_up: Callable[[], None]) -> None:
        self._line_up, self.was_awaited, self.is_in_line = line_up, False, True

    def append(self, callback: Any) -> None:
        super().append(callback)
        self.was_awaited = True
        if not self.is_in_line:
            self.is_in_line = True
            self._line_up()


class Worker:
    """One annotator's way to the work. A newcomer has a ``number`` past the pool's size."""

    def __init__(self, run: "_SimPyRun", number: int, rng: np.random.Generator) -> None:
        self._run, self.number, self.rng = run, number, rng
        self.tickets: set[Ticket] = set()
        """Those that it holds."""
        self.busy_since = 0.0

    def next_vote(self) -> simpy.Event:
        """Return an event whose value is a ticket: ``left``, ``right``, ``thumb`` and ``p``."""
        return self._run.request(self, is_bundle=False)

    def next_bundle(self) -> simpy.Event:
        """Return an event whose value is a list of tickets, up to the pool's ``bundle``."""
        return self._run.request(self, is_bundle=True)

    def answer(self, ticket: Ticket, outcome: str) -> None:
        """Answer with "left", "right", "tie" or "skip"; a thumb with "up" or "down"."""
        self._run.tell(ticket, outcome, self._run.env.now)
        self._put_down(ticket)
        self._run.releases = 0

    def release(self, ticket: Ticket) -> None:
        """Give a ticket back unanswered and unpaid."""
        self._run.release(ticket, self._run.env.now)
        self._put_down(ticket)
        self._run.releases += 1

    def _put_down(self, ticket: Ticket) -> None:
        if ticket in self.tickets:
            self.tickets.remove(ticket)
            if not self.tickets:
                self._run.worked += self._run.env.now - self.busy_since


class _SimPyRun(Session):
    def __init__(self, pool: SimPyPool, context: RunContext, model: Model | Switching) -> None:
        self._pool, self._truth = pool, model
        self._stage, self._rows = model.stages[0], context.rows
        """The stage in force, and each item's row in its model."""
        self.env = simpy.Environment()
        self._requests: list[tuple[Worker, Any, bool]] = []
        self._served: Worker | None = None
        self.worked, self.releases = 0.0, 0
        self._rng = stream(context.settings.seed, Stream.LATENCIES)
        self._crowd_rng = stream(context.settings.seed, Stream.CROWD)
        self._people = 0
        self._present: dict[int, tuple[Worker, float]] = {}
        self._on_duty = 0.0
        self._error: Exception | None = None
        for _ in range(pool.annotators):
            self._hire()
        self._begin(context, pool.annotators * pool.bundle, pool, None)

    def request(self, worker: Worker, is_bundle: bool) -> simpy.Event:
        event = self.env.event()
        event.callbacks = _Waiters(lambda: self._requests.append((worker, event, is_bundle)))
        self._requests.append((worker, event, is_bundle))
        return event

    def play(self) -> Outcome:
        env = self.env
        while not self.done:
            if env.peek() > env.now:  # All the answers of this moment are in.
                self.advance(env.now)
                self._hand_out()
                due = min(env.peek(), self.next_wake)
                if self.releases > _HOPELESS + self._people:
                    self.stop("Every vote is given back.")
                if due == math.inf or (not self._present and self._dispatcher.wants_vote()):
                    is_held = any(worker.tickets for worker, *_ in self._requests)
                    self.stop(_DEADLOCK if is_held else "")
                if self.done:
                    break
                if due < env.peek():
                    env.timeout(due - env.now)
            with contextlib.suppress(_Dismissed):  # From a process of theirs that none awaits.
                env.step()
            if self._error is not None:
                raise self._error
        outcome = self.result()
        end = outcome.wall_clock or 0.0
        busy = (worker.busy_since for worker, _ in self._present.values() if worker.tickets)
        worked = self.worked + sum(end - since for since in busy)
        on_duty = self._on_duty + sum(end - since for _, since in self._present.values())
        outcome.utilization = min(worked / on_duty, 1.0) if on_duty > 0 else 0.0
        outcome.cost = outcome.comparisons * float(self._pool.pay_per_vote)
        outcome.person_hours = on_duty / 3600
        return outcome

    def _hire(self) -> None:
        worker = Worker(self, self._people, self._crowd_rng.spawn(1)[0])
        self._people += 1
        process = self._pool.process(self.env, worker)
        if not isinstance(process, GeneratorType):
            raise InputError("process must be a generator function: `yield worker.next_vote()`.")
        self._present[worker.number] = worker, self.env.now
        self.env.process(self._work(worker, process))

    def _work(self, worker: Worker, process: Any) -> Generator[Any, Any, None]:
        try:
            with contextlib.suppress(_Dismissed):
                yield from process
            for ticket in sorted(worker.tickets, key=lambda ticket: ticket.number):
                worker.release(ticket)
            self._leave(worker.number)
        except Exception as error:  # SimPy would raise a copy, without its notes.
            self._error = error

    def _leave(self, number: int) -> None:
        if number in self._present:
            self._on_duty += self.env.now - self._present.pop(number)[1]

    def _hand_out(self) -> None:
        requests, refused = self._requests, []
        while requests and not self.done:
            # One who gathers a bundle ticket by ticket comes first, lest all end with part of one.
            if requests[-1][0] is not self._served or not self._served.tickets:
                pick = int(self._rng.random() * len(requests))
                requests[pick], requests[-1] = requests[-1], requests[pick]
            worker, event, is_bundle = request = requests.pop()
            if event.callbacks.was_awaited and not event.callbacks:
                event.callbacks.is_in_line = False
            elif worker.number in self.dismissed:
                event.fail(_Dismissed()).defused = True
            elif tickets := self._take(worker, self._pool.bundle if is_bundle else 1):
                event.succeed(tickets if is_bundle else tickets[0])
                if self._pool.bundle > 1:
                    self._served = worker
                    break
            else:
                refused.append(request)
                if not self.is_refused and worker.number not in self.dismissed:
                    break
        requests += refused

    def _take(self, worker: Worker, most: int) -> list[Ticket]:
        tickets: list[Ticket] = []
        while len(tickets) < most:
            if self._truth.at:
                self._follow_truth()
            if (ticket := self.ask(annotator=worker.number)) is None:
                break
            tickets.append(ticket)
        if not worker.tickets:
            worker.busy_since = self.env.now
        worker.tickets.update(tickets)
        return tickets

    def _follow_truth(self) -> None:
        context, truth = self._context, self._truth
        stage = truth.stages[enter_stage(context.ledger, truth.at, context.now())]
        if stage is not self._stage:
            self._stage, self._rows = stage, stage.own(context.rows)

    def _ticket(self, left: int, right: int, index: int, p: float | None = None) -> Ticket:
        p = one_vote_chance.call(self._stage.model.preferences, self._rows, left, right)
        if math.isnan(p):
            raise self._stage.model.cannot_answer(self._rows, left, right)
        return super()._ticket(left, right, index, p)

    def _dismiss(self, annotator: int) -> bool:
        if annotator in self._present:
            self.dismissed.add(annotator)
            self._leave(annotator)
            self._hire()
        return annotator < self._people
