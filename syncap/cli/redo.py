"""`syncap redo`: delete a stage's artifacts and what follows them, so that they are made again."""

import argparse

from syncap.cli.clean import add_yes, delete_listed
from syncap.cli.options import add_config
from syncap.errors import SyncapError
from syncap.settings.load import load_settings
from syncap.storage.artifacts import AFRESH, scratch, with_followers
from syncap.storage.runs import used_artifacts
from syncap.tasks.evaluate import Evaluate
from syncap.tasks.registry import STAGES, goals, planned_with
from syncap.tasks.stage import Experiment, walk


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("stage", choices=STAGES, metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--system", default="", type=str.lower, help="only this system's steps")
    parser.add_argument("--shared", action="store_true", help="also what other runs use")
    add_config(parser)
    add_yes(parser)
    parser.epilog = "Afterwards: syncap run"


def run(args: argparse.Namespace) -> None:
    experiment = Experiment(load_settings(args.config, args.set), args.system)
    wanted = goals(experiment, args.stage, args.system)
    planned = planned_with(wanted)
    reached = walk(Evaluate.asked_for(experiment, args.system)) if args.system else planned
    tasks = [task for task in reached if task.stage == args.stage]
    steps = [task.describe() for task in planned]
    doomed = with_followers(experiment.cache, [task.path for task in tasks], steps)
    users = [
        name
        for name, used in used_artifacts(experiment.root).items()
        if name != experiment.folder.name and any(path.name in used for path in doomed)
    ]
    if users and not args.shared:
        raise SyncapError(
            f"Nothing was deleted, since other runs use these artifacts: {', '.join(users)}. "
            "Add --shared to have them made again for those runs too."
        )
    if delete_listed(doomed, args.yes):
        for task in tasks:
            scratch(task.path).mkdir(parents=True, exist_ok=True)
            (scratch(task.path) / AFRESH).touch()
