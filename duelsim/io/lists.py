"""Read a list of items or of annotators: labels in the first column, and anything beside them."""

import re
from itertools import pairwise
from os import PathLike
from typing import Any

from attrs import frozen

from duelsim._support.arrays import Floats
from duelsim.errors import InputError
from duelsim.io.cells import GAPS, tidy, to_number
from duelsim.io.column_names import plain
from duelsim.io.labels import folded
from duelsim.io.named_columns import Column, NamedColumns, read_columns, read_numbers
from duelsim.io.records import frame_table
from duelsim.io.table_file import TableFile, open_table, refuse_totals
from duelsim.io.text import Grid, Row, head_rows, split_rows, trimmed

_NOUN = (
    "item|label|name|id|title|essay|script|entry|entries|candidate|model|option|file|student|owner"
    "|teacher|annotator|judge|rater|worker|reviewer|marker|grader|assessor|participant|person"
)
_HEADER_WORD = re.compile(f"({_NOUN}|full)?({_NOUN})s?(number|no|nr)?")
_SURE_HEADERS = ("label", "name", "item", "annotator")
"""Nothing is called so, whereas "teacher" may be one of a list of jobs."""
_PREAMBLE = ("# ", "sep=")
_NAME_SEPARATOR = re.compile("[;|]")
_TITLES = 6
"""The header is among so many first rows."""


@frozen(eq=False)
class LabelList:
    """Labels in the order of the file, and a cell for each in every other column."""

    source: str
    labels: list[str]
    notes: list[str]
    _others: list[Column]

    @property
    def columns(self) -> dict[str, list[str]]:
        """The other columns as text. With no header, they are "column 2" and so on."""
        return {each.name: [each.values[code] for code in each.codes] for each in self._others}

    def names_in(self, column: str) -> list[list[str]]:
        """Return each label's names in a column such as ``owner``, which the list may lack."""
        found: list[list[str]] = [[] for _ in self.labels]
        for name, cells in self.columns.items():
            if re.fullmatch(rf"{plain(column)}s?\d*", plain(name)):  # As "Owners" or "owner 2".
                for names, cell in zip(found, cells, strict=True):
                    names += filter(None, map(str.strip, _NAME_SEPARATOR.split(cell)))
        return found

    def numbers(self) -> dict[str, Floats]:
        """Return the columns of mostly numbers, with NaN for gaps. A stray word is an error."""
        numeric = list(filter(_is_numeric, self._others))
        for column in numeric:
            _refuse_thousands_points(column)
        return {each.name: read_numbers(each) for each in numeric}


def read_list(
    source: Any,
    *,
    header: bool | None = None,
    exact_labels: bool = False,
    encoding: str | None = None,
    sheet: str | None = None,
) -> LabelList:
    """Read a path or a DataFrame. ``header`` says whether a file's first row names its columns."""
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        if source.index.name is None and source.index.dtype.kind not in "iu":
            source = source.rename_axis("label")
        file = TableFile(frame_table(source))
    elif isinstance(source, str | PathLike):
        file = open_table(source, _is_header_word, encoding, sheet, split=_split_list)
    else:
        kind = type(source).__name__
        raise InputError(f"The list is a {kind}, but must be a path or a DataFrame.")
    table = _list_table(file.content, header) if isinstance(file.content, Grid) else file.content
    columns = list(read_columns(table, table.header).values()) if table.header else []
    if not columns or not len(columns[0].codes):
        raise InputError(f"{table.source} lists nothing. Write a label or a name on each line.")
    first, *others = columns
    first.require_plain_cells()
    for column in others:
        column.require_values()
    first.require(first.convert(bool), "but every row needs a label in its first column.")
    labels = [first.values[code] for code in first.codes.tolist()]
    if not exact_labels:
        labels = [label.replace("\N{NO-BREAK SPACE}", " ") for label in labels]
    named = [column.name for column in others if plain(column.name) not in ("owner", "owners")]
    if {"left", "right", "winner"} <= {plain(column.name) for column in columns}:
        raise InputError(
            f"{table.source} has the columns of a vote log, but a list was expected here. Give "
            "the list of items first, and the votes after it."
        )
    if any(plain(name) in ("item", "label") for name in named) or (
        not _is_header_word(first.name) and any(map(_is_header_word, named))
    ):
        table.notes.append(f"The labels were taken from the first column, {first.name}.")
    _refuse_repeats(first, labels, exact_labels)
    names = (cell for column in columns for cell in column.values)
    return LabelList(table.source, labels, table.notes + file.encoding_note(names), others)


def _is_header_word(cell: str) -> bool:
    return _HEADER_WORD.fullmatch(plain(cell)) is not None


def _is_numeric(column: Column) -> bool:
    is_filled = column.convert(lambda cell: cell.lower() not in GAPS)
    # Marks between thousands are left for read_numbers to judge.
    is_number = column.convert(lambda cell: to_number(re.sub(r"[\s',.]", "", cell)) is not None)
    return bool(2 * is_number.sum() > is_filled.sum())


def _refuse_thousands_points(column: Column) -> None:
    """Beside 310, and with no plainer decimal, 1.250 may well be over a thousand."""
    has_hundreds = any(re.fullmatch(r"-?\d{3}", cell) for cell in column.values)
    pointed = [cell for cell in column.values if "." in cell]
    if has_hundreds and all(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell) for cell in pointed):
        column.require(
            column.convert(lambda cell: "." not in cell),
            "which is ambiguous: the point could mark decimals or thousands. Write nothing "
            "between thousands, or give a decimal one more 0.",
        )


def _split_list(text: str, source: str, is_name: Any) -> Grid:
    """Split at the separator that the header or every row holds. Spaces are part of a label."""
    heads = {mark: head_rows(text, mark, source) for mark in "\t;,|"}

    def fit(mark: str) -> tuple[int, float]:
        rows = [cells for _, cells in heads[mark]]
        names = max(
            (sum(map(is_name, cells)) for cells in rows[:_TITLES] if len(cells) > 1), default=0
        )
        return names, sum(len(cells) > 1 for cells in rows) / max(len(rows), 1)

    best = max(heads, key=fit)
    names, split_share = fit(best)
    has_lone_header = any(len(cells) == 1 and is_name(cells[0]) for _, cells in heads[best][:1])
    # In a list of one column, some labels may hold commas.
    separator = best if names or (split_share > 0.5 and not has_lone_header) else "\t"
    return Grid(source, lambda: split_rows(text, separator, source), heads[separator])


def _list_table(grid: Grid, has_header: bool | None) -> NamedColumns:
    """Return the rows under any title and header, from the first column that is not blank."""
    grid.require_values()
    rows = [(line, trimmed(cells)) for line, cells in grid.rows() if not cells[0].startswith("```")]
    if not rows:
        return NamedColumns(grid.source, [], lambda _: iter(()))
    notes: list[str] = []
    if titles := _count_titles(rows) if has_header is not False else 0:
        notes.append(f"What stands above line {rows[titles][0]} was taken for a title.")
        rows = rows[titles:]
    margin = min(next(at for at, cell in enumerate(cells) if cell) for _, cells in rows)
    rows = [(line, cells[margin:]) for line, cells in rows]
    if _starts_with_index(rows):
        rows = [(line, cells[1:]) for line, cells in rows]
    if has_header is None:
        has_header = _has_header(rows, notes)
    names = [tidy(name) for name in rows.pop(0)[1]] if has_header else []
    body = [(line, cells) for line, cells in rows if cells != names]
    width = max([len(names), *(len(cells) for _, cells in body)])
    if body and len(body[-1][1]) > 1:
        refuse_totals(grid.source, *body[-1])
    if not has_header and any(to_number(cell) is None for cell in rows[0][1][1:] if cell):
        notes.append("With no header, no column counts as the owner. Name the columns to use them.")
    for line, cells in body:
        if has_header and len(cells) > len(names):
            raise InputError(
                f"{grid.source}, line {line}: the row has {len(cells)} cells, but the header has "
                f"{len(names)}. Name every column. A cell that holds the separator needs "
                "quotation marks."
            )
        cells += [""] * (width - len(cells))
    header = [name or f"column {at + 1}" for at, name in enumerate(names or [""] * width)]

    def picked(positions: list[int]) -> Any:
        return ((line, [cells[at] for at in positions]) for line, cells in body)

    return NamedColumns(grid.source, header, picked, notes=notes)


def _count_titles(rows: list[Row]) -> int:
    """Titles stand above a header that is wider than they are, or is set off by a blank line."""
    words = {0: sum(map(_is_header_word, rows[0][1]))}
    widest = 0
    for at, ((line_above, above), (line, cells)) in enumerate(pairwise(rows[:_TITLES]), 1):
        if not above[0].startswith(_PREAMBLE):
            widest = max(widest, sum(map(bool, above)))
        width = sum(map(bool, cells))
        if width > widest or (width == widest and line > line_above + 1):
            words[at] = sum(map(_is_header_word, cells))
    return max(words, key=words.__getitem__)


def _starts_with_index(rows: list[Row]) -> bool:
    """Whether the first column is the nameless one in which pandas or R numbers the rows."""
    (_, top), *body = rows
    is_nameless = top[0] in ("", "Unnamed: 0") and len(top) > 1 and _is_header_word(top[1])
    return is_nameless and all(cells[0].isdecimal() for _, cells in body)


def _has_header(rows: list[Row], notes: list[str]) -> bool:
    """Tell by the columns beside the labels if they can, and else by the first cell's word."""
    (line, top), *body = rows
    is_word = [_is_header_word(cell) for cell in top]
    if not top[0] or (is_word[0] and any(is_word[1:])):
        return True
    for at, cell in enumerate(top[1:], 1):
        below = {cells[at] for _, cells in body if cells[at:] and cells[at].lower() not in GAPS}
        if below and cell.lower() not in GAPS and None not in map(to_number, below):
            if to_number(cell) is None:
                return True
            if not is_word[0]:  # Or else the columns are named by years, say.
                return False
        # In a column of "teacher" and "student", the first is no header.
        is_word[at] &= not any(map(_is_header_word, below))
    if plain(top[0]) in _SURE_HEADERS:
        return True
    if any(is_word):
        notes.append(
            f"Line {line}, which starts with {top[0][:30]!r}, was taken for a header. If it "
            "belongs to the list, put a header above it that starts with the word label."
        )
    else:
        notes.append(
            f"Line {line}, which starts with {top[0][:30]!r}, was taken for the first of the "
            "list. If it is a header, make its first word label."
        )
    return any(is_word)


def _refuse_repeats(column: Column, labels: list[str], exact: bool) -> None:
    """Labels that differ only in spelling are repeats too, since a log would merge them."""
    first_row: dict[str, int] = {}
    for row, label in enumerate(labels):
        earlier = first_row.setdefault(label if exact else folded(label), row)
        if earlier != row:
            here, there = (f"{column.row_word} {column.row_numbers[at]}" for at in (row, earlier))
            apart = "" if labels[earlier] == label else ", or pass --exact-labels"
            raise InputError(
                f"{column.source}, {here}: {label[:80]!r} repeats {labels[earlier][:80]!r} of "
                f"{there}, but labels must differ. Delete or rename one{apart}."
            )
