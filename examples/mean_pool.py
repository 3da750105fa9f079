"""A whole system in one file: a GRU that writes from the mean of the frame features.

[run]
systems = seq2seq, mine
[system.mine]
base = examples/mean_pool.py:MeanPool
width = 128
"""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.interface import PAD, Batch, Network, Sizes, Tensors
from syncap.models.layers import teacher_forcing
from syncap.setting import setting
from syncap.systems.base import System
from syncap.words.vocabulary import Vocabulary


@dataclass(frozen=True)
class MeanPool(System):
    width: int = setting(256, "The width of the embeddings and of the GRU.", low=1)

    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> Network:
        return MeanPoolNetwork(sizes, self.width)


class MeanPoolNetwork(Network):
    def __init__(self, sizes: Sizes, width: int) -> None:
        super().__init__()
        _, features = sizes.streams["frames"]
        self.video = nn.Sequential(nn.LayerNorm(features), nn.Linear(features, width))
        self.embed = nn.Embedding(sizes.words, width)
        self.cell = nn.GRUCell(2 * width, width)
        self.project = nn.Linear(width, sizes.words)

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        values, lengths = batch.streams["frames"]
        video = self.video(values.sum(1) / lengths[:, None])[batch.clips]
        return {"video": video}, {"hidden": torch.zeros_like(video)}

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        hidden = self.cell(torch.cat([self.embed(words), context["video"]], 1), state["hidden"])
        return self.project(hidden), {"hidden": hidden}

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        captions = batch.given_captions()
        inputs, targets = teacher_forcing(captions.words, captions.lengths)
        context, state = self.begin(batch)
        steps = []
        for words in inputs.T:
            logits, state = self.step(words, context, state)
            steps.append(logits)
        total = F.cross_entropy(torch.stack(steps, 2), targets, ignore_index=PAD, reduction="sum")
        return {"words": total / len(targets)}
