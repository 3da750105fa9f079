"""Writing token by token: sampling from the unchanged model, and beam search with the adapter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from models.vlm.adapter import Steering, SyntaxAdapter
from models.vlm.language import Cache, LanguageModel

_PLAIN_WORDS = 18
"""About the most words of a caption with no template."""
_SPARE_WORDS = 2
"""How many words a caption may run past its template."""
_LEAST_ENDING = -4.0
"""A caption may end wherever a full stop has at least this log-probability."""
_HOPELESS = 8.0
"""A hypothesis that scores this far below a whole caption is given up."""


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
    stems: Tensor
    """Equal for the forms of one content word, and 0 for the other tokens."""


class Hypothesis(NamedTuple):
    """A caption's tokens, the full stop included, with each one's log-probability."""

    tokens: list[int]
    adapted: list[float]
    base: list[float]
    """Under the unchanged model."""


def most_tokens(words: int) -> int:
    """The most tokens of a caption whose template has so many words; 0 is no template."""
    return ((words or _PLAIN_WORDS) + _SPARE_WORDS) * 3 // 2 + 2


class _Rows:
    """Several sentences that grow side by side after each prefix."""

    def __init__(
        self, model: LanguageModel, prefixes: Sequence[Tensor], rows: int, steps: int
    ) -> None:
        self._model, self._cache = model, Cache.of(prefixes, rows * steps)
        self._own = torch.eye(rows, dtype=torch.bool, device=prefixes[0].device)
        self.sees = self._cache.mask(prefixes)[:, None].repeat(1, rows, 1)
        """(groups, rows, cached tokens). Moving its rows moves the sentences, with no copying."""

    def step(self, tokens: Tensor, steering: Steering | None = None) -> Tensor:
        """Add (groups, rows) tokens, and return the log-probabilities of the next ones."""
        positions = self.sees.sum(2)
        self.sees = torch.cat([self.sees, self._own.expand(len(tokens), -1, -1)], 2)
        embedded = self._model.embedding[tokens]
        states = self._model(embedded, positions, self.sees, self._cache, steering)
        return self._model.head(states).log_softmax(2, dtype=torch.float32)


@torch.no_grad()
def sample(
    model: LanguageModel,
    lexicon: Lexicon,
    prefixes: Sequence[Tensor],
    *,
    tokens: int,
    temperature: float,
    rows: int = 4,
    top: int = 8,
) -> list[list[list[int]]]:
    """For each prefix, the sentences that the unchanged model finishes within `tokens` tokens.

    A row that ends a sentence starts another at once, so that none stands idle.
    """
    steps = tokens // rows
    state = _Rows(model, prefixes, rows, steps)
    cached = state.sees.shape[2]
    last = torch.full((len(prefixes), rows), lexicon.opener, device=state.sees.device)
    written = []
    for _ in range(steps):
        scores, choices = state.step(last).masked_fill(lexicon.barred, -torch.inf).topk(top)
        # A sentence's first word decides most of its form, so that one is drawn more freely.
        heat = torch.where(last == lexicon.opener, 2 * temperature, temperature)[..., None]
        drawn = torch.distributions.Categorical(logits=scores / heat).sample()
        written.append(choices.gather(2, drawn[..., None])[..., 0])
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


@torch.no_grad()
def beam_search(
    model: LanguageModel,
    adapter: SyntaxAdapter,
    lexicon: Lexicon,
    prefixes: Sequence[Tensor],
    signals: Tensor,
    lengths: Tensor,
    *,
    beam: int,
    base_weight: float,
    repeat_penalty: float,
) -> list[list[Hypothesis]]:
    """For each prefix, every caption that could end, from a beam for each of its templates.

    `signals` is (groups, templates, words + 1, width), and `lengths` (groups, templates) holds
    the templates' words. A token scores its log-probability under the adapter, plus `base_weight`
    times that under the unchanged model, which reads each hypothesis in a row of its own.
    """
    groups, templates = lengths.shape
    rows, device = templates * beam, signals.device
    readers = 2 if base_weight else 1
    limits = [most_tokens(length) for length in lengths.amax(1).tolist()]
    steps, last_step = max(limits), torch.tensor(limits, device=device)[:, None]
    state = _Rows(model, prefixes, readers * rows, steps)
    active = (torch.arange(readers * rows, device=device) < rows)[None, :, None]
    group = torch.arange(groups, device=device)[:, None]
    template = torch.arange(rows, device=device) // beam
    wanted = lengths[:, template]
    most = wanted.masked_fill(wanted == 0, _PLAIN_WORDS) + _SPARE_WORDS

    tokens = torch.full((groups, rows, 1), lexicon.opener, device=device)
    history = torch.zeros(groups, rows, 0, 2, device=device)
    words = torch.zeros_like(wanted)
    scores = torch.full((groups, rows), -torch.inf, device=device)
    scores[:, ::beam] = 0
    whole = torch.full((groups, templates), -torch.inf, device=device)
    found: list[list[Hypothesis]] = [[] for _ in prefixes]

    for step in range(1, steps + 1):
        signal = signals[group, template, words.minimum(wanted)]
        steering = Steering(adapter, signal.repeat(1, readers, 1), active)
        both = state.step(tokens[..., -1].repeat(1, readers), steering)
        adapted, base = both[:, :rows], both[:, -rows:]
        gains = adapted.add(base, alpha=base_weight)

        ending = torch.stack([adapted[..., lexicon.stop], base[..., lexicon.stop]], 2)
        may_end = (ending.amax(2) > _LEAST_ENDING) | (words == most) | (step == last_step)
        ends = scores.isfinite() & (words > 0) & may_end
        for g, row in ends.nonzero().tolist():
            chances = torch.cat([history[g, row], ending[g, row, None]]).T.tolist()
            found[g].append(Hypothesis([*tokens[g, row, 1:].tolist(), lexicon.stop], *chances))
        ended = (scores + gains[..., lexicon.stop]).masked_fill(~ends, -torch.inf)
        whole = whole.maximum(
            ended.masked_fill(words < wanted, -torch.inf).view(groups, -1, beam).amax(2)
        )

        gains.masked_fill_(lexicon.barred, -torch.inf)[..., lexicon.stop] = -torch.inf
        gains, choices = gains.topk(2 * beam)
        stems = lexicon.stems[choices][..., None]
        repeats = (stems == lexicon.stems[tokens][:, :, None]) & (stems > 0)
        gains = (gains - repeat_penalty * repeats.any(3)).masked_fill(repeats[..., -1], -torch.inf)

        scores, best = (scores[..., None] + gains).view(groups, templates, -1).topk(beam)
        parents = template * beam + best.flatten(1) // (2 * beam)
        chosen = choices.view(groups, templates, -1).gather(2, best).flatten(1)
        chances = torch.stack([adapted[group, parents, chosen], base[group, parents, chosen]], 2)
        history = torch.cat([history[group, parents], chances[:, :, None]], 2)
        tokens = torch.cat([tokens[group, parents], chosen[..., None]], 2)
        words = words[group, parents] + lexicon.starts_word[chosen]
        state.sees = state.sees[group, torch.cat([parents, parents + rows][:readers], 1)]

        scores = scores.masked_fill(scores < whole[..., None] - _HOPELESS, -torch.inf).flatten(1)
        scores = scores.masked_fill((words > most) | (step == last_step), -torch.inf)
        if not scores.isfinite().any():
            break
    return found
