"""The splits that the names of files and folders speak of."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_UNCLEAR = {"eval", "evaluation", "heldout", "holdout"}
_PADDING = {"clip", "clips", "data", "set", "split", "video", "videos"}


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
    whole = [Path(os.path.normpath(path.absolute())).parts for path in paths]
    levels = zip(*(parts[:-1] for parts in whole), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return [parts[shared:] for parts in whole]


def _words(name: str) -> set[str]:
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name).lower()
    return {word.removesuffix("set") or word for word in re.findall("[a-z]+", spaced)}
