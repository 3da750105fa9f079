"""The int8 form of a frame network. Fixed pictures calibrate it, never a user's data."""

import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationMethod, QDQQuantizer, QuantType
from onnxruntime.quantization.calibrate import TensorsData
from PIL import Image, ImageEnhance

from syncap.errors import SyncapError
from syncap.progress import log
from syncap.runtime import INPUT, CpuNetwork, Graph, exported, is_one_file, open_session
from syncap.storage.atomic import atomic
from syncap.video.crops import CentreCrops
from syncap.video.settings import INT8_RECIPE

_PHOTOGRAPHS = (
    "astronaut.png chelsea.png coffee.png motorcycle_left.png rocket.jpg camera.png text.png "  # noqa: SIM905
    "grass.png".split()
)
_VIEWS = 4
_LEAST_COSINE = 0.97

_OPERATORS = ["Conv", "Relu", "Add", "Concat", "MaxPool", "AveragePool"]
_WEIGHT_LEVELS = 64
"""Each side of zero. With all eight bits, AVX2's sums of two products would saturate."""
_HEADROOM = 1.1
"""Real frames go beyond the pictures' ranges, and clipping harms more than a coarser step."""


def int8_network(graph: Graph, crops: CentreCrops) -> CpuNetwork:
    """`graph` quantised, on first use. A model that int8 would ruin is refused."""
    exact = exported(graph)
    if not is_one_file(exact):
        raise SyncapError(
            "This model is over 2 GiB, which is too large to quantise. "
            "Set [frames] precision, or --precision, to exact."
        )
    path = exact.with_suffix(f".{INT8_RECIPE}.int8.onnx")
    if not path.exists():
        log.info("Quantising the %s network, once", graph.name)
        pictures = _pictures(crops)
        with atomic(path) as draft:
            quantise(exact, pictures, draft)
            ours, true = (CpuNetwork(form)(pictures[::_VIEWS]) for form in (draft, exact))
            if not (cosine := cosines(ours, true).mean()) >= _LEAST_COSINE:
                raise SyncapError(
                    f"In int8 this model's features have a cosine of only {cosine:.2f} to the "
                    "exact ones. Set [frames] precision, or --precision, to exact."
                )
    return CpuNetwork(path)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row, of two (rows, width) arrays."""
    norms = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / norms


def _pictures(crops: CentreCrops) -> np.ndarray:
    """Seeded views of scikit-image's photographs, (pictures, height, width, 3) uint8."""
    random = np.random.RandomState(0)  # Unlike a Generator's, its stream is frozen.
    views = []
    for name in _PHOTOGRAPHS:
        with (files("skimage") / "data" / name).open("rb") as file:
            photograph = Image.open(file).convert("RGB")
        for share in np.linspace(1, 0.4, _VIEWS):
            size = share * np.array(photograph.size)
            corner = random.uniform(size=2) * (photograph.size - size)
            view = photograph.crop((*corner, *(corner + size)))
            view = ImageEnhance.Brightness(view).enhance(random.uniform(0.7, 1.3))
            views.append(crops.shrink(np.asarray(view)))
    return np.stack(views)


class _Statistics(NamedTuple):
    """A tensor's values over the pictures."""

    low: float
    high: float
    channel_means: np.ndarray


def quantise(source: Path, pictures: np.ndarray, target: Path) -> None:
    """Write `source` with 7-bit weights scaled by channel and 8-bit activations."""
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        folded = Path(folder, "folded.onnx")
        open_session(source, save_folded=folded)
        model = onnx.shape_inference.infer_shapes(onnx.load(folded))
    statistics = _observe(model, pictures)
    _round_weights(model.graph, statistics)
    ranges = {
        name: tuple(np.array([_HEADROOM * end], np.float32) for end in (values.low, values.high))
        for name, values in statistics.items()
    }
    floating = _left_in_float(model.graph)
    quantiser = QDQQuantizer(
        model,
        per_channel=True,
        reduce_range=True,
        weight_qType=QuantType.QInt8,
        activation_qType=QuantType.QUInt8,
        tensors_range=TensorsData(CalibrationMethod.MinMax, ranges),
        nodes_to_quantize=[],
        nodes_to_exclude=[node.name for node in floating],
        op_types_to_quantize=_OPERATORS,
        extra_options={},
    )
    exact = {node.output[0] for node in floating}
    given = {node.name: list(node.input) for node in floating}
    quantised = quantiser.quantize_model()
    for node in quantised.graph.node:  # The quantiser makes even excluded nodes read rounded sums.
        for place, name in enumerate(given.get(node.name, [])):
            if name in exact:
                node.input[place] = name
    onnx.save(quantised, target)


def _left_in_float(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The first convolution and the residual additions, with the ReLUs after them.

    The pixels would be rounded a second time. The sums are mostly tiny and rarely large, and each
    rounding of one would reach every later block.
    """
    first = [node for node in graph.node if node.op_type == "Conv"][:1]
    nodes = first + [node for node in graph.node if node.op_type == "Add"]
    outputs = {node.output[0] for node in nodes}
    return nodes + [n for n in graph.node if n.op_type == "Relu" and n.input[0] in outputs]


def _observe(model: onnx.ModelProto, pictures: np.ndarray) -> dict[str, _Statistics]:
    """Run the pictures, watching every tensor that enters or leaves an operator to quantise."""
    graph = model.graph
    computed = {name for node in graph.node for name in node.output}
    nodes = [node for node in graph.node if node.op_type in _OPERATORS]
    names = sorted(computed & {name for node in nodes for name in (*node.input, *node.output)})
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    del probe.graph.output[:]
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = open_session(probe.SerializeToString())

    def watch(picture: np.ndarray) -> list[_Statistics]:
        return [
            _Statistics(tensor.min(), tensor.max(), tensor.mean(axis=tuple(range(2, tensor.ndim))))
            for tensor in session.run(None, {INPUT: picture[None]})
        ]

    by_tensor = zip(*map(watch, pictures), strict=True)
    return {
        name: _Statistics(
            min(view.low for view in views),
            max(view.high for view in views),
            np.mean([view.channel_means for view in views], axis=0),
        )
        for name, views in zip(names, by_tensor, strict=True)
    }


def _round_weights(graph: onnx.GraphProto, statistics: Mapping[str, _Statistics]) -> None:
    """Round each convolution, and take the mean error that this adds out of its bias."""
    constants = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type != "Conv" or sum(name in constants for name in node.input) != 2:
            continue
        stored = [constants[name] for name in node.input[1:]]
        weight, bias = map(numpy_helper.to_array, stored)  # (out, in / groups, ...) and (out,)
        rows = weight.reshape(len(weight), -1)
        step = np.abs(rows).max(axis=1, keepdims=True).clip(1e-12) / _WEIGHT_LEVELS
        rounded = (np.round(rows / step) * step).reshape(weight.shape)
        error = (rounded - weight).reshape(*weight.shape[:2], -1).sum(axis=2)
        means = statistics[node.input[0]].channel_means.reshape(-1, weight.shape[1])  # By group.
        shift = (error * means.repeat(len(weight) // len(means), axis=0)).sum(axis=1)
        for tensor, value in zip(stored, (rounded, bias - shift), strict=True):
            tensor.CopyFrom(numpy_helper.from_array(value, tensor.name))
