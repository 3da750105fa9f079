"""The CRF that picks a subject, a predicate and an object (LSTM-CSS §2.2.1).

Eq. 2 labels every candidate, and each role goes to exactly one. Candidates without a role add
nothing to the energy, so a labelling is a triple of indices, and inference over triples is exact.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

_TABLE_CELLS = 1 << 22
"""The most energies held at once while decoding."""
_PAIR_PENALTY = 0.05
"""The precision of the prior on the terms that do not depend on z."""


class TripleCrf(nn.Module):
    """E(y, z) = Σ Eu(y_i; z) + Σ Ep(y_i, y_j), with p(y | z) ∝ exp(−E)."""

    centre: Tensor

    def __init__(self, candidates: Sequence[int], width: int) -> None:
        """`candidates` counts the subjects, predicates and objects; `width` is that of z."""
        super().__init__()
        self.width = width
        self.candidates = subjects, predicates, objects = list(candidates)
        self.weight = nn.Parameter(torch.zeros(2 * width, sum(candidates)))
        self.bias = nn.Parameter(torch.zeros(sum(candidates)))
        self.subject_predicate = nn.Parameter(torch.zeros(subjects, predicates, 1))
        self.subject_object = nn.Parameter(torch.zeros(subjects, 1, objects))
        self.predicate_object = nn.Parameter(torch.zeros(1, predicates, objects))
        self.register_buffer("centre", torch.zeros(2 * width))

    def unary(self, z: Tensor) -> list[Tensor]:
        """Eu of each role, (clips, candidates), from the class probabilities z (clips, width)."""
        energies = (_quadratic(z) - self.centre) @ self.weight + self.bias
        return list(energies.split(self.candidates, dim=1))

    def pairwise(self) -> Tensor:
        """The three Ep terms of every triple, summed: (subjects, predicates, objects)."""
        return self.subject_predicate + self.subject_object + self.predicate_object

    def energy(self, z: Tensor, clips: Tensor, triples: Tensor) -> Tensor:
        """Eq. 2 for `triples` (rows, 3), each of the clip that `clips` (rows,) names."""
        roles = triples.unbind(1)
        unary = (term[clips, role] for term, role in zip(self.unary(z), roles, strict=True))
        return sum(unary, self.pairwise()[roles])

    def log_partition(self, z: Tensor) -> Tensor:
        """log Σ_y exp(−E(y, z)), (clips,). All clips share Ep, so the sum is a matrix product."""
        terms = [*self.unary(z), self.pairwise().view(1, -1)]
        least = [term.detach().amin(1, keepdim=True) for term in terms]
        subject, predicate, object_, pairs = (
            torch.exp(low - term) for low, term in zip(least, terms, strict=True)
        )
        total = (object_ @ pairs.view(-1, object_.shape[1]).T).view(-1, *self.candidates[:2])
        total = ((total * predicate[:, None]).sum(2) * subject).sum(1)
        return total.log() - sum(least, z.new_zeros(1, 1)).squeeze(1)

    @torch.no_grad()
    def decode(self, z: Tensor) -> Tensor:
        """The triple of least energy, (clips, 3).

        Candidate 0 of a role stands for every word that is no label. It would often win and
        says nothing, so it is chosen only where a role has no other.
        """
        first = [int(count > 1) for count in self.candidates]
        pairs = self.pairwise()[first[0] :, first[1] :, first[2] :]
        best = []
        for chunk in z.split(max(1, _TABLE_CELLS // pairs.numel())):
            s, p, o = (term[:, at:] for term, at in zip(self.unary(chunk), first, strict=True))
            table = (s[:, :, None] + p[:, None])[..., None] + o[:, None, None] + pairs
            best.append(table.flatten(1).argmin(1))
        triples = torch.stack(torch.unravel_index(torch.cat(best), pairs.shape), dim=1)
        return triples + triples.new_tensor(first)

    def fit(self, z: Tensor, clips: Tensor, triples: Tensor, penalty: float) -> None:
        """Maximise the posterior, which is concave. `penalty` is the unary prior's precision."""
        self.centre.copy_(_quadratic(z).mean(0))
        counts = torch.bincount(clips, minlength=len(z))
        others = [value for value in self.parameters() if value is not self.weight]
        optimiser = torch.optim.LBFGS(
            self.parameters(), max_iter=60, history_size=10, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            nll = self.energy(z, clips, triples).sum() + (counts * self.log_partition(z)).sum()
            prior = penalty * self.weight.square().sum()
            prior = prior + _PAIR_PENALTY * sum(value.square().sum() for value in others)
            # One clip's captions repeat each other, so against the prior a clip counts once.
            value = nll / len(clips) + prior / (2 * len(z))
            value.backward()
            return value.detach()

        optimiser.step(loss)


def _quadratic(z: Tensor) -> Tensor:
    """The unary terms are quadratic in √z, so that small probabilities count too."""
    return torch.cat([z.sqrt(), z], dim=1)
