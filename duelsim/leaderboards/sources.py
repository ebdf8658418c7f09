"""The votes of whatever a user has: a run, a journal, a log, or a list of those."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from duelsim._support import validate
from duelsim.engine.outcome import Outcome
from duelsim.errors import InputError
from duelsim.io.cells import tidy
from duelsim.io.labels import folded
from duelsim.io.lists import LabelList, read_list
from duelsim.io.vote_log import VoteLog, read_log
from duelsim.protocol.votes import Votes, join_tables


def read_votes(source: Any, sides: bool = True, **options: Any) -> tuple[Votes, list[str]]:
    """Return one table of the votes, and the reader's notes. The options are those of a log."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not sources:
        raise InputError("The list of logs is empty.")
    notes: list[str] = []
    tables = read_tables(sources, notes, len(sources) > 1, options)
    votes = joined(tables, is_exact=options.get("exact_labels", False))
    if not validate.flag("sides", sides):
        votes = evolve(votes, sided=np.zeros(len(votes), bool))
    return votes, notes


def read_tables(
    sources: Iterable[Any], notes: list[str], is_one_of_several: bool, options: dict[str, Any]
) -> list[Votes]:
    """Return each source's votes, and add the reader's notes."""
    tables: list[Votes] = []
    for each in sources:
        if not isinstance(each, Outcome):
            tables.append(log := with_unvoted_items(read_log(each, **options)))
            notes += [f"{log.source}: {note}" if is_one_of_several else note for note in log.notes]
        elif options:
            raise InputError(
                f"{min(options)} is an option for reading a log, but the source is a run."
            )
        else:
            tables.append(each.vote_table(notes))
    return tables


def read_noted_list(source: Any, options: dict[str, Any], notes: list[str]) -> LabelList:
    """Read a list with those of a log's options that apply to it, and add the reader's notes."""
    reading = {key: options[key] for key in ("exact_labels", "encoding") if key in options}
    listed = read_list(source, **reading)
    notes += [f"{listed.source}: {note}" for note in listed.notes]
    return listed


def joined(tables: Sequence[Votes], is_exact: bool) -> Votes:
    """Return one table. Unless ``is_exact``, names are the same in any letter case or spacing."""
    if len(tables) == 1:
        return tables[0]
    spellings = [names for table in tables for names in (table.labels, table.annotator_names)]
    for key in () if is_exact else (_unpadded, _folded):
        # Where one table tells two spellings apart, they are two things.
        if all(len(set(map(key, names))) == len(names) for names in spellings):
            return join_tables(tables, key)
    return join_tables(tables, str)


def _folded(name: Any) -> str:
    return folded(str(name))


def _unpadded(name: Any) -> str:
    """A spreadsheet opens 007 as 7, and saves it so."""
    text = _folded(name)
    return text.lstrip("0") if text.isdecimal() else text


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
