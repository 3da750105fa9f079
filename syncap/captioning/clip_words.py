"""The two sides of a regression from a clip's features to the words of its captions."""

from collections.abc import Callable, Collection, Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from syncap.models.interface import Tensors
from syncap.models.ridge import mean_features
from syncap.training.streams import ClipFeatures, stack


def read_summaries(features: ClipFeatures, clips: Collection[str]) -> Tensors:
    """Each stream's summaries (clips, width). Only one clip's features are held at a time."""
    names = list(features.shapes)
    # Filled in place: a list of small rows would pin each clip's freed features in the heap.
    table = {name: torch.empty(len(clips), width) for name, (_, width) in features.shapes.items()}
    for row, clip in enumerate(clips):
        for name, summary in mean_features(stack([features[clip]], names, "cpu")).items():
            table[name][row] = summary[0]
    return table


def word_shares(
    clips: Sequence[Sequence[Iterable[str]]], ids: Callable[[Iterable[str]], list[int]], size: int
) -> Tensor:
    """(clips, size): the share of each clip's captions that hold each of the first ids."""
    shares = np.zeros((len(clips), size), np.float32)
    for row, captions in zip(shares, clips, strict=True):
        for words in captions:
            row[[at for at in ids(words) if at < size]] += 1
        row /= len(captions)
    return torch.from_numpy(shares)
