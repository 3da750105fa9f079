"""`syncap redo`: delete a stage's artifacts and what follows them, so that they are made again."""

import argparse

from syncap.cli.deleting import add_yes, delete_listed
from syncap.cli.options import add_config
from syncap.plan.graph import Plan
from syncap.plan.removal import forbid_copying, steps_of, to_redo
from syncap.plan.step import VERSIONS
from syncap.settings.load import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=VERSIONS, metavar="STAGE", help=", ".join(VERSIONS))
    parser.add_argument("--system", default="", type=str.lower, help="only this system's steps")
    add_config(parser)
    add_yes(parser)
    parser.epilog = "Afterwards, run: luigi --module pipeline RunAll"


def run(args: argparse.Namespace) -> None:
    plan = Plan(load_settings(args.config), args.system)
    steps = steps_of(plan, args.stage, args.system)
    if delete_listed(to_redo(plan, steps), args.yes):
        forbid_copying(steps)
