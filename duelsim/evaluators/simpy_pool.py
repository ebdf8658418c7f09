"""A pool whose annotators are the user's own SimPy processes."""

import math
from collections.abc import Callable, Generator
from types import GeneratorType
from typing import Any, ClassVar

import numpy as np
import simpy
from attrs import field, frozen

from duelsim._support import validate
from duelsim._support.limits import MAX_ANNOTATORS, MAX_CHECK_EVERY
from duelsim.engine.outcome import Outcome
from duelsim.engine.run_context import RunContext
from duelsim.engine.session import Session, Ticket
from duelsim.engine.streams import Stream, stream
from duelsim.errors import InputError
from duelsim.models.model import Model
from duelsim.models.preference_kernel import one_vote_chance

Process = Callable[[simpy.Environment, "Worker"], Generator[Any, Any, Any]]
_HOPELESS = 100_000  # Releases in a row after which no answer is expected any more.


@frozen
class SimPyPool:
    """Runs ``process(env, worker)`` for each annotator, in a new environment for every run."""

    annotators: int = field(validator=validate.whole(1, MAX_ANNOTATORS))
    process: Process
    check_every: int = field(default=1, validator=validate.whole(1, MAX_CHECK_EVERY), kw_only=True)
    pay_per_vote: float = field(default=0.0, validator=validate.within(0), kw_only=True)

    has_clock: ClassVar[bool] = True

    def __attrs_post_init__(self) -> None:
        if not callable(self.process):
            raise InputError(f"process is {self.process!r}, but it must be a generator function.")

    @property
    def capacity(self) -> int:
        return self.annotators

    def run(self, context: RunContext, model: Model) -> Outcome:
        """Play one run to its end."""
        return _SimPyRun(self, context, model).play()


class Worker:
    """One annotator's way to the work. A newcomer has a ``number`` past the pool's size."""

    def __init__(self, run: "_SimPyRun", number: int, rng: np.random.Generator) -> None:
        self._run, self.number, self.rng = run, number, rng
        self.tickets: dict[Ticket, float] = {}
        """Those that it holds, and since when."""

    def next_vote(self) -> simpy.Event:
        """Return an event whose value is a ticket: ``left``, ``right``, ``thumb`` and ``p``."""
        event = self._run.env.event()
        self._run.idle.append((self, event))
        return event

    def answer(self, ticket: Ticket, outcome: str) -> None:
        """Answer with "left", "right" or "tie"; a thumb with "up" or "down"."""
        self._run.tell(ticket, outcome, self._run.env.now)
        self._run.worked += self._run.env.now - self.tickets.pop(ticket, self._run.env.now)
        self._run.releases = 0

    def release(self, ticket: Ticket) -> None:
        """Give a ticket back unanswered and unpaid."""
        self._run.release(ticket, self._run.env.now)
        self._run.worked += self._run.env.now - self.tickets.pop(ticket, self._run.env.now)
        self._run.releases += 1


class _SimPyRun(Session):
    def __init__(self, pool: SimPyPool, context: RunContext, model: Model) -> None:
        self._pool, self._model = pool, model
        self.env = simpy.Environment()
        self.idle: list[tuple[Worker, simpy.Event]] = []
        self.worked, self.releases = 0.0, 0
        self._rng = stream(context.settings.seed, Stream.LATENCIES)
        self._crowd_rng = stream(context.settings.seed, Stream.CROWD)
        self._people = 0
        self._present: dict[int, tuple[Worker, float]] = {}
        self._on_duty = 0.0
        self._error: Exception | None = None
        for _ in range(pool.annotators):
            self._hire()
        self._begin(context, pool.annotators, pool.check_every, None)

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
                    self.stop()
                if self.done:
                    break
                if due < env.peek():
                    env.timeout(due - env.now)
            env.step()
            if self._error is not None:
                raise self._error
        outcome = self.result()
        end = outcome.wall_clock or 0.0
        held = (since for worker, _ in self._present.values() for since in worker.tickets.values())
        worked = self.worked + sum(end - since for since in held)
        on_duty = self._on_duty + sum(end - since for _, since in self._present.values())
        outcome.utilization = min(worked / on_duty, 1.0) if on_duty > 0 else 0.0
        outcome.cost = outcome.comparisons * float(self._pool.pay_per_vote)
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
            yield from process
            for ticket in list(worker.tickets):
                worker.release(ticket)
            self._leave(worker.number)
        except Exception as error:  # SimPy would raise a copy, without its notes.
            self._error = error

    def _leave(self, number: int) -> None:
        if number in self._present:
            self._on_duty += self.env.now - self._present.pop(number)[1]

    def _hand_out(self) -> None:
        idle = self.idle
        while idle and not self.done:
            pick = int(self._rng.random() * len(idle))
            idle[pick], idle[-1] = idle[-1], idle[pick]
            worker, event = idle[-1]
            # Nobody waits for an event whose process was interrupted, or ran out of patience.
            ticket = self.ask(annotator=worker.number) if event.callbacks else None
            if ticket is not None:
                worker.tickets[ticket] = self.env.now
                event.succeed(ticket)
            elif event.callbacks and worker.number not in self.dismissed:
                return
            idle.pop()

    def _ticket(self, left: int, right: int, seat: int, p: float | None = None) -> Ticket:
        p = one_vote_chance.call(self._model.preferences, self._context.rows, left, right)
        if math.isnan(p):
            raise self._model.cannot_answer(self._context.rows, left, right)
        return super()._ticket(left, right, seat, p)

    def _dismiss(self, annotator: int) -> bool:
        if annotator in self._present:
            self.dismissed.add(annotator)
            self._leave(annotator)
            self._hire()
        return annotator < self._people
