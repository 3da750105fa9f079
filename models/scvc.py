"""Syntax Customized Video Captioning (Yuan, Ma and Zhu). Equations carry the paper's numbers.

First comes the model (§3) with its objective (Eq. 11), then its encoders and its decoders.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.attention import Attention, Memory, padding_bias
from syncap.models.interface import (
    PAD,
    START,
    Batch,
    Network,
    Sentences,
    Sizes,
    Spelling,
    Stream,
    Tensors,
)
from syncap.models.layers import (
    FeatureProjection,
    centred,
    joined,
    longest_first,
    mean_over_steps,
    part,
    run_lstm,
    sentence_loss,
    stack_rows,
    take,
    teacher_forcing,
    unroll,
    word_layers,
)

_CAPTION, _EXEMPLAR = range(2)


@dataclass(frozen=True)
class Design:
    """The keys of `[system.scvc]` that shape the network. `syncap.systems.scvc` describes them."""

    streams: tuple[str, ...]
    width: int
    dropout: float
    output_dropout: float
    alignment: float
    characters: bool
    cln: bool
    semantics_first: bool
    sentence_loss: bool
    exemplar_loss: bool
    exemplar_loss_after: float


class _Pass(NamedTuple):
    """One way through the decoder in training. The name is the subscript of its losses."""

    name: str
    sentence: int
    """Whose syntax it follows."""
    video: bool
    """Whether its meaning comes from the video, or else from the sentence itself."""

    @property
    def forced(self) -> bool:
        """Whether the right words are known. Otherwise the decoder reads its own."""
        return not (self.video and self.sentence == _EXEMPLAR)


_VC = _Pass("vc", _CAPTION, video=True)  # Eq. 7 and 8
_CC = _Pass("cc", _CAPTION, video=False)  # Eq. 9, S = C
_EE = _Pass("ee", _EXEMPLAR, video=False)  # Eq. 9, S = E
_VE = _Pass("ve", _EXEMPLAR, video=True)  # Eq. 10


class Scvc(Network):
    """Writes about a video in the form of an exemplar. `table` holds the word vectors."""

    replayable = True

    def __init__(self, sizes: Sizes, table: ArrayLike, design: Design) -> None:
        super().__init__()
        self.turning_epoch = design.exemplar_loss_after
        self.design, width, vectors = design, design.width, centred(table)
        self.syntax_encoder = SyntaxEncoder(sizes, width, design.dropout, design.characters)
        self.video_encoders = nn.ModuleList(
            VideoEncoder(sizes.streams[name][1], width, design.dropout) for name in design.streams
        )
        self.sentence_encoder = SentenceEncoder(vectors, width, design.dropout)
        self.embedding, self.output = word_layers(vectors, width)
        self.syn = ConditionedLayer(width, design.cln, design.alignment)  # Eq. 3
        self.sem = ConditionedLayer(width, design.cln)  # Eq. 6
        self.dropout = nn.Dropout(design.output_dropout)
        self.syntax_decoder = SyntaxDecoder(sizes.syntax, width)

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        syntax = self.syn.attention.remember(*self.syntax_encoder([batch.given_exemplars()]))
        return self._begin(syntax, self._videos(batch))

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        layers = [("syn", self.syn), ("sem", self.sem)]
        hidden, following = self.embedding(words), {}
        for name, layer in layers[::-1] if self.design.semantics_first else layers:
            hidden, following[name] = layer.step(hidden, part(context, name), part(state, name))
        return self.output(hidden), joined(following)

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """The terms of Eq. 11, as `syn_vc`, `sem_vc` and so on, each averaged over the rows.

        All passes go through each layer together, as blocks of rows.
        """
        passes, size = self._passes(epoch), len(batch.clips)
        groups = [batch.given_captions()]
        if any(one.sentence == _EXEMPLAR for one in passes):
            groups.append(batch.given_exemplars())
        words = stack_rows([group.words for group in groups])
        lengths = torch.cat([group.lengths for group in groups])
        inputs, targets = teacher_forcing(words, lengths)

        def rows(blocks: Sequence[int]) -> Tensor:
            every = torch.arange((max(blocks) + 1) * size, device=words.device).split(size)
            return torch.cat([every[block] for block in blocks])

        def sentences(some: Sequence[_Pass]) -> Tensor:
            return rows([one.sentence for one in some])

        syntax = self.syn.attention.remember(*self.syntax_encoder(groups))
        meanings = videos = self._videos(batch)
        if self.design.sentence_loss:
            texts = self.sem.attention.remember(*self.sentence_encoder(words, lengths))
            meanings = videos.followed_by(texts)
        if _VE in passes:
            own = self._greedy_inputs(syntax.take(sentences([_VE])), videos, inputs.shape[1])
            inputs = torch.cat([inputs, own])

        def read(some: Sequence[_Pass]) -> Tensor:
            return self.embedding(inputs[rows([p.sentence if p.forced else 2 for p in some])])

        def syn(below: Tensor, some: Sequence[_Pass]) -> Tensor:
            return self.syn(below, lengths[sentences(some)] + 1, syntax.take(sentences(some)))

        def sem(below: Tensor, some: Sequence[_Pass]) -> Tensor:
            memory = meanings.take(rows([0 if p.video else 1 + p.sentence for p in some]))
            return self.sem(below, lengths[sentences(some)] + 1, memory)

        forced = [one for one in passes if one.forced]
        if self.design.semantics_first:
            distinct, place = passes, {one: block for block, one in enumerate(passes)}
            h_syn = syn(sem(read(passes), passes), passes)
            top = h_syn[: len(forced) * size]
        else:  # LSTM^syn sees no meaning, so a caption's two passes share its states.
            distinct = [one for one in passes if one != _CC]
            place = {one: distinct.index(_VC if one == _CC else one) for one in passes}
            h_syn = syn(read(distinct), distinct)
            top = sem(h_syn.index_select(0, rows([place[one] for one in forced])), forced)

        parses, which = stack_rows([group.given_syntax() for group in groups]), sentences(distinct)
        syntactic = self.syntax_decoder(parses, which, Stream(h_syn, lengths[which] + 1))
        semantic = sentence_loss(self._logits, top, targets[sentences(forced)])
        syntactic, semantic = (loss.view(-1, size).mean(1) for loss in (syntactic, semantic))
        return {f"syn_{one.name}": syntactic[place[one]] for one in passes} | {
            f"sem_{one.name}": loss for one, loss in zip(forced, semantic, strict=True)
        }

    def _passes(self, epoch: float) -> list[_Pass]:
        design = self.design
        free = design.exemplar_loss and epoch >= self.turning_epoch
        return [_VC] + [_CC, _EE] * design.sentence_loss + [_VE] * free

    def _logits(self, hidden: Tensor) -> Tensor:
        return self.output(self.dropout(hidden))

    def _videos(self, batch: Batch) -> Memory:
        """Each row's H^v. Further streams lengthen it."""
        pairs = zip(self.design.streams, self.video_encoders, strict=True)
        encoded = [encode(batch.streams[name]) for name, encode in pairs]
        values = torch.cat([stream.values for stream in encoded], 1)
        bias = torch.cat([padding_bias(*stream) for stream in encoded], 1)
        return self.sem.attention.remember_with(values, bias).take(batch.clips)

    def _begin(self, syntax: Memory, meaning: Memory) -> tuple[Tensors, Tensors]:
        (syn, syn_state), (sem, sem_state) = self.syn.begin(syntax), self.sem.begin(meaning)
        return joined({"syn": syn, "sem": sem}), joined({"syn": syn_state, "sem": sem_state})

    @torch.no_grad()
    def _greedy_inputs(self, syntax: Memory, videos: Memory, steps: int) -> Tensor:
        """Eq. 10's inputs (rows, steps): START, then greedy words, as many as the exemplar has."""
        lengths = (syntax.bias == 0).sum(1)
        order, counts = longest_first(lengths, steps)
        context, state = self._begin(syntax.take(order), videos.take(order))
        words = lengths.new_full((steps, len(order)), START)
        for position, count in enumerate(counts[1:]):
            if count < len(state["syn/h"]):
                context, state = take(context, slice(count)), take(state, slice(count))
            chosen, state = self.next_words(words[position, :count], context, state, may_end=False)
            words[position + 1, :count] = chosen
        return words.T[order.argsort()]


def standardised(states: Tensor) -> Tensor:
    """Every encoder's states get one scale, so that a sentence can stand in for a video."""
    return F.layer_norm(states, states.shape[-1:])


def _high_gain_lstm(inputs: int, width: int, gain: float) -> nn.LSTM:
    """An LSTM with large input weights. With torch's own, all words get nearly the same state."""
    lstm = nn.LSTM(inputs, width, batch_first=True)
    with torch.no_grad():
        lstm.weight_ih_l0.mul_(gain)
        lstm.bias_ih_l0.zero_()
        lstm.bias_hh_l0.zero_()
    return lstm


class CharacterFeatures(nn.Module):
    """Eq. 1 and its average, once for each word type."""

    def __init__(self, characters: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(characters, width // 4)
        self.lstm = _high_gain_lstm(width // 4, width, gain=4)

    def forward(self, spelling: Spelling) -> Tensor:
        """(types, width)"""
        states = run_lstm(self.lstm, self.embedding(spelling.characters), spelling.lengths)
        return mean_over_steps(states, spelling.lengths)


class WordFeatures(nn.Embedding):
    """What stands in for Eq. 1 in the ablation WordSyntaxEmbed (§4.8)."""

    def forward(self, spelling: Spelling) -> Tensor:
        """(types, width)"""
        return super().forward(spelling.words)


class SyntaxEncoder(nn.Module):
    """The hierarchical sentence syntax encoder, Eq. 1 and 2."""

    def __init__(self, sizes: Sizes, width: int, dropout: float, characters: bool) -> None:
        super().__init__()
        self.features = (
            CharacterFeatures(sizes.characters, width)
            if characters
            else WordFeatures(sizes.words, width)
        )
        self.end = nn.Parameter(torch.randn(1, width))
        self.dropout = nn.Dropout(dropout)
        self.lstm = _high_gain_lstm(width, width, gain=2)

    def forward(self, groups: Sequence[Sentences]) -> Stream:
        """H^s (rows of all groups, words + 1, width). The added state marks the sentence's end."""
        spelling = _joined(groups)
        lengths = torch.cat([group.lengths for group in groups])
        table = torch.cat([standardised(self.features(spelling)), self.end])
        types = F.pad(spelling.types, (0, 1)).scatter(1, lengths[:, None], len(table) - 1)
        words = self.dropout(F.embedding(types, table))
        return Stream(standardised(run_lstm(self.lstm, words, lengths + 1)), lengths + 1)  # Eq. 2


def _joined(groups: Sequence[Sentences]) -> Spelling:
    spellings, offset = [], 0
    for group in groups:
        if group.spelling is None:
            raise ValueError("the syntax encoder reads sentences by their spelling")
        spellings.append(group.spelling._replace(types=group.spelling.types + offset))
        offset += len(group.spelling.lengths)
    return Spelling(*(stack_rows(parts) for parts in zip(*spellings, strict=True)))


class VideoEncoder(nn.Module):
    """The video semantic encoder: an LSTM over one stream's features."""

    def __init__(self, features: int, width: int, dropout: float) -> None:
        super().__init__()
        self.projection = FeatureProjection(features, width, dropout)
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, stream: Stream) -> Stream:
        """H^v (clips, steps, width)."""
        states, _ = self.lstm(self.projection(stream.values))
        return Stream(standardised(states), stream.lengths)


class SentenceEncoder(nn.Module):
    """The sentence semantic encoder: one layer over each word's fixed, pretrained vector."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        self.linear = nn.Linear(vectors.shape[1], width)
        self.dropout = nn.Dropout(dropout)

    def forward(self, words: Tensor, lengths: Tensor) -> Stream:
        """(rows, words, width)"""
        return Stream(standardised(self.dropout(self.linear(self.vectors[words]))), lengths)


def cln(x: Tensor, gamma: Tensor, beta: Tensor) -> Tensor:
    """Eq. 5, conditional layer normalisation, given f_γ(a) and f_β(a)."""
    return beta.addcmul(gamma, F.layer_norm(x, x.shape[1:]))


class Modulation(nn.Module):
    """The independent MLPs f_γ and f_β of several CLNs of one size, as one batched product.

    They start near γ = 1 and β = 0: plain layer normalisation.
    """

    def __init__(self, count: int, width: int, size: int) -> None:
        super().__init__()
        inner = width // 4
        self.hidden = nn.Linear(width, 2 * count * inner)
        self.weight = nn.Parameter(0.2 * inner**-0.5 * torch.randn(2 * count, inner, size))
        self.bias = nn.Parameter(torch.tensor([1.0, 0.0]).view(2, 1, 1).repeat(count, 1, size))

    def forward(self, condition: Tensor) -> tuple[Tensor, ...]:
        """From (rows, width), the γ and the β of each CLN in turn, all (rows, size)."""
        hidden = self.hidden(condition).relu().view(len(condition), len(self.weight), -1)
        return torch.baddbmm(self.bias, hidden.transpose(0, 1), self.weight).unbind()


class ConditionedLayer(nn.Module):
    """LSTM^syn (Eq. 3) or LSTM^sem (Eq. 6). Without `modulated`, the ablation Concate (§4.8).

    With an `alignment`, step t takes alignment · |n − t| off its attention score for place n.
    """

    def __init__(self, width: int, modulated: bool, alignment: float = 0.0) -> None:
        super().__init__()
        self.width, self.modulated, self.alignment = width, modulated, alignment
        self.attention = Attention(width, width, width)
        # W_i in two halves, since the half for the layer's input can take all steps at once.
        self.from_input = nn.Linear(width, 4 * width, bias=not modulated)
        self.from_summary = nn.Linear(width, 4 * width, bias=False)
        self.from_hidden = nn.Linear(width, 4 * width, bias=False)
        if modulated:
            self.gate_modulation = Modulation(2, width, 4 * width)
            self.cell_modulation = Modulation(1, width, width)

    def begin(self, memory: Memory) -> tuple[Tensors, Tensors]:
        """The context and the first state."""
        rows, steps = memory.bias.shape
        zeros = memory.values.new_zeros(rows, self.width)
        state = {"h": zeros, "c": zeros}
        if self.alignment:
            places = torch.arange(steps, device=zeros.device).expand(rows, steps)
            state["distance"] = self.alignment * places.to(zeros.dtype)
        return memory._asdict(), state

    def forward(self, inputs: Tensor, lengths: Tensor, memory: Memory) -> Tensor:
        """The hidden vectors (rows, steps, width) for known `inputs` (rows, steps, width)."""
        return unroll(self._advance, inputs, lengths, *self.begin(memory), self.from_input)

    def step(self, inputs: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """The next hidden vector (rows, width) and state, for `inputs` (rows, width)."""
        return self._advance(self.from_input(inputs), context, state)

    def _advance(self, read: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        memory, moved = Memory(**context), {}
        if self.alignment:
            memory = memory._replace(bias=memory.bias - state["distance"].abs())
            moved["distance"] = state["distance"] - self.alignment
        a = self.attention(state["h"], memory)

        # Eq. 4. Its bias b is the bias of f_β.
        recurrent, fed = self.from_hidden(state["h"]), self.from_summary(a) + read
        if self.modulated:
            gamma_h, beta_h, gamma_i, beta_i = self.gate_modulation(a)
            recurrent, fed = cln(recurrent, gamma_h, beta_h), cln(fed, gamma_i, beta_i)
        gates, g = (recurrent + fed).split_with_sizes([3 * self.width, self.width], 1)
        f, i, o = gates.sigmoid().chunk(3, 1)
        c = f * state["c"] + i * g.tanh()
        h = o * (cln(c, *self.cell_modulation(a)) if self.modulated else c).tanh()
        return h, {"h": h, "c": c, **moved}


class SyntaxDecoder(nn.Module):
    """The syntactic losses (Eq. 7, 9 and 10). Only training uses it.

    An LSTM reads a parse's tokens; its state then attends over H^syn to predict the next one.
    Attention comes after the LSTM (Luong et al. 2015), so no Python loop runs over a parse.
    """

    def __init__(self, tokens: int, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(tokens, width // 4)
        self.lstm = nn.LSTM(width // 4, width, batch_first=True)
        self.keys_and_values = nn.Linear(width, 2 * width)
        self.output = nn.Linear(width, tokens)

    def forward(self, parses: Tensor, which: Tensor, hidden: Stream) -> Tensor:
        """−log P(parse | H^syn), (rows,). Row r of `hidden` must tell `parses[which[r]]`."""
        lengths = (parses != PAD).sum(1)
        inputs, targets = teacher_forcing(parses, lengths)
        states = run_lstm(self.lstm, self.embedding(inputs), lengths + 1).index_select(0, which)
        keys, values = self.keys_and_values(hidden.values).chunk(2, -1)
        bias, scale = padding_bias(*hidden)[:, None], keys.shape[-1] ** -0.5
        seen = bias.baddbmm(states, keys.mT, alpha=scale).softmax(-1) @ values
        return sentence_loss(lambda x: self.output(x.tanh()), states + seen, targets[which])
