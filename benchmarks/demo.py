"""The packaged demo from an empty folder, and then all that needs a finished run."""

import time
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from benchmarks.harness import Case
from benchmarks.workspace import Workspace, workspace
from syncap import Captioner
from syncap.captioning.folder import describe
from syncap.demo.render import demo_scenes
from syncap.storage.tables import read_table
from syncap.storage.text import read_text
from syncap.syntax.tokens import tokenize
from syncap.video.clip import Clip
from syncap.video.frames import frame_extractor

CLIP_SECONDS, EXEMPLARS = 10, 20
BEYOND_EXTRACTION = 8
"""The seconds that captioning a clip may cost beyond extracting its frames."""


def cases(data: Path) -> Iterator[Case]:
    with workspace() as space:
        space.syncap("fetch")
        yield space.stage(
            "RunAll",
            len(demo_scenes()),
            "clips",
            name="`luigi RunAll`, the synthetic demo from an empty cache",
            target_seconds=300,
            check=lambda *_: _right_subjects(space.run),
        )
        yield space.nothing_to_do(target_seconds=2)
        yield space.command("`syncap plan`", ["plan"])
        yield space.command("`syncap show`, a run", ["show", space.run])
        space.syncap("redo", "Report", "--yes")
        yield space.stage("Report")
        yield from _captioning(space, data)


def _right_subjects(run: Path) -> str:
    """For each system that sees, the share of the test clips' captions that name the subject."""
    scenes, shares = demo_scenes(), []
    for model in map(describe, sorted((run / "models").iterdir())):
        if model.trained or model.base == "vlm":
            rows = read_table(run / "outputs" / f"{model.name}.parquet").to_pylist()
            right = [scenes[row["clip_id"]][1].subject in tokenize(row["caption"]) for row in rows]
            shares.append(f"{model.name} {np.mean(right):.0%}")
    return f"right subject: {', '.join(shares)}"


def _captioning(space: Workspace, data: Path) -> Iterator[Case]:
    videos = sorted((data / "msvd" / "videos").iterdir())
    video = min(videos, key=lambda path: abs(_seconds(path) - CLIP_SECONDS))
    exemplars = read_text(data / "exemplars.txt").splitlines()[:EXEMPLARS]
    (space.folder / "like.txt").write_text("\n".join(exemplars), encoding="utf-8")
    model = describe(space.run / "models" / "scvc_guided")
    captioner = Captioner.load(model.folder)
    expected = captioner.caption(video, exemplars)

    extract = frame_extractor(model.recipe.frames, "auto")
    start = time.perf_counter()
    list(extract([Clip("", video)]))
    extraction = time.perf_counter() - start

    work = f"a {_seconds(video):.0f} s clip, the demo's {model.name}"
    target = extraction + BEYOND_EXTRACTION
    yield space.command(
        f"`syncap caption`, {work}",
        ["caption", video, "--model", model.folder, "--like-file", "like.txt"],
        EXEMPLARS,
        "exemplars",
        target_seconds=target,
        check=lambda printed, _: (
            f"{'the same as' if printed.splitlines() == expected else 'OTHER than'} `Captioner`'s; "
            f"the frames take {extraction:.1f} s"
        ),
    )
    yield Case(
        f"`Captioner`, loaded, {work}",
        "exemplars",
        EXEMPLARS,
        lambda: captioner.caption(video, exemplars),
        target_seconds=target,
    )


def _seconds(video: Path) -> float:
    with av.open(video) as container:
        return container.duration / av.time_base
