"""What a command asks of the plan, and the checks made before any work starts."""

from operator import attrgetter

from syncap.corpora.coverage import require_splits
from syncap.errors import SyncapError
from syncap.plan.artifacts import require_whole
from syncap.plan.graph import Plan
from syncap.plan.step import Step, walk

ALL = "RunAll"

_SHARED = {
    "Ingest": "survey.ingest",
    "ExtractFrames": "streams.frames",
    "ExtractFlow": "streams.flow",
    "ExtractObjects": "streams.objects",
    "TrainParser": "parser",
    "ParseCaptions": "captions",
    "ParseExemplars": "exemplars",
    "BuildVocabulary": "vocabulary",
    "MineRoles": "streams.roles",
    "TrainMotion": "streams.tsn",
    "ExtractMotion": "streams.motion",
    "TrainCrf": "streams.triples",
    "Report": "report",
}
_PER_SYSTEM = {
    "Train": "model",
    "TrainAdapter": "model",
    "PackageModel": "model",
    "Generate": "generate",
    "ParseOutputs": "parse",
    "Evaluate": "evaluate",
}


def goals(plan: Plan, stage: str, system: str = "") -> list[Step]:
    """The steps meant by a stage's name, for one system or for all."""
    if stage in _PER_SYSTEM:
        chosen = [plan.systems[system]] if system else plan.systems.values()
        return [getattr(steps, _PER_SYSTEM[stage]) for steps in chosen]
    if system:
        raise SyncapError(f"{stage} serves every system, so it takes no --system.")
    if stage in _SHARED:
        return [attrgetter(_SHARED[stage])(plan)]
    if stage == ALL:
        shards = {shard.fingerprint for step in plan.steps for shard in step.shards}
        return [step for step in plan.steps if step.fingerprint not in shards]
    if found := [step for step in plan.steps if step.stage == stage]:
        return found
    raise SyncapError(f"This configuration has no {stage} step. `syncap plan` lists its steps.")


def preflight(plan: Plan, wanted: list[Step]) -> list[Step]:
    """The steps left to run, once it is known that nothing foreseeable will stop them."""
    require_whole(walk(wanted), plan.digests)
    pending = walk(wanted, pending_only=True)
    stages = {step.stage for step in pending}
    if stages & {"Train", "TrainAdapter", "TrainMotion", "TrainCrf"}:
        require_splits(plan.survey.summary["kept"], plan.survey.summary["totals"])
    if "Generate" in stages and not plan.survey.summary["kept"].get("test"):
        raise SyncapError("The test split has no usable clip to caption. See `syncap check`.")
    for part in dict.fromkeys(part for step in pending for part in step.parts):
        part.fetch()
    return pending
