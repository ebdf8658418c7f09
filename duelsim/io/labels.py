"""The names of items and annotators: which spellings are one name, and which of them is shown."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal
from itertools import compress

import numpy as np

from duelsim._support.arrays import Ints
from duelsim.errors import InputError
from duelsim.io.cells import GAPS, to_number
from duelsim.io.named_columns import Column

_WHOLE_FLOAT = re.compile(r"-?\d+\.0+|-?\d\.\d+[eE]\+[01]?\d")
_LOST = re.compile(r"[-\N{EN DASH}\N{EM DASH}]|#(N/A|DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!)")
_MERGES_SHOWN = 5
_LATIN, _EAST_ASIAN = ("Windows-1252", "Windows-1250"), ("CP932", "GB18030", "CP949")
_TWO_ACCENTS = re.compile(r"[^\0-\x7f]{2}")
_UNREAD = "\N{REPLACEMENT CHARACTER}"


def folded(name: str) -> str:
    """Return what is left of a name without case, extra spaces, a last full stop or a ".0"."""
    if "." in name and _WHOLE_FLOAT.fullmatch(name):
        # Without an exponent, zeros in front stay: 007.0 is 007.
        number = f"{Decimal(name):f}" if "+" in name else name
        return number.rstrip("0").rstrip(".") if "." in number else number
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".") or name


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


def lost_names(names: Collection[str]) -> set[str]:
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
    """Return the annotators' names, and each row's annotator or -1."""
    if "annotator" not in columns:
        return [], np.full(len(next(iter(columns.values())).codes), -1)
    names = Names([columns["annotator"]], exact)
    annotator = columns["annotator"].convert(names.number)
    notes += names.merge_note("Annotators")
    notes += columns["annotator"].count_note(annotator < 0, "name no annotator")
    return names.shown, annotator


def spell_out(labels: list[str], pairs: list[tuple[Column, Column]]) -> list[str] | None:
    """Return the items' names in place of their ids, if the log gives each its own."""
    names = {
        (ids.values[code // len(texts.values)], texts.values[code % len(texts.values)])
        for ids, texts in pairs
        for code in np.unique(ids.codes * len(texts.values) + texts.codes).tolist()
    }
    name_of = dict(names)
    spelled = [name_of.get(label, "") for label in labels]
    is_one_to_one = len(name_of) == len(names) and len(set(filter(None, spelled))) == len(labels)
    return spelled if is_one_to_one else None


def check_legible(labels: Iterable[str], encodings: Sequence[str], source: str) -> list[str]:
    """Refuse labels that the first of these guesses may have garbled, or else return a note."""
    accented = [label for label in labels if not label.isascii()] if encodings else []
    if not accented:
        return []
    used, *rivals = encodings

    def read_as(encoding: str, label: str) -> str:
        return label.encode(used, "replace").decode(encoding, "replace")

    is_utf8 = [_UNREAD not in read_as("utf-8", label) for label in accented]
    if 2 * sum(is_utf8) >= len(accented):  # As "MÃ¼ller" is.
        raise InputError(
            f"{source} seems to be UTF-8 with a stray byte, which garbles its labels. --encoding "
            f"utf-8 finds the line. If the file is really {used}, pass that."
        )
    if used in _LATIN and all(map(_TWO_ACCENTS.search, accented)):
        # Few Latin names are like that, but any East Asian one that is read as Latin is.
        rivals += [
            each
            for each in _EAST_ASIAN
            if each not in rivals and all(_UNREAD not in read_as(each, x) for x in accented)
        ]
    for label in accented:
        if any(read_as(rival, label) != read_as(used, label) for rival in rivals):
            readings = (f"{read_as(each, label)[:30]!r} in {each}" for each in (used, *rivals))
            raise InputError(
                f"{source} is not UTF-8, and its encoding is ambiguous: one label is "
                f"{' or '.join(readings)}. Save it as UTF-8, or name its encoding with --encoding, "
                "or for a matrix with the option encoding."
            )
    return [
        f"The file was read as {used}. If a label such as {min(accented)[:30]!r} looks wrong, "
        "pass --encoding."
    ]
