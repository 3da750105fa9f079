"""Writing token by token, and sampling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from syncap.models.vlm.adapter import Steering
from syncap.models.vlm.language import Cache, Distinct, LanguageModel


@dataclass(frozen=True)
class Lexicon:
    """What decoding knows of the vocabulary. Each tensor is (tokens,)."""

    opener: int
    """The prompt's last token, from which a caption's first is predicted."""
    stop: int
    """The full stop."""
    starts_word: Tensor
    barred: Tensor
    """What no caption holds, such as line breaks."""
    unfinished: Tensor
    """What a caption can't end in, such as "the", or "Dr", whose full stop ends nothing."""
    stems: Tensor
    """Equal for the forms of one content word, and 0 for the other tokens."""


class Rows:
    """Several sentences that grow side by side after each prefix."""

    def __init__(
        self, model: LanguageModel, prefixes: Sequence[Tensor], rows: int, steps: int
    ) -> None:
        self._model, self._cache = model, Cache.of(prefixes, rows * steps)
        self._own = torch.eye(rows, dtype=torch.bool, device=prefixes[0].device)
        self.sees = self._cache.mask(prefixes)[:, None].repeat(1, rows, 1)
        """(groups, rows, cached tokens). Moving its rows moves the sentences, with no copying."""

    def step(self, tokens: Tensor, steering: Steering | None, distinct: Distinct) -> Tensor:
        """Add (groups, rows) tokens, and return the log-probabilities of the next ones."""
        positions = self.sees.sum(2)
        self.sees = torch.cat([self.sees, self._own.expand(len(tokens), -1, -1)], 2)
        embedded = self._model.embedding[tokens]
        states = self._model(embedded, positions, self.sees, self._cache, steering, distinct)
        return distinct.spread(self._model.head(states).log_softmax(1, dtype=torch.float32))

    def keep(self, groups: Sequence[int]) -> None:
        """Give up the other groups. One that is already in its new place is not copied."""
        self.sees = self.sees[groups]
        used = self._cache.length
        for layer in self._cache.layers:
            for place, group in enumerate(groups):
                if place != group:
                    layer[place, ..., :used, :] = layer[group, ..., :used, :]
        self._cache.layers = [layer[: len(groups)] for layer in self._cache.layers]


@torch.no_grad()
def sample(
    model: LanguageModel,
    lexicon: Lexicon,
    prefixes: Sequence[Tensor],
    steering: Steering | None = None,
    *,
    tokens: int,
    temperatures: tuple[float, float],
    seed: int,
    rows: int = 4,
    top: int = 8,
) -> list[list[list[int]]]:
    """For each prefix, the sentences that are finished within `tokens` tokens.

    `temperatures` are those of a sentence's first token and of the others. A row that ends a
    sentence starts another at once, so that none stands idle. All prefixes get the same random
    numbers, so that none is swayed by its batch.
    """
    steps = -(-tokens // rows)
    gumbels = np.random.default_rng(seed).gumbel(size=(steps, rows, top))
    state = Rows(model, prefixes, rows, steps)
    cached = state.sees.shape[2]
    last = torch.full((len(prefixes), rows), lexicon.opener, device=state.sees.device)
    written = []
    for noise in torch.tensor(gumbels, dtype=torch.float32, device=last.device):
        chances = state.step(last, steering, Distinct.all(last))
        scores, choices = chances.masked_fill_(lexicon.barred, -torch.inf).topk(top)
        heat = torch.where(last == lexicon.opener, *temperatures)[..., None]
        drawn = (scores / heat + noise).argmax(2, keepdim=True)
        written.append(choices.gather(2, drawn)[..., 0])
        ended = written[-1] == lexicon.stop
        state.sees[..., cached:] &= ~ended[..., None]
        last = written[-1].masked_fill(ended, lexicon.opener)
    found: list[list[list[int]]] = []
    for group in torch.stack(written, 2).tolist():
        found.append([])
        for row in group:
            ends = [at + 1 for at, token in enumerate(row) if token == lexicon.stop]
            found[-1] += [row[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    return found
