"""One live run on the event loop: keep the slots busy, and stop without losing a vote."""

import asyncio
import functools
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

from duelsim._support.log import log_event, log_warning
from duelsim.engine.session import Ticket
from duelsim.io.journal_format import SIDES, THUMBS, Vote
from duelsim.live.cases import CaseDealer
from duelsim.live.failures import Failure, InvalidAnswer, JudgeError
from duelsim.live.journal import JournalError
from duelsim.live.judge import PatientJudge, Question
from duelsim.live.progress import Progress, progress_of
from duelsim.live.recorded_session import RecordedSession
from duelsim.live.throttle import wait_for
from duelsim.live.vote_store import pair_of


class LiveRun:
    """Puts a session's questions to a judge. Its clock goes on from the last recorded time."""

    def __init__(
        self,
        books: RecordedSession,
        items: Sequence[Any],
        cases: Sequence[Any],
        judge: PatientJudge,
        watchers: Sequence[Callable[[Progress], Any]],
    ) -> None:
        self._books = books
        self._items = items
        self._item = dict(zip(books.run.start["labels"], items, strict=True))
        self._cases = cases
        seed = f"{books.session.seed} {books.store.total}"
        self._dealer = CaseDealer(len(cases), books.store.votes.values(), seed) if cases else None
        self._judge = judge
        self._watchers = watchers
        self._calls: dict[int, asyncio.Task[None]] = {}
        self._free_slots = deque(range(judge.patience.concurrency))
        self._news = asyncio.Event()
        self._fault: BaseException | None = None
        self._warned = False
        self._arrivals: list[float] = []
        self._disk_wait = 0.0
        self._origin = time.monotonic()

    async def play(self) -> None:
        """Run to the end, or until cancelled."""
        try:
            await self._serve()
        except JournalError as error:
            self._fault = error
            raise
        except JudgeError as error:
            if self._books.journal.path is not None:
                error.args = (f"{error}\nThe journal has the votes so far, and the run resumes.",)
            raise
        finally:
            await self._wind_down()
        await self._use_answers()
        self._books.end()

    def _now(self) -> float:
        return _to_microseconds(self._books.time + (time.monotonic() - self._origin))

    async def _serve(self) -> None:
        books, session = self._books, self._books.session
        await self._use_answers()
        while not session.done:
            for ticket in books.to_buy():
                self._calls[ticket.number] = asyncio.create_task(self._buy(ticket))
            if books.unused or session.done:
                await asyncio.sleep(0)
            else:
                wait = min(session.next_wake - self._now(), self._judge.check_alive())
                await wait_for(self._news, wait)
            self._news.clear()
            await self._use_answers()
            if self._fault is not None and not session.done:
                raise self._fault

    async def _use_answers(self) -> None:
        """Sync the answers that are in, and use them. Any that arrive meanwhile share the next."""
        books = self._books
        votes, arrivals, self._arrivals = len(books.unused), self._arrivals, []
        if arrivals:
            await books.journal.synced()
            self._disk_wait = self._now() - sum(arrivals) / len(arrivals)
        if votes or books.session.next_wake <= self._now():
            books.advance(self._now(), votes)
        for watcher in self._watchers:
            watcher(progress_of(books, self._items, self._now()))

    async def _buy(self, ticket: Ticket) -> None:
        try:
            await self._judge.ask(self._question(ticket))
        except BaseException as fault:
            is_superseded = ticket.number not in self._books.unanswered
            if not (is_superseded and isinstance(fault, asyncio.CancelledError)):
                self._stop_for(fault)
            if not isinstance(fault, Exception):
                raise
        finally:
            del self._calls[ticket.number]

    def _question(self, ticket: Ticket) -> Question:
        books, slot = self._books, self._free_slots.popleft()
        arguments: tuple[Any, ...] = self._item[ticket.left], self._item.get(ticket.right)
        case = started = None
        if self._dealer is not None:
            case = self._dealer.deal(pair_of(ticket.left, ticket.right))
            arguments += (self._cases[case],)

        def on_call() -> None:
            nonlocal started
            started = self._now() if started is None else started
            books.journal.append({"event": "call", "ticket": ticket.number})
            books.run.calls += 1

        def on_answer(answer: str, person: str | None) -> None:
            # The slot is held until the vote is on disk. That wait is still to come, so the last
            # one stands in for it; without it, a quick judge would calibrate as quicker than it is.
            now = self._now()
            seconds = _to_microseconds(now - (started or 0.0) + self._disk_wait)
            vote = Vote(ticket.left, ticket.right, answer, case, person, seconds, ticket.number)
            self._keep(ticket, vote, slot, now)

        name = repr(ticket.left) if ticket.thumb else f"{ticket.left!r} against {ticket.right!r}"
        name += "" if case is None else f" in case {case}"
        on_failure = functools.partial(self._on_failure, ticket)
        answers = THUMBS if ticket.thumb else SIDES
        return Question(name, arguments, answers, on_call, on_failure, on_answer)

    def _keep(self, ticket: Ticket, vote: Vote, slot: int, now: float) -> None:
        """Write a vote. Nothing is awaited between the judge's return and this."""
        call = self._calls.get(ticket.number)
        if ticket.number in self._books.unanswered:
            self._free_slots.append(slot)
        try:
            self._books.record(vote, slot, now)
        except JournalError as error:
            self._stop_for(error)
        self._arrivals.append(now)
        self._news.set()
        if call is not None and call is not asyncio.current_task():
            call.cancel()  # An overdue call has answered, so there is no need to try again.

    def _on_failure(self, ticket: Ticket, attempt: int, failure: Failure) -> None:
        books, error = self._books, failure.error
        # An error's text may hold a key or an address, so only its type and status are kept.
        details = {"ticket": ticket.number, "attempt": attempt, "error": type(error).__name__}
        details |= {"status": failure.status} if failure.status else {}
        books.journal.append({"event": "failure", **details, "time": self._now()})
        books.run.failures += 1
        details |= {"reason": str(error)} if isinstance(error, InvalidAnswer) else {}
        run = {"algorithm": books.run.start["algorithm"], "seed": books.session.seed}
        (log_event if self._warned else log_warning)("judge_failed", **run, **details)
        self._warned = True
        self._news.set()

    def _stop_for(self, fault: BaseException) -> None:
        self._fault = self._fault or fault
        self._judge.halt()
        self._news.set()

    async def _wind_down(self) -> None:
        """Let the calls under way finish, since they are paid for, then cancel any that remain."""
        judge = self._judge
        judge.halt()
        until = time.monotonic() + judge.patience.grace
        try:
            while not isinstance(self._fault, JournalError) and time.monotonic() < until:
                calls: set[asyncio.Future[Any]] = {*self._calls.values(), *judge.overdue}
                if not calls:
                    break
                await asyncio.wait(calls, timeout=until - time.monotonic())
        finally:
            judge.close()
            for call in self._calls.values():
                call.cancel()
            await asyncio.gather(*self._calls.values(), return_exceptions=True)


def _to_microseconds(seconds: float) -> float:
    return int(seconds * 1e6 + 0.5) / 1e6  # Several times as quick as round, and as short to write.
