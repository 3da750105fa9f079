"""The LSTM with path embeddings that turns a triple into a sentence (LSTM-CSS §2.2.2)."""

from typing import Literal

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from syncap.models.attention import Attention, Memory
from syncap.models.interface import Batch, Sizes, Tensors
from syncap.models.layers import FeatureProjection, centred, mean_over_steps, take, word_layers
from syncap.models.recurrent import RecurrentCaptioner

Constraints = Literal["decoder", "encoder", "none"]


class LstmPe(RecurrentCaptioner):
    """One LSTM (Eq. 5) encodes z* and then decodes; its loss is Eq. 3 and 4.

    The path of Eq. 6 grows with each word, so P_t holds its last word and a GRU's summary of all
    of it. Without path embeddings, only the word is left.
    """

    replayable = True
    label_words: Tensor

    def __init__(
        self,
        sizes: Sizes,
        vectors: ArrayLike,
        label_words: ArrayLike,
        *,
        width: int,
        dropout: float,
        constraints: Constraints,
        attention: bool,
        path: bool,
    ) -> None:
        """`label_words` (candidates,) is the word id of each column of the `triples` stream."""
        super().__init__()
        self.constraints = constraints
        self.register_buffer("label_words", torch.as_tensor(label_words))
        self.dropout = nn.Dropout(dropout)
        self.embedding, output = word_layers(centred(vectors), width)
        self.labels = nn.Parameter(0.1 * torch.randn(len(self.label_words), width))
        self.roles = nn.Parameter(0.1 * torch.randn(3, width))
        if constraints != "none":
            self.u_c = FeatureProjection(sizes.streams["regions"][1], width, dropout)
        self.u_s = nn.Linear(width, width)
        self.attention = Attention(width, width, width) if attention else None
        self.path = nn.GRUCell(width, width) if path else None
        self.cell = nn.LSTMCell((2 + path) * width, width)
        # Open forget gates, since C is given only once.
        nn.init.ones_(self.cell.bias_hh[width : 2 * width])
        self.output = nn.Sequential(nn.Dropout(dropout), output)

    def begin(self, batch: Batch) -> tuple[Tensors, Tensors]:
        """Encode z*, inject C, and start the path from y*."""
        z = batch.streams["triples"].values[:, :3] @ (
            self.embedding(self.label_words) + self.labels
        )
        inputs = list(self.dropout(z).unbind(1))
        if self.constraints != "none":
            local = self.u_c(mean_over_steps(*batch.streams["regions"]))
            inputs.insert(0 if self.constraints == "encoder" else 3, local)  # x_-1 of Eq. 7.
        h = c = z.new_zeros(len(z), z.shape[2])
        no_path = z.new_zeros(len(z), self.cell.input_size - z.shape[2])
        outputs = []
        for x in inputs:
            h, c = self.cell(torch.cat([x, no_path], 1), (h, c))
            outputs.append(h)
        e = torch.stack(outputs[:3] if self.constraints == "decoder" else outputs, 1)

        state = {"h": h, "c": c}
        if self.path:
            state["path"] = torch.zeros_like(h)
            for label in (z + self.roles).unbind(1):  # p_-1 of Eq. 6.
                state["path"] = self.path(label, state["path"])
        if self.attention:
            lengths = batch.clips.new_full((len(e),), e.shape[1])
            memory = self.attention.remember(e, lengths)
            context = memory._replace(values=self.u_s(e)).named("e")
        else:
            context = {"x": self.u_s(e[:, -1])}
        return take(context, batch.clips), take(state, batch.clips)

    def advance(self, word: Tensor, context: Tensors, state: Tensors) -> tuple[Tensor, Tensors]:
        """Eq. 6 and 7. Attention chooses the part of e that x_t = U_s e carries."""
        word = self.dropout(word)
        x = self.attention(state["h"], Memory.of(context, "e")) if self.attention else context["x"]
        path = {"path": self.path(word, state["path"])} if self.path else {}
        h, c = self.cell(torch.cat([x, word, *path.values()], 1), (state["h"], state["c"]))
        return h, {"h": h, "c": c, **path}
