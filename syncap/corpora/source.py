"""An annotation file, and checked access to its JSON, which is parsed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from syncap.corpora.jsonfiles import read_json
from syncap.corpora.split_names import (
    is_held_out,
    placement,
    split_in,
    split_named,
    split_of_folder,
)
from syncap.errors import SyncapError
from syncap.storage.text import content_suffix


@dataclass
class Source:
    path: Path
    split: str | None = None
    """The split of its clips that name none, from its own name or its folder's."""
    prefix: str = ""
    """The folders that set it apart from the other annotation files, as in `train/`."""
    video: str = ""
    """In a layout with a file for each video, the video that the file is named for."""
    language: str = ""
    """The language in the name of such a file."""
    has_video: Callable[[], bool] = lambda: False
    """Whether a video of that name lies beside it, or among the dataset's."""

    @cached_property
    def json(self) -> Any:
        """The value of a .json file, and None for any other."""
        return read_json(self.path) if content_suffix(self.path) == ".json" else None

    @cached_property
    def home(self) -> Path:
        """The folder at which the names of its videos start."""
        return self.path.parent.resolve()

    @property
    def named_split(self) -> str | None:
        """The split that the file's name speaks of: `val` for `val_1.json`."""
        return split_in(self.path.name)

    def text(self, record: Any, key: str, optional: bool = False) -> str:
        """A record's text or number. An optional one that is absent or null is blank."""
        value = record.get(key) if isinstance(record, dict) else None
        if isinstance(value, str):
            return value
        if optional and value is None and isinstance(record, dict):
            return ""
        raise self.fault(record, f"text under '{key}'")

    def caption(self, record: Any, key: str = "caption") -> str:
        """A record's caption. A null one is blank, and so becomes a reject."""
        return self.text(record, key, optional=holds(record, key))

    def split_of(self, record: Any, key: str, clip: str) -> str | None:
        """The split that a clip's record names, or else the file's."""
        typed = self.text(record, key, optional=True)
        return split_named(typed, f"{self.path}, {clip}") or self.split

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


def place_sources(sources: Sequence[Source]) -> None:
    """Set each file's prefix and split. A lone `test.csv` may be a trial, and is no split."""
    places = placement([source.path for source in sources])
    names = [  # `test.srt` is named for a video.
        [part for part in parts[:-1] if split_of_folder(part) or is_held_out(part)]
        if source.video
        else parts
        for source, parts in zip(sources, places, strict=True)
    ]
    named = [next(filter(None, map(split_in, reversed(own))), None) for own in names]
    are_splits = "train" in named or len(set(named)) > 1
    for source, parts, own, split in zip(sources, places, names, named, strict=True):
        if are_splits and not split and any(map(is_held_out, own)):
            raise SyncapError(
                f"{source.path} may be the validation or the test split. Put 'val' or 'test' in "
                "its name."
            )
        source.split = split if are_splits else None
        source.prefix = "".join(f"{part}/" for part in parts[:-1])
