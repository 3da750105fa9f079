"""Collections and long videos: `vlm` over real clips, its variety, and splitting into scenes."""

import csv
import json
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av

from benchmarks.harness import Case, measure
from benchmarks.vlm import EXEMPLARS, plain_loop
from benchmarks.workspace import Workspace, workspace
from syncap.captioning.folder import package
from syncap.captioning.shards import CAPTIONS
from syncap.storage.tables import read_table
from syncap.storage.text import read_text
from syncap.streams.recipe import Recipe
from syncap.systems.registry import restore

MSVD_CLIPS, MSRVTT_CLIPS, JOINED_CLIPS = 32, 100, 30
SAMPLED_CLIPS = 4
"""The plain loop is timed on so many clips, since each costs it the same."""
VARIED_CLIPS = 32
"""So many of MSR-VTT's clips get several captions each."""
GFLOP_A_CLIP = 520
"""Two pictures through the vision encoder, and the prefix through the language model."""
_SCORING = "--several", "--meteor", "no", "--fluency-sample", "0", "--json"
_API = "from syncap import Captioner; print(len([*Captioner.load().rows('videos')]))"


def cases(data: Path) -> Iterator[Case]:
    yield from collection_cases(data)
    yield from scene_cases(data)


def collection_cases(data: Path) -> Iterator[Case]:
    """The scores are of MSR-VTT's test clips, which the shipped adapter has not seen."""
    described = json.loads((data / "msrvtt-900" / "videodatainfo.json").read_bytes())["videos"]
    tested = [each["video_id"] for each in described if each["split"] == "test"][:MSRVTT_CLIPS]
    msrvtt = [data / "msrvtt-900" / "videos" / f"{name}.mp4" for name in tested]
    videos = [*sorted((data / "msvd" / "videos").iterdir())[:MSVD_CLIPS], *msrvtt]
    varied, sample = msrvtt[:VARIED_CLIPS], videos[:: len(videos) // SAMPLED_CLIPS][:SAMPLED_CLIPS]
    with workspace() as space:
        (space.folder / "videos").mkdir()
        for video in videos:
            shutil.copy(video, space.folder / "videos")
        words = len(space.syncap("caption", videos[0]).split())  # Any download is not timed.
        scores = partial(_scores, space, data)
        whole: dict[str, Any] = {"gflop": GFLOP_A_CLIP * len(videos), "rounds": 1}
        loop: dict[str, Any] = {
            "baseline": plain_loop(sample, words),
            "baseline_name": "transformers' `generate` in fp32",
            "baseline_amount": len(sample),
        }
        seconds, plain = [], []

        def command() -> None:
            start = time.perf_counter()
            plain.extend(_rows(space.syncap("caption", "videos", "--json")))
            seconds.append(time.perf_counter() - start)

        yield Case(
            "`syncap caption FOLDER`",
            "clips",
            len(videos),
            command,
            target=3,
            check=lambda *_: (
                f"{scores(plain, msrvtt, 'match', 'cider')}; "
                f"in float32: {scores(_exact_rows(space, msrvtt), msrvtt, 'match', 'cider')}"
            ),
            command=True,
            **whole | loop,
        )
        whole["target_seconds"] = 1.1 * seconds[0]
        space.configure({"caption": {"videos": "videos"}})
        yield space.stage("CaptionVideos", len(videos), "clips", **whole)
        api = partial(subprocess.check_output, [sys.executable, "-c", _API], cwd=space.folder)
        yield Case("`Captioner.rows`", "clips", len(videos), api, command=True, **whole)

        exemplars = read_text(data / "exemplars.txt").splitlines()[:EXEMPLARS]
        (space.folder / "exemplars.txt").write_text("\n".join(exemplars), encoding="utf-8")
        yield space.command(
            f"`syncap caption`, {EXEMPLARS} exemplars a clip",
            ["caption", *varied, "--like-file", "exemplars.txt", "--json"],
            len(varied) * EXEMPLARS,
            "captions",
            target=10,
            check=lambda printed, _: scores(_rows(printed), varied, "match", "cider"),
            rounds=1,
            **loop,
        )
        yield space.command(
            "`syncap caption -n 5`",
            ["caption", *varied, "-n", 5, "--json"],
            len(varied) * 5,
            "captions",
            check=lambda printed, _: (
                f"{scores(_rows(printed), varied, 'self_cider', 'match')}; "
                f"one caption: {scores(plain, varied, 'match')}"
            ),
            rounds=1,
        )


def scene_cases(data: Path) -> Iterator[Case]:
    """With a system that has no network, so that the time and the memory are the splitting's."""
    clips = sorted((data / "msvd" / "videos").iterdir())[:JOINED_CLIPS]
    with workspace() as space:
        (model := space.folder / "model").mkdir()
        package(None, "copy", restore("exemplar_only", {}), Recipe(), {}, model)
        options = ["--split", "scenes", "--model", model, "--like", "A scene.", "--json"]

        def case(repeats: int, **targets: float) -> Case:
            joins = join_clips(clips * repeats, video := space.folder / f"{repeats}.mp4")
            return space.command(
                "`syncap caption --split scenes`",
                ["caption", video, *options],
                len(joins) + 1,
                "joined clips",
                check=partial(_found, joins),
                rounds=1,
                **targets,
            )

        yield (short := case(1))
        timing = measure(short)
        seconds = short.amount / timing.rate
        yield case(10, target_seconds=11 * seconds, target_gb=round(1.2 * timing.peak_gb, 3))


def _exact_rows(space: Workspace, videos: list[Path]) -> list[dict[str, Any]]:
    listed = "\n".join(map(str, videos))
    space.configure(
        {"caption": {"videos": listed, "output": "exact"}, "vlm": {"precision": "exact"}}
    )
    space.luigi("CaptionVideos")
    return read_table(space.folder / "exact" / CAPTIONS).to_pylist()


def _rows(printed: str) -> list[dict[str, Any]]:
    return list(map(json.loads, printed.splitlines()))


def _found(joins: list[float], printed: str, _: None) -> str:
    starts = [row["start"] for row in _rows(printed)]
    found = sum(any(abs(start - join) <= 0.5 for start in starts) for join in joins)
    return f"{found} of {len(joins)} joins within 0.5 s, in {len(starts)} scenes"


def _scores(
    space: Workspace, data: Path, rows: list[dict[str, Any]], videos: list[Path], *keys: str
) -> str:
    """Some of `syncap score`'s figures for the rows of `videos`, with their intervals."""
    pairs = [(Path(row["video"]).stem, row["caption"]) for row in rows]
    wanted = {video.stem for video in videos}
    with (space.folder / "scored.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("clip_id", "caption"), *(p for p in pairs if p[0] in wanted)])
    files = ["scored.csv", data / "msrvtt-900" / "videodatainfo.json", "--videos", "videos"]
    scores = json.loads(space.syncap("score", *files, *_SCORING))
    shown = "{} {:.3g} [{:.3g}, {:.3g}]".format
    return ", ".join(shown(key, scores[key], *scores["intervals"][key]) for key in keys)


def join_clips(videos: Sequence[Path], out: Path) -> list[float]:
    """Write the videos one after another, at 320×240 and 25 frames a second; return the joins."""
    starts, written = [], 0
    with av.open(out, "w") as container:
        stream = container.add_stream("libx264", rate=25, options={"preset": "veryfast"})
        stream.codec_context.width, stream.codec_context.height = 320, 240
        for video in videos:
            starts.append(written / 25)
            with av.open(video) as source:
                rate, first = source.streams.video[0].guessed_rate, written
                for number, frame in enumerate(source.decode(video=0), 1):
                    image = frame.to_ndarray(width=320, height=240, format="yuv420p")
                    while written - first < number * 25 / rate:
                        copy = av.VideoFrame.from_ndarray(image, "yuv420p")
                        copy.pts, copy.time_base = written, Fraction(1, 25)
                        container.mux(stream.encode(copy))
                        written += 1
        container.mux(stream.encode(None))
    return starts[1:]
