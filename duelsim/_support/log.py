"""Structured events for runs and phases. Silent until the "duelsim" logger is set to INFO."""

import functools
import logging
from typing import Any

_logger = logging.getLogger("duelsim")


@functools.cache
def _events() -> Any:
    import structlog  # Slow to import, and most programs log nothing.

    processors: Any = structlog.processors.TimeStamper("iso"), structlog.processors.JSONRenderer()
    return structlog.wrap_logger(_logger, processors, structlog.stdlib.BoundLogger)


def log_event(event: str, /, **details: Any) -> None:
    """Emit one event, as a line of JSON."""
    if _logger.isEnabledFor(logging.INFO):
        _events().info(event, **details)


def log_warning(event: str, /, **details: Any) -> None:
    """Emit an event that users should see without asking."""
    _events().warning(event, **details)


def log_to_stderr() -> None:
    """Turn the events on for this process."""
    if not _logger.handlers:
        _logger.addHandler(logging.StreamHandler())
    _logger.setLevel(logging.INFO)
