"""Users' JSON and JSON Lines files. Numbers stay text, as they were typed."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.storage.text import read_text

_DECODER = json.JSONDecoder(
    parse_int=str,
    parse_float=lambda typed: typed.removesuffix(".0"),  # pandas writes the id 7 as 7.0.
    parse_constant=lambda _: None,
)


def read_json(path: Path) -> Any:
    """The file's value. Several values, as in JSON Lines, come back as one list."""
    values = [value for _, value in json_values(path)]
    return values[0] if len(values) == 1 else values


def json_values(path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line on which it begins."""
    text = read_text(path)
    line, begin, end = 1, 0, 0
    while True:
        while text[end : end + 1].isspace():
            end += 1
        if end == len(text):
            return
        line, begin = line + text.count("\n", begin, end), end
        try:
            value, end = _DECODER.raw_decode(text, begin)
        except json.JSONDecodeError as error:
            raise SyncapError(
                f"{path}, line {error.lineno}, column {error.colno}, is not valid JSON: "
                f"{error.msg}. Mend that place, or fetch the file again if it was cut short."
            ) from None
        except RecursionError:
            raise SyncapError(f"{path} is nested too deeply to hold captions.") from None
        yield line, value
