"""Triples for a dataset that the CRF was not fitted on."""

from collections.abc import Mapping
from pathlib import Path

from syncap.roles.crf import Crf
from syncap.storage.features import FeatureFile, FeatureWriter


def predict_triples(crf: Path, streams: Mapping[str, Path], out: Path) -> None:
    """Write triples.h5 for the clips that are in all of `streams`."""
    model = Crf.load(crf)
    files = {name: FeatureFile(path) for name, path in streams.items()}
    with FeatureWriter(out / "triples.h5") as writer:
        for clip_id in sorted(set.intersection(*(set(file.keys()) for file in files.values()))):
            arrays = {name: file.read(clip_id) for name, file in files.items()}
            writer.add(clip_id, *model.predict(arrays)["triples"])
