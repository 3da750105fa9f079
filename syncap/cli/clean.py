"""`syncap clean`: delete the cached artifacts that no run under the root uses."""

import argparse
import sys
from pathlib import Path

from rich.filesize import decimal

from syncap.cli.options import add_config
from syncap.settings.load import load_settings
from syncap.storage.artifacts import artifacts_in, is_busy, read_manifest, remove, scratch, size_of
from syncap.storage.runs import used_artifacts


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_yes(parser)
    parser.epilog = "A run uses the artifacts of the settings that it was last started with."


def run(args: argparse.Namespace) -> None:
    root = load_settings(args.config, args.set).run.root
    used = set().union(*used_artifacts(root).values())
    # A collection's captions belong to no run, and may have taken days.
    found = [path for path in artifacts_in(root / "cache") if path.parent.name != "CaptionVideos"]
    delete_listed([path for path in found if not (path.name in used or is_busy(path))], args.yes)


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--yes", action="store_true", help="delete without asking")


def delete_listed(artifacts: list[Path], agreed: bool) -> bool:
    """List artifacts, and delete them if the user agrees. Says whether the user did."""
    if not artifacts:
        print("Nothing to delete.")
        return agreed
    sizes = [size_of(path) + size_of(scratch(path)) for path in artifacts]
    for path, size in zip(artifacts, sizes, strict=True):
        print(f"{decimal(size):>10}  {path}  {read_manifest(path).get('label', 'unfinished')}")
    total = f"{len(artifacts):,} artifact{'s' * (len(artifacts) > 1)}, {decimal(sum(sizes))}"
    if agreed or (sys.stdin.isatty() and input(f"Delete {total}? [y/N] ").lower() in ("y", "yes")):
        for path in reversed(artifacts):
            remove(path)
        print(f"Deleted {total}.")
        return True
    print(f"Nothing was deleted. Add --yes to delete {total}.")
    return False
