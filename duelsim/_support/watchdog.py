"""Interrupt code that has used too much time, even if it never yields.

A limit on votes would miss a loop that asks nothing, and signals reach only the main thread, and
not on Windows. So a second thread raises an exception in the first, much as Ctrl-C does.
"""

import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")

_POLL_SECONDS = 0.05
# The limit is on CPU time, so that a busy machine fails nobody. Waiting counts at this discount.
_WALL_PER_CPU = 20
_SETTING_UP = ("numba", "llvmlite", "importlib")


class Overtime(BaseException):
    """The limit has passed. An algorithm's ``except Exception`` does not catch this."""


class Watchdog:
    """Within ``with``, limits the time of each :meth:`call` made by the same thread."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.total = 0.0
        """The seconds of all calls so far, roughly."""
        self._used: float | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._watched = threading.get_ident()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> "Watchdog":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return ``function(*arguments)``, or raise ``Overtime``."""
        self._used = 0.0
        try:
            return function(*arguments)
        finally:
            with self._lock:
                self.total, self._used = self.total + self._used, None

    def _watch(self) -> None:
        before = time.process_time()
        while not self._closed.wait(_POLL_SECONDS):
            now = time.process_time()
            step, before = max(now - before, _POLL_SECONDS / _WALL_PER_CPU), now
            with self._lock:
                if self._used is not None and not self._is_setting_up():
                    # One long step may have been spent mostly before this call, or compiling.
                    self._used += min(step, self.seconds / 4)
                    if self._used > self.seconds:
                        self._used = self.seconds / 2  # Leave it time to clean up.
                        ctypes.pythonapi.PyThreadState_SetAsyncExc(
                            ctypes.c_ulong(self._watched), ctypes.py_object(Overtime)
                        )

    def _is_setting_up(self) -> bool:
        """Whether the call is importing or compiling, which happens once and is not its fault."""
        for frame, _ in traceback.walk_stack(sys._current_frames()[self._watched]):
            if frame.f_code is Watchdog.call.__code__:
                return False
            if str(frame.f_globals.get("__name__")).partition(".")[0] in _SETTING_UP:
                return True
        return True
