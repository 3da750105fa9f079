"""One command's plan, from the checks at its start to the summary at its end."""

import os
import socket
from dataclasses import dataclass

import luigi

from syncap.errors import SyncapError
from syncap.plan.artifacts import tidy
from syncap.plan.goals import goals, preflight
from syncap.plan.graph import Plan
from syncap.plan.losses import check_losses
from syncap.plan.publish import place_parser, publish
from syncap.plan.step import Step, walk
from syncap.plan.summary import announce, summarise
from syncap.progress import log
from syncap.settings.load import load_settings
from syncap.tasks import worker


@dataclass(frozen=True, eq=False)
class Request:
    stage: str
    plan: Plan
    wanted: list[Step]
    workers: int
    process: int
    """The process that schedules the tasks."""

    @property
    def identity(self) -> str:
        """Commands on one scheduler share their steps, but each concludes for itself."""
        return f"{self.plan.run} for {socket.gethostname()}:{self.process}"

    @property
    def reads_dataset(self) -> bool:
        return self.stage != "TrainParser"

    def shards_left(self, step: Step) -> int:
        """How many of a shard's siblings are still to be made."""
        whole = (other.shards for other in walk(self.wanted) if step in other.shards)
        return sum(not shard.done() for shard in next(whole, ()))

    def publish(self) -> None:
        if self.reads_dataset:
            publish(self.plan, self.wanted)

    def conclude(self) -> None:
        for step in walk(self.wanted):  # A kill can fall between a step's end and its tidying.
            tidy(step)
        if self.reads_dataset:
            self.publish()
            summarise(self.plan, self.wanted)
        else:
            log.info("To parse with it, set [syntax] models = %s", place_parser(self.plan))


def open_request(stage: str, system: str) -> Request:
    """Plan, and stop at once, with no traceback, if the run can't succeed."""
    workers = max(1, luigi.interface.core().workers)
    worker.share_cores(workers)
    system = system.lower()
    try:
        plan = Plan(load_settings(), system)
        request = Request(stage, plan, goals(plan, stage, system), workers, os.getpid())
        if request.reads_dataset:
            check_losses(plan)
        pending = preflight(plan, request.wanted)
        if not pending:
            log.info("Nothing to do: %s is up to date.", stage)
            request.conclude()
        elif request.reads_dataset:
            announce(plan, pending)
            request.publish()
    except (SyncapError, OSError) as error:
        raise SystemExit(f"syncap: {error}") from None
    return request
