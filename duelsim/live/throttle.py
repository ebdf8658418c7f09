"""Decide when the next call to a judge may start. All slots wait here, in order of arrival."""

import asyncio
import contextlib
import math
import time
from collections import deque

# A little over a minute, as a provider times a call from its arrival.
RATE_WINDOW = 60.5


class Throttle:
    """Keeps calls within ``concurrency`` at once, ``rate_limit`` a minute, and any pause."""

    def __init__(self, concurrency: int, rate_limit: int | None) -> None:
        self.concurrency = concurrency
        self.active = 0
        self.overdue = 0
        """Blocking calls that have passed their timeout. They cannot be stopped, so they count."""
        self.paused_at = self._paused_until = -math.inf
        self._width = concurrency
        self._starts: deque[float] = deque(maxlen=rate_limit or 0)
        self._turn, self._waiting = asyncio.Lock(), 0
        self._change = asyncio.Event()
        self._halted = False

    async def enter(self) -> bool:
        """Wait for a place, and take it. Return False, with none taken, if the run has halted."""
        if self._waiting or self._delay() > 0:
            await self._wait_in_line()
        self.active += not self._halted
        self._starts.append(time.monotonic())
        return not self._halted

    async def _wait_in_line(self) -> None:
        self._waiting += 1
        try:
            async with self._turn:
                while not self._halted and (delay := self._delay()) > 0:
                    self._change.clear()
                    await wait_for(self._change, delay)
        finally:
            self._waiting -= 1

    def leave(self) -> None:
        """Give a place back."""
        self.active -= 1
        self._change.set()

    def count_overdue(self, change: int) -> None:
        """Note that a call has become overdue, or that one such has returned."""
        self.overdue += change
        self._change.set()

    def adjust(self, change: int) -> None:
        """Allow one call more or fewer at once, so that a judge that refuses all gets just one."""
        self._width = min(max(self._width + change, 1), self.concurrency)

    def pause(self, seconds: float) -> None:
        """Start no call for so long."""
        self.paused_at = time.monotonic()
        self._paused_until = max(self._paused_until, self.paused_at + seconds)

    def halt(self) -> None:
        """Start no more calls."""
        self._halted = True
        self._change.set()

    def _delay(self) -> float:
        if self.active >= min(self._width, self.concurrency - self.overdue):
            return math.inf
        is_at_limit = 0 < len(self._starts) == self._starts.maxlen
        free_at = self._starts[0] + RATE_WINDOW if is_at_limit else -math.inf
        return max(free_at, self._paused_until) - time.monotonic()


async def wait_for(event: asyncio.Event, seconds: float) -> None:
    """Wait until an event is set, but no longer than ``seconds``."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None if seconds == math.inf else seconds):
            await event.wait()
