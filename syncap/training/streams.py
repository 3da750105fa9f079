"""Clips' features, read from disk as they are wanted."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from syncap.errors import SyncapError
from syncap.models.interface import Stream
from syncap.storage.features import Arrays, FeatureFile
from syncap.training.sentences import to_device


class ClipFeatures:
    """Several streams' files. The first clips read stay in memory, up to `keep_bytes`."""

    def __init__(self, paths: Mapping[str, Path], names: Sequence[str], keep_bytes: int = 0):
        if absent := [name for name in names if name not in paths]:
            raise SyncapError(f"The system reads the stream '{absent[0]}', which was not given.")
        self._files = {name: FeatureFile(paths[name]) for name in names}
        self._keys = [set(file.keys()) for file in self._files.values()]
        self._kept: dict[str, Arrays] = {}
        self._room = keep_bytes

    @property
    def shapes(self) -> dict[str, tuple[int, int]]:
        return {name: (file.shape[0], file.shape[1]) for name, file in self._files.items()}

    def __contains__(self, clip: str) -> bool:
        return all(clip in keys for keys in self._keys)

    def __getitem__(self, clip: str) -> Arrays:
        if clip in self._kept:
            return self._kept[clip]
        arrays = {name: file.read(clip) for name, file in self._files.items()}
        if self._room > 0:
            self._room -= sum(array.nbytes for array, _ in arrays.values())
            self._kept[clip] = arrays
        return arrays


def stack(clips: Sequence[Arrays], names: Sequence[str], device: str) -> dict[str, Stream]:
    """Some streams of some clips, in float32."""
    return {
        name: Stream(
            to_device(np.stack([clip[name][0] for clip in clips]), device).float(),
            to_device(np.array([clip[name][1] for clip in clips], np.int64), device),
        )
        for name in names
    }
