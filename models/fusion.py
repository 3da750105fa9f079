"""A plain captioner for small datasets: LSTMs that write from a clip's predicted words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.interface import END, Batch, Stream, Tensors
from syncap.models.layers import pretrained_embedding, take
from syncap.models.recurrent import Ensemble, RecurrentCaptioner
from syncap.models.ridge import KernelRidge

_TOPIC_WORDS = 512
_TOPIC_LENGTH = 8.0
_INPUT_GAIN = 8.0
"""Tied embeddings must be small to serve as the output layer, so the input is scaled up."""
_SMOOTHING = 0.002
_NO_ENDING = 30.0


class _Output(nn.Module):
    """Logits from [h; lift]: the tied embeddings, plus as much of the lift as h asks for."""

    def __init__(self, embedding: nn.Embedding, shares: Tensor, dropout: float) -> None:
        super().__init__()
        words, self.width = embedding.weight.shape
        self.embedding = embedding
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(self.width, self.width + 1)
        bias = 0.7 * (F.pad(shares, (0, words - len(shares))) + 1e-4).log()
        bias[END] = 0
        self.bias = nn.Parameter(bias)

    def forward(self, hidden: Tensor) -> Tensor:
        h, lift = hidden[:, : self.width], hidden[:, self.width :]
        query, gate = self.linear(self.dropout(h)).split(self.width, 1)
        logits = F.linear(2 * query, self.embedding.weight, self.bias)
        logits[:, : lift.shape[1]] += (gate + 0.7) * lift
        return logits


class ConceptLstm(RecurrentCaptioner):
    """Reads the `concepts` stream: each word's predicted share of captions, and its usual share.

    The commonest words' shares set the topic at every step. Each word's lift, the log of the
    ratio of the two, goes straight to its logit, which works for words seen in only a few clips.
    """

    replayable = True

    def __init__(self, vectors: Tensor, shares: Tensor, width: int, dropout: float) -> None:
        super().__init__()
        self.embedding = embedding = pretrained_embedding(vectors, width, 0.05)
        self.dropout = nn.Dropout(dropout)
        self.topic = nn.Sequential(
            nn.Dropout(0.5), nn.Linear(min(len(shares), _TOPIC_WORDS), width)
        )
        self.cell = nn.LSTMCell(width, width)
        self.output = _Output(embedding, shares, dropout)

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        predicted, usual = batch.streams["concepts"].values.unbind(1)
        floor = _SMOOTHING + 0.1 * usual
        unusual = F.normalize((predicted.sqrt() - usual.sqrt())[:, :_TOPIC_WORDS], dim=1)
        lift = ((predicted + floor) / (usual + floor)).log()
        context = take({"topic": _TOPIC_LENGTH * unusual, "lift": lift}, batch.clips)
        context["topic"] = self.topic(context["topic"])
        return context, dict.fromkeys("hc", torch.zeros_like(context["topic"]))

    def advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        x = context["topic"].add(self.dropout(word), alpha=_INPUT_GAIN)
        h, c = self.cell(x, (state["h"], state["c"]))
        return torch.cat([h, context["lift"]], 1), {"h": h, "c": c}


class Fusion(Ensemble):
    """Ridge regression predicts a clip's words from its streams, and the LSTMs see only those.

    Given the features themselves, an LSTM learns the training clips by heart.
    """

    shares: Tensor
    dangling: Tensor

    def __init__(
        self,
        memory: KernelRidge,
        shares: Tensor,
        vectors: Tensor,
        dangling: Tensor,
        *,
        members: int,
        width: int,
        dropout: float,
    ) -> None:
        """`shares` (stored clips, concepts) is how many of a clip's captions hold each of the first
        words. No caption ends on a word that `dangling` (words,) marks.
        """
        super().__init__(
            [ConceptLstm(vectors, shares.mean(0), width, dropout) for _ in range(members)]
        )
        self.memory = memory
        self.register_buffer("shares", shares, persistent=False)
        self.register_buffer("dangling", dangling.float(), persistent=False)

    def losses(self, batch: Batch, epoch: float) -> Tensors:
        return super().losses(self._with_concepts(batch), epoch)

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        return super().begin(self._with_concepts(batch))

    def step(self, words: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        logits, state = super().step(words, context, state)
        logits[:, END] -= _NO_ENDING * self.dangling[words]
        return logits, state

    def _with_concepts(self, batch: Batch) -> Batch:
        # In bfloat16 the memory could not tell a clip from its neighbours, to leave it out.
        with torch.autocast(batch.clips.device.type, enabled=False):
            values = (torch.stack(self.memory(batch.streams), 1) @ self.shares).clamp(min=0)
        lengths = batch.clips.new_full((len(values),), 2)
        return batch._replace(streams={"concepts": Stream(values, lengths)})
