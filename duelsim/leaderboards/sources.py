"""The votes of whatever a user has: a run, a journal, a log, or a list of those."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from duelsim._support import validate
from duelsim.engine.outcome import Outcome
from duelsim.errors import InputError
from duelsim.io.cells import tidy
from duelsim.io.labels import folded, unpadded
from duelsim.io.lists import LabelList, read_list
from duelsim.io.vote_log import NoVotesError, VoteLog, read_log
from duelsim.protocol.votes import Votes, join_tables

_NO_COINCIDENCE = 20
"""Logs on so many different pairs are not alike by chance."""


def read_votes(source: Any, sides: bool = True, **options: Any) -> tuple[Votes, list[str]]:
    """Return one table of the votes, and the reader's notes. The options are those of a log."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("The list of logs is empty.")
    notes: list[str] = []
    tables, unanswered = [], []
    for each in sources:
        try:
            tables.append(read_table(each, notes, len(sources) > 1, options))
        except NoVotesError as error:  # A late annotator's file need not hold up the others.
            unanswered.append(error)
    if not tables:
        raise unanswered[0]
    notes += map(str, unanswered)
    votes = joined(tables, options, notes)
    if not validate.flag("sides", sides):
        votes = evolve(votes, sided=np.zeros(len(votes), bool))
    return votes, notes


def read_table(
    source: Any, notes: list[str], is_one_of_several: bool, options: dict[str, Any]
) -> Votes:
    """Return one source's votes, and add the reader's notes."""
    if not isinstance(source, Outcome):
        log = with_unvoted_items(read_log(source, **options))
        notes += [f"{log.source}: {note}" if is_one_of_several else note for note in log.notes]
        return log
    if options:
        raise InputError(f"{min(options)} is an option for reading a log, but the source is a run.")
    return source.vote_table(notes)


def read_noted_list(source: Any, options: dict[str, Any], notes: list[str]) -> LabelList:
    """Read a list with those of a log's options that apply to it, and add the reader's notes."""
    reading = {key: options[key] for key in ("exact_labels", "encoding") if key in options}
    listed = read_list(source, **reading)
    notes += [f"{listed.source}: {note}" for note in listed.notes]
    return listed


def joined(tables: Sequence[Votes], options: dict[str, Any], notes: list[str]) -> Votes:
    """Return one table. A file that was given twice, as week1.csv and week1.xlsx, counts once."""
    if len(tables) == 1:
        return tables[0]
    votes = join_tables(tables, _name_key(tables, options.get("exact_labels", False)))
    rows = np.column_stack([votes.left, votes.right, votes.share, votes.annotator, votes.case])
    is_kept, seen, end = np.ones(len(votes), bool), set(), 0
    for table in tables:
        start, end = end, end + len(table)
        content = rows[start:end].tobytes()
        if content in seen and len(np.unique(rows[start:end, :2], axis=0)) >= _NO_COINCIDENCE:
            is_kept[start:end] = False
            name = table.source if isinstance(table, VoteLog) else "A run"
            notes.append(f"{name} has just the same votes as an earlier source, and was left out.")
        seen.add(content)
    return votes if is_kept.all() else votes[is_kept]


def _name_key(tables: Sequence[Votes], is_exact: bool) -> Callable[[Any], str]:
    """Return what makes names in different tables the same."""
    spellings = [names for table in tables for names in (table.labels, table.annotator_names)]
    for key in () if is_exact else (_unpadded, _folded):
        # Where one table tells two spellings apart, they are two things.
        if all(len(set(map(key, names))) == len(names) for names in spellings):
            return key
    return str


def _folded(name: Any) -> str:
    return folded(str(name))


def _unpadded(name: Any) -> str:
    return unpadded(str(name))


def positions(names: Iterable[Any], known: Sequence[Any]) -> list[int | None]:
    """Return where each name stands among those known. A log's are text, in any letter case."""
    names = list(names)
    if not names:
        return []
    found: list[int | None] = [None] * len(names)
    for key in str, _folded, _unpadded:
        if None in found:
            places = {key(each): at for at, each in enumerate(known)}
            pairs = zip(names, found, strict=True)
            found = [places.get(key(name)) if at is None else at for name, at in pairs]
    return found


def position_of(name: Any, known: Sequence[Any], what: str) -> int:
    """Return where a name stands among those known, or say which were."""
    (at,) = positions([name], known)
    if at is None:
        hint = validate.nearest(name, map(str, known[:40]))
        raise InputError(f"{what} names {name!r}, which these votes do not. {hint}")
    return at


def with_unvoted_items(log: VoteLog) -> VoteLog:
    """A journal's items include those that have had no vote yet."""
    listed, seen = (log.journal or {}).get("labels") or (), set(log.labels)
    unvoted = [name for name in map(str, listed) if not {name, tidy(name)} & seen]
    return evolve(log, labels=[*log.labels, *unvoted])
