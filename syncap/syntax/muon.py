"""Muon (Jordan et al., 2024) for the parser's adapters, with AdamW for its other weights.

torch's own Muon takes no stack of matrices, and works in bfloat16, which many CPUs only emulate.
"""

from typing import Any, override

import torch
from torch import Tensor

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAMW_RMS = 0.2
"""The usual size of AdamW's steps (Liu et al., 2025). Muon's match it, so one rate serves both."""


class MuonAdamW(torch.optim.AdamW):
    """Muon for the groups that have `"muon": True`, whose weights are (layers, rows, columns)."""

    @override
    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if group.get("muon"):
                for weight in group["params"]:
                    self._muon_step(weight, group)
        return super().step(closure)

    def _muon_step(self, weight: Tensor, group: dict[str, Any]) -> None:
        """It uses the gradient up, so that AdamW passes over the weight."""
        gradient, weight.grad = weight.grad, None
        assert gradient is not None
        if not (state := self.state[weight]):
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        beta, rate = group["betas"][0], group["lr"]
        nesterov = gradient.lerp_(state["momentum"].lerp_(gradient, 1 - beta), beta)
        weight.mul_(1 - rate * group["weight_decay"])
        weight.sub_(orthogonalised(nesterov), alpha=rate * ADAMW_RMS * max(weight.shape[1:]) ** 0.5)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Each matrix of a stack, with its singular values brought near to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
