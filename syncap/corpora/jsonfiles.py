"""Users' JSON and JSON Lines files. Numbers stay text, as they were typed."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.storage.text import check_count, read_text

MAX_DEPTH = 100

_NESTING = (dict, list)
_VISIBLE = re.compile(r"\S")
_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=lambda typed: typed.removesuffix(".0"),  # pandas writes the id 7 as 7.0.
    parse_constant=lambda _: None,
)


def read_json(path: Path) -> Any:
    """The file's value. Several values, as in JSON Lines, come back as one list."""
    values = [value for _, value in json_values(path)]
    return values[0] if len(values) == 1 else values


def json_values(path: Path) -> list[tuple[int, Any]]:
    """Each top-level value, with the line on which it begins."""
    text = read_json_text(path)
    try:
        values = list(_decoded(text))
    except json.JSONDecodeError as error:
        raise SyncapError(
            f"{path}, line {error.lineno}, column {error.colno}, is not valid JSON: "
            f"{error.msg}. Mend that place, or fetch the file again if it was cut short."
        ) from None
    except RecursionError:
        raise _too_deep(path) from None
    level = [value for _, value in values]
    for _ in range(MAX_DEPTH):
        level = [
            inner
            for outer in level
            if type(outer) in _NESTING
            for inner in (outer.values() if type(outer) is dict else outer)
            if type(inner) in _NESTING
        ]
    if level:
        raise _too_deep(path)
    return values


def read_json_text(path: Path) -> str:
    """The file's text, if it is safe to parse. Every value follows a comma or a bracket."""
    text = read_text(path)
    check_count(path, sum(map(text.count, ",[{")), "values")
    return text


def require_distinct_keys(path: Path) -> None:
    """Refuse an object that has a key twice, of which JSON's parsers keep only the last."""

    def check(pairs: list[tuple[str, Any]]) -> None:
        if len(dict(pairs)) < len(pairs):
            [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
            raise SyncapError(f"{path} has the key '{key:.60}' twice. Join what the two hold.")

    json.loads(read_text(path).strip(), object_pairs_hook=check, parse_int=str)


def _decoded(text: str) -> Iterator[tuple[int, Any]]:
    line, begin, end = 1, 0, 0
    while found := _VISIBLE.search(text, end):
        line, begin = line + text.count("\n", begin, found.start()), found.start()
        value, end = _DECODER.raw_decode(text, begin)
        yield line, value


def _too_deep(path: Path) -> SyncapError:
    return SyncapError(
        f"{path} is nested too deeply: the limit is {MAX_DEPTH} levels. Check that it is the "
        "right file."
    )
