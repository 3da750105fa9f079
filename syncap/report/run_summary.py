"""The tables that sum up a run: its clips, rejects, streams, time and settings."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from syncap.motion.review import flow_quality
from syncap.objects.review import object_quality
from syncap.report.systems import Scored
from syncap.report.table import Cell, Number, Table
from syncap.setting import typed
from syncap.storage.rejects import REJECTS, read_rejects
from syncap.storage.runs import RunRecord, StageState, overview

_PER_SYSTEM = ("Train", "Generate", "ParseOutputs", "Evaluate")
_DERIVED = "The labels are derived from the captions' parse trees."
_METHODS = {
    "spatial": "RGB network",
    "temporal": "flow network",
    "consensus": "both networks",
    "crf": "CRF",
    "top": "top motion and objects",
    "commonest": "always the commonest",
}


def coverage_tables(run: RunRecord, systems: Sequence[Scored]) -> Iterator[Table]:
    totals, kept = run.dataset["totals"], run.dataset["kept"]
    rows: list[list[Cell]] = [
        [split, Number(total), Number(kept.get(split, 0)), Number(total - kept.get(split, 0))]
        for split, total in totals.items()
    ]
    columns = ["Split", "Annotated", "Ingested", "Lost"]
    yield Table("clips", "Clips", columns, rows, run.dataset["notes"])
    keys = {"clips": "Clips scored", "test_clips": "Annotated", "outputs": "Outputs"}
    if any(system.result["coverage"]["seen_clips"] for system in systems):
        keys["seen_clips"] = "Left out: trained on"
    rows = [[s.name, *(Number(s.result["coverage"][key]) for key in keys)] for s in systems]
    yield Table("coverage", "What the scores cover", ["System", *keys.values()], rows)
    yield from _reject_tables(run)


def _reject_tables(run: RunRecord) -> Iterator[Table]:
    """A shard's rejects are in its stage's too."""
    rejects = [
        (f"{step['stage']} {step['label']}".strip(), *reject)
        for step in run.steps
        if "/" not in step["label"] and (run.path(step) / REJECTS).exists()
        for reject in read_rejects(run.path(step))
    ]
    examples: dict[tuple[str, ...], list[str]] = {}
    for stage, kind, clip_id, reason, detail in rejects:
        example = ": ".join(filter(None, [clip_id, detail]))
        examples.setdefault((stage, kind, reason), []).append(example)
    rows: list[list[Cell]] = [
        [*group, Number(len(found)), found[0][:160]]
        for group, found in sorted(examples.items(), key=lambda item: -len(item[1]))
    ]
    notes = [] if rows else ["The cached stages lost nothing."]
    columns = ["Stage", "Item", "Reason", "Count", "Example"]
    yield Table("rejects", "Rejects by reason", columns, rows, notes)
    if rejects:
        title, columns = (
            f"Every reject ({len(rejects):,})",
            [*columns[:2], "Clip", "Reason", "Detail"],
        )
        yield Table("all-rejects", title, columns, rejects, folded=True, formats=["csv"])


def time_tables(run: RunRecord) -> Iterator[Table]:
    states = [state for state in overview(run) if state.stage != "Report"]
    stages: dict[str, list[StageState]] = {}
    for state in states:
        stages.setdefault(state.stage, []).append(state)
    rows: list[list[Cell]] = [
        [stage, _seconds(group), Number(sum(state.size for state in group) / 1e6, 1)]
        for stage, group in stages.items()
    ]
    notes = ["An artifact's time counts in whichever run made it; parallel tasks' times add up."]
    if gone := [state.title for state in states if not state.done]:
        notes.append(f"No longer in the cache, and so left out: {', '.join(gone)}.")
    yield Table("time", "Time per stage", ["Stage", "Seconds", "MB"], rows, notes, bars=1)
    stages["Train"] = [*stages.get("Train", []), *stages.get("TrainAdapter", [])]
    rows = [
        [name, *(_seconds([s for s in stages.get(k, []) if s.label == name]) for k in _PER_SYSTEM)]
        for name in run.systems
    ]
    note = "A training that several systems share stands under the first of them."
    yield Table("time-by-system", "Seconds per system", ["System", *_PER_SYSTEM], rows, [note])


def _seconds(states: Sequence[StageState]) -> Number | None:
    done = [state.seconds for state in states if state.done]
    return Number(sum(done), 1) if done else None


def settings_table(run: RunRecord, systems: Sequence[Scored]) -> Table:
    shared = {
        key: value
        for step in run.steps
        if not step["label"] or step["stage"] == "Evaluate"
        for key, value in step["settings"].items()
        if key.startswith("[")
    }
    own = {f"[system.{s.name}] {key}": value for s in systems for key, value in s.settings.items()}
    sections: dict[str, list[str]] = {}
    for name, value in (shared | own).items():
        section, _, key = name.partition(" ")
        if typed(value):
            sections.setdefault(section, []).append(f"{key} = {typed(value)}")
    rows = [[section, "; ".join(values)] for section, values in sections.items()]
    title = "The settings behind the results"
    return Table("settings", title, ["Section", "Settings"], rows, folded=True)


def stream_tables(run: RunRecord) -> Iterator[Table]:
    makers = {"ExtractFlow": _flow, "TrainMotion": _motion, "ExtractObjects": _objects}
    for stage, table in (makers | {"TrainCrf": _crf}).items():
        if folder := run.artifact(stage):
            yield table(folder)


def _flow(folder: Path) -> Table:
    measures = {
        "residual_raw": "Difference between two frames, in grey levels",
        "residual_steadied": "The same, with the camera's motion removed",
        "residual_flow": "The same, with the flow followed as well",
        "displacement": "The flow's length, in pixels at 340×256",
        "identity_share": "Share of pairs with no camera motion fitted",
    }
    return _means("flow", "Optical flow", measures, flow_quality(folder))


def _objects(folder: Path) -> Table:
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
