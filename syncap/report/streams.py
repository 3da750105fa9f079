"""The quality of LSTM-CSS's streams: flow, motion classes, objects and the CRF."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

from syncap.plan.record import RunRecord
from syncap.report.table import Cell, Number, Table

_DERIVED = "The labels are derived from the captions' parse trees."
_METHODS = {
    "spatial": "RGB network",
    "temporal": "flow network",
    "consensus": "both networks",
    "crf": "CRF",
    "top": "top motion and objects",
    "commonest": "always the commonest",
}


def stream_tables(run: RunRecord) -> Iterator[Table]:
    makers = {"ExtractFlow": _flow, "TrainMotion": _motion, "ExtractObjects": _objects}
    for stage, table in (makers | {"TrainCrf": _crf}).items():
        if folder := run.artifact(stage):
            yield table(folder)


def _flow(folder: Path) -> Table:
    from syncap.motion.review import flow_quality

    measures = {
        "residual_raw": "Difference between two frames, in grey levels",
        "residual_steadied": "The same, with the camera's motion removed",
        "residual_flow": "The same, with the flow followed as well",
        "displacement": "The flow's length, in pixels at 340×256",
        "identity_share": "Share of pairs with no camera motion fitted",
    }
    return _means("flow", "Optical flow", measures, flow_quality(folder))


def _objects(folder: Path) -> Table:
    from syncap.objects.review import object_quality

    found = object_quality(folder)
    measures = {
        "detections_per_frame": "Detections in a frame",
        "frames_with_detections": "Share of frames with a detection",
        "mean_score": "The detector's confidence",
    }
    classes = ", ".join(f"{name} ({count:,})" for name, count in found["commonest_classes"].items())
    note = f"There are no true boxes to compare with. Found in most clips: {classes or 'nothing'}."
    return _means("objects", "Object detection", measures, found, note)


def _means(
    name: str, title: str, measures: Mapping[str, str], found: Mapping[str, float], *notes: str
) -> Table:
    rows: list[list[Cell]] = [
        [label, Number(found[key], 2)] for key, label in measures.items() if key in found
    ]
    return Table(name, f"{title}, over {found['clips']:,} clips", ["Measure", "Mean"], rows, notes)


def _motion(folder: Path) -> Table:
    measures = {"accuracy": "Main verb ↑", "mentioned": "Any verb ↑"}
    note = (
        "How often the top class is the verb that most of a clip's captions use, or that any does."
    )
    return _accuracies("motion", "Motion classes (TSN), percent right", measures, folder, note)


def _crf(folder: Path) -> Table:
    measures = {key: f"{key.title()} ↑" for key in ("subject", "predicate", "object", "triple")}
    note = (
        "A role is right if no word fills it in more of the clip's captions, and a triple if one "
        "caption has all three."
    )
    return _accuracies("crf", "Triples (CRF), percent right", measures, folder, note)


def _accuracies(
    name: str, title: str, measures: Mapping[str, str], folder: Path, note: str
) -> Table:
    quality = json.loads((folder / "quality.json").read_bytes())
    rows: list[list[Cell]] = [
        [_METHODS.get(way, way), split, *(Number(100 * shares[key], 1) for key in measures)]
        for split in ("val", "test")
        for way, shares in quality.get(split, {}).items()
    ]
    return Table(name, title, ["Method", "Split", *measures.values()], rows, [note, _DERIVED])
