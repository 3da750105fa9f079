"""`syncap caption`: caption videos, with the shipped `vlm` or with a trained model."""

import argparse
import json
import math
import os
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from syncap.captioning.collection import Job, Runner
from syncap.captioning.files import video_files
from syncap.captioning.forms import exemplar_texts, read_exemplars
from syncap.captioning.outputs import Output, Sidecars, open_output
from syncap.captioning.rows import SUFFIXES, Row, clock_time, is_subtitles
from syncap.captioning.spec import ModelSpec
from syncap.captioning.splitting import Splitting
from syncap.cli.options import add_device
from syncap.errors import SyncapError, inert
from syncap.progress import log


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("videos", nargs="+", type=Path, metavar="VIDEO", help="files, or folders")

    add = parser.add_argument_group("the captions' form").add_argument
    add("--like", action="append", default=[], metavar="TEXT", help="an exemplar; may be repeated")
    add(
        "--like-file",
        action="append",
        default=[],
        type=Path,
        metavar="FILE",
        help="a text file with an exemplar on each line",
    )
    add("-n", type=int, help="captions a clip, each of another form; they need no exemplar")
    add(
        "--form-weight", type=float, metavar="X", help="higher: a closer form; lower: fewer guesses"
    )

    add = parser.add_argument_group("parts of a video").add_argument
    add("--split", metavar="scenes|SECONDS", help="caption each scene, or each so many seconds")
    add("--start", action="append", metavar="TIME", help="where a part starts: 83.5 or 00:01:23.5")
    add("--end", action="append", metavar="TIME", help="where it ends; the pair may be repeated")

    group = parser.add_argument_group("output", "The same command goes on where it stopped.")
    add = group.add_mutually_exclusive_group().add_argument
    add("-o", "--output", type=Path, metavar="FILE", help=f"write a file: {', '.join(SUFFIXES)}")
    add("--sidecar", action="store_true", help="write NAME.txt beside each video")
    group.add_argument("--overwrite", action="store_true", help="start anew, and replace them")
    group.add_argument("--json", action="store_true", help="print a JSON line for each caption")

    add = parser.add_argument_group("the model").add_argument
    add("--model", type=Path, metavar="DIR", help="a model's or a run's folder, in place of vlm")
    add("--base-model", metavar="DIR", help="a copy of vlm's base model, in place of the download")
    add("--frames-model", metavar="NAME", help="the timm model that made imported features")
    add("--code", metavar="FILE.py:CLASS", help="the class of a system of your own; it is run")
    add_device(parser)


def run(args: argparse.Namespace) -> int:
    likes = [*args.like, *(line for file in args.like_file for line in read_exemplars(file))]
    splitting = _splitting(args)
    if not any(video.expanduser().exists() for video in args.videos):  # Before any download.
        raise SyncapError(f"Can't caption {args.videos[0]}: there is no such file or folder.")
    files = video_files(args.videos)
    spec = ModelSpec.of(
        args.model,
        base_model=args.base_model,
        form_weight=args.form_weight,
        frames=args.frames_model,
        code=args.code,
    )
    if likes and not spec.system.imitates:
        log.warning("This system does not read exemplars, so --like changes nothing.")
    job = Job(spec, exemplar_texts(spec, likes or None, args.n), splitting)
    stored = args.output or args.sidecar
    if stored:
        files = [*{os.path.abspath(file): file for file in files}.values()]  # noqa: PTH100
    try:
        with _output(args, files, job) as output:
            written, failed = _report(Runner(job, args.device).run(files, output), args, splitting)
    except KeyboardInterrupt:
        if stored and not args.overwrite:
            log.error("Stopped. The same command goes on from here.")
        elif args.output:
            log.error("Stopped. To go on, leave out --overwrite, which would start anew.")
        raise
    if stored and (written or failed):
        place = args.output or "the videos' .txt files"
        log.info("Wrote %s to %s.", f"{written:,} caption{'s' * (written != 1)}", place)
    elif stored:
        log.info("Each video has its captions already. To write them anew, add --overwrite.")
    return int(failed)


def _splitting(args: argparse.Namespace) -> Splitting:
    splitting = Splitting.of(args.start, args.end, args.split)
    if args.sidecar and (splitting.split or len(splitting.spans) > 1):
        raise SyncapError("A sidecar can't hold the times of several parts. Use -o FILE for them.")
    if not (args.output and is_subtitles(args.output)):
        return splitting
    if splitting == Splitting():
        log.info("The whole video gets one subtitle. For one a scene, add --split scenes.")
    # Cues are in order, and need their ends. An endless split measures the video and divides none.
    spans = sorted(splitting.spans, key=lambda span: span[0] or 0)
    return replace(splitting, spans=tuple(spans), split=splitting.split or math.inf)


def _output(
    args: argparse.Namespace, files: list[Path], job: Job
) -> AbstractContextManager[Output]:
    if not args.output:
        return nullcontext(Sidecars(files, args.overwrite) if args.sidecar else Output())
    path, options = args.output.expanduser(), job.identity()
    if is_subtitles(path):
        if len(files) > 1:
            raise SyncapError(
                f"{path} can hold the subtitles of one video, not of {len(files):,}. Name one "
                "video, or write .jsonl, .csv or .parquet."
            )
        options["video"] = os.path.relpath(files[0], path.parent)
    return open_output(path, files, options, args.overwrite)


def _report(
    rows: Iterable[Row], args: argparse.Namespace, splitting: Splitting
) -> tuple[int, bool]:
    """Print the rows as they come. It returns how many had a caption, and whether any failed."""
    shown = args.json or sys.stdout.isatty() or not (args.output or args.sidecar)
    several = len(args.videos) > 1 or args.videos[0].expanduser().is_dir()
    timed = bool(splitting.split) or len(splitting.spans) > 1
    written, failed = 0, False
    for row in rows:
        times = [clock_time(time) for time in (row.start, row.end) if timed and time is not None]
        if row.error:
            part = f" ({' to '.join(times)})" if times else ""
            log.error("%s", inert(f"Can't caption {row.video}{part}: {row.error}"))
            failed = True
            continue
        written += 1
        if args.json:
            columns = row.columns()
            if splitting == Splitting():
                del columns["start"], columns["end"]
            _print(json.dumps(columns))
        elif shown:
            _print("\t".join(map(inert, [str(row.video)] * several + times + [row.caption])))
    return written, failed


def _print(line: str) -> None:
    tqdm.write(line, file=sys.stdout)  # Above the progress bar.
    sys.stdout.flush()
