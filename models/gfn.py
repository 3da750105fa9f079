"""The gated fusion network with POS sequence guidance (Wang et al. 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from syncap.models.attention import Attention, Memory
from syncap.models.interface import UNKNOWN, Batch, Sentences, Sizes, Tensors
from syncap.models.layers import (
    FeatureProjection,
    sentence_loss,
    take,
    teacher_forcing,
    unroll,
    word_output,
)
from syncap.models.recurrent import RecurrentCaptioner

_CLASSES = {
    "verb": "VB VBD VBG VBN VBP VBZ",
    "noun": "NN NNS NNP NNPS",
    "adjective": "JJ JJR JJS",
    "adverb": "RB RBR RBS WRB EX",
    "conjunction": "CC",
    "pronoun": "PRP PRP$ WP WP$ WDT POS",
    "preposition": "IN TO",
    "article": "DT PDT",
    "auxiliary": "MD",
    "particle": "RP",
    "number": "CD",
    "symbol": "SYM $ #",
}
"""With UNKNOWN and END, the 14 coarse classes."""


def coarse_classes(tags: Sequence[str]) -> Tensor:
    """Each tag's class id, (tags,). `tags` starts with the specials, which keep their ids."""
    groups = enumerate(_CLASSES.values(), UNKNOWN + 1)
    classes = {tag: number for number, group in groups for tag in group.split()}
    return torch.tensor([classes.get(tag, min(at, UNKNOWN)) for at, tag in enumerate(tags)])


class Gate(nn.Module):
    """G(s, t) = t + t ⊙ ReLU(W s + b)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, width)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        return target + target * self.linear(source).relu()


class GatedEncoder(nn.Module):
    """V = ReLU(W [G(f, r); G(r, f)] + b). With one stream there is no gate."""

    def __init__(self, sizes: Sizes, streams: Sequence[str], width: int, dropout: float) -> None:
        super().__init__()
        self.streams = tuple(streams)
        self.readers = nn.ModuleList(
            nn.Sequential(
                FeatureProjection(sizes.streams[name][1], width, dropout),
                nn.LSTM(width, width, batch_first=True),
            )
            for name in streams
        )
        self.gates = nn.ModuleList(Gate(width) for _ in streams if len(streams) > 1)
        self.fuse = nn.Linear(len(streams) * width, width)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """V (clips, steps, width) at the first stream's steps, and its lengths."""
        streams = [batch.streams[name] for name in self.streams]
        read = [
            reader(values)[0] for reader, (values, _) in zip(self.readers, streams, strict=True)
        ]
        lengths = streams[0].lengths
        if self.gates:
            r, f = read
            # Each step of r meets the step of f that lies at the same share of the clip.
            steps = torch.arange(r.shape[1], device=r.device)
            at = (2 * steps + 1) * streams[1].lengths[:, None] // (2 * lengths[:, None])
            f = f.take_along_dim(at.clamp(max=f.shape[1] - 1)[..., None], 1)
            read = [self.gates[0](f, r), self.gates[1](r, f)]
        return self.fuse(torch.cat(read, 2)).relu(), lengths


class TagGenerator(nn.Module):
    """An attention LSTM over the coarse classes. Its last state is ψ."""

    def __init__(self, width: int) -> None:
        super().__init__()
        classes = UNKNOWN + 1 + len(_CLASSES)
        self.embedding = nn.Embedding(classes, width)
        self.attention = Attention(width, width, width)
        self.cell = nn.LSTMCell(2 * width, width)
        self.output = nn.Linear(width, classes)

    def forward(self, inputs: Tensor, lengths: Tensor, video: Tensors) -> Tensor:
        """The states (rows, steps, width) when `inputs` (rows, steps) are forced through it."""
        embedded = self.embedding(inputs)
        state = dict.fromkeys("hc", torch.zeros_like(embedded[:, 0]))
        return unroll(self._advance, embedded, lengths, video, state)

    def _advance(self, tag: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        seen = self.attention(state["h"], Memory.of(context, "video"))
        h, c = self.cell(torch.cat([tag, seen], 1), (state["h"], state["c"]))
        return h, {"h": h, "c": c}


class Gfn(RecurrentCaptioner):
    """The first LSTM reads the word and ψ gated by it; the second attends over V."""

    replayable = True
    classes: Tensor

    def __init__(
        self,
        sizes: Sizes,
        streams: Sequence[str],
        classes: Tensor,
        width: int,
        dropout: float,
        tag_epochs: float,
    ) -> None:
        """`classes` is from `coarse_classes`. For `tag_epochs`, only the tags are learnt."""
        super().__init__()
        self.turning_epoch = tag_epochs
        self.register_buffer("classes", classes)
        self.encoder = GatedEncoder(sizes, streams, width, dropout)
        self.generator = TagGenerator(width)
        self.embedding = nn.Sequential(nn.Embedding(sizes.words, width), nn.Dropout(dropout))
        self.gate = Gate(width)
        self.lower = nn.LSTMCell(2 * width, width)
        self.attention = Attention(2 * width, width, width)
        self.upper = nn.LSTMCell(2 * width, width)
        self.output = nn.Sequential(nn.Dropout(dropout), word_output(width, sizes.words))

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        """ψ comes from the caption's own tags, and the words' loss never reaches the generator."""
        captions, video = batch.given_captions(), self.encoder(batch)
        psi, hidden, targets = self._guide(captions, video, batch.clips)
        losses = {"tags": sentence_loss(self.generator.output, hidden, targets).mean()}
        if epoch >= self.turning_epoch:
            start = self._start(psi.detach(), video, batch.clips)
            losses["words"] = self.word_loss(captions.words, captions.lengths, *start)
        return losses

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        """ψ comes from the exemplar's tags."""
        video = self.encoder(batch)
        psi, _, _ = self._guide(batch.given_exemplars(), video, batch.clips)
        return self._start(psi.detach(), video, batch.clips)

    def advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        guided = torch.cat([word, self.gate(word, context["psi"])], 1)
        h1, c1 = self.lower(guided, (state["h1"], state["c1"]))
        seen = self.attention(torch.cat([h1, state["h2"]], 1), Memory.of(context, "video"))
        h2, c2 = self.upper(torch.cat([h1, seen], 1), (state["h2"], state["c2"]))
        return h2, {"h1": h1, "c1": c1, "h2": h2, "c2": c2}

    def _guide(
        self, sentences: Sentences, video: tuple[Tensor, Tensor], clips: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """ψ (rows, width), and the generator's states and targets, for the sentences' tags."""
        inputs, targets = teacher_forcing(self.classes[sentences.tags], sentences.lengths)
        memory = take(self.generator.attention.remember(*video).named("video"), clips)
        hidden = self.generator(inputs, sentences.lengths + 1, memory)
        psi = hidden.take_along_dim(sentences.lengths[:, None, None], 1)[:, 0]
        return psi, hidden, targets

    def _start(
        self, psi: Tensor, video: tuple[Tensor, Tensor], clips: Tensor
    ) -> tuple[Tensors, Tensors]:
        context = take(self.attention.remember(*video).named("video"), clips) | {"psi": psi}
        return context, dict.fromkeys(("h1", "c1", "h2", "c2"), torch.zeros_like(psi))
