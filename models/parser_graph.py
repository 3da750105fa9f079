"""`SpanParser` as an ONNX graph with 8-bit products, built from its weights with no torch.

Each row of activations is rounded by its own scale, and integer sums are exact, so a sentence's
scores do not depend on the rest of its batch.
"""

from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from syncap.models.parser_weights import NORM_EPSILON, REACH, WIDEST, Weights

_RUNTIME = "com.microsoft"
_FUSED = {"BiasGelu", "MatMulIntegerToFloat", "MultiHeadAttention", "SkipLayerNormalization"}
_WEIGHT_LEVELS = 63
"""With 7 bits, the sum of two products can't overflow AVX2's 16-bit lanes."""

Rounded = tuple[str, str]
"""Rows as bytes, and the scale of each."""


class _Graph:
    """Nodes in the making. Values are named by strings; arrays become constants."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[str, np.ndarray] = {}
        self._names = map("v{}".format, count())

    def __call__(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or next(self._names)
        named = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        domain = _RUNTIME if kind in _FUSED else ""
        self.nodes.append(helper.make_node(kind, named, [name], domain=domain, **attributes))
        return name

    def _constant(self, value: Any) -> str:
        self.constants[name := next(self._names)] = np.asarray(value, order="C")
        return name

    def rounded(self, rows: str) -> Rounded:
        largest = self("ReduceMax", self("Abs", rows), axes=[1])
        scale = self("Add", self("Mul", largest, np.float32(1 / 127)), np.float32(1e-20))
        unit, zero = np.float32(1), np.uint8(128)
        return self("QuantizeLinear", self("Div", rows, scale), unit, zero), scale

    def product(self, rows: Rounded, weight: np.ndarray) -> str:
        """`rows @ weight.T`."""
        scales = np.abs(weight).max(1) / _WEIGHT_LEVELS + np.float32(1e-20)
        levels = np.rint(weight / scales[:, None]).astype(np.int8).T
        sums = self("MatMulIntegerToFloat", rows[0], levels, np.float32(1), scales, np.uint8(128))
        return self("Mul", sums, rows[1])

    def linear(self, rows: Rounded, weight: np.ndarray, bias: np.ndarray, name: str = "") -> str:
        return self("Add", self.product(rows, weight), bias, name=name)

    def pairs(self, states: str, first: str, second: str) -> Rounded:
        sides = self("Gather", states, first), self("Gather", states, second)
        return self.rounded(self("Concat", *sides, axis=1))


_INPUTS = {
    "vectors": (TensorProto.FLOAT, 2),
    "shape": (TensorProto.INT64, 1),
    "offsets": (TensorProto.INT64, 2),
    **dict.fromkeys(
        ("fences", "firsts", "lasts", "lefts", "rights", "widths"), (TensorProto.INT64, 1)
    ),
}


def build_graph(w: Weights) -> bytes:
    """The model for `graph_inputs`. It gives (batch * words, tags) and (batch * spans, chains)."""
    g = _Graph()
    states = _encode(g, w)
    g.linear(g.pairs(states, "firsts", "lasts"), w["tag_weight"], w["tag_bias"], name="tags")

    fences = g.pairs(states, g("Sub", "fences", np.int64(1)), "fences")
    quarters = np.split(w["fence_weight"], 4), np.split(w["fence_bias"], 4)
    left, left_factor, right, right_factor = (
        g("Gather", g.linear(fences, weight, bias), side)
        for weight, bias, side in zip(*quarters, ["lefts"] * 2 + ["rights"] * 2, strict=True)
    )
    added = g("Add", g("Add", left, right), g("Gather", w["widths"], "widths"))
    spans = g("Relu", g("Add", added, g("Mul", left_factor, right_factor)))
    g("Gemm", spans, w["chain_weight"], w["chain_bias"], transB=1, name="spans")

    declare = helper.make_tensor_value_info
    graph = helper.make_graph(
        g.nodes,
        "parser",
        [declare(name, kind, [None] * axes) for name, (kind, axes) in _INPUTS.items()],
        [declare(name, TensorProto.FLOAT, [None, None]) for name in ("tags", "spans")],
        [numpy_helper.from_array(array, name) for name, array in g.constants.items()],
    )
    sets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
    return helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString()


def graph_inputs(
    words: np.ndarray, positions: np.ndarray, pieces: np.ndarray, fences: np.ndarray
) -> dict[str, np.ndarray]:
    """What the graph reads, from the two tables of vectors and `SpanParser`'s unpadded inputs."""
    batch, length = pieces.shape
    steps, sentences = np.arange(length), np.arange(batch)[:, None]
    rows = fences + sentences * length
    first, last = np.triu_indices(fences.shape[1] - 1)
    return {
        "vectors": (words[pieces] + positions[:length]).reshape(batch * length, -1),
        "shape": np.array([batch, length, -1]),
        "offsets": (steps - steps[:, None]).clip(-REACH, REACH) + REACH,
        "fences": rows.ravel(),
        "firsts": rows[:, :-1].ravel(),
        "lasts": rows[:, 1:].ravel() - 1,
        "lefts": (first + sentences * fences.shape[1]).ravel(),
        "rights": (last + 1 + sentences * fences.shape[1]).ravel(),
        "widths": np.tile((last - first).clip(max=WIDEST), batch),
    }


def _encode(g: _Graph, w: Weights) -> str:
    """(batch * pieces, width)."""

    def add_and_norm(states: str, rows: str, name: str, layer: int) -> str:
        change = g.product(g.rounded(rows), w[f"{name}_weight"][layer])
        rest = (w[f"{name}_{role}"][layer] for role in ("gain", "shift", "bias"))
        return g("SkipLayerNormalization", change, states, *rest, epsilon=NORM_EPSILON)

    states = g(
        "LayerNormalization", "vectors", w["input_gain"], w["input_shift"], epsilon=NORM_EPSILON
    )
    for layer, offsets in enumerate(w["offsets"]):
        rows = g.rounded(states)
        qkv = [
            g("Reshape", g.product(rows, m), "shape") for m in np.split(w["qkv_weight"][layer], 3)
        ]
        bias = g("Gather", offsets[None], "offsets", axis=2)
        mixed = g(
            "MultiHeadAttention", *qkv, w["qkv_bias"][layer], "", bias, num_heads=len(offsets)
        )
        states = add_and_norm(states, g("Flatten", mixed, axis=2), "mix", layer)
        grown = g.product(g.rounded(states), w["grow_weight"][layer])
        states = add_and_norm(states, g("BiasGelu", grown, w["grow_bias"][layer]), "shrink", layer)
    return states
