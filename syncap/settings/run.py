"""The `[run]` section, and the keys that every `[system.NAME]` section may hold."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from syncap.errors import SyncapError
from syncap.setting import setting


def check_name(name: str, where: str) -> None:
    """Names of runs and systems become file names."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise SyncapError(
            f"{where}: '{name}' can't be a name. Use 1 to 100 letters, digits, '_', '-' and '.', "
            "with no spaces."
        )


@dataclass(frozen=True)
class RunSettings:
    """What to run, and where."""

    name: str = setting("default", "The run's folder under `<root>/runs`.")
    systems: tuple[str, ...] = setting(
        ("exemplar_only", "seq2seq", "scvc", "scvc_guided"),
        "The systems to train and score: built-in names, or those of `[system.NAME]` sections.",
    )
    seeds: tuple[int, ...] = setting(
        (),
        "Train each system once with each of these seeds, and give the scores' mean and deviation. "
        "Empty: once, with its own `seed`.",
        low=0,
    )
    split: Literal["test", "val"] = setting(
        "test", "The clips that are captioned and scored. Choose between settings on `val`."
    )
    root: Path = setting(Path("data"), "The folder that holds the cache and the runs.")
    device: str = setting("auto", "`auto`, `cpu`, `cuda` or `cuda:N`.")
    shard_size: int = setting(
        64, "About how many clips one extraction task takes, in at most 256 tasks a stream.", low=1
    )
    second_parser: bool = setting(
        False, "Also report TED under the second compact parser, as `ted_second`."
    )
    paper: Literal["msrvtt", "activitynet"] | None = setting(
        None, "The report sets the papers' figures for this dataset beside the run's."
    )

    def __post_init__(self) -> None:
        check_name(self.name, "[run] name")
        if not self.systems:
            raise SyncapError("[run] systems is empty. Name at least one, such as scvc.")
        if len({*self.seeds}) < len(self.seeds):
            raise SyncapError("[run] seeds names a seed twice.")
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", self.device):
            raise SyncapError(f"[run] device = {self.device}: write auto, cpu, cuda or cuda:N.")


@dataclass(frozen=True)
class Origin:
    """Where a system comes from. Its section may also hold its base's keys and `[train]` keys."""

    base: str | None = setting(
        None,
        "A built-in system, another `[system.NAME]`, or `file.py:Class`. Empty: the section's "
        "own name.",
    )
    model: Path | None = setting(None, "A model folder to score as it is, with no training.")
