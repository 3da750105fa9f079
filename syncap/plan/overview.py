"""Moved to `syncap.storage.runs`."""

from syncap.storage.runs import StageState, overview

__all__ = ["StageState", "overview"]
