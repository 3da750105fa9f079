"""`syncap features`: the pipeline's frame extractor alone."""

import argparse
from pathlib import Path

from syncap.cli.options import add_device
from syncap.corpora.videos import list_videos, without_suffix
from syncap.errors import SyncapError
from syncap.progress import log, progress
from syncap.setting import updated, values_of
from syncap.storage.features import FeatureWriter
from syncap.storage.rejects import Reject
from syncap.video.clip import Clip
from syncap.video.frames import STREAM, frame_extractor
from syncap.video.settings import FrameSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("videos", nargs="+", type=Path, metavar="VIDEO_OR_DIR")
    add(
        "-o",
        "--output",
        required=True,
        type=Path,
        help="the HDF5 file to write; a video's key is its path in its folder, with no extension",
    )
    add("--overwrite", action="store_true", help="replace that file if it exists")
    add("--frames", default=FrameSettings.count, help="frames a video (%(default)s)")
    add("--precision", default=FrameSettings.precision, help="exact (the default) or int8")
    add("--model", default=FrameSettings.model, help="a timm model or its folder (%(default)s)")
    add("--timeout", default=FrameSettings.timeout, help="seconds a decoder may hang (%(default)s)")
    add_device(parser)


def run(args: argparse.Namespace) -> None:
    given = {"count": args.frames, "precision": args.precision, "model": args.model}
    settings = updated(FrameSettings(), given | {"timeout": args.timeout}, "[frames]")
    clips = _clips(args.videos)
    if args.output.is_dir() or without_suffix(args.output.name) != args.output.name:
        raise SyncapError(f"{args.output} is a folder or a video. Give -o a name such as out.h5.")
    if args.output.exists() and args.output.stat().st_size and not args.overwrite:
        raise SyncapError(f"{args.output} exists. Name another file, or add --overwrite.")
    written = 0
    with FeatureWriter(args.output, settings=values_of(settings, "result")) as writer:
        extracted = frame_extractor(settings, args.device)(clips)
        for clip, row in progress(extracted, "Extracting", "videos", len(clips)):
            if isinstance(row, Reject):
                log.warning("Left out %s: %s (%s)", clip.key, row.reason, row.detail)
            else:
                writer.add(clip.key, *row[STREAM])
                written += 1
        if not written:
            raise SyncapError(f"No video could be read, so {args.output} was not written.")
    log.info("Wrote the features of %d of %d videos to %s", written, len(clips), args.output)


def _clips(paths: list[Path]) -> list[Clip]:
    """A clip for each video, under a key that HDF5 can hold beside all the others."""
    files: dict[str, Path] = {}
    for name, path in list_videos(paths).items():
        key = without_suffix(name).encode(errors="backslashreplace").decode()
        if files.setdefault(key, path) != path:
            raise SyncapError(f"{files[key]} and {path} would share the key '{key}'. Rename one.")
    if not files:
        raise SyncapError(f"There are no videos in {', '.join(map(str, paths))}. Check the path.")
    for key in files:
        for folder in map(str, Path(key).parents):
            if folder in files:
                raise SyncapError(
                    f"{files[folder]} and the folder of {files[key]} would share the key "
                    f"'{folder}'. Rename one."
                )
    return [Clip(key, path) for key, path in files.items()]
