"""What captioners with one recurrence over the words share."""

from abc import abstractmethod

from torch import Tensor, nn

from syncap.models.interface import Batch, Network, Tensors
from syncap.models.layers import sentence_loss, teacher_forcing, unroll


class RecurrentCaptioner(Network):
    """Words pass through `embedding`, `advance` and `output`, in training as in decoding."""

    embedding: nn.Module
    output: nn.Module

    @abstractmethod
    def advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """From the previous word's embedding (rows, width), what `output` reads, and the state."""

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """−log P(caption | video), averaged over the rows."""
        captions = batch.given_captions()
        return {"words": self.surprise(captions.words, captions.lengths, *self.begin(batch))}

    def surprise(self, words: Tensor, lengths: Tensor, context: Tensors, state: Tensors) -> Tensor:
        """The mean over the rows of −log P(words), under teacher forcing."""
        inputs, targets = teacher_forcing(words, lengths)
        hidden = unroll(self.advance, self.embedding(inputs), lengths + 1, context, state)
        return sentence_loss(self.output, hidden, targets).mean()

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        hidden, state = self.advance(self.embedding(words), context, state)
        return self.output(hidden), state
