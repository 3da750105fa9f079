"""Loading a compact parser into ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors import SafetensorError
from safetensors.numpy import load_file

from syncap.compute import thread_count
from syncap.errors import SyncapError
from syncap.models.parser_graph import build_graph, graph_inputs
from syncap.models.parser_weights import Weights, merge
from syncap.syntax.card import WEIGHTS, Card
from syncap.syntax.compact import CompactParser
from syncap.syntax.encoder import Encoder


def load_compact(folder: Path, encoder_folder: Path) -> CompactParser:
    """The parser of `folder`. It runs on the CPU, so that its trees do not depend on the device."""
    card, encoder = Card.read(folder), Encoder(encoder_folder)
    if encoder.digest() != card.encoder_digest:
        raise SyncapError(
            f"{encoder_folder} is not the encoder that the parser in {folder} was trained on. "
            f"Set [syntax] encoder to a folder with an exact copy of {card.encoder}."
        )
    try:
        trained = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise SyncapError(f"{folder / WEIGHTS} is damaged ({error}). Copy it again.") from error
    weights = merge(encoder.weights(len(trained["offsets"])), trained)
    return CompactParser(encoder, card, CompiledScorer(weights), thread_count())


class CompiledScorer:
    """A `Scorer` that uses one thread a call, so that batches can run side by side."""

    def __init__(self, weights: Weights) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        self._tables = weights["words"], weights["positions"]
        self._session = onnxruntime.InferenceSession(
            build_graph(weights), options, ["CPUExecutionProvider"]
        )

    def __call__(self, pieces: np.ndarray, fences: np.ndarray) -> Sequence[np.ndarray]:
        outputs = self._session.run(None, graph_inputs(*self._tables, pieces, fences))
        return [rows.reshape(len(pieces), -1, rows.shape[1]) for rows in outputs]
