"""BERT's and DistilBERT's forward pass, cut down to what a pseudo-likelihood needs.

Only the masked position of each copy of a sentence is read at the end, so the last layer and the
vocabulary projection skip every other position. Nothing is padded.
"""

import json

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from syncap.errors import SyncapError
from syncap.models.linear import linear
from syncap.pretrained import Part

# Both families' weight names, rewritten in this order into one short scheme.
_RENAMED = {
    "distilbert.": "",
    "bert.": "",
    "encoder.layer.": "",
    "transformer.layer.": "",
    ".gamma": ".weight",
    ".beta": ".bias",
    "attention.self.": "",
    "attention.output.dense": "mix",
    "attention.output.LayerNorm": "mix_norm",
    "intermediate.dense": "widen",
    "output.dense": "narrow",
    "output.LayerNorm": "narrow_norm",
    "cls.predictions.transform.dense": "head",
    "cls.predictions.transform.LayerNorm": "head_norm",
    "cls.predictions.decoder": "words",
    "cls.predictions": "words",
    "attention.q_lin": "query",
    "attention.k_lin": "key",
    "attention.v_lin": "value",
    "attention.out_lin": "mix",
    "sa_layer_norm": "mix_norm",
    "ffn.lin1": "widen",
    "ffn.lin2": "narrow",
    "output_layer_norm": "narrow_norm",
    "vocab_transform": "head",
    "vocab_layer_norm": "head_norm",
    "vocab_projector": "words",
}


class MaskedLanguageModel:
    """Gives the negative log-probability of the true piece at one masked position of each row."""

    def __init__(self, part: Part, device: str) -> None:
        folder = part.fetch()
        config = json.loads((folder / "config.json").read_bytes())
        self._weights = {}
        for name, tensor in load_file(folder / "model.safetensors", device).items():
            for old, new in _RENAMED.items():
                name = name.replace(old, new)
            self._weights[name] = tensor.float()
        if (
            config.get("model_type") not in ("bert", "distilbert")
            or config.get("hidden_act", config.get("activation")) != "gelu"
            or "head.weight" not in self._weights
        ):
            raise SyncapError(
                f"'{part.name}' is not a BERT or DistilBERT with its masked-word head. "
                f"Set {part.setting} to one, such as google-bert/bert-base-uncased."
            )
        self._layers = config.get("num_hidden_layers") or config["n_layers"]
        self._heads = config.get("num_attention_heads") or config["n_heads"]
        self._epsilon = config.get("layer_norm_eps", 1e-12)
        self._pieces = self._weights["embeddings.word_embeddings.weight"]
        self._weights.setdefault("words.weight", self._pieces)
        self.positions = self._weights["embeddings.position_embeddings.weight"]
        if (types := self._weights.get("embeddings.token_type_embeddings.weight")) is not None:
            self.positions = self.positions + types[0]

    def encode(self, pieces: Tensor, masked: Tensor) -> Tensor:
        """(rows, length) piece ids, (rows,) positions → (rows, width): the masked ones' states."""
        rows = torch.arange(len(pieces), device=pieces.device)
        states = self._pieces[pieces] + self.positions[: pieces.shape[1]]
        states = self._norm("embeddings.LayerNorm", states)
        for layer in range(self._layers - 1):
            states = self._finish(layer, states, self._attend(layer, states))
        last, wanted = self._layers - 1, states[rows, masked]
        return self._finish(last, wanted, self._attend_from(last, wanted, states))

    def surprisal(self, states: Tensor, truth: Tensor) -> Tensor:
        """(rows, width), (rows,) → (rows,), in nats."""
        states = self._norm("head_norm", functional.gelu(self._linear("head", states)))
        return functional.cross_entropy(self._linear("words", states), truth, reduction="none")

    def _attend(self, layer: int, states: Tensor) -> Tensor:
        """Self-attention: (rows, length, width) → the same."""
        query, key, value = (
            self._linear(f"{layer}.{name}", states).unflatten(2, (self._heads, -1)).transpose(1, 2)
            for name in ("query", "key", "value")
        )
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)

    def _attend_from(self, layer: int, wanted: Tensor, states: Tensor) -> Tensor:
        """Attention from one position: (rows, width), (rows, length, width) → (rows, width).

        With one query it is cheaper to carry the query through the keys' projection, and to
        project the values after they are averaged. The keys' bias cancels in the softmax.
        """
        query = self._linear(f"{layer}.query", wanted).unflatten(1, (self._heads, -1))
        key, value = (
            self._weights[f"{layer}.{name}.weight"].unflatten(0, (self._heads, -1))
            for name in ("key", "value")
        )
        probes = torch.einsum("rhd,hdw->rhw", query, key) * query.shape[-1] ** -0.5
        averages = (probes @ states.mT).softmax(dim=-1) @ states
        values = torch.einsum("rhw,hdw->rhd", averages, value).flatten(1)
        return values + self._weights[f"{layer}.value.bias"]

    def _finish(self, layer: int, states: Tensor, attended: Tensor) -> Tensor:
        """The rest of a layer, which treats each position alone."""
        states = self._norm(
            f"{layer}.mix_norm", self._linear(f"{layer}.mix", attended).add_(states)
        )
        wide = torch.ops.aten.gelu_(self._linear(f"{layer}.widen", states))
        return self._norm(
            f"{layer}.narrow_norm", self._linear(f"{layer}.narrow", wide).add_(states)
        )

    def _linear(self, name: str, states: Tensor) -> Tensor:
        return linear(states, *self._pair(name))

    def _norm(self, name: str, states: Tensor) -> Tensor:
        return functional.layer_norm(states, states.shape[-1:], *self._pair(name), self._epsilon)

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
