"""Faults that the user can mend. They are printed without a traceback."""

import difflib
from collections.abc import Iterable


class SyncapError(Exception):
    """The message names the item, the fault and the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a misspelt one, or else all of them."""
    options = sorted(known)
    if nearest := difflib.get_close_matches(name, options, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(options)}."
