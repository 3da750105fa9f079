"""Running a frozen torch module fast: through ONNX Runtime on a CPU, in torch on CUDA."""

import tempfile
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
import onnxruntime

from syncap.compute import import_torch, resolve_device, thread_count
from syncap.errors import SyncapError
from syncap.pretrained import derived_folder
from syncap.progress import log
from syncap.storage.atomic import PARTIAL, commit
from syncap.storage.digests import digest, file_digest

if TYPE_CHECKING:
    import torch

INPUT = "rows"
"""The name of an exported graph's input."""


@dataclass(frozen=True)
class Graph:
    """A module with one input and one output, whose rows are independent."""

    name: str
    """Names the compiled file. Change it when `build` comes to compute something else."""
    files: Sequence[Path]
    """The weights and the configuration. Their content keys the compiled form."""
    build: Callable[[], torch.nn.Module]
    """Called only when needed, so it should do its own importing."""
    shape: tuple[int, ...]
    """Of one row of the input."""
    dtype: str = "float32"


class Network(Protocol):
    """A row's outputs do not depend on the other rows, nor on how many there are."""

    batch_size: int
    """How many rows keep the device busy."""

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """(rows, *shape) → (rows, ...)."""


def load_network(graph: Graph, device: str, cuda_batch: int = 64) -> Network:
    """`graph` in full float32 precision on a device."""
    device = resolve_device(device)
    if device == "cpu":
        return CpuNetwork(exported(graph))
    return TorchNetwork(graph.build(), device, cuda_batch)


def exported(graph: Graph) -> Path:
    """The graph as an ONNX file for one row, made on first use.

    A file can't exceed 2 GiB, so a larger network's lies in a folder, with its weights beside it.
    """
    key = digest([file_digest(file) for file in graph.files], graph.shape, graph.dtype)
    alone = derived_folder() / f"{graph.name}-{key}.onnx"
    in_folder = alone.with_suffix("") / alone.name
    if not alone.exists() and not in_folder.exists():
        log.info("Compiling the %s network for the CPU, once", graph.name)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=alone.parent) as scratch:
            draft = Path(scratch, "network", alone.name)
            draft.parent.mkdir()
            _export(graph, draft)
            if [*draft.parent.iterdir()] == [draft]:
                commit(draft, alone)
            else:
                try:
                    commit(draft.parent, in_folder.parent)
                except OSError:
                    if not in_folder.exists():  # Otherwise another process was first.
                        raise
    return alone if alone.exists() else in_folder


def is_one_file(path: Path) -> bool:
    """Whether a file that `exported` gave holds its weights itself."""
    return path.parent.name != path.stem


def _export(graph: Graph, path: Path) -> None:
    torch = import_torch()
    example = torch.from_numpy(np.zeros((1, *graph.shape), graph.dtype))
    module = graph.build().eval()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        # Only given a `str` does torch write large weights beside the file.
        torch.onnx.export(module, (example,), str(path), input_names=[INPUT], dynamo=False)


def open_session(
    model: Path | bytes, save_folded: Path | None = None
) -> onnxruntime.InferenceSession:
    """A session on one thread. `save_folded` gets the graph with its constants folded."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    if save_folded:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.optimized_model_filepath = str(save_folded)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class CpuNetwork:
    """One row to a core at a time, which scales better than sharing each layer among the cores."""

    def __init__(self, path: Path) -> None:
        try:
            self._session = open_session(path)
        except Exception as error:  # ONNX Runtime's errors have no narrower base.
            whole = path if is_one_file(path) else path.parent
            raise SyncapError(f"Can't load {whole}: {error}\nDelete it to compile anew.") from error
        self.batch_size = thread_count()

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        with ThreadPoolExecutor(thread_count()) as pool:
            outputs = pool.map(lambda row: self._session.run(None, {INPUT: row[None]})[0], rows)
            return np.concatenate(list(outputs))


class TorchNetwork:
    """Batches of one fixed size, so that the same kernels run whatever the number of rows."""

    def __init__(self, module: torch.nn.Module, device: str, batch_size: int) -> None:
        self._module = module.eval().to(device)
        self._device = device
        self.batch_size = batch_size

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        starts = range(0, len(rows), self.batch_size)
        return np.concatenate([self._run(rows[at : at + self.batch_size]) for at in starts])

    def _run(self, rows: np.ndarray) -> np.ndarray:
        torch = import_torch()
        given = torch.tensor(rows, device=self._device)
        batch = given.new_zeros((self.batch_size, *rows.shape[1:]))
        batch[: len(rows)] = given
        # cuDNN's default rounds convolutions to TF32; matrix products are exact by default.
        exact = torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False)
        with torch.inference_mode(), exact:
            return self._module(batch)[: len(rows)].cpu().numpy()
