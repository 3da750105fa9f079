"""The `[dataset]` section."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from syncap.errors import SyncapError
from syncap.setting import setting


@dataclass(frozen=True)
class DatasetSettings:
    videos: tuple[Path, ...] = setting(
        (), "Folders of videos, subfolders included, or video files; one a line."
    )
    annotations: tuple[Path, ...] = setting(
        (), "Annotation files, or folders of them; one a line. With none, the demo runs."
    )
    exemplars: tuple[Path, ...] = setting(
        (), "Files with a sentence a line. With none, other clips' captions are the exemplars."
    )
    features: tuple[Path, ...] = setting(
        (), "Ready-made frame features (HDF5 files, or folders of .npy files) in place of videos."
    )
    feature_streams: tuple[str, ...] = setting(
        (),
        "If features holds several streams, each one's name and the word that marks its files or "
        "keys, as in `frames:rgb, motion:flow`.",
    )
    limit: int | None = setting(
        None, "Keep only this many clips, from all splits, for a quick trial.", low=3
    )
    max_missing: float = setting(
        0.15, "The share of the clips that may be lost.", low=0, high=1, affects="nothing"
    )
    draws: int = setting(20, "Exemplars drawn for each clip.", low=1, high=1000)
    exemplar_min_words: int = setting(8, "Shorter lines of the exemplar files are left out.", low=1)
    exemplar_max_words: int = setting(30, "Longer lines of the exemplar files are left out.", low=1)
    seed: int = setting(0, "Seeds the splits that are made up, the limit and the exemplar draws.")
    video_column: str = setting("", "A table's column of video names, if not `video`.")
    caption_columns: tuple[str, ...] = setting(
        (), "A table's columns of captions, if not `caption`, `caption 2` and so on."
    )
    split_column: str = setting("", "A table's column of splits, if not `split`.")
    start_column: str = setting("", "A table's column of start times, if not `start`.")
    end_column: str = setting("", "A table's column of end times, if not `end`.")
    group_column: str = setting(
        "", "A table's column that keeps related clips in one split, if not `group`."
    )
    already_cut: Literal["auto", "yes", "no"] = setting(
        "auto", "Whether each video is already cut to a table's times, which are then ignored."
    )

    def imported_streams(self) -> dict[str, str]:
        """Each stream that `features` supplies, with the word that marks its arrays, if any."""
        if not self.feature_streams:
            return {"frames": ""} if self.features else {}
        streams = {}
        for typed in self.feature_streams:
            stream, _, tag = map(str.strip, typed.partition(":"))
            if not stream.isidentifier() or stream in streams:
                raise SyncapError(
                    f"[dataset] feature_streams: '{typed}' is no stream, or repeats one. Write "
                    "each once, as in frames:rgb, motion:flow."
                )
            streams[stream] = tag or stream
        if not self.features:
            raise SyncapError("[dataset] feature_streams needs features. Name their files too.")
        return streams
