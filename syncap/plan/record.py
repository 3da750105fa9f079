"""Moved to `syncap.storage.runs`."""

from syncap.storage.runs import PEOPLE_SCORES, RECORD, RunRecord

__all__ = ["PEOPLE_SCORES", "RECORD", "RunRecord"]
