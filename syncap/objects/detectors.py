"""The detectors by name. Each is a `Network` with the output that `models.detectors` describes."""

from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from syncap.compute import resolve_device
from syncap.errors import SyncapError
from syncap.models.detectors import Detr, FasterRcnn
from syncap.objects.classes import ID_COUNT
from syncap.runtime import Graph, Network, TorchNetwork, load_network

CUDA_BATCH = 32


def build_detr(folder: Path, masked: bool = True) -> Detr:
    """DETR from a folder. Its backbone's weights are in the same file, so nothing is fetched."""
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    remedy = "Name a COCO model in the form of facebook/detr-resnet-50."
    try:
        network, report = transformers.DetrForObjectDetection.from_pretrained(
            folder, local_files_only=True, output_loading_info=True
        )
    except Exception as error:  # transformers passes on its libraries' own errors.
        raise SyncapError(f"[objects] model: can't load {folder}: {error} {remedy}") from error
    if report["missing_keys"] or network.config.num_labels != ID_COUNT:
        raise SyncapError(f"[objects] model: {folder} is not DETR with COCO's classes. {remedy}")
    return Detr(network, masked).eval()


def _detr(folder: Path, shape: tuple[int, int, int], masked: bool, device: str) -> Network:
    files = [folder / "config.json", folder / "model.safetensors"]
    graph = Graph(
        f"detr-masked-{masked}".lower(), files, lambda: build_detr(folder, masked), shape, "uint8"
    )
    return load_network(graph, device, CUDA_BATCH)


def _faster_rcnn(file: Path, shape: tuple[int, int, int], masked: bool, device: str) -> Network:
    """In torch on any device, since the number of its proposals depends on the picture."""
    network = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None)
    try:
        network.load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
    except Exception as error:  # A file of another kind fails in many ways.
        raise SyncapError(
            f"[objects] model: {file} is not a state dict of torchvision's fasterrcnn_resnet50_fpn "
            f"({error!r:.200}). Name one, or leave the setting empty for its COCO weights."
        ) from error
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.eps = 1e-12  # The COCO weights were trained with none.
    device = resolve_device(device)
    return TorchNetwork(FasterRcnn(network, masked), device, 1 if device == "cpu" else CUDA_BATCH)


DETECTORS: dict[str, Callable[[Path, tuple[int, int, int], bool, str], Network]] = {
    "detr": _detr,
    "faster_rcnn": _faster_rcnn,
}
