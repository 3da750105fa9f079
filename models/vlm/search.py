"""Beam search under a template, with the unchanged model as a second opinion on each token."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from syncap.models.vlm.adapter import Steering, SyntaxAdapter
from syncap.models.vlm.decoding import Lexicon, Rows
from syncap.models.vlm.language import Distinct, LanguageModel

_PLAIN_WORDS = 16
"""About the most words of a caption with no template."""
_SPARE_WORDS = 2
"""How many words a caption may run past its template."""
_LEAST_ENDING = -4.0
"""A caption may end wherever a full stop has at least this log-probability."""
_REPEAT_PENALTY, _STUTTER_PENALTY = 3.0, 1e4
_MOST_SKIPPED, _SKIP_FIT = 6, -1.0
"""A skip passes over at most so many words, to one whose tag the token fits this well."""


class Weights(NamedTuple):
    """What one beam adds to a token's log-probability under the adapter."""

    base: float = 0.0
    """Times its log-probability under the unchanged model."""
    tags: float = 0.0
    """Times the log-probability that it has the template's tag."""
    skip: float = 0.0
    """Is lost for each of the template's words that it passes over."""


class Templates(NamedTuple):
    """Each group's templates, one for each of its beams."""

    signals: Tensor
    """(groups, beams, words + 1, width), from `SyntaxAdapter.signals`."""
    tags: Tensor
    """(groups, beams, words + 1): each word's row of `fits`, and 0 after the last."""
    fits: Tensor
    """(rows, tokens): the log-probability that a token has a tag."""
    lengths: Tensor
    """(groups,): the words, or 0 for a plain caption."""
    least_likelihoods: Tensor
    """(groups,): once a caption has ended, hypotheses less likely than this are given up."""


class Hypothesis(NamedTuple):
    """A caption's tokens, the full stop included, with each one's log-probability."""

    tokens: list[int]
    adapted: list[float]
    base: list[float]
    """Under the unchanged model."""
    likelihood: float
    """The sum of `base`, but for an opening function word ("There"), which claims nothing."""


def most_tokens(words: int) -> int:
    """The most tokens of a caption whose template has so many words; 0 is no template."""
    return ((words or _PLAIN_WORDS) + _SPARE_WORDS) * 3 // 2 + 2


@torch.no_grad()
def beam_search(
    model: LanguageModel,
    adapter: SyntaxAdapter,
    lexicon: Lexicon,
    prefixes: Sequence[Tensor],
    templates: Templates,
    weights: Sequence[Weights],
    width: int,
) -> list[list[Hypothesis]]:
    """For each prefix, every caption that could end, from a beam for each of `weights`.

    Each hypothesis has a row that passes through the adapter, and one that does not.
    """
    groups, rows, device = len(prefixes), len(weights) * width, prefixes[0].device
    beam = torch.arange(rows, device=device) // width
    base_weight, tag_weight, skip_penalty = (
        torch.tensor(weights, device=device).float()[beam].T[..., None]
    )
    readers = 2 if base_weight.any() else 1
    active = (torch.arange(readers * rows, device=device) < rows)[None, :, None]
    limits = [most_tokens(length) for length in templates.lengths.tolist()]
    state = Rows(model, prefixes, readers * rows, max(limits))
    last_steps = torch.tensor(limits, device=device)
    skips = torch.arange(1 + _MOST_SKIPPED, device=device)

    def likelihoods() -> Tensor:
        opening = history[:, :, :1, 1] * (lexicon.stems[tokens[..., 1:2]] == 0)
        return history[..., 1].sum(2) - opening.sum(2)

    def has_caption() -> Tensor:
        return torch.tensor(list(map(bool, found)), device=device)

    own = torch.arange(groups, device=device)[:, None]  # The groups that are still searching.
    tokens = torch.full((groups, rows, 1), lexicon.opener, device=device)
    history = torch.zeros(groups, rows, 0, 2, device=device)
    places = torch.zeros(groups, rows, dtype=torch.long, device=device)  # Words of the template.
    scores = torch.full((groups, rows), -torch.inf, device=device)
    scores[:, ::width] = 0
    found: list[list[Hypothesis]] = [[] for _ in prefixes]

    while alive := scores.isfinite().any(1).nonzero().flatten().tolist():
        state.keep(alive)
        own, tokens, history, places, scores = (
            each[alive] for each in (own, tokens, history, places, scores)
        )
        groups = len(alive)
        group = torch.arange(groups, device=device)[:, None]
        length, last = templates.lengths[own], last_steps[own] == tokens.shape[2]
        most = length.masked_fill(length == 0, _PLAIN_WORDS) + _SPARE_WORDS

        signal = templates.signals[own, beam, places.minimum(length)].repeat(1, readers, 1)
        distinct = Distinct.of(_originals(tokens, scores.isfinite())[:, : readers * rows])
        steering = Steering(adapter, signal, active)
        both = state.step(tokens[..., -1].repeat(1, readers), steering, distinct)
        adapted, base = both[:, :rows], both[:, -rows:]

        ending = torch.stack([adapted[..., lexicon.stop], base[..., lexicon.stop]], 2)
        must_end = (places == most) | last
        may_end = must_end | ((ending.amax(2) > _LEAST_ENDING) & (places > 0))
        may_end &= ~lexicon.unfinished[tokens[..., -1]] | (must_end & ~has_caption()[own])
        ended = (likelihoods() + ending[..., 1]).tolist()
        for g, row in (scores.isfinite() & may_end).nonzero().tolist():
            chances = torch.cat([history[g, row], ending[g, row, None]]).T.tolist()
            written = [*tokens[g, row, 1:].tolist(), lexicon.stop]
            found[int(own[g])].append(Hypothesis(written, chances[0], chances[1], ended[g][row]))

        ahead = places[..., None] + skips  # (groups, rows, skips)
        tags = templates.tags[own[..., None], beam[:, None], ahead.minimum(length[..., None])]
        gains = adapted + base_weight * base + tag_weight * templates.fits[tags[..., 0]]
        gains.masked_fill_(lexicon.barred, -torch.inf)[..., lexicon.stop] = -torch.inf
        gains, choices = gains.topk(2 * width)
        gains -= _repeat_penalty(lexicon.stems[choices], lexicon.stems[tokens])

        # A word may stand for a later word of the template, and so pass over those between.
        # From here on, `gains` is (groups, rows, choices, skips).
        fits = templates.fits[tags[:, :, None], choices[..., None]]
        refit = tag_weight[..., None] * (fits - fits[..., :1])
        gains = gains[..., None] + refit - skip_penalty[..., None] * skips
        may_skip = (
            lexicon.starts_word[choices][..., None] & (tags > 0)[:, :, None] & (fits > _SKIP_FIT)
        )
        gains.masked_fill_((skips > 0) & ~may_skip, -torch.inf)

        totals = scores[..., None, None] + gains
        scores, best = totals.view(groups, len(weights), -1).topk(width)
        choice, skipped = best.flatten(1) // len(skips), best.flatten(1) % len(skips)
        parents = beam * width + choice // (2 * width)
        chosen = choices[group, parents, choice % (2 * width)]
        chances = torch.stack([adapted[group, parents, chosen], base[group, parents, chosen]], 2)
        history = torch.cat([history[group, parents], chances[:, :, None]], 2)
        tokens = torch.cat([tokens[group, parents], chosen[..., None]], 2)
        places = places[group, parents] + lexicon.starts_word[chosen] + skipped
        state.sees = state.sees[group, torch.cat([parents, parents + rows][:readers], 1)]
        hopeless = has_caption()[own] & (likelihoods() < templates.least_likelihoods[own])
        scores = scores.flatten(1).masked_fill((places > most) | last | hopeless, -torch.inf)
    return found


def _originals(tokens: Tensor, live: Tensor) -> Tensor:
    """(groups, 2 × rows): the row that each adapted row, and then each unchanged one, can copy.

    The unchanged model reads the same tokens alike, whatever the beam. A dead row may copy any.
    """
    rows = live.shape[1]
    same = (tokens[:, :, None] == tokens[:, None]).all(3) & live[:, None]
    both = torch.cat(
        [torch.arange(rows).to(tokens).expand_as(live), rows + same.int().argmax(2)], 1
    )
    return both.where(live.tile(2), live.int().argmax(1, keepdim=True))


def _repeat_penalty(stems: Tensor, earlier: Tensor) -> Tensor:
    """For (groups, rows, choices) after (groups, rows, tokens). No word follows itself."""
    repeats = (stems[..., None] == earlier[:, :, None]) & (stems[..., None] > 0)
    return (_REPEAT_PENALTY * repeats.any(3)).masked_fill(repeats[..., -1], _STUTTER_PENALTY)
