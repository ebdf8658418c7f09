"""How votes are handed out, which pools and sessions set alike, and why one could not be."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from duelsim._support import eligibility, validate
from duelsim._support.arrays import Ints
from duelsim._support.eligibility import Eligibility
from duelsim._support.limits import MAX_CHECK_EVERY, MAX_VOTES
from duelsim.engine.naming import AnnotatorNames, Positions
from duelsim.errors import InputError
from duelsim.protocol.votes import Votes

MAX_SPECULATION = 100.0
_OBJECTIONS = {
    eligibility.QUOTA_REACHED: "reached the quota",
    eligibility.CONFLICT: "a conflict with one of them",
    eligibility.SKIPPED: "skipped it",
    eligibility.REPEAT: "judged it already, with repeats=False",
}


def _conflicts(given: Any) -> dict[Any, list[Any]] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping) or not all(map(_is_list, given.values())):
        raise InputError(
            "conflicts must give each annotator a list of the items that they may not judge, as "
            'in {"ann": ["essay 3", "essay 4"]}, or {0: [3, 4]} in a pool.'
        )
    return {annotator: list(items) for annotator, items in given.items()}


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


@frozen(kw_only=True)
class WorkRules:
    check_every: int = field(default=1, validator=validate.whole(1, MAX_CHECK_EVERY))
    """Stopping rules are consulted only at multiples of this."""
    speculate: float | None = field(default=None, validator=validate.within(0, MAX_SPECULATION))
    """Idle annotators may take up to this many times a test's votes again, before it is sure to
    need them. None is 0, except for the fast algorithms where votes are plentiful."""
    slow_start: bool = field(default=True, validator=validate.boolean)
    """Whether regret policies start with few duels in flight."""
    conflicts: dict[Any, list[Any]] | None = field(default=None, converter=_conflicts, hash=False)
    """By annotator, the items that they may not judge."""
    repeats: bool = field(default=True, validator=validate.boolean)
    """Whether one annotator may be given a pair twice."""
    quota: int | None = field(default=None, validator=validate.whole(1, MAX_VOTES))
    """The most votes that one annotator casts."""

    @property
    def rations_votes(self) -> bool:
        """Whether a vote that is not needed may cost one that is, though annotators seem idle."""
        return bool(self.quota or not self.repeats)

    def check_numbers(self, places: int) -> None:
        """In a pool, annotators go by number. A scenario file can write those only as text."""
        if self.conflicts:
            numbered = {
                validate.count(
                    "An annotator in conflicts", _as_number(annotator), 0, places - 1
                ): items
                for annotator, items in self.conflicts.items()
            }
            object.__setattr__(self, "conflicts", numbered)


def _as_number(key: Any) -> Any:
    return int(key) if isinstance(key, str) and key.isdecimal() else key


NO_RULES = WorkRules()


def pairs_in(given: Any) -> list[tuple[Any, ...]]:
    """Return the pairs that ``exclude`` lists."""
    pairs = [tuple(pair) if _is_list(pair) else () for pair in given] if _is_list(given) else [()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError('exclude must be a list of pairs of items, such as [("fig", "pear")].')
    return pairs


def excluding(pairs: Any, labels: Sequence[Any], rows: Ints) -> Eligibility:
    """Return the table under which nobody may judge these pairs of labels."""
    table = eligibility.unrestricted()
    if pairs is None:
        return table
    position = Positions(labels, "exclude")
    items = rows.argsort()[[position(label) for pair in pairs_in(pairs) for label in pair]]
    return eligibility.barring(table, eligibility.EVERYONE, items[::2], items[1::2])


def restricted(
    table: Eligibility,
    rules: WorkRules,
    labels: Sequence[Any],
    rows: Ints,
    names: AnnotatorNames,
    earlier: Votes,
) -> Eligibility:
    """Return the table with the rules' conflicts, quota and ban on repeats."""
    if rules.conflicts:
        position, item_at = Positions(labels, "conflicts"), rows.argsort()
        listed = [
            (names.number(annotator), item_at[position(label)])
            for annotator, items in rules.conflicts.items()
            for label in items
        ]
        annotators, barred = np.reshape(listed, (-1, 2)).T
        table = eligibility.barring(table, annotators, barred, eligibility.NO_ITEM)
    if not rules.repeats:
        named = earlier[earlier.annotator >= 0]
        table = eligibility.barring(table, named.annotator, named.left, named.right)
    if rules.quota or not rules.repeats:
        table.terms[["is_used", "repeats", "quota"]] = True, rules.repeats, rules.quota or 0
    return table


def nobody_may(table: Eligibility, annotators: Iterable[int], a: int, b: int, pair: str) -> str:
    """Return a sentence on why none of the annotators may vote on a pair."""
    if eligibility.why_not.call(table, -1, a, b) == eligibility.EXCLUDED:
        return f"The algorithm needs a vote on {pair}, which is excluded."
    found = [eligibility.why_not.call(table, annotator, a, b) for annotator in annotators]
    reasons = [
        f"{count:,} {'has' if count == 1 else 'have'} {words}"
        for objection, words in _OBJECTIONS.items()
        if (count := found.count(objection))
    ]
    who = f" Of the annotators, {', and '.join(reasons)}." if reasons else ""
    return f"The algorithm needs a vote on {pair}, but nobody is left who may cast it.{who}"
