"""`syncap caption`: caption videos, with the shipped `vlm` or with a trained model."""

import argparse
import json
from pathlib import Path

from syncap.cli.options import add_device
from syncap.corpora.times import seconds
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.storage.text import read_text


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("videos", nargs="+", type=Path, metavar="VIDEO", help="video files, or folders of them")
    add("--like", action="append", default=[], metavar="TEXT", help="an exemplar; may be repeated")
    add("--like-file", type=Path, metavar="FILE", help="a text file with an exemplar on each line")
    add("--start", type=_time, metavar="TIME", help="where the clip starts: 83.5 or 00:01:23.5")
    add("--end", type=_time, metavar="TIME", help="where the clip ends")
    add("--json", action="store_true", help="print JSON lines: video, exemplar, caption")
    add(
        "--form-weight", type=float, metavar="X", help="higher: a closer form; lower: fewer guesses"
    )
    add("--model", type=Path, metavar="DIR", help="a model's or a run's folder, in place of vlm")
    add("--base-model", metavar="DIR", help="a copy of vlm's base model, in place of the download")
    add_device(parser)
    add("--frames-model", metavar="NAME", help="the timm model that made imported features")
    add("--code", metavar="FILE.py:CLASS", help="the class of a system of your own; it is run")


def run(args: argparse.Namespace) -> int:
    likes = args.like
    if args.like_file:
        if not (lines := read_text(args.like_file).strip().splitlines()):
            raise SyncapError(f"{args.like_file} is empty. Write an exemplar on each line.")
        likes = [*likes, *filter(None, map(str.strip, lines))]

    if not any(video.expanduser().exists() for video in args.videos):  # Before any download.
        raise SyncapError(f"Can't caption {args.videos[0]}: there is no such file or folder.")

    from syncap.captioning.captioner import Captioner

    captioner = Captioner.load(
        args.model,
        args.device,
        base_model=args.base_model,
        form_weight=args.form_weight,
        frames=args.frames_model,
        code=args.code,
    )
    if likes and not captioner.imitates:
        log.warning("This system does not read exemplars, so --like changes nothing.")
    if not likes and (default := captioner.default_exemplar):
        log.info('With no --like, the exemplar is a typical training caption: "%s"', default)
        likes = [default]
    several = len(args.videos) > 1 or args.videos[0].is_dir()
    status = 0
    for result in captioner.caption_all(args.videos, likes or None, start=args.start, end=args.end):
        if result.error:
            log.error("Can't caption %s: %s", result.video, result.error)
            status = 1
        for like, caption in zip(likes or [None], result.captions, strict=False):
            if args.json:
                row = {"video": str(result.video), "exemplar": like, "caption": caption}
                print(json.dumps(row), flush=True)
            else:
                print(f"{result.video}\t{caption}" if several else caption, flush=True)
    return status


def _time(typed: str) -> float | None:
    try:
        return seconds(typed)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
