"""The motion stream of every clip, from a fine-tuned TSN."""

from pathlib import Path

from syncap.motion.snippets import SnippetFolder
from syncap.motion.tsn import Tsn, streams_of
from syncap.progress import progress
from syncap.storage.features import FeatureWriter


def extract_motion(tsn: Path, flow: Path, device: str, out: Path) -> None:
    """Write motion.h5 and actions.h5. `tsn` is the tsn/ folder that `train_motion` wrote."""
    model, snippets = Tsn.load(tsn, device), SnippetFolder(flow)
    clip_ids = snippets.clip_ids()
    with (
        FeatureWriter(out / "motion.h5") as motion,
        FeatureWriter(out / "actions.h5", classes=model.classes) as actions,
    ):
        readings = progress(model.read(snippets, clip_ids), "Motion", "clips", len(clip_ids))
        for clip_id, streams in zip(clip_ids, map(streams_of, readings), strict=True):
            motion.add(clip_id, *streams["motion"])
            actions.add(clip_id, *streams["actions"])
