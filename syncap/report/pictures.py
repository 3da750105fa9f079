"""What the gallery shows of a clip: its frames, its flow, its boxes and its triple."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow.compute as pc

from syncap.compute import thread_count
from syncap.motion.review import flow_picture
from syncap.objects.review import Box, clip_boxes
from syncap.report.stills import STRIP, Stills, embedded
from syncap.roles.heads import Triple
from syncap.storage.features import FeatureFile
from syncap.storage.rejects import Reject
from syncap.storage.runs import RunRecord
from syncap.storage.tables import read_table
from syncap.video.clip import Clip
from syncap.video.decoding import decode_clips

_MOST_BOXES = 6
_MOST_DECODERS = 4


@dataclass
class View:
    """Pictures are `data:` addresses. Whatever the run lacks stays empty."""

    strip: list[str] = field(default_factory=list)
    fault: str = ""
    """Why a video gave no frames."""
    flow: str = ""
    searched: str = ""
    """The frame with the surest detections."""
    boxes: list[Box] = field(default_factory=list)
    triple: Triple | None = None


def clip_views(
    run: RunRecord, footage: Mapping[str, Clip], clip_ids: Collection[str]
) -> dict[str, View]:
    views = {clip_id: View() for clip_id in clip_ids}
    objects = run.artifact("ExtractObjects")
    detected = set(FeatureFile(objects / "boxes.h5").keys()) if objects else set()
    sampler = Stills(FeatureFile(objects / "regions.h5").shape[0] if objects and detected else 0)
    clips = {clip_id: footage[clip_id] for clip_id in views if clip_id in footage}
    workers = min(thread_count(), _MOST_DECODERS)
    decoded = dict(decode_clips(list(dict.fromkeys(clips.values())), sampler, workers=workers))
    for clip_id, clip in clips.items():
        view, stills = views[clip_id], decoded[clip]
        if isinstance(stills, Reject):
            view.fault = stills.reason
            continue
        view.strip = stills[:STRIP]
        if objects and clip_id in detected:
            _add_boxes(view, clip_boxes(objects, clip_id), stills[STRIP:])
    if flow := run.artifact("ExtractFlow"):
        _add_flow(views, flow)
    if crf := run.artifact("TrainCrf"):
        table = read_table(crf / "triples.parquet").filter(pc.field("clip_id").isin([*views]))
        for row in table.to_pylist():
            views[row["clip_id"]].triple = Triple(*map(row.get, Triple._fields))
    return views


def _add_boxes(view: View, boxes: list[Box], frames: list[str]) -> None:
    by_frame = [[box for box in boxes if box.frame == at] for at in range(len(frames))]
    best = max(range(len(frames)), key=lambda at: sum(box.score for box in by_frame[at]))
    view.searched, view.boxes = frames[best], by_frame[best][:_MOST_BOXES]


def _add_flow(views: Mapping[str, View], folder: Path) -> None:
    known = FeatureFile(folder / "snippets.h5")
    for clip_id, view in views.items():
        if clip_id in known:
            view.flow = embedded(flow_picture(folder, clip_id))
