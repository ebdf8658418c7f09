"""Write the files that users name, so that none of theirs is lost."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from duelsim.errors import InputError

FilePath = str | os.PathLike[str]
_START_BYTES = 512


def check_free(
    path: FilePath,
    force: bool,
    *suffixes: str,
    signature: str | None = None,
    others: Iterable[FilePath | None] = (),
) -> Path:
    """Return the path if it may be written: it is new, is forced, or starts with ``signature``.

    It must end in any ``suffixes``, lest swapped arguments cost someone a file, and may never be
    one of the ``others`` that the same command reads or writes.
    """
    file = Path(path).expanduser()
    for other in (Path(each).expanduser() for each in others if each):
        if other.exists() and file.exists() and file.samefile(other):
            raise InputError(f"{file} is the input itself. Write to another file.")
        if other.resolve() == file.resolve():
            raise InputError(f"{file} is named twice. Give each output a file of its own.")
    if suffixes and file.suffix.lower() not in suffixes:
        ending = " or ".join(suffixes)
        raise InputError(f"The file to write is {file}, but its name must end in {ending}.")
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name a file in it.")
    if force or not os.path.lexists(file):
        return file
    if signature is None:
        raise InputError(f"{file} exists. Choose another name, or replace it with --force.")
    with file.open("rb") as stream:
        start = stream.read(_START_BYTES)
    if start and signature.encode() not in start:
        raise InputError(
            f"{file} exists, and duelsim did not write it. Move it, or replace it with --force "
            "(in Python, force=True)."
        )
    return file


@contextmanager
def replacing(path: Path, encoding: str | None = "utf-8") -> Iterator[IO[Any]]:
    """Open a file that takes its place only when it is complete; for bytes, with no encoding."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w" if encoding else "wb", -1, encoding, newline=encoding and "") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
