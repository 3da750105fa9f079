"""`syncap plan`: each step of the run, and why it has to run if it does."""

import argparse

from syncap.cli.options import add_config
from syncap.plan.artifacts import require_whole
from syncap.plan.explain import reason
from syncap.plan.goals import ALL, goals
from syncap.plan.graph import Plan
from syncap.plan.step import walk
from syncap.plan.summary import DEMO
from syncap.progress import log
from syncap.settings.load import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)


def run(args: argparse.Namespace) -> None:
    plan = Plan(load_settings(args.config))
    steps = goals(plan, ALL)
    require_whole(walk(steps), plan.digests)
    if plan.settings.demo:
        log.info(DEMO)
    width = max(len(step.title) for step in steps)
    for step in steps:
        status = "done" if step.done() else f"to run: {reason(step)}"
        if step.shards and not step.done():
            left = sum(not shard.done() for shard in step.shards)
            status += f" ({left} of {len(step.shards)} shards)"
        print(f"{step.title:<{width}}  {status}")
    if not walk(steps, pending_only=True):
        print("Nothing to do.")
