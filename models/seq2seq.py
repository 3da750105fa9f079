"""The attention LSTM of Yao et al. 2015: SCVC's Seq2Seq baseline, and LSTM-CSS's SA."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from syncap.models.attention import Attention, Memory
from syncap.models.interface import Batch, Sizes, Tensors
from syncap.models.layers import FeatureProjection, mean_over_steps, take, word_output
from syncap.models.recurrent import RecurrentCaptioner


class Seq2Seq(RecurrentCaptioner):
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

    def advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        summaries = [
            attention(state["h"], Memory.of(context, name))
            for name, attention in zip(self.streams, self.attentions, strict=True)
        ]
        inputs = torch.cat([word, *summaries], 1)
        h, c = self.cell(inputs, (state["h"], state["c"]))
        return torch.cat([h, inputs], 1), {"h": h, "c": c}
