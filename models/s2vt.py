"""Sequence to Sequence, Video to Text (Venugopalan et al. 2015)."""

import torch
from torch import Tensor, nn

from syncap.models.interface import Batch, Sizes, Tensors
from syncap.models.layers import FeatureProjection, take, unroll, word_output
from syncap.models.recurrent import RecurrentCaptioner

_STATE = ("h1", "c1", "h2", "c2")


class S2vt(RecurrentCaptioner):
    """Two stacked LSTMs read one stream and then write the words.

    The lower one takes the frames and the upper one the words; each is given zeros in the other's
    turn.
    """

    replayable = True

    def __init__(self, sizes: Sizes, stream: str, width: int, dropout: float) -> None:
        super().__init__()
        self.stream, self.width = stream, width
        self.projection = FeatureProjection(sizes.streams[stream][1], width, dropout)
        self.embedding = nn.Sequential(nn.Embedding(sizes.words, width), nn.Dropout(dropout))
        self.lower = nn.LSTMCell(width, width)
        self.upper = nn.LSTMCell(2 * width, width)
        self.output = nn.Sequential(nn.Dropout(dropout), word_output(width, sizes.words))
        for cell in (self.lower, self.upper):
            # Open forget gates, since all that is known of the video lies in the state.
            nn.init.ones_(cell.bias_hh[width : 2 * width])

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        """The first state is that after each clip's last real frame. There is no context."""
        values, lengths = batch.streams[self.stream]
        frames = self.projection(values)
        state = dict.fromkeys(_STATE, frames.new_zeros(len(frames), self.width))
        states = unroll(self._read, frames, lengths, {}, state)
        last = states[torch.arange(len(frames), device=frames.device), lengths - 1]
        return {}, take(dict(zip(_STATE, last.chunk(4, 1), strict=True)), batch.clips)

    def advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        state = self._stack(torch.zeros_like(word), word, state)
        return state["h2"], state

    def _read(self, frame: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        state = self._stack(frame, torch.zeros_like(frame), state)
        return torch.cat([state[name] for name in _STATE], 1), state

    def _stack(self, frame: Tensor, word: Tensor, state: Tensors) -> Tensors:
        h1, c1 = self.lower(frame, (state["h1"], state["c1"]))
        h2, c2 = self.upper(torch.cat([h1, word], 1), (state["h2"], state["c2"]))
        return {"h1": h1, "c1": c1, "h2": h2, "c2": c2}
