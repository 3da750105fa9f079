"""What `redo` and `clean` share: listing artifacts, asking, and deleting them."""

import argparse
import sys
from pathlib import Path

from rich.filesize import decimal

from syncap.storage.artifacts import read_manifest, remove, scratch, size_of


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
    total = f"{len(artifacts):,} artifacts, {decimal(sum(sizes))}"
    if agreed or (sys.stdin.isatty() and input(f"Delete {total}? [y/N] ").lower() in ("y", "yes")):
        for path in reversed(artifacts):
            remove(path)
        print(f"Deleted {total}.")
        return True
    print(f"Nothing was deleted. Add --yes to delete these {total}.")
    return False
