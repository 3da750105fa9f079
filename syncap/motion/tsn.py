"""A fine-tuned TSN: its folder, and the motion streams that it gives."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from syncap.compute import resolve_device
from syncap.models.tsn import SPATIAL_SHARE, Normalisation, Reading, consensus, two_streams
from syncap.motion.snippets import FIELDS, SnippetFolder, Snippets
from syncap.motion.views import View, centre_view, stacked, view_batches
from syncap.progress import progress
from syncap.storage.features import Arrays, FeatureWriter
from syncap.storage.tensors import read_tensors, write_tensors

WEIGHTS = "weights.safetensors"
READING_BATCH = 16


def repeatable() -> AbstractContextManager[None]:
    """On CUDA, only convolutions that give the same result each time."""
    return torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=True)


@dataclass(frozen=True)
class Tsn:
    """The two networks, with the timm architecture and the inputs that they were trained on."""

    networks: nn.ModuleDict
    architecture: str
    rgb: Normalisation
    crop: int
    classes: Sequence[str]
    spatial_share: float = SPATIAL_SHARE

    @classmethod
    def load(cls, folder: Path, device: str) -> Tsn:
        weights, facts = read_tensors(folder / WEIGHTS)
        rgb = Normalisation(**facts.get("rgb", {}))  # A file without it was trained on ImageNet's.
        networks = two_streams(facts["architecture"], rgb, FIELDS, len(facts["classes"]), dropout=0)
        networks.load_state_dict(weights)
        networks.to(resolve_device(device))
        share = facts.get("spatial_share", SPATIAL_SHARE)
        return cls(networks, facts["architecture"], rgb, facts["crop"], facts["classes"], share)

    def save(self, folder: Path) -> None:
        facts = {"architecture": self.architecture, "crop": self.crop, "classes": self.classes}
        facts |= {"rgb": self.rgb._asdict(), "spatial_share": self.spatial_share}
        write_tensors(self.networks.state_dict(), folder / WEIGHTS, **facts)

    def __call__(self, views: View) -> dict[str, Reading]:
        """Each network's reading of a batch of views."""
        device = next(self.networks.parameters()).device
        return {
            name: network(torch.from_numpy(views[name]).to(device))
            for name, network in self.networks.items()
        }

    def predict(self, arrays: Arrays) -> Arrays:
        """The streams `motion` and `actions` of a clip, from the flow stage's."""
        return self.streams(self._read(stacked([centre_view(Snippets(arrays), self.crop)]))[0])

    def streams(self, readings: dict[str, Reading]) -> Arrays:
        """`motion` (segments, spatial + temporal width) and `actions` (1, classes), which is M."""
        motion = torch.cat([reading.features for reading in readings.values()], dim=1)
        logits = {name: reading.logits for name, reading in readings.items()}
        actions = consensus(logits, self.spatial_share).softmax(0)
        return {"motion": (motion.numpy(), len(motion)), "actions": (actions[None].numpy(), 1)}

    def read(self, flow: SnippetFolder, clip_ids: Sequence[str]) -> Iterator[dict[str, Reading]]:
        """Each network's reading of each clip's central snippets, without the batch's axis."""
        for _, views in view_batches(
            lambda clip_id: centre_view(flow[clip_id], self.crop), clip_ids, READING_BATCH
        ):
            yield from self._read(views)

    def _read(self, views: View) -> list[dict[str, Reading]]:
        self.networks.eval()
        with torch.no_grad(), repeatable():
            readings = {name: (r.logits.cpu(), r.features.cpu()) for name, r in self(views).items()}
        return [
            {name: Reading(logits[i], features[i]) for name, (logits, features) in readings.items()}
            for i in range(len(views["spatial"]))
        ]


def motion_predictor(folder: Path, device: str) -> Callable[[Arrays], Arrays]:
    return Tsn.load(folder, device).predict


def extract_motion(tsn: Path, flow: Path, device: str, out: Path) -> None:
    """Write motion.h5 and actions.h5. `tsn` is the tsn/ folder that `train_motion` wrote."""
    model, snippets = Tsn.load(tsn, device), SnippetFolder(flow)
    clip_ids = snippets.clip_ids()
    with (
        FeatureWriter(out / "motion.h5") as motion,
        FeatureWriter(out / "actions.h5", classes=model.classes) as actions,
    ):
        readings = progress(model.read(snippets, clip_ids), "Motion", "clips", len(clip_ids))
        for clip_id, streams in zip(clip_ids, map(model.streams, readings), strict=True):
            motion.add(clip_id, *streams["motion"])
            actions.add(clip_id, *streams["actions"])
