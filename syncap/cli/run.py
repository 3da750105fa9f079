"""`syncap run`: the pipeline, or one stage and what it needs."""

import argparse
import json
import multiprocessing

from syncap.cli.options import add_config
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.tasks.command import Command
from syncap.tasks.registry import ALL, STAGES
from syncap.tasks.scheduling import STOPPED, run_luigi


def configure(parser: argparse.ArgumentParser) -> None:
    stages = f"{ALL} (the default), {', '.join(STAGES)}"
    parser.add_argument("stage", nargs="?", default=ALL, metavar="STAGE", help=stages)
    parser.add_argument("--system", default="", help="only this system's tasks")
    add_config(parser)
    parser.add_argument("--workers", type=int, metavar="N", help="tasks at a time (default: 1)")
    parser.epilog = "To use a central scheduler: --set core.scheduler_host=HOST"


def run(args: argparse.Namespace) -> int:
    if args.workers is not None and args.workers < 1:
        raise SyncapError(f"--workers {args.workers}: give 1 or more.")
    # A spawned worker would import Luigi before syncap, and let it read the configuration.
    multiprocessing.set_start_method("forkserver", force=True)
    flags = {name: getattr(args, name) for name in ("stage", "system", "config", "workers")}
    flags["overrides"] = json.dumps(args.set)
    try:
        return run_luigi([Command.__name__, *(f"--{k}={v}" for k, v in flags.items() if v)])
    except KeyboardInterrupt:
        log.error(STOPPED)
        raise
