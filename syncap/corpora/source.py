"""An annotation file, and checked access to its JSON, which is parsed once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from syncap.corpora.annotations import SPLIT_NAMES, SPLITS
from syncap.corpora.jsonfiles import read_json
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix


@dataclass(frozen=True)
class Source:
    path: Path

    @cached_property
    def json(self) -> Any:
        """The value of a .json file, and None for any other."""
        return read_json(self.path) if content_suffix(self.path) == ".json" else None

    @property
    def named_split(self) -> str | None:
        """The split that the file's name speaks of: `val` for `val_1.json`."""
        named = {SPLIT_NAMES.get(word) for word in re.findall("[a-z]+", self.path.name.lower())}
        return next((split for split in SPLITS if split in named), None)

    def text(self, record: Any, key: str, optional: bool = False) -> str:
        """A record's text or number. An optional one that is absent or null is blank."""
        value = record.get(key) if isinstance(record, dict) else None
        if isinstance(value, str):
            return value
        if optional and value is None and isinstance(record, dict):
            return ""
        raise self.fault(record, f"text under '{key}'")

    def items(self, record: Any, key: str, kind: type = object) -> list[Any]:
        """A record's list, whose items are all of `kind`."""
        value = record.get(key) if isinstance(record, dict) else None
        if isinstance(value, list) and all(isinstance(item, kind) for item in value):
            return value
        raise self.fault(record, f"a list{' of sentences' if kind is str else ''} under '{key}'")

    def fault(self, record: Any, wanted: str) -> SyncapError:
        return SyncapError(
            f"{self.path}: the entry {record!s:.120} needs {wanted}. Mend it or remove it."
        )


def holds(record: Any, *keys: str) -> bool:
    """Whether `record` is a JSON object with all of `keys`."""
    return isinstance(record, dict) and all(key in record for key in keys)


def splits_by_name(sources: Sequence[Source]) -> list[str | None]:
    """Each file's split, from its name. A lone `test.csv` may be a trial, and is no split."""
    named = [source.named_split for source in sources]
    return named if "train" in named or len(set(named)) > 1 else [None] * len(sources)
