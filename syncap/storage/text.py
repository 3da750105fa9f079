"""Users' text files, and the limits that keep any input from exhausting memory."""

import gzip
import logging
import re
import zlib
from functools import cache
from pathlib import Path
from typing import IO

import chardet

from syncap.errors import SyncapError

MAX_BYTES = 512 * 2**20
"""The largest annotation or sentence file, after decompression: 20 times MSR-VTT's."""
MAX_ITEMS = 10_000_000
"""The most lines, cells or JSON values in a file: each takes far more memory than its bytes."""
MAX_LINE = 2**20
"""The most characters in a line of a table, of sentences or of word vectors."""

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SAVE_AS_UTF8 = "Save the file with the encoding UTF-8 (in Excel: 'CSV UTF-8', or .xlsx)."


def read_text(path: Path) -> str:
    """The text of a file, gunzipped if its name ends in .gz. Every line ends in `\\n`."""
    try:
        check_size(path, path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            return read_stream(file, path)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SyncapError(f"Can't read {path}: {cause}. Check the path and the file.") from error


def read_stream(file: IO[bytes] | gzip.GzipFile, name: Path | str) -> str:
    """The text of an open file in UTF-8, UTF-16 or Windows-1252. Every line ends in `\\n`."""
    data = file.read(MAX_BYTES + 1)
    check_size(name, len(data))
    encoding = chardet.detect(
        data,
        max_bytes=MAX_BYTES,
        compat_names=False,
        include_encodings=_ENCODINGS,
        no_match_encoding="utf-8",
    )["encoding"]
    if encoding is None:
        raise SyncapError(f"{name} holds binary data, not text. {_SAVE_AS_UTF8}")
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SyncapError(
            f"{name}, line {line}, is not UTF-8, UTF-16 or Windows-1252 text. {_SAVE_AS_UTF8}"
        ) from error
    if encoding == "cp1252" and (found := re.search(r"[^\0-\x7f]", text)):
        _warn_of_windows_1252(name, text[max(found.start() - 15, 0) : found.end() + 15])
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path) -> list[str]:
    """A file's lines, without their ends."""
    return split_lines(read_text(path), path)


def split_lines(text: str, name: Path | str) -> list[str]:
    """The lines of `text`, if their number and lengths are within the limits."""
    check_count(name, text.count("\n"), "lines")
    lines = text.removesuffix("\n").split("\n") if text else []
    if lines and len(longest := max(lines, key=len)) > MAX_LINE:
        raise long_line(name, lines.index(longest) + 1)
    return lines


def long_line(name: Path | str, number: int) -> SyncapError:
    """The refusal of a line that is past the limit."""
    return SyncapError(
        f"{name}, line {number}, is longer than the limit of {MAX_LINE:,} characters. "
        "Give each sentence, row or word a line of its own."
    )


def check_size(name: Path | str, size: int) -> None:
    """Refuse a file that holds `size` bytes, if that is past the limit."""
    if size > MAX_BYTES:
        raise SyncapError(
            f"{name} holds more than the limit of {MAX_BYTES >> 20} MiB, once unpacked. "
            "Divide it into several files."
        )


def check_count(name: Path | str, count: int, items: str) -> None:
    """Refuse a file that holds `count` lines, cells or values, if that is past the limit."""
    if count > MAX_ITEMS:
        raise SyncapError(
            f"{name} holds more than the limit of {MAX_ITEMS:,} {items}. "
            "Remove what is not used, or divide it into several files."
        )


def content_suffix(path: Path) -> str:
    """The lower-case suffix that says what a file holds: `.csv` for `a.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@cache  # A file may be read several times, and is spoken of once.
def _warn_of_windows_1252(name: Path | str, sample: str) -> None:
    """Most bytes decode as Windows-1252, so only the user can tell if it is the right one."""
    logging.getLogger("syncap").warning(
        "%s is read as Windows-1252, as in %r. If that looks wrong, save it as UTF-8.", name, sample
    )
