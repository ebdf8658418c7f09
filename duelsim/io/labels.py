"""The names of items, annotators and cases: which spellings are one, and which is shown."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from decimal import MAX_PREC, Context, Decimal
from itertools import compress
from typing import NamedTuple

import numpy as np

from duelsim._support.arrays import Ints
from duelsim.io.cells import GAPS, UNCALCULATED, to_number
from duelsim.io.named_columns import FRAME, Column
from duelsim.protocol.votes import NOBODY, numbered

_WHOLE_FLOAT = re.compile(r"-?\d+\.0+|-?\d\.\d+[eE]\+[01]?\d")
_NUMBER, _EXACT = re.compile(r"-?(\d+|\d*\.\d+)"), Context(MAX_PREC)
_LOST = re.compile(r"[-\N{EN DASH}\N{EM DASH}]|#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)")
_MERGES_SHOWN = 5


def folded(name: str) -> str:
    """Return what is left of a name without case, extra spaces, a last full stop or a ".0"."""
    if "." in name and _WHOLE_FLOAT.fullmatch(name):
        # Without an exponent, zeros in front stay: 007.0 is 007.
        number = f"{Decimal(name):f}" if "+" in name else name
        return number.rstrip("0").rstrip(".") if "." in number else number
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


def unpadded(name: str) -> str:
    """Return a folded name without the zeros that a spreadsheet drops from 007 and from 0.50."""
    text = folded(name)
    return f"{Decimal(text).normalize(_EXACT):f}" if _NUMBER.fullmatch(text) else text


class Names:
    """The distinct names in some columns, numbered in alphabetical order."""

    def __init__(self, columns: list[Column], exact: bool) -> None:
        self._key: Callable[[str], str] = str if exact else folded
        typed = sorted({name for column in columns for name in column.values} - {""})
        keys = list(map(self._key, typed))
        self._merged = _spellings(columns, typed, keys) if len(set(keys)) < len(keys) else []
        others = {name for group in self._merged for name in group[1:]}
        kept = [name not in others for name in typed]
        self.shown: list[str] = list(compress(typed, kept))
        self._by_key = dict(zip(compress(keys, kept), range(len(self.shown)), strict=True))
        self._as_typed = dict(zip(typed, map(self._by_key.__getitem__, keys), strict=True))

    def __contains__(self, name: str) -> bool:
        """Whether a name occurs in just this spelling."""
        return name in self._as_typed

    def number(self, name: str) -> int:
        """Return a name's number, and -1 if it is not one of these."""
        found = self._as_typed.get(name)
        return self._by_key.get(self._key(name), -1) if found is None else found

    def merge_note(self, what: str) -> list[str]:
        """Return a note of the spellings that were taken for one, if any were."""
        if not self._merged:
            return []
        shown = "; ".join(
            " and ".join(repr(name[:30]) for name in group[:3])
            for group in self._merged[:_MERGES_SHOWN]
        )
        return [
            f"{what} with several spellings, which were merged: {len(self._merged):,} ({shown}). "
            "To keep them apart, pass --exact-labels."
        ]


class Pairs(NamedTuple):
    """Each row's two items."""

    names: Names
    left: Ints
    right: Ints
    has_sides: bool
    """False where the log names only a winner, which then stands as the left item."""


def read_pairs(columns: dict[str, Column], has_sides: bool, exact: bool) -> Pairs:
    """Return the items in the columns, which are keyed by their roles."""
    first = columns["left" if has_sides else "winner"]
    second = columns["right" if has_sides else "loser"]
    lost = {""} if exact else {""} | _lost_names({*first.values, *second.values})
    for column in (first, second):
        is_lost = column.convert(lost.__contains__)
        advice = column.leave_out(is_lost)
        if column.cell(int(is_lost.argmax())):
            advice += " If it is an item's name, pass --exact-labels."
        if column.source == FRAME:
            advice += " pandas reads an item called NA as missing, unless keep_default_na=False."
        column.require(~is_lost, f"but every vote needs two items. {advice}")
    if not has_sides and not exact:
        _refuse_hidden_items(first, second)
    return Pairs(*number_items(first, second, exact), has_sides)


def _refuse_hidden_items(winner: Column, loser: Column) -> None:
    """A winner called "Tie" is an item if it also loses to another one."""
    won, lost = (
        each.convert(lambda word: folded(word) in ("tie", "draw")) for each in (winner, loser)
    )
    items = {folded(loser.cell(row)) for row in np.flatnonzero(lost & ~won).tolist()}
    winner.require(
        ~won | (~lost & winner.convert(lambda word: folded(word) in items)),
        "which hides one of the two items. Name both, and mark the tie in a column for --tie. If "
        "it is an item's name, pass --exact-labels.",
    )


def _spellings(columns: list[Column], names: list[str], keys: list[str]) -> list[list[str]]:
    """Return each group of names that share a key, led by the one to show."""
    uses: Counter[str] = Counter()
    for column in columns:
        uses.update(dict(zip(column.values, np.bincount(column.codes).tolist(), strict=True)))
    groups = defaultdict(list)
    for name, key in zip(names, keys, strict=True):
        groups[key].append(name)
    return [
        sorted(group, key=lambda name: (bool(_WHOLE_FLOAT.fullmatch(name)), -uses[name]))
        for group in groups.values()
        if len(group) > 1
    ]


def _lost_names(names: Collection[str]) -> set[str]:
    """Return the cells that stand where a name was lost: "#REF!", a dash, or NaN among numbers."""
    words = (name for name in names if name.lower() not in GAPS and to_number(name) is None)
    are_ids = len(names) > 3 and next(words, None) is None
    gaps = (name for name in names if name.lower() in GAPS) if are_ids else ()
    return {*filter(_LOST.fullmatch, names), *gaps}


def number_items(left: Column, right: Column, exact: bool) -> tuple[Names, Ints, Ints]:
    """Return the items' names, and each row's two items."""
    names = Names([left, right], exact)
    first, second = left.convert(names.number), right.convert(names.number)
    twice = np.flatnonzero(first == second).tolist()
    # If "a" meets "A", and no item meets itself, then spelling is what tells items apart.
    if twice and all(left.cell(row) != right.cell(row) for row in twice) and not exact:
        cells = (column.cell(row) for row in twice for column in (left, right))
        if not any(map(_WHOLE_FLOAT.fullmatch, cells)):
            return number_items(left, right, exact=True)
    return names, first, second


def number_annotators(
    columns: dict[str, Column], exact: bool, notes: list[str]
) -> tuple[list[str], Ints]:
    """Return the annotators' names, and each row's annotator or NOBODY."""
    if "annotator" not in columns:
        return [], np.full(len(next(iter(columns.values())).codes), NOBODY)
    names = Names([columns["annotator"]], exact)
    annotator = columns["annotator"].convert(names.number)
    notes += names.merge_note("Annotators")
    notes += columns["annotator"].count_note(annotator < 0, "name no annotator")
    return names.shown, annotator


def number_cases(columns: dict[str, Column]) -> tuple[list[str], Ints]:
    """Return the cases' names, and each row's case or NOBODY."""
    if "case" not in columns:
        return [], np.full(len(next(iter(columns.values())).codes), NOBODY)
    cells = columns["case"].values
    numbers, names = numbered(None if cell in ("", UNCALCULATED) else cell for cell in cells)
    return names, numbers[columns["case"].codes]


def spell_out(labels: list[str], pairs: list[tuple[Column, Column]]) -> list[str] | None:
    """Return the items' names in place of their ids, if the log gives each its own."""
    names = set()
    for ids, texts in pairs:
        width = len(texts.values)
        for code in np.unique(ids.codes * width + texts.codes).tolist():
            id_code, text_code = divmod(code, width)
            names.add((ids.values[id_code], texts.values[text_code]))
    name_of = dict(names)
    spelled = [name_of.get(label, "") for label in labels]
    is_one_to_one = len(name_of) == len(names) and len(set(filter(None, spelled))) == len(labels)
    return spelled if is_one_to_one else None
