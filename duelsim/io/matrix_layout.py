"""Find a matrix in a grid: its cells, and the labels along the top, down the side, or both."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

from duelsim.errors import InputError
from duelsim.io.cells import GAPS, tidy, to_number
from duelsim.io.grid import Grid, trimmed, usual_width

_MOST_NOTES = 1000


class Row(NamedTuple):
    line: int
    cells: list[str]


class Layout(NamedTuple):
    rows: list[Row]
    """A square of cells, without labels."""
    own_columns: Sequence[int]
    """The column of each row's item."""
    labels: list[str] | None
    is_certain: bool
    """Whether rows and columns name the same items, as those of no other table do."""
    is_whole: bool
    """Whether no row was passed over as a title or a note."""


def find_layout(grid: Grid) -> Layout:
    """Return the matrix, or say why the grid holds none."""
    source = grid.source
    rows = _table_rows(grid)
    _clear_right_edge([row.cells for row in rows])
    has_top, has_side = _find_labels([row.cells for row in rows])
    top = rows.pop(0) if has_top else None
    side = [row.cells.pop(0) for row in rows] if has_side else None
    n = len(rows)
    if not rows or n != len(rows[0].cells):
        raise InputError(
            f"{source} has {n} rows of {len(rows[0].cells) if rows else 0} numbers, but a matrix "
            "must be square: a row and a column for each item, and no totals."
        )
    if side is not None and "" in side:
        raise InputError(f"{source}, line {rows[side.index('')].line}: the row has no label.")
    own_columns: Sequence[int] = range(n)
    if top is not None and side is not None:
        own_columns = _match_labels(side, Row(top.line, top.cells[1:]), source)
    is_whole = grid.head[0][0] == (top or rows[0]).line and grid.head[-1][0] <= rows[-1].line
    labels = side or (top.cells if top else None)
    return Layout(rows, own_columns, labels, has_top and has_side and n > 1, is_whole)


def _table_rows(grid: Grid) -> list[Row]:
    """Return the rows of numbers and any header, all of one width, without titles or notes."""
    rows: list[Row] = []
    typed = {}
    most_rows = _MOST_NOTES
    for line, cells in grid.rows():
        most_rows = max(most_rows, len(cells) + _MOST_NOTES)
        if len(rows) > most_rows:
            raise InputError(f"{grid.source} has far more rows than columns, so it is no matrix.")
        # Interned, because a large table of short numbers repeats them.
        rows.append(Row(line, [sys.intern(tidy(cell)) for cell in trimmed(cells)]))
        typed[line] = len(cells)
    numeric = [at for at, row in enumerate(rows) if _holds_numbers(row.cells)]
    if not numeric:
        raise InputError(
            f"{grid.source} holds no rows of numbers. A matrix has a row and a column for each "
            "item, with cells separated by commas, semicolons, tabs or spaces."
        )
    # Blank cells at the end of a row count as far as some row, or the header, has filled ones.
    edge = max(len(row.cells) for row in rows[max(numeric[0] - 1, 0) : numeric[-1] + 1])
    width = usual_width(min(typed[rows[at].line], edge) for at in numeric)
    first = next(at for at in numeric if len(rows[at].cells) >= min(width, max(2, width - 1)))
    table, below = rows[first : numeric[-1] + 1], rows[numeric[-1] + 1 :]
    # An item that never won has a row that is blank but for its label.
    labels = set(rows[max(first - 1, 0)].cells) - {row.cells[0] for row in table}
    table += [row for row in below if len(row.cells) == 1 and row.cells[0] in labels and first]
    margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in table)
    if first and _could_be_header(rows[first - 1].cells[margin:], width - margin):
        table.insert(0, rows[first - 1])
    has_labels_last = {row.cells[-1] for row in table[1:]} == set(table[0].cells[margin:])
    is_short = len(table[0].cells) == width - 1 and not has_labels_last
    if is_short and not any(map(_is_fraction, table[0].cells)) and table[0].cells[margin]:
        table[0].cells.insert(margin, "")  # R and pandas print no corner.
    has_blanks = width == 2 or any("" in row.cells[margin:] for row in table)
    for line, cells in table:
        # A blank diagonal ends one row early, with or without a last separator.
        if typed[line] + has_blanks >= width:
            cells += [""] * (width - len(cells))
        if len(cells) != width:
            raise InputError(
                f"{grid.source}, line {line}: the row has {len(cells)} cells, but the others have "
                f"{width}. Give every row a cell for each item."
            )
        del cells[:margin]
    return table


def _holds_numbers(cells: list[str]) -> bool:
    filled = [cell for cell in cells[:20] if cell.lower() not in GAPS]
    numbers = sum(to_number(cell) is not None for cell in filled)
    is_comment = cells[0] == "#" and not any(map(_is_fraction, filled))
    return numbers > 0 and 2 * numbers >= len(filled) and not is_comment


def _could_be_header(cells: list[str], width: int) -> bool:
    if not cells or cells[0].split(" ")[0] == "#":
        return False
    return max(2, width - 1) <= len(cells) <= width and all(cells[1:])


def _clear_right_edge(rows: list[list[str]]) -> None:
    """Move a last column of labels to the front, and drop any of remarks."""
    while len(rows[0]) > max(2, len(rows) - 1) and len(rows) > 2:
        last = [row[-1] for row in rows[1:]]
        if any(map(_is_fraction, last)) or not _are_labels(last, expected=False):
            return
        ends = [row.pop() for row in rows]
        if sorted(last) == sorted(rows[0]):
            for row, label in zip(rows, ends, strict=True):
                row.insert(0, label)
            return


def _find_labels(rows: list[list[str]]) -> tuple[bool, bool]:
    """Return whether the first row, and the first column, hold labels. Those may be numbers."""
    top, side = rows[0], [row[0] for row in rows]
    if top[1:] == side[1:] and len(set(top[1:])) > 1:
        return True, True  # Chances that mirror each other would all be 0.5.
    has_corner = to_number(top[0]) is None and len(rows) == len(top) == len(set(top)) > 1
    has_top = _are_labels(top[1:], expected=has_corner or len(rows) > len(top))
    return has_top, _are_labels(side[has_top:], expected=len(top) > len(rows) - has_top)


def _are_labels(cells: list[str], expected: bool) -> bool:
    words = [cell for cell in cells if to_number(cell) is None and cell.lower() not in GAPS]
    fractions = sum(map(_is_fraction, cells))
    return len(words) > fractions or (expected and not fractions)


def _is_fraction(cell: str) -> bool:
    return not cell.isdigit() and to_number(cell) is not None


def _match_labels(side: list[str], top: Row, source: str) -> Sequence[int]:
    """Return the column of each row's item."""
    column = {label.casefold(): at for at, label in enumerate(top.cells)}
    if len(column) == len(side):  # Case matters only where it tells items apart.
        column = {label: column[label.casefold()] for label in side if label.casefold() in column}
    else:
        column = {label: at for at, label in enumerate(top.cells)}
    if side == top.cells or top.cells == [str(at) for at in range(len(side))] != sorted(side):
        return range(len(side))  # pandas numbers the columns when only the rows have names.
    if missing := [label for label in side if label not in column]:
        raise InputError(
            f"{source}, line {top.line}: no column has the row label {missing[0]!r}. "
            "Rows and columns must name the same items."
        )
    return [column[label] for label in side]
