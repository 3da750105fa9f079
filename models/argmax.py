"""The largest logit of each row, fast on a CPU."""

import torch
from torch import Tensor

BLOCK = 64


def likeliest(logits: Tensor) -> Tensor:
    """`logits.argmax(1)`. On a CPU only `amax` is vectorised, so that finds the block first."""
    size = logits.shape[1]
    if logits.is_cuda or size < 4 * BLOCK:
        return logits.argmax(1)
    whole = size - size % BLOCK
    block = logits[:, :whole].unflatten(1, (-1, BLOCK)).amax(2).argmax(1, keepdim=True)
    rest = torch.arange(whole, size).expand(len(logits), -1)
    candidates = torch.cat([block * BLOCK + torch.arange(BLOCK), rest], 1)
    return candidates.gather(1, logits.gather(1, candidates).argmax(1, keepdim=True))[:, 0]
