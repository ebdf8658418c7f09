"""Open a table in any format that duelsim reads, going by its content."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from duelsim._support.files import FilePath
from duelsim.io.grid import Grid, text_grid, workbook_grid
from duelsim.io.journal_votes import read_journal
from duelsim.io.named_columns import Table
from duelsim.io.records import json_table, parquet_table
from duelsim.io.text import MAX_TEXT_BYTES, decode, likely_encodings, read_bytes

_JSON = re.compile(r"\s*(\{|\[\s*[{\[\]])")


class TableFile(NamedTuple):
    content: Grid | Table
    """A grid where the header is yet to be found."""
    guessed_encodings: Sequence[str] = ()
    """The one that was used and its rivals, if the text is not Unicode and the user did not say."""
    journal: dict[str, Any] | None = None
    """The latest run's settings, if the file is a live run's journal."""


def open_table(
    path: FilePath,
    is_name: Callable[[str], bool],
    encoding: str | None,
    sheet: str | None,
    max_bytes: int = MAX_TEXT_BYTES,
) -> TableFile:
    """``is_name`` tells whether a cell is a likely name for a column."""
    data, source = read_bytes(path, max_bytes), str(path)
    if data.startswith(b"PK\x03\x04"):
        return TableFile(workbook_grid(data, source, sheet))
    if data.startswith(b"PAR1\x15"):
        return TableFile(parquet_table(data, source))
    likely = [encoding] if encoding else likely_encodings(data)
    guessed = [] if encoding or likely[0].lower().startswith(("utf", "ascii")) else likely
    text = decode(data, likely[0], source)
    del data
    is_named_json = source.endswith((".json", ".jsonl", ".ndjson")) and text.strip()
    if not _JSON.match(text) and not is_named_json:
        return TableFile(text_grid(text, source, is_name), guessed)
    if journal := read_journal(text, source):
        return TableFile(journal[0], journal=journal[1])
    return TableFile(json_table(text, source, is_name), guessed)
