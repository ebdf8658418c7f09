"""Read a user's file as bytes or as text, however their system saved it."""

import gzip
import io
import zlib
from os import PathLike
from pathlib import Path

from duelsim._support.files import FilePath
from duelsim.errors import InputError

MAX_TEXT_BYTES = 500_000_000
_ENCODINGS = "utf-8 utf-8-sig utf-16 cp1252 cp1250 cp1251 cp932 gb18030 cp949 ascii"
_WESTERN = "Windows-1252"


def existing_file(path: FilePath, max_bytes: int) -> Path:
    """Return the path of a file that is there and is not too large."""
    if not isinstance(path, str | PathLike):
        raise InputError(f"path is {path!r}, but it must be the name of a file.")
    file = Path(path).expanduser()
    if not file.exists():
        raise InputError(f"There is no file {file}. It was looked for at {file.absolute()}.")
    if file.is_dir():
        raise InputError(f"{file} is a folder. Name a file in it.")
    check_size(file.stat().st_size, max_bytes, f"{file} holds")
    return file


def check_size(size: int, max_bytes: int, subject: str) -> None:
    """Refuse a size past the limit, in a sentence that starts with ``subject``."""
    if size > max_bytes:
        raise InputError(
            f"{subject} {size / 1e6:,.0f} MB, but the limit for a file of this kind is "
            f"{max_bytes / 1e6:,.0f} MB."
        )


def read_bytes(path: FilePath, max_bytes: int) -> bytes:
    """Return a file's bytes, unpacked if it is gzipped."""
    data = existing_file(path, max_bytes).read_bytes()
    if data.startswith(b"\x1f\x8b"):
        try:
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(max_bytes + 1)
        except (OSError, EOFError, zlib.error) as error:
            raise InputError(f"{path} is a damaged gzip file: {error}.") from None
        check_size(len(data), max_bytes, f"{path} unpacks to over")
    return data


def likely_encodings(data: bytes) -> list[str]:
    """Return the likeliest encoding, which for valid UTF-8 is UTF-8, and then its close rivals."""
    import chardet

    # The whole file is judged, since its first accent may come late.
    found = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=_ENCODINGS.split(), max_bytes=len(data) + 1
    )
    best = found[0]["confidence"]
    # The commonest code page stays in the running for longer: "Hélène" scores as Slovak.
    return [
        each["encoding"] or "utf-8"
        for each in found
        if each["confidence"] >= (best / 2 - 0.002 if each["encoding"] == _WESTERN else 0.75 * best)
    ]


def decode(data: bytes, encoding: str, source: str) -> str:
    """Return the text, without a byte-order mark."""
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: the byte {data[error.start]:#x} is not plain text in "
            f"{encoding}. Mend it, or save the file as text in UTF-8."
        ) from None
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"encoding is {encoding!r}, but it must name one, such as utf-8 or cp1250."
        ) from None
    if "\0" in text:
        raise InputError(f"{source} is not plain text. Unpack it, or save it as text in UTF-8.")
    return text.removeprefix("\N{ZERO WIDTH NO-BREAK SPACE}")


def read_text(path: FilePath, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a file in UTF-8, UTF-16 or one of Windows' common code pages."""
    data = read_bytes(path, max_bytes)
    likely = likely_encodings(data)
    # A scenario has no option for its encoding, so a close call goes to the commonest.
    return decode(data, _WESTERN if _WESTERN in likely else likely[0], str(path))
