"""Finding a table's columns by name. Letter case, spaces and punctuation don't matter."""

import re
from collections.abc import Sequence

Required = Sequence[Sequence[str]]
"""The columns that a table needs, each with the names that it may have. The last holds text."""

_UNIT = re.compile(r"[(\[]\s*(s|secs?|seconds|[hms:.]*:[hms:.]*)\s*[)\]]")


def find_columns(header: Sequence[str], names: Sequence[str]) -> list[int]:
    """The columns of the first of `names` that is present, numbered ones included."""
    keys = [_key(cell) for cell in header]
    for name in map(_key, names):
        found = [index for index, key in enumerate(keys) if name in (key, key.rstrip("0123456789"))]
        if found:
            return found
    return []


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", "", _UNIT.sub("", name.casefold()))
