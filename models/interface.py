"""What every captioning network takes and offers, so that search and training are written once."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

PAD, START, END, UNKNOWN = range(4)
"""The first ids of every vocabulary: words, characters, tags and syntax tokens."""

Tensors = dict[str, Tensor]
"""Named tensors whose first dimension is the row, so that search can repeat and reorder them."""


class Stream(NamedTuple):
    """One kind of feature for some clips."""

    values: Tensor
    """(clips, steps, width), zero past each length."""
    lengths: Tensor
    """(clips,)"""


class Spelling(NamedTuple):
    """Sentences as the syntax encoder reads them: after word replacement, each type spelt once."""

    types: Tensor
    """(rows, words): indices into the three tensors below; 0 at padding."""
    characters: Tensor
    """(types, longest word), padded with PAD."""
    lengths: Tensor
    """(types,)"""
    words: Tensor
    """(types,): each type's word id."""


class Sentences(NamedTuple):
    """Sentences without START or END, padded with PAD."""

    words: Tensor
    """(rows, words)"""
    lengths: Tensor
    """(rows,)"""
    tags: Tensor | None = None
    """(rows, words): part-of-speech ids."""
    syntax: Tensor | None = None
    """(rows, tokens): the bracket syntax tokens, padded with PAD. Only in training."""
    spelling: Spelling | None = None

    def given_syntax(self) -> Tensor:
        """The syntax tokens, which a syntactic loss needs."""
        if self.syntax is None:
            raise ValueError("these sentences have no syntax tokens")
        return self.syntax


class Batch(NamedTuple):
    """Rows to learn from or to caption. Several rows may share a clip."""

    streams: dict[str, Stream]
    clips: Tensor
    """(rows,): each row's index into the streams."""
    captions: Sentences | None = None
    exemplars: Sentences | None = None

    def given_captions(self) -> Sentences:
        """The captions, which training needs."""
        if self.captions is None:
            raise ValueError("this batch has no captions")
        return self.captions

    def given_exemplars(self) -> Sentences:
        """The exemplars, which a network that imitates them needs."""
        if self.exemplars is None:
            raise ValueError("this batch has no exemplars")
        return self.exemplars


@dataclass(frozen=True)
class Sizes:
    """What the data decides about a network's shape."""

    words: int
    characters: int
    tags: int
    syntax: int
    vector_width: int
    streams: dict[str, tuple[int, int]]
    """Each stream's steps and width."""


class Network(nn.Module, ABC):
    """A captioner that writes one word at a time."""

    replayable = False
    """Whether `losses` can be a CUDA graph: it reads no tensor's value into Python, and asks of
    `epoch` only whether it has reached `turning_epoch`."""
    turning_epoch = 0.0

    @abstractmethod
    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """Named scalar terms whose sum is minimised. `epoch` counts the passes made so far."""

    @abstractmethod
    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        """Encode a batch into each row's context, which is fixed, and its first state."""

    @abstractmethod
    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """From the previous words (rows,), give logits (rows, vocabulary) and the next state."""

    def next_words(
        self, words: Tensor, context: Tensors, state: Tensors, may_end: bool
    ) -> tuple[Tensor, Tensors]:
        """The likeliest words (rows,) of `step` that `forbid` allows, and the next state."""
        logits, state = self.step(words, context, state)
        logits = forbid(logits, may_end=may_end).detach().float()
        # On a CPU, numpy's argmax is vectorised and torch's is not.
        return torch.as_tensor((logits.numpy() if logits.is_cpu else logits).argmax(1)), state


def forbid(logits: Tensor, *, may_end: bool) -> Tensor:
    """Rule out, in place, the ids that no caption holds."""
    logits[:, PAD : START + 1] = logits[:, UNKNOWN] = -torch.inf
    if not may_end:
        logits[:, END] = -torch.inf
    return logits
