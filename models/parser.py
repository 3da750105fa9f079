"""The compact parser's network: an adapted BERT encoder, a tagger and a span classifier.

Spans are classified one by one, as in Teng and Zhang (2018); the adapters are those of Hu et al.
(2021). Tensors of the same role are stacked over the layers, so that a step takes few kernels.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from syncap.models.parser_weights import MATRICES, NORM_EPSILON, REACH, WIDEST, Weights

SPAN_WIDTH = 192
_TRAINED = ("bias", "gain", "shift", "positions")


class SpanParser(nn.Module):
    """Scores the tag of each word and the label of each span.

    `encoder` comes from `stack_encoder`. Its matrices and word vectors stay frozen and are left
    out of the `state_dict`; `merge` adds the two together again.
    """

    def __init__(
        self, encoder: Weights, heads: int, tags: int, chains: int, rank: int, dropout: float
    ) -> None:
        super().__init__()
        self.heads, self.dropout = heads, dropout
        layers, width, _ = encoder["mix_weight"].shape
        trained = {}
        for name, array in encoder.items():
            if name.endswith(_TRAINED):
                trained[name] = torch.tensor(array)
            else:
                self.register_buffer(name, torch.tensor(array), persistent=False)
        for name in MATRICES:
            _, outputs, inputs = encoder[f"{name}_weight"].shape
            trained[f"{name}_down"] = torch.randn(layers, rank, inputs) * (3 * inputs) ** -0.5
            trained[f"{name}_up"] = torch.zeros(layers, outputs, rank)
        trained["offsets"] = torch.zeros(layers, heads, 2 * REACH + 1)
        trained["widths"] = torch.zeros(WIDEST + 1, SPAN_WIDTH)
        for name, inputs, outputs in (
            ("tag", 2 * width, tags),
            ("fence", 2 * width, 4 * SPAN_WIDTH),
            ("chain", SPAN_WIDTH, chains),
        ):
            trained[f"{name}_weight"] = torch.randn(outputs, inputs) * (3 * inputs) ** -0.5
            trained[f"{name}_bias"] = torch.zeros(outputs)
        for name, tensor in trained.items():
            self.register_parameter(name, nn.Parameter(tensor))

    def forward(self, pieces: Tensor, present: Tensor, fences: Tensor) -> tuple[Tensor, Tensor]:
        """Tag logits (batch, words, tags) and span logits (batch, words, words, chains).

        `pieces` and the mask `present` are (batch, pieces). `fences` (batch, words + 1) holds the
        position of each word's first piece, then that of the end mark. The logits at [i, j] are
        for the span from word i to word j, inclusive.
        """
        w = dict([*self.named_buffers(), *self.named_parameters()])
        states = self._drop(self._encode(w, pieces, present))
        at = fences[..., None].expand(-1, -1, states.shape[-1])
        before, after = states.gather(1, at - 1), states.gather(1, at)
        ends = torch.cat([after[:, :-1], before[:, 1:]], -1)
        tags = F.linear(ends, w["tag_weight"], w["tag_bias"])

        sides = F.linear(torch.cat([before, after], -1), w["fence_weight"], w["fence_bias"])
        left, left_factor = sides[:, :-1, None, : 2 * SPAN_WIDTH].chunk(2, -1)
        right, right_factor = sides[:, None, 1:, 2 * SPAN_WIDTH :].chunk(2, -1)
        widths = _by_distance(ends.shape[1], 0, WIDEST, w["widths"])
        spans = F.relu(torch.addcmul(left + right + widths, left_factor, right_factor))
        return tags, F.linear(spans, w["chain_weight"], w["chain_bias"])

    def _encode(self, w: Mapping[str, Tensor], pieces: Tensor, present: Tensor) -> Tensor:
        """BERT's layers, with a learnt bias on attention for each offset between two pieces."""
        batch, length = pieces.shape
        states = F.embedding(pieces, w["words"]) + w["positions"][:length]
        states = self._drop(_norm(states, w["input_gain"], w["input_shift"]))
        offsets = _by_distance(length, -REACH, REACH, w["offsets"].flatten(0, 1).T)
        offsets = offsets.permute(2, 0, 1).contiguous().unflatten(0, (-1, self.heads))
        padding = torch.where(present, 0.0, -1e4)[:, None, None].to(offsets.dtype)
        linear, norm = {}, {}
        for name in MATRICES:
            weight = torch.baddbmm(w[f"{name}_weight"], w[f"{name}_up"], w[f"{name}_down"])
            linear[name] = list(zip(weight, w[f"{name}_bias"].to(weight.dtype), strict=True))
        for name in ("mix", "shrink"):
            norm[name] = list(zip(w[f"{name}_gain"], w[f"{name}_shift"], strict=True))
        for layer, offset in enumerate(offsets):
            qkv = F.linear(states, *linear["qkv"][layer]).view(batch, length, 3, self.heads, -1)
            query, key, value = qkv.permute(2, 0, 3, 1, 4)
            mixed = F.scaled_dot_product_attention(
                query, key, value, offset + padding, self.dropout * self.training
            )
            mixed = F.linear(mixed.transpose(1, 2).flatten(2), *linear["mix"][layer])
            states = _norm(states + self._drop(mixed), *norm["mix"][layer])
            grown = F.gelu(F.linear(states, *linear["grow"][layer]))
            shrunk = F.linear(grown, *linear["shrink"][layer])
            states = _norm(states + self._drop(shrunk), *norm["shrink"][layer])
        return states

    def _drop(self, states: Tensor) -> Tensor:
        return F.dropout(states, self.dropout, self.training)


def _norm(states: Tensor, gain: Tensor, shift: Tensor) -> Tensor:
    return F.layer_norm(states, gain.shape, gain, shift, NORM_EPSILON)


def _by_distance(length: int, low: int, high: int, table: Tensor) -> Tensor:
    """(length, length, columns): at [i, j], the row of `table` for j - i, held to low...high."""
    steps = torch.arange(length, device=table.device)
    rows = (steps - steps[:, None]).clamp(low, high) - low
    # As a product, since the gradient of a look-up with so many repeats is slow on a GPU.
    return (rows[..., None] == torch.arange(len(table), device=table.device)).to(table) @ table
