"""Check the vote requests that algorithms yield, and put them in the form that kernels take."""

import reprlib
from typing import Any, final

import numpy as np
from attrs import define

from duelsim._support.arrays import Ints
from duelsim._support.compiled import Entry
from duelsim._support.limits import MAX_BATCH_PAIRS, MAX_VOTES
from duelsim._support.validate import as_array
from duelsim.engine.codes import ANYONE_CODE, LIMIT, THUMB, WINS, A, B
from duelsim.protocol.requests import ANYONE, Compare, CompareUntil, Poll, Verdict
from duelsim.protocol.rules import Rule


@final
@define
class PairBatch:
    """A request for an array of pairs."""

    pairs: Ints
    """The rows A, B and LIMIT, with a column for each pair."""
    shape: tuple[int, ...]
    """That of its answer."""
    rule: Rule | None


ParsedRequest = tuple[Any, Any, Any, Rule | None] | PairBatch
"""One pair is ``(a, b, limit, rule)``, since a plain tuple is the quickest thing to make."""


class BadYield(Exception):
    """What is wrong with a yield. The lanes add the user's line."""


def parse_request(request: Any, items: int) -> ParsedRequest:
    """Return the parts of a ``Compare``, ``CompareUntil`` or ``Rate`` on so many items."""
    kind, rule = type(request), None
    if kind is Compare:
        a, b, limit = request.a, request.b, request.times
    elif kind is CompareUntil:
        a, b, rule = request.a, request.b, request.rule
        if not isinstance(rule, Rule) or rule.__hash__ is None:
            raise BadYield(
                f"the rule is {rule!r}, but it must be a hashable stopping rule such as "
                "ds.Hoeffding. "
                "Wrap a function of your own in ds.Boundaries."
            )
        limit = rule.last_vote
    else:
        return _parse_any(request.item, 0, request.times, None, items, opponent=THUMB)
    if b is ANYONE:
        return _parse_any(a, 0, limit, rule, items, opponent=ANYONE_CODE)
    if (
        (type(a) in _WHOLE and 0 <= a < items)
        and (type(b) in _WHOLE and 0 <= b < items)
        and (type(limit) in _WHOLE and 0 <= limit <= MAX_VOTES)
    ):
        return a, b, limit, rule
    return _parse_any(a, b, limit, rule, items)


def parse_poll(request: Poll, items: int) -> tuple[int, int]:
    """Return the two items of a ``Poll``."""
    parsed = parse_request(Compare(request.a, request.b), items)
    if type(parsed) is not PairBatch:
        a, b, _, _ = parsed
        if b != ANYONE_CODE:
            return int(a), int(b)
    raise BadYield("Poll takes two items. For several votes, poll from parallel lanes.")


_WHOLE = frozenset({int, np.int64})


def _parse_any(
    a: Any, b: Any, limit: Any, rule: Rule | None, items: int, opponent: int | None = None
) -> ParsedRequest:
    """Handle every form of request. An ``opponent`` is a code that takes the place of ``b``."""
    a, b, limit = _whole(a, "an item"), _whole(b, "an item"), _whole(limit, "times")
    try:
        spread = np.broadcast(a, b, limit)
    except ValueError:
        shapes = ", ".join(str(np.shape(part)) for part in (a, b, limit) if np.ndim(part))
        raise BadYield(f"its arrays have the shapes {shapes}, which do not match.") from None
    if spread.size > MAX_BATCH_PAIRS:
        raise BadYield(
            f"it holds {spread.size:,} pairs, but the limit for one request is "
            f"{MAX_BATCH_PAIRS:,}. Split it, or repeat pairs with times=."
        )
    pairs = np.empty((3, *spread.shape), np.int64)
    pairs[A], pairs[B], pairs[LIMIT] = a, b, limit
    pairs = pairs.reshape(3, spread.size)
    row, value = _first_fault.call(pairs, items)
    if row == LIMIT:
        raise BadYield(f"times is {value:,}, but it must be between 0 and {MAX_VOTES:,}.")
    if row >= 0:
        known = f"Items so far are 0 to {items - 1}" if items else "No item has arrived"
        raise BadYield(
            f"item {value} is unknown. {known}: take them from task.items, or from NextItem() "
            "if they arrive over time."
        )
    if opponent is not None:
        pairs[B] = opponent
    if spread.shape:
        return PairBatch(pairs, spread.shape, rule)
    a, b, limit = pairs[:, 0].tolist()
    return a, b, limit, rule


def _whole(value: Any, name: str) -> Any:
    if type(value) is int and abs(value) < 1 << 62:
        return value
    array = as_array(value)
    if array.dtype.kind not in "iu" and array.size:
        shown = f"an array of {array.dtype}" if array.ndim else reprlib.repr(value)
        raise BadYield(f"{name} is {shown}, but it must be an integer or an array of integers.")
    return array


@Entry
def _first_fault(pairs: Ints, items: int) -> tuple[int, int]:
    for row in range(3):
        end = MAX_VOTES + 1 if row == LIMIT else items
        for value in pairs[row]:
            if not 0 <= value < end:
                return row, value
    return -1, 0


def batch_answer(tallies: Ints, shape: tuple[int, ...], rule: Rule | None) -> Any:
    """Return what a batch is sent, from its tallies. Without a rule, WINS is row enough."""
    if rule is None:
        return tallies[WINS].reshape(shape)
    wins, votes, won, decided = tallies.reshape(4, *shape)
    return Verdict(won.astype(bool), decided.astype(bool), wins, votes)
