"""Declaring settings. A setting's name, default and help are written once, on its dataclass."""

import dataclasses
import re
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from syncap.errors import SyncapError, suggest

_TRUTH = {"yes": True, "true": True, "on": True, "1": True}
_TRUTH |= {"no": False, "false": False, "off": False, "0": False}


def setting(
    default: Any,
    help: str,
    *,
    low: float | None = None,
    high: float | None = None,
    affects: Literal["result", "decoding", "nothing"] = "result",
) -> Any:
    """A field of a frozen settings dataclass.

    Its type is `bool`, `int`, `float`, `str`, `Path`, a `Literal` of strings, one of these or
    `None`, or a tuple of one of these. `low` and `high` are inclusive. `affects` says which
    fingerprints hold it: a system's `decoding` settings leave its training alone.
    """
    notes = {"help": help, "low": low, "high": high, "affects": affects}
    return dataclasses.field(default=default, metadata=notes)


def values_of(section: Any, *affects: str) -> dict[str, Any]:
    """A section as JSON values: all of it, or only the settings that affect the given things."""
    return {
        field.name: _plain(getattr(section, field.name))
        for field in dataclasses.fields(section)
        if not affects or field.metadata["affects"] in affects
    }


def updated[Section](section: Section, values: Mapping[str, Any], where: str) -> Section:
    """`section` with `values`, typed by a user or from `values_of`, checked and converted."""
    fields = {field.name: field for field in dataclasses.fields(section)}  # type: ignore[arg-type]
    hints = typing.get_type_hints(type(section))
    changes = {}
    for key, value in values.items():
        if key not in fields:
            raise SyncapError(f"{where} has no setting '{key}'. {suggest(key, fields)}")
        try:
            changes[key] = _convert(value, hints[key], fields[key].metadata)
        except ValueError as error:
            raise SyncapError(f"{where} {key} = {value}: {error}") from None
    return dataclasses.replace(section, **changes)  # type: ignore[type-var]


def typed(value: Any) -> str:
    """A setting's value as a configuration spells it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list | tuple):
        return ", ".join(map(typed, value))
    return "" if value is None else str(value)


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value


def _convert(value: Any, kind: Any, notes: Mapping[str, Any]) -> Any:
    origin, options = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if value in (None, "") else _convert(value, options[0], notes)
    if origin is tuple:
        if isinstance(value, str):  # A path may hold a comma, so paths go one a line.
            value = value.splitlines() if options[0] is Path else re.split("[,\n\"']", value)
        return tuple(_convert(item, options[0], notes) for item in value if str(item).strip())
    text = str(value).strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    if origin is Literal or kind is bool:
        choices: Mapping[str, Any] = _TRUTH if kind is bool else {name: name for name in options}
        if text.lower() not in choices:
            raise ValueError(f"not a choice. {suggest(text.lower(), choices)}")
        return choices[text.lower()]
    if kind in (int, float):
        return _number(text, kind, notes["low"], notes["high"])
    if kind is Path and not text:
        raise ValueError("write a path, or delete the line for the default.")
    return Path(text).expanduser() if kind is Path else text


def _number(text: str, kind: type, low: float | None, high: float | None) -> Any:
    try:
        number = kind(text)
    except ValueError:
        wanted = "a whole number" if kind is int else "a number with a decimal point, such as 0.5"
        raise ValueError(f"write {wanted}.") from None
    if number - number != 0:
        raise ValueError("write a finite number.")
    if low is not None and number < low:
        raise ValueError(f"the least allowed is {low}.")
    if high is not None and number > high:
        raise ValueError(f"the most allowed is {high}.")
    return number
