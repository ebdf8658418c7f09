"""Time limits for calls. All are equally long, so one timer serves however many are under way."""

import asyncio


class TimeLimits:
    """Expires each ``asyncio.timeout(None)`` that is still watched after ``seconds``."""

    def __init__(self, seconds: float | None) -> None:
        self._seconds, self._loop = seconds, asyncio.get_running_loop()
        self._due: dict[asyncio.Timeout, float] = {}  # Oldest first.
        self._timer: asyncio.TimerHandle | None = None

    def watch(self, limit: asyncio.Timeout) -> None:
        if self._seconds is not None:
            due = self._due[limit] = self._loop.time() + self._seconds
            self._timer = self._timer or self._loop.call_at(due, self._expire)

    def forget(self, limit: asyncio.Timeout) -> None:
        self._due.pop(limit, None)

    def close(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _expire(self) -> None:
        """Hand the limits that end within a tenth of their length to timers of their own."""
        soon = self._loop.time() + (self._seconds or 0) / 10
        self._timer = None
        for limit, due in list(self._due.items()):
            if due > soon:
                self._timer = self._loop.call_at(due, self._expire)
                return
            del self._due[limit]
            limit.reschedule(due)
