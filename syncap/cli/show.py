"""`syncap show`: what a table, a feature file, a model, a cached artifact or a run holds."""

import argparse
from importlib import import_module
from pathlib import Path

from rich.console import Console

from syncap.errors import SyncapError

_SUFFIXES = {".parquet": "parquet", ".h5": "hdf5", ".hdf5": "hdf5"}
_MARKERS = {"run.json": "run", "model.json": "model", "artifact.json": "artifact"}
"""The module of `syncap.show` for each kind of file, and for the folder that holds each marker."""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="+",
        type=Path,
        metavar="PATH",
        help="a .parquet or .h5 file, or the folder of a run, a model or a cached artifact",
    )
    parser.add_argument(
        "--rows", type=int, default=5, metavar="N", help="sample rows or keys (default: 5)"
    )
    parser.epilog = "Several runs are set side by side, with the settings that differ."


def run(args: argparse.Namespace) -> None:
    if args.rows < 0:
        raise SyncapError(f"--rows {args.rows}: give 0 or more.")
    kinds = {path: _kind(path) for path in args.paths}
    console = Console()
    if len(kinds) > 1 and set(kinds.values()) == {"run"}:
        console.print(*import_module("syncap.show.run").compare(list(kinds)))
        return
    for path, kind in kinds.items():
        console.print(*import_module(f"syncap.show.{kind}").show(path, args.rows))


def _kind(path: Path) -> str:
    if not path.exists():
        raise SyncapError(f"There is no file or folder {path}. Check the path.")
    if path.is_file() and path.suffix.lower() in _SUFFIXES:
        return _SUFFIXES[path.suffix.lower()]
    for marker, kind in _MARKERS.items():
        if (path / marker).is_file():
            return kind
    raise SyncapError(
        f"{path} is not something that syncap can show. Name a .parquet or .h5 file, a run "
        "(data/runs/NAME), a model (data/runs/NAME/models/SYSTEM) or a cached artifact "
        "(data/cache/STAGE/FINGERPRINT)."
    )
