"""A training step's gradients. On a GPU, the step is recorded once and replayed as a CUDA graph.

A recurrent network launches thousands of tiny kernels a step, so that Python, not the GPU, sets
its pace. A graph needs fixed shapes, and batches are padded to a few.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.compute import mixed_precision
from syncap.models.interface import PAD, Batch, Sentences, Spelling, Stream, Tensors
from syncap.training_loop import backward

_WORDS, _SYNTAX_TOKENS, _TYPES, _CHARACTERS = 8, 64, 1024, 24
"""Each kind of size is rounded up to a multiple of its number."""


def own_losses(network: nn.Module, batch: Batch, epoch: float) -> Tensors:
    return {f"loss_{name}": term for name, term in network.losses(batch, epoch).items()}


@dataclass(frozen=True)
class _Recording:
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    terms: Tensors
    gradients: list[Tensor | None]


class Gradients:
    """Sets the gradients of a network's own losses. Its terms hold until the next call."""

    def __init__(self, network: nn.Module, mixed: bool) -> None:
        self._network, self._mixed = network, mixed
        self._recordings: dict[tuple[object, ...], _Recording] = {}

    def __call__(self, batch: Batch, epoch: float) -> Tensors:
        network = self._network
        if not (batch.clips.is_cuda and getattr(network, "replayable", False)):
            return self._compute(batch, epoch)
        batch = rounded(batch)
        given = _tensors(batch)
        key = (epoch >= network.turning_epoch, *(tensor.shape for tensor in given))
        with torch.cuda.device(batch.clips.device):
            if key not in self._recordings:
                self._recordings[key] = self._record(batch, epoch)
            recording = self._recordings[key]
            for target, tensor in zip(recording.inputs, given, strict=True):
                target.copy_(tensor)
            recording.graph.replay()
        for weight, gradient in zip(network.parameters(), recording.gradients, strict=True):
            weight.grad = gradient
        return recording.terms

    def _compute(self, batch: Batch, epoch: float) -> Tensors:
        self._network.zero_grad()
        with mixed_precision(str(batch.clips.device), self._mixed):
            terms = own_losses(self._network, batch, epoch)
        return backward(terms)

    def _record(self, batch: Batch, epoch: float) -> _Recording:
        batch = map_tensors(torch.clone, batch)
        graph, stream = torch.cuda.CUDAGraph(), _side_stream(batch.clips.device)
        # One recording runs at a time, so all of them can share their memory.
        pool = next((known.graph.pool() for known in self._recordings.values()), None)
        torch.cuda.synchronize()
        with torch.random.fork_rng([batch.clips.device]):
            with torch.cuda.stream(stream):
                self._compute(batch, epoch)
            with torch.cuda.graph(graph, pool, stream):
                terms = self._compute(batch, epoch)
        gradients = [weight.grad for weight in self._network.parameters()]
        return _Recording(graph, _tensors(batch), terms, gradients)


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Freed memory returns only to its own stream, so all recordings are made on one."""
    return torch.cuda.Stream(device)


def rounded(batch: Batch) -> Batch:
    """The same batch with more padding, so that its shapes are among a few."""
    groups = [group for group in (batch.captions, batch.exemplars) if group]
    words = _round_up(max(group.words.shape[1] for group in groups), _WORDS)
    parses = [group.syntax.shape[1] for group in groups if group.syntax is not None]
    tokens = _round_up(max(parses, default=0), _SYNTAX_TOKENS)

    def spelt(spelling: Spelling) -> Spelling:
        types, characters, *rest = spelling
        count = _round_up(len(characters), _TYPES)
        characters = _wider(characters, _round_up(characters.shape[1], _CHARACTERS))
        return Spelling(_wider(types, words), *(_longer(x, count) for x in (characters, *rest)))

    def padded(group: Sentences) -> Sentences:
        return Sentences(
            _wider(group.words, words),
            group.lengths,
            None if group.tags is None else _wider(group.tags, words),
            None if group.syntax is None else _wider(group.syntax, tokens),
            group.spelling and spelt(group.spelling),
        )

    streams = {
        name: Stream(*(_longer(part, len(batch.clips)) for part in stream))
        for name, stream in batch.streams.items()
    }
    captions, exemplars = (g and padded(g) for g in (batch.captions, batch.exemplars))
    return Batch(streams, batch.clips, captions, exemplars)


def map_tensors(change: Callable[[Tensor], Any], tree: Any) -> Any:
    """A batch, or a part of one, with `change` applied to each tensor."""
    if isinstance(tree, dict):
        return {name: map_tensors(change, part) for name, part in tree.items()}
    if isinstance(tree, tuple):
        return type(tree)(*(map_tensors(change, part) for part in tree))
    return None if tree is None else change(tree)


def _tensors(batch: Batch) -> list[Tensor]:
    found: list[Tensor] = []
    map_tensors(found.append, batch)
    return found


def _round_up(size: int, unit: int) -> int:
    return size + -size % unit


def _wider(ids: Tensor, columns: int) -> Tensor:
    return F.pad(ids, (0, columns - ids.shape[1]), value=PAD)


def _longer(table: Tensor, rows: int) -> Tensor:
    """Rows that nothing points to are added. They repeat the first, so that all stays finite."""
    return torch.cat([table, table[:1].expand(rows - len(table), *table.shape[1:])])
