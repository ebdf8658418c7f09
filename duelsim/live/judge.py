"""Get one valid answer out of a judge that may fail, hang or talk nonsense."""

import asyncio
import contextlib
import functools
import inspect
import math
import numbers
import random
import reprlib
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from attrs import field, frozen

from duelsim._support import validate
from duelsim.errors import InputError
from duelsim.live.failures import Failure, InvalidAnswer, JudgeError, diagnose
from duelsim.live.threads import DaemonThreads, Ending
from duelsim.live.throttle import Throttle, wait_for
from duelsim.live.time_limits import TimeLimits

Judge = Callable[..., Any]

_LONGEST_PAUSE = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_INVALID_IN_A_ROW = 12
_MAX_CONCURRENCY = 100_000
_jitter = random.SystemRandom()  # Leaves the user's seeded generators alone.


@frozen
class Patience:
    """How hard to press a judge, and how long and how often to wait for it."""

    concurrency: int = field(validator=validate.whole(1, _MAX_CONCURRENCY))
    retries: int = field(validator=validate.whole(0))
    backoff: float = field(validator=validate.within(0))
    grace: float = field(validator=validate.within(0))
    rate_limit: int | None = field(default=None, validator=validate.whole(1, 2**31))
    timeout: float | None = field(default=None, validator=validate.within(0, strict=True))

    def pause(self, failures: int) -> float:
        """Return the seconds to wait after so many failures in a row."""
        doubled = self.backoff * 2.0 ** min(failures - 1, 100)
        return max(min(doubled, _LONGEST_PAUSE), self.backoff)


class Question(NamedTuple):
    """What to ask a judge, and whom to tell of each call."""

    name: str
    arguments: tuple[Any, ...]
    answers: tuple[str, ...]
    on_call: Callable[[], None]
    on_failure: Callable[[int, Failure], None]
    on_answer: Callable[[str, str | None], None]
    """Takes the answer and the person. A call that was given up on may still bring another."""


def check_judge(judge: Any, has_cases: bool) -> None:
    """Refuse a judge that cannot take what it will be given."""
    names = ["left", "right", "case"][: 2 + has_cases]
    try:
        with contextlib.suppress(ValueError):  # Compiled functions may have no signature.
            inspect.signature(judge).bind(*names)
    except TypeError:
        raise InputError(
            f"judge cannot be called with two items{' and a case' * has_cases}. "
            f"Write `async def judge({', '.join(names)})`."
        ) from None


class PatientJudge:
    """A judge, and what all of a run's slots have learned of its state."""

    def __init__(self, judge: Judge, patience: Patience, has_budget: bool) -> None:
        self.patience = patience
        # A second answer may not fit in a budget, so there an overdue call has its grace first.
        self._write_off = (patience.timeout or 0.0) + patience.grace if has_budget else 0.0
        self.overdue: set[asyncio.Future[Ending]] = set()
        self._judge = judge
        self._is_async = any(map(inspect.iscoroutinefunction, (judge, type(judge).__call__)))
        self._throttle = Throttle(patience.concurrency, patience.rate_limit)
        self._limits = TimeLimits(patience.timeout)
        self._threads = DaemonThreads()
        self._halt = asyncio.Event()
        self._closed = False
        self._pauses = self._invalid = 0  # Since the last vote.
        self._slowest = 0.0  # Of the answers that came late.
        self._last_overdue = 0.0

    def halt(self) -> None:
        """Start no more calls."""
        self._halt.set()
        self._throttle.halt()

    def close(self) -> None:
        """Take no more answers."""
        self._closed = True
        self._limits.close()
        self._threads.close()

    def check_alive(self) -> float:
        """Raise if calls that hang have long held every slot. Return when to look again."""
        terms = self.patience
        if terms.timeout is None or len(self.overdue) < terms.concurrency:
            return math.inf
        longest = max(terms.retries * terms.timeout + terms.grace, 2 * self._slowest)
        if (left := self._last_overdue + longest - time.monotonic()) > 0:
            return left
        raise JudgeError(
            f"Every slot holds a call that has run for over {longest + terms.timeout:g} seconds, "
            "and a call that blocks cannot be stopped. Give the judge's client a timeout."
        )

    async def ask(self, question: Question) -> None:
        """Call until there is an answer or the run halts. Raise JudgeError to give up."""
        attempt = failures = 0
        late: dict[asyncio.Future[Ending], float] = {}
        while await self._throttle.enter():
            started = time.monotonic()
            # A judge that has answered late before gets as long again, before we pay twice.
            pending = [call for call in late if not call.done()] if late else ()
            due = late[pending[-1]] + max(2 * self._slowest, self._write_off) if pending else 0.0
            if pending and due > started:
                self._throttle.leave()
                await self._wait_for_any(pending, due - started)
            else:
                attempt += 1
                reply = await self._attempt(question, late)
                if not isinstance(reply, Failure):
                    self._pauses = self._invalid = 0
                    self._throttle.adjust(+1)
                    return question.on_answer(*reply)
                question.on_failure(attempt, reply)
                failures += reply.wait is None
                await wait_for(self._halt, self._recover(question, reply, failures, started))

    async def _wait_for_any(self, calls: Iterable[asyncio.Future[Any]], seconds: float) -> None:
        """Wait until one of the calls returns or the run halts, but no longer than ``seconds``."""
        halted = asyncio.ensure_future(self._halt.wait())
        try:
            await asyncio.wait([halted, *calls], timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            halted.cancel()

    def _recover(
        self, question: Question, failure: Failure, failures: int, started: float
    ) -> float:
        """Return how long this slot should wait before its next attempt, or give up."""
        terms, throttle, error = self.patience, self._throttle, failure.error
        pause, why = 0.0, None
        if failure.is_final:
            why = f"failed on {question.name} in a way that will not pass,"
        elif failure.wait is not None:
            # Refusals are the provider's state and no fault of this vote, so all slots share them.
            self._pauses += started > throttle.paused_at
            throttle.adjust(-1)
            throttle.pause(max(failure.wait, terms.pause(self._pauses)))
            if failure.wait > _LONGEST_RETRY_AFTER:
                why = f"asks for a wait of {failure.wait:,.0f} seconds,"
            elif self._pauses > terms.retries:
                why = f"refused {self._pauses} times in a row, the last time"
        elif isinstance(error, InvalidAnswer):
            self._invalid += 1
            throttle.adjust(-1)
            if self._invalid >= _INVALID_IN_A_ROW and not throttle.active:
                why = f"gave {self._invalid} answers in a row that are not votes, the last time"
        else:
            # Jitter keeps slots that failed together from coming back together.
            pause = terms.pause(failures) * _jitter.uniform(1, 1.25)
        if why is None and failures > terms.retries:
            why = f"failed {failures} times on {question.name}, the last time"
        if why is None:
            return pause
        self.halt()
        raise JudgeError(f"The judge {why} with {type(error).__name__}: {error}") from error

    async def _attempt(
        self, question: Question, late: dict[asyncio.Future[Ending], float]
    ) -> tuple[str, str | None] | Failure:
        try:
            question.on_call()
            try:
                return _read_reply(await self._call_in_time(question, late), question.answers)
            except (Exception, asyncio.CancelledError) as error:
                # A judge that awaits a cancelled future has failed, but nobody cancelled us.
                if self._closed or any(_has_answered(call, question) for call in late):
                    raise asyncio.CancelledError from error
                return diagnose(error)
        finally:
            self._throttle.leave()

    async def _call_in_time(
        self, question: Question, late: dict[asyncio.Future[Ending], float]
    ) -> Any:
        limit = asyncio.Timeout(None)
        try:
            async with limit:
                self._limits.watch(limit)
                if self._is_async:
                    reply = self._judge(*question.arguments)
                else:
                    reply = await self._call_in_thread(question, late)
                if inspect.isawaitable(reply):
                    reply = await reply
        except TimeoutError:
            if not limit.expired():
                raise
        finally:
            self._limits.forget(limit)
        # A judge that catches its cancellation returns a fallback, which is no vote either.
        if limit.expired() or self._closed:
            raise TimeoutError(f"no answer within {self.patience.timeout} seconds")
        return reply

    async def _call_in_thread(
        self, question: Question, late: dict[asyncio.Future[Ending], float]
    ) -> Any:
        started, call = time.monotonic(), self._threads.call(self._judge, *question.arguments)
        try:
            reply, error = await asyncio.shield(call)
        except asyncio.CancelledError:
            late[call], self._last_overdue = started, time.monotonic()
            self.overdue.add(call)
            self._throttle.count_overdue(+1)
            call.add_done_callback(functools.partial(self._on_late_return, question, started))
            raise
        if error is not None:
            raise error
        return reply

    def _on_late_return(
        self, question: Question, started: float, call: asyncio.Future[Ending]
    ) -> None:
        self.overdue.remove(call)
        reply, _ = call.result()
        if inspect.iscoroutine(reply):
            reply.close()
        elif not self._closed and _has_answered(call, question):
            self._slowest = max(self._slowest, time.monotonic() - started)
            question.on_answer(*_read_reply(reply, question.answers))
        self._throttle.count_overdue(-1)


def _has_answered(call: asyncio.Future[Ending], question: Question) -> bool:
    with contextlib.suppress(InvalidAnswer):
        return call.done() and bool(_read_reply(call.result()[0], question.answers))
    return False


def _read_reply(reply: Any, answers: tuple[str, ...]) -> tuple[str, str | None]:
    """Return the answer, and the name of whoever gave it if the judge says."""
    answer, person = reply if isinstance(reply, tuple) and len(reply) == 2 else (reply, None)
    is_name = person is None or isinstance(person, str | numbers.Integral)
    if not isinstance(answer, str) or answer not in answers or not is_name:
        accepted = ", ".join(map(repr, answers[:-1])) + f" or {answers[-1]!r}"
        raise InvalidAnswer(
            f"it returned {reprlib.repr(reply)}, but must return {accepted}, alone or as "
            "(answer, the name of who gave it)."
        )
    return answers[answers.index(answer)], None if person is None else str(person).strip() or None
