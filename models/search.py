"""Greedy decoding, sampling and beam search over any `Network`.

None of them writes PAD, START, UNKNOWN or an empty caption, and captions that have ended leave
the batch. The caller chooses between `network.train()` and `network.eval()`.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.nn import functional as F

from syncap.models.interface import END, PAD, START, Batch, Network, Tensors, forbid
from syncap.models.layers import take

MAX_WORDS = 32


class Decoded(NamedTuple):
    """Captions without START or END."""

    words: Tensor
    """(rows, max_words), padded with PAD."""
    lengths: Tensor
    """(rows,)"""

    def lists(self) -> list[list[int]]:
        """Each row's word ids."""
        rows = zip(self.words.tolist(), self.lengths.tolist(), strict=True)
        return [words[:length] for words, length in rows]


class Beams(NamedTuple):
    """Each row's hypotheses, the best first. A place that none reached has length 0, score −∞."""

    words: Tensor
    """(rows, width, max_words), padded with PAD."""
    lengths: Tensor
    """(rows, width)"""
    scores: Tensor
    """(rows, width): what ranks them: log-probability plus guidance, normalised for length."""
    log_probs: Tensor
    """(rows, width): the network's own log-probability, END included."""

    def best(self) -> Decoded:
        """Each row's first hypothesis."""
        return Decoded(self.words[:, 0], self.lengths[:, 0])


class Guide(Protocol):
    """Steers beam search. Its state has a row per hypothesis, which the search reorders."""

    def begin(self, batch: Batch) -> Tensors:
        """The state of each row's empty hypothesis."""

    def scores(self, state: Tensors, position: int) -> Tensor:
        """What to add to each next word's log-probability, (hypotheses, vocabulary).

        `position` words have been written. −∞ forbids a word; END must stay possible in the end.
        """

    def advance(self, state: Tensors, words: Tensor) -> Tensors:
        """The state after `words` (hypotheses,), none of which is END."""


@torch.no_grad()
def greedy(network: Network, batch: Batch, max_words: int = MAX_WORDS) -> Decoded:
    """The likeliest word at each step."""
    return _write(network, batch, max_words, lambda _, *step: network.next_words(*step))


def sample(
    network: Network,
    batch: Batch,
    max_words: int = MAX_WORDS,
    generator: torch.Generator | None = None,
) -> tuple[Decoded, Tensor]:
    """A drawn caption for each row, and its log-probability (rows,), which carries gradients.

    END counts towards the log-probability, unless the caption was cut at `max_words`.
    """
    terms, owners = [], []

    def draw(
        rows: Tensor, words: Tensor, context: Tensors, state: Tensors, may_end: bool
    ) -> tuple[Tensor, Tensors]:
        logits, state = network.step(words, context, state)
        log_probs = forbid(logits, may_end=may_end).float().log_softmax(1)
        # One uniform number a row: `multinomial` would draw one for every word.
        cumulative = log_probs.detach().exp().cumsum(1)
        share = 1 - torch.rand(len(rows), 1, generator=generator, device=rows.device)
        words = torch.searchsorted(cumulative, share * cumulative[:, -1:])
        words = words.clamp(max=logits.shape[1] - 1)
        terms.append(log_probs.gather(1, words)[:, 0])
        owners.append(rows)
        return words[:, 0], state

    decoded = _write(network, batch, max_words, draw)
    totals = terms[0].new_zeros(len(batch.clips))
    return decoded, totals.index_add(0, torch.cat(owners), torch.cat(terms))


def _write(
    network: Network, batch: Batch, max_words: int, choose: Callable[..., tuple[Tensor, Tensors]]
) -> Decoded:
    """One caption a row. `choose` is like `next_words`, but is first told which rows go on."""
    context, state = network.begin(batch)
    rows = torch.arange(len(batch.clips), device=batch.clips.device)
    written = rows.new_full((len(rows), max_words), PAD)
    words = torch.full_like(rows, START)
    for position in range(max_words):
        words, state = choose(rows, words, context, state, position > 0)
        going = (words != END).nonzero()[:, 0]
        if len(going) == 0:
            break
        if len(going) < len(rows):
            rows, words = rows[going], words[going]
            context, state = take(context, going), take(state, going)
        written[rows, position] = words
    return Decoded(written, (written != PAD).sum(1))


@torch.no_grad()
def beam_search(
    network: Network,
    batch: Batch,
    width: int,
    max_words: int = MAX_WORDS,
    *,
    length_penalty: float = 1.0,
    guide: Guide | None = None,
) -> Beams:
    """The `width` best captions of each row, by score / (words + 1) ** `length_penalty`.

    A hypothesis that ends keeps its place, so a row's beam narrows until all of it has ended.
    """
    contexts, state = network.begin(batch)
    context, guidance = contexts, guide.begin(batch) if guide else {}
    rows = torch.arange(len(batch.clips), device=batch.clips.device)
    room, zeros = torch.full_like(rows, width), torch.zeros(len(rows), device=rows.device)
    ended = Beams(
        rows.new_full((len(rows), width, max_words), PAD),
        rows.new_zeros(len(rows), width),
        zeros.new_full((len(rows), width), -torch.inf),
        zeros.new_full((len(rows), width), -torch.inf),
    )
    written, totals, own = torch.full_like(rows, START)[:, None], zeros, zeros
    for position in range(max_words + 1):
        logits, state = network.step(written[:, -1], context, state)
        log_probs = forbid(logits, may_end=position > 0).float().log_softmax(1)
        scores = log_probs + guide.scores(guidance, position) if guide else log_probs
        if position == max_words:
            scores[:, END + 1 :] = -torch.inf
        parents, words, totals = _extend(scores, totals, rows, room, width)
        own = own[parents] + log_probs[parents, words]
        owners, ends = rows[parents], words == END

        done = ends.nonzero()[:, 0]
        places = owners[done], room[owners[done]] - 1 - _rank(owners[done])
        ended.words[places] = F.pad(written[parents[done], 1:], (0, max_words - position))
        ended.lengths[places] = position
        ended.scores[places] = totals[done] / (position + 1) ** length_penalty
        ended.log_probs[places] = own[done]
        room = room.index_add(0, owners, -ends.long())

        going = (~ends).nonzero()[:, 0]
        if len(going) == 0:
            break
        parents, words, totals, own = parents[going], words[going], totals[going], own[going]
        written, state = torch.cat([written[parents], words[:, None]], 1), take(state, parents)
        if guide:
            guidance = guide.advance(take(guidance, parents), words)
        if not torch.equal(owners[going], rows):
            rows = owners[going]
            context = take(contexts, rows)
    order = ended.scores.argsort(dim=1, descending=True, stable=True)
    every = torch.arange(len(order), device=order.device)[:, None]
    return Beams(*(tensor[every, order] for tensor in ended))


def _rank(rows: Tensor) -> Tensor:
    """Each entry's place among its equals in the sorted `rows`."""
    return torch.arange(len(rows), device=rows.device) - torch.searchsorted(rows, rows)


def _extend(
    scores: Tensor, totals: Tensor, rows: Tensor, room: Tensor, width: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Each row's `room` best continuations: their parents, words and totals, sorted by row."""
    each = min(width, scores.shape[1])
    gains, words = scores.topk(each, dim=1)
    table = totals.new_full((len(room), width, each), -torch.inf)
    table[rows, _rank(rows)] = totals[:, None] + gains
    best, cells = table.flatten(1).topk(width, dim=1)
    kept = (torch.arange(width, device=room.device) < room[:, None]) & (best > -torch.inf)
    owners, ranks = kept.nonzero().T.contiguous()
    cells = cells[owners, ranks]
    parents = torch.searchsorted(rows, owners) + cells // each
    return parents, words[parents, cells % each], best[owners, ranks]
