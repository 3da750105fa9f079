"""Faults that the user can mend. They are printed without a traceback."""

import difflib
import re
from collections.abc import Iterable

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Control characters, those that reorder a line, and those that no encoding can write."""


class SyncapError(Exception):
    """The message names the item, the fault and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or else all of them."""
    options = sorted(known)
    if nearest := difflib.get_close_matches(name, options, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(options)}."


def inert(text: str) -> str:
    """`text` with each character that a terminal would obey spelt out, as in `\\x1b`."""
    return _ACTIVE.sub(lambda match: ascii(match[0])[1:-1], text)
