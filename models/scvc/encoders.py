"""The encoders of an exemplar's syntax (§3.1), a video (§3.2) and a sentence's meaning (§3.4)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.interface import Sentences, Sizes, Spelling, Stream
from syncap.models.layers import FeatureProjection, mean_over_steps, run_lstm, stack_rows


def standardised(states: Tensor) -> Tensor:
    """Every encoder's states get one scale, so that a sentence can stand in for a video."""
    return F.layer_norm(states, states.shape[-1:])


def _high_gain_lstm(inputs: int, width: int, gain: float) -> nn.LSTM:
    """An LSTM with large input weights. With torch's own, all words get nearly the same state."""
    lstm = nn.LSTM(inputs, width, batch_first=True)
    with torch.no_grad():
        lstm.weight_ih_l0.mul_(gain)
        lstm.bias_ih_l0.zero_()
        lstm.bias_hh_l0.zero_()
    return lstm


class CharacterFeatures(nn.Module):
    """Eq. 1 and its average, once for each word type."""

    def __init__(self, characters: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters, width // 4)
        self.lstm = _high_gain_lstm(width // 4, width, gain=4)

    def forward(self, spelling: Spelling) -> Tensor:
        """(types, width)"""
        states = run_lstm(self.lstm, self.embedding(spelling.characters), spelling.lengths)
        return mean_over_steps(states, spelling.lengths)


class WordFeatures(nn.Embedding):
    """What stands in for Eq. 1 in the ablation WordSyntaxEmbed (§4.8)."""

    def forward(self, spelling: Spelling) -> Tensor:
        """(types, width)"""
        return super().forward(spelling.words)


class SyntaxEncoder(nn.Module):
    """The hierarchical sentence syntax encoder, Eq. 1 and 2."""

    def __init__(self, sizes: Sizes, width: int, dropout: float, characters: bool) -> None:
        super().__init__()
        self.features = (
            CharacterFeatures(sizes.characters, width)
            if characters
            else WordFeatures(sizes.words, width)
        )
        self.end = nn.Parameter(torch.randn(1, width))
        self.dropout = nn.Dropout(dropout)
        self.lstm = _high_gain_lstm(width, width, gain=2)

    def forward(self, groups: Sequence[Sentences]) -> Stream:
        """H^s (rows of all groups, words + 1, width). The added state marks the sentence's end."""
        spelling = _joined(groups)
        lengths = torch.cat([group.lengths for group in groups])
        table = torch.cat([standardised(self.features(spelling)), self.end])
        types = F.pad(spelling.types, (0, 1)).scatter(1, lengths[:, None], len(table) - 1)
        words = self.dropout(F.embedding(types, table))
        return Stream(standardised(run_lstm(self.lstm, words, lengths + 1)), lengths + 1)  # Eq. 2


def _joined(groups: Sequence[Sentences]) -> Spelling:
    spellings, offset = [], 0
    for group in groups:
        if group.spelling is None:
            raise ValueError("the syntax encoder reads sentences by their spelling")
        spellings.append(group.spelling._replace(types=group.spelling.types + offset))
        offset += len(group.spelling.lengths)
    return Spelling(*(stack_rows(parts) for parts in zip(*spellings, strict=True)))


class VideoEncoder(nn.Module):
    """The video semantic encoder: an LSTM over one stream's features."""

    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.projection = FeatureProjection(features, width, dropout)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, stream: Stream) -> Stream:
        """H^v (clips, steps, width)."""
        states, _ = self.lstm(self.projection(stream.values))
        return Stream(standardised(states), stream.lengths)


class SentenceEncoder(nn.Module):
    """The sentence semantic encoder: one layer over each word's fixed, pretrained vector."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        self.linear = nn.Linear(vectors.shape[1], width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, lengths: Tensor) -> Stream:
        """(rows, words, width)"""
        return Stream(standardised(self.dropout(self.linear(self.vectors[words]))), lengths)
