"""Which words a clip's captions are likely to hold."""

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.interface import UNKNOWN, Batch, Sizes, Tensors
from syncap.models.layers import FeatureProjection, mean_over_steps


class ConceptDetector(nn.Module):
    """A multi-label classifier over the vocabulary, from the frame features."""

    def __init__(self, sizes: Sizes, priors: ArrayLike, width: int, dropout: float) -> None:
        """`priors` (words,) is the share of captions that hold each word."""
        super().__init__()
        self.projection = FeatureProjection(sizes.streams["frames"][1], width, dropout)
        self.dropout = nn.Dropout(dropout)
        self.output = nn.Linear(width, sizes.words)
        with torch.no_grad():
            self.output.bias.copy_(torch.as_tensor(priors).logit(1e-5))

    def forward(self, batch: Batch) -> Tensor:
        """Logits (clips, words)."""
        values, lengths = batch.streams["frames"]
        return self.output(self.dropout(mean_over_steps(self.projection(values).relu(), lengths)))

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """Binary cross-entropy against each caption's bag of words."""
        logits = self(batch)[batch.clips]
        bags = torch.zeros_like(logits).scatter_(1, batch.given_captions().words, 1)
        terms = F.binary_cross_entropy_with_logits(logits, bags, reduction="none")
        return {"concepts": terms[:, UNKNOWN + 1 :].sum(1).mean()}
