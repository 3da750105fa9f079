"""Holding a beam search to an exemplar's length and, softly, to its tags."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from syncap.models.interface import END, START, Batch, Tensors

_REPEAT = 30.0
"""So high that a content word is repeated only when the vocabulary has run out."""


@dataclass(frozen=True)
class TagGuide:
    """A `Guide`. Words that share a lemma count as one, in repeats and in copies."""

    tags: Tensor
    """(rows, words): the exemplars' tag ids."""
    fit: Tensor
    """(tags, vocabulary): what a word gains in the place of each tag."""
    lemmas: Tensor
    """(vocabulary,): a number for each content word's lemma, and 0 for the other words."""
    relevance: Tensor
    """(rows, vocabulary): what a word gains anywhere in a row's caption."""
    keep: float
    """What a function word gains where the exemplar has it."""
    copy: float
    """What a content word of the exemplar loses."""
    follows: Callable[[Tensor], Tensor]
    """From words (rows,), which words are known to follow them: (rows, vocabulary)."""
    pair: float
    """What such a word gains."""

    def begin(self, batch: Batch) -> Tensors:
        words, lengths = batch.given_exemplars()[:2]
        copied = self._marked(self.lemmas[words]).index_select(1, self.lemmas)
        return {
            "tags": self.tags,
            "words": words,
            "lengths": lengths,
            "last": torch.full_like(lengths, START),
            "gains": self.relevance - self.copy * copied,
        }

    def scores(self, state: Tensors, position: int) -> Tensor:
        at = min(position, self.tags.shape[1] - 1)
        scores = self.fit.index_select(0, state["tags"][:, at]).add_(state["gains"])
        given = state["words"][:, at, None]
        scores.scatter_add_(1, given, self.keep * (self.lemmas[given] == 0).to(scores.dtype))
        full = state["lengths"] <= position
        scores[full] = -torch.inf
        scores[:, END] = torch.where(full, 0, -torch.inf)
        return scores.add_(self.follows(state["last"]), alpha=self.pair)

    def advance(self, state: Tensors, words: Tensor) -> Tensors:
        lemmas = self.lemmas[words, None]
        repeats = (self.lemmas == lemmas) & (lemmas > 0)
        return state | {"last": words, "gains": state["gains"].masked_fill_(repeats, -_REPEAT)}

    def _marked(self, lemmas: Tensor) -> Tensor:
        """(rows, vocabulary): 1 at the given content lemmas (rows, words)."""
        marks = self.fit.new_zeros(len(lemmas), len(self.lemmas)).scatter_(1, lemmas, 1)
        marks[:, 0] = 0
        return marks
