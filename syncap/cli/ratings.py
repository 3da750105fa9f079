"""`syncap ratings`: people's ratings of a run's captions."""

import argparse
from pathlib import Path

from rich.console import Console

from syncap.errors import SyncapError
from syncap.metrics.ratings import KEY, RATINGS, SHEET, export_sheet, score_sheets
from syncap.metrics.table import score_table

_INSTRUCTIONS = """\
Give each rater a copy of the sheet and the videos, and keep the key from them.
They fill in each row with 0 (no), 0.5 (partly) or 1 (yes):
  syntax     Is the caption built like the exemplar?
  semantics  Does it describe the video?
  fluency    Is it natural English?"""


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    export = actions.add_parser("export", help="write a blind, shuffled sheet and its key")
    score = actions.add_parser("score", help="average the filled sheets into RUN/ratings.json")
    for action in (export, score):
        action.add_argument("folder", type=Path, metavar="RUN", help="such as data/runs/demo")
        action.add_argument("--overwrite", action="store_true", help="replace earlier files")
    export.add_argument("--systems", nargs="+", default=(), metavar="NAME", help="default: all")
    export.add_argument("--count", type=int, default=200, help="captions a system (default: 200)")
    export.add_argument("--seed", type=int, default=0, help="chooses and shuffles the captions")
    export.add_argument("-o", "--out", type=Path, metavar="DIR", help="default: RUN")
    score.add_argument("sheets", type=Path, nargs="+", metavar="SHEET", help="one for each rater")
    score.add_argument("--key", type=Path, help="default: the one that export wrote into RUN")


def run(args: argparse.Namespace) -> None:
    (_export if args.action == "export" else _score)(args)


def _export(args: argparse.Namespace) -> None:
    if args.count < 1:
        raise SyncapError(f"--count {args.count}: the least allowed is 1.")
    folder = args.out or args.folder
    rows = export_sheet(args.folder, args.systems, args.count, args.seed, folder, args.overwrite)
    print(f"Sheet, with {rows:,} captions: {folder / SHEET}\nKey: {folder / KEY}\n{_INSTRUCTIONS}")


def _score(args: argparse.Namespace) -> None:
    table = score_sheets(args.folder, args.sheets, args.key or args.folder / KEY, args.overwrite)
    systems = {
        system: {"scores": scores, "intervals": table["intervals"][system], "notes": table["notes"]}
        for system, scores in table["scores"].items()
    }
    Console().print(score_table(systems))
    print(f"Raters: {table['raters']}. Saved as {args.folder / RATINGS}")
