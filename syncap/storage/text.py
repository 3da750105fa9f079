"""Users' text files."""

import gzip
import zlib
from pathlib import Path

from syncap.errors import SyncapError

MAX_BYTES = 512 * 2**20
"""The largest annotation or sentence file, after decompression: 20 times MSR-VTT's."""


def read_text(path: Path) -> str:
    """The text of a UTF-8 file, gunzipped if its name ends in .gz. Every line ends in `\\n`."""
    try:
        check_size(path, path.stat().st_size)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        check_size(path, len(data))
        text = data.decode("utf-8-sig")
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SyncapError(f"Can't read {path}: {cause}. Check the path and the file.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise SyncapError(
            f"{path}, line {line}, is not UTF-8 text. Save the file with the encoding UTF-8 "
            "(in Excel: 'CSV UTF-8', or .xlsx)."
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_size(path: Path, size: int) -> None:
    """Refuse a file that holds `size` bytes, if that is past the limit."""
    if size > MAX_BYTES:
        raise SyncapError(
            f"{path} holds more than the limit of {MAX_BYTES >> 20} MiB. "
            "Divide it into several files."
        )


def content_suffix(path: Path) -> str:
    """The lower-case suffix that says what a file holds: `.csv` for `a.CSV.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
