"""SCVC's decoders: a layer of the caption decoder (§3.3), and the decoder of parses (§3.4)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.attention import Attention, Memory, padding_bias
from syncap.models.interface import PAD, Stream, Tensors
from syncap.models.layers import run_lstm, sentence_loss, teacher_forcing, unroll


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
