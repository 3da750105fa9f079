"""The attention LSTM of Yao et al. 2015: SCVC's Seq2Seq baseline, and LSTM-CSS's SA."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from models.attention import Attention, Memory
from models.interface import Batch, Network, Sizes, Tensors
from models.layers import (
    FeatureProjection,
    mean_over_steps,
    sentence_loss,
    take,
    teacher_forcing,
    unroll,
)
from models.words import word_output


class Seq2Seq(Network):
    """Before each word, attend over every stream; an LSTM reads the summaries and the last word."""

    replayable = True

    def __init__(self, sizes: Sizes, streams: Sequence[str], width: int, dropout: float) -> None:
        super().__init__()
        self.streams = tuple(streams)
        seen = width * len(streams)
        self.projections = nn.ModuleList(
            FeatureProjection(sizes.streams[name][1], width, dropout) for name in streams
        )
        self.attentions = nn.ModuleList(Attention(width, width, width) for _ in streams)
        self.first_state = nn.Linear(seen, 2 * width)
        self.embedding = nn.Embedding(sizes.words, width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.cell = nn.LSTMCell(width + seen, width)
        self.output = nn.Sequential(
            nn.Linear(2 * width + seen, width),
            nn.Tanh(),
            nn.Dropout(dropout),
            word_output(width, sizes.words),
        )

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """−log P(caption | video), averaged over the rows."""
        captions = batch.given_captions()
        inputs, targets = teacher_forcing(captions.words, captions.lengths)
        embedded = self.embedding(inputs)
        hidden = unroll(self._advance, embedded, captions.lengths + 1, *self.begin(batch))
        return {"words": sentence_loss(self.output, hidden, targets).mean()}

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        """The context holds a memory per stream. The first state comes from their means."""
        context: Tensors = {}
        means = []
        for name, project, attention in zip(
            self.streams, self.projections, self.attentions, strict=True
        ):
            values, lengths = batch.streams[name]
            values = project(values)
            context |= attention.remember(values, lengths).named(name)
            means.append(mean_over_steps(values, lengths))
        h, c = self.first_state(torch.cat(means, 1)).tanh().chunk(2, 1)
        return take(context, batch.clips), take({"h": h, "c": c}, batch.clips)

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        hidden, state = self._advance(self.embedding(words), context, state)
        return self.output(hidden), state

    def _advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        summaries = [
            attention(state["h"], Memory.of(context, name))
            for name, attention in zip(self.streams, self.attentions, strict=True)
        ]
        inputs = torch.cat([word, *summaries], 1)
        h, c = self.cell(inputs, (state["h"], state["c"]))
        return torch.cat([h, inputs], 1), {"h": h, "c": c}
