"""Recognising a split in a table's cell, or in the name of a file or folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from syncap.errors import SyncapError

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_UNCLEAR = {"eval", "evaluation", "heldout", "holdout"}
_PADDING = {"clip", "clips", "data", "set", "split", "video", "videos"}


def split_named(name: str, where: object) -> str | None:
    """`train`, `val` or `test` for any usual spelling of it, and None for a blank."""
    key = name.strip().rstrip(".").casefold()
    if key and key not in SPLIT_NAMES:
        raise SyncapError(f"{where}: '{name}' is not a split. Write train, val or test.")
    return SPLIT_NAMES.get(key)


def split_in(name: str) -> str | None:
    """The split that a name has among its words: `val` for `val_1.json` or `myValSet`."""
    words = _words(name)
    return next((split for word, split in SPLIT_NAMES.items() if word in words), None)


def split_of_folder(name: str) -> str | None:
    """The split of a name that says nothing else: `test_videos` has one, `crash test` has none."""
    return split_in(name) if _words(name) <= {*SPLIT_NAMES, *_PADDING} else None


def is_held_out(name: str) -> bool:
    """Whether a name has a word, such as `eval`, that may mean validation or test."""
    return not _UNCLEAR.isdisjoint(_words(name))


def placement(paths: Sequence[Path]) -> list[tuple[str, ...]]:
    """The parts of each path below the folder that holds them all."""
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    shared = os.path.commonpath(path.parent for path in whole) if whole else ""
    return [path.relative_to(shared).parts for path in whole]


def _words(name: str) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return {word.removesuffix("set") or word for word in re.findall("[a-z]+", spaced)}
