"""The SCVC model (§3) and its objective (Eq. 11)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from syncap.models.attention import Memory, padding_bias
from syncap.models.interface import START, Batch, Network, Sizes, Stream, Tensors
from syncap.models.layers import (
    centred,
    joined,
    longest_first,
    part,
    sentence_loss,
    stack_rows,
    take,
    teacher_forcing,
    word_layers,
)
from syncap.models.scvc.decoders import ConditionedLayer, SyntaxDecoder
from syncap.models.scvc.encoders import SentenceEncoder, SyntaxEncoder, VideoEncoder

_CAPTION, _EXEMPLAR = range(2)


@dataclass(frozen=True)
class Design:
    """The settings that shape the network. `syncap.systems.scvc` describes them."""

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
