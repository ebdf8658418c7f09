"""The votes of whatever a user has: a run, a journal, a log, or a list of those."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from duelsim._support import validate
from duelsim._support.arrays import Floats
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
    """Return one table. A file that is an earlier save of another, or a copy, is left out."""
    if len(tables) == 1:
        return tables[0]
    votes = join_tables(tables, _name_key(tables, options.get("exact_labels", False)))
    shown = set(map(str, votes.labels))
    if others := sorted({str(label) for table in tables for label in table.labels} - shown):
        examples = ", ".join(repr(name[:30]) for name in others[:3])
        notes.append(
            f"Items that another file spells differently, and which were merged: {len(others):,} "
            f"({examples}). To keep them apart, pass --exact-labels."
        )
    # Irrational weights give each different vote its own number.
    columns = votes.left, votes.right, votes.share, votes.annotator, votes.case
    codes = np.sqrt(2) * columns[0] + sum(map(np.multiply, np.sqrt([3, 5, 7, 11]), columns[1:]))
    sizes = np.array([len(table) for table in tables])
    source = np.repeat(np.arange(len(tables)), sizes)
    contents = np.split(codes, sizes.cumsum()[:-1])
    is_kept = np.ones(len(tables), bool)
    for at in np.flatnonzero(sizes)[::-1]:
        table = tables[at]
        pairs = len(np.unique(table.left.astype(np.int64) * len(table.labels) + table.right))
        # A short log on few pairs would be found in a long one by chance.
        is_telling = (pairs >= _NO_COINCIDENCE) & (4 * sizes <= pairs * sizes[at])
        may_hold = is_kept & (sizes >= sizes[at]) & is_telling
        may_hold[at] = False
        holders = np.unique(source[codes == contents[at][0]])
        if any(may_hold[each] and _holds(contents[each], contents[at]) for each in holders):
            is_kept[at] = False
            name = table.source if isinstance(table, VoteLog) else "A run"
            notes.append(f"All the votes of {name} are in another source too, so it was left out.")
    return votes if is_kept.all() else votes[is_kept[source]]


def _holds(whole: Floats, part: Floats) -> bool:
    """Return whether all of the part's votes occur in the whole, in the same order."""
    remaining = iter(whole.tolist())
    return all(vote in remaining for vote in part.tolist())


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
        if "," in str(name) and None not in positions(str(name).split(","), known):
            hint = "Give each name by itself: in a list, or by repeating the option."
        raise InputError(f"{what} is {name!r}, but these votes have no such name. {hint}")
    return at


def with_unvoted_items(log: VoteLog) -> VoteLog:
    """A journal's items include those that have had no vote yet."""
    listed, seen = (log.journal or {}).get("labels") or (), set(log.labels)
    unvoted = [name for name in map(str, listed) if not {name, tidy(name)} & seen]
    return evolve(log, labels=[*log.labels, *unvoted])
