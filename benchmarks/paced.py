"""Making an untrained network write as many words as a trained one, which decides the cost."""

import torch
from torch import Tensor, nn

from syncap.models.interface import END, Batch, Network, Tensors

CAPTION_WORDS = 9
"""The mean length of MSR-VTT's captions."""


class Paced(Network):
    """Ends each caption at its exemplar's length, or with no exemplar at `CAPTION_WORDS`."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    @property
    def memory(self) -> nn.Module:
        """Fusion's consensus asks for it."""
        return self.network.memory

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        return self.network.losses(batch, epoch)

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        context, state = self.network.begin(batch)
        usual = torch.full_like(batch.clips, CAPTION_WORDS)
        return context, state | {"left": batch.exemplars.lengths if batch.exemplars else usual}

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        logits, following = self.network.step(words, context, state)
        logits[:, END] = torch.where(state["left"] <= 0, 1e9, -1e9)
        return logits, following | {"left": state["left"] - 1}
