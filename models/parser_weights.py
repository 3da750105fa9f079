"""The compact parser's weights as arrays, shared by its network and its compiled graph."""

from collections.abc import Mapping

import numpy as np

Weights = Mapping[str, np.ndarray]

NORM_EPSILON = 1e-12
REACH = 15
"""Pieces further apart than this share one attention bias."""
WIDEST = 31
"""Spans wider than this share one width vector."""

MATRICES = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "grow": ("intermediate.dense",),
    "shrink": ("output.dense",),
}
"""The linear maps of a layer, and the names of their parts in a BERT checkpoint."""
_NORMS = {"mix": "attention.output.LayerNorm", "shrink": "output.LayerNorm"}


def stack_encoder(checkpoint: Weights, layers: int) -> dict[str, np.ndarray]:
    """The first layers of a `BertModel` checkpoint, each role stacked as (layers, ...)."""

    def stack(parts: tuple[str, ...], kind: str) -> np.ndarray:
        rows = [checkpoint[f"encoder.layer.{n}.{p}.{kind}"] for n in range(layers) for p in parts]
        return np.concatenate(rows).reshape(layers, -1, *rows[0].shape[1:])

    encoder = {
        "words": checkpoint["embeddings.word_embeddings.weight"],
        "positions": checkpoint["embeddings.position_embeddings.weight"]
        + checkpoint["embeddings.token_type_embeddings.weight"][0],
        "input_gain": checkpoint["embeddings.LayerNorm.weight"],
        "input_shift": checkpoint["embeddings.LayerNorm.bias"],
    }
    for name, parts in MATRICES.items():
        encoder[f"{name}_weight"] = stack(parts, "weight")
        encoder[f"{name}_bias"] = stack(parts, "bias")
    for name, part in _NORMS.items():
        encoder[f"{name}_gain"] = stack((part,), "weight")
        encoder[f"{name}_shift"] = stack((part,), "bias")
    return {name: array.astype(np.float32, copy=False) for name, array in encoder.items()}


def merge(encoder: Weights, trained: Weights) -> dict[str, np.ndarray]:
    """All that the network needs, with each adapter added into its matrix."""
    merged = {**encoder, **{name: array.astype(np.float32) for name, array in trained.items()}}
    for name in MATRICES:
        adapter = merged.pop(f"{name}_up") @ merged.pop(f"{name}_down")
        merged[f"{name}_weight"] = encoder[f"{name}_weight"] + adapter
    return merged
