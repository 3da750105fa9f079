"""Several captioners that learn apart and write together."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from syncap.models.interface import Batch, Network, Tensors
from syncap.models.layers import joined, part


class Ensemble(Network):
    """The next word's probability is the mean of the members'."""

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
