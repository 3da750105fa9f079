"""A captioner with one recurrence over the words, and an ensemble of captioners."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from syncap.models.interface import Batch, Network, Tensors
from syncap.models.layers import joined, part, sentence_loss, teacher_forcing, unroll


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
        return {"words": self.word_loss(captions.words, captions.lengths, *self.begin(batch))}

    def word_loss(self, words: Tensor, lengths: Tensor, context: Tensors, state: Tensors) -> Tensor:
        """The mean over the rows of −log P(words), under teacher forcing."""
        inputs, targets = teacher_forcing(words, lengths)
        hidden = unroll(self.advance, self.embedding(inputs), lengths + 1, context, state)
        return sentence_loss(self.output, hidden, targets).mean()

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        hidden, state = self.advance(self.embedding(words), context, state)
        return self.output(hidden), state


class Ensemble(Network):
    """Members learn apart. The next word's probability is the mean of the members'."""

    def __init__(self, members: Sequence[Network]) -> None:
        super().__init__()
        self.networks = nn.ModuleList(members)
        self.replayable = all(member.replayable and not member.turning_epoch for member in members)

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """Each term's mean over the members."""
        each = [member.losses(batch, epoch) for member in self.networks]
        return {name: torch.stack([terms[name] for terms in each]).mean() for name in each[0]}

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        contexts, states = zip(*(member.begin(batch) for member in self.networks), strict=True)
        return _joined(contexts), _joined(states)

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        steps = [
            member.step(words, part(context, str(number)), part(state, str(number)))
            for number, member in enumerate(self.networks)
        ]
        logits, states = zip(*steps, strict=True)
        if len(logits) == 1:
            return logits[0], _joined(states)
        mixed = torch.stack(logits).log_softmax(2).logsumexp(0) - math.log(len(logits))
        return mixed, _joined(states)


def _joined(parts: Sequence[Tensors]) -> Tensors:
    return joined({str(number): own for number, own in enumerate(parts)})
