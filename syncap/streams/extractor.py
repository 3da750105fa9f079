"""The two kinds of extractor: one decodes videos, and one reads other streams."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syncap.video.clip import Extract

if TYPE_CHECKING:
    from syncap.storage.features import Arrays

type Predict = Callable[[Arrays], Arrays]
"""One clip's new streams, from its others."""


@dataclass(frozen=True)
class VideoExtractor[Settings]:
    """Makes streams from a video. Its settings say all that a model needs to make them again."""

    streams: tuple[str, ...]
    settings: type[Settings]
    """A frozen dataclass of `setting` fields, whose `parts()` are its pretrained parts."""
    load: Callable[[Settings, str], Extract]
    """From its settings and a device. Only this may import torch."""
    signature: Callable[[Settings], str]
    """Names its features in a score's signature."""


@dataclass(frozen=True)
class TrainedExtractor:
    """Makes streams from other streams, with weights that a run trains and a model keeps."""

    streams: tuple[str, ...]
    settings: type[Any]
    """How it is trained."""
    load: Callable[[Path, str], Predict]
    """From the folder of its weights and a device."""
    reads: tuple[str, ...]
    folder: str
    """The name of its weights' folder, in its training's output and in a model folder."""


type Extractor = VideoExtractor[Any] | TrainedExtractor
