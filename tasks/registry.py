"""Every stage by its name, and the tasks that a command stands for."""

from importlib import import_module

from syncap.errors import SyncapError, suggest
from syncap.tasks.stage import Experiment, Stage, walk

ALL = "RunAll"

STAGES = {
    "RenderDemo": "syncap.tasks.ingest",
    "Ingest": "syncap.tasks.ingest",
    "ImportFeatures": "syncap.tasks.extract",
    "ImportModel": "syncap.tasks.ingest",
    "ExtractFrames": "syncap.tasks.extract",
    "ExtractFlow": "syncap.tasks.extract",
    "ExtractObjects": "syncap.tasks.extract",
    "ExtractImageTokens": "syncap.tasks.extract",
    "ExtractStreams": "syncap.tasks.extract",
    "TrainParser": "syncap.tasks.parse",
    "ParseCaptions": "syncap.tasks.parse",
    "ParseExemplars": "syncap.tasks.parse",
    "BuildVocabulary": "syncap.tasks.train",
    "MineRoles": "syncap.tasks.streams",
    "TrainMotion": "syncap.tasks.streams",
    "ExtractMotion": "syncap.tasks.streams",
    "TrainCrf": "syncap.tasks.streams",
    "PredictTriples": "syncap.tasks.streams",
    "Train": "syncap.tasks.train",
    "DescribeClips": "syncap.tasks.train",
    "ParseDescriptions": "syncap.tasks.train",
    "TrainAdapter": "syncap.tasks.train",
    "PackageModel": "syncap.tasks.train",
    "Generate": "syncap.tasks.evaluate",
    "ParseOutputs": "syncap.tasks.evaluate",
    "EmbedTestClips": "syncap.tasks.evaluate",
    "Evaluate": "syncap.tasks.evaluate",
    "EvaluatePeople": "syncap.tasks.evaluate",
    "Report": "syncap.tasks.evaluate",
    "CaptionVideos": "syncap.tasks.caption",
}
"""Each stage's class and its module, below the stages that it requires."""

ONLY_BY_NAME = {"TrainParser": ("parser",), "CaptionVideos": ("caption", "vlm", "system.vlm")}
"""The stages that are no part of a run, with the sections that each reads besides `[run]`."""


def stage_class(name: str) -> type[Stage]:
    if name not in STAGES:
        raise SyncapError(f"There is no stage '{name}'. {suggest(name, [ALL, *STAGES])}")
    return getattr(import_module(STAGES[name]), name)


def whole_run(experiment: Experiment, *besides: Stage) -> list[Stage]:
    """Every task of a whole run, and of some goals besides, in the order of the stages."""
    stages = [stage_class(name) for name in STAGES if name not in ONLY_BY_NAME]
    ends = [task for stage in stages for task in stage.in_a_run(experiment)]
    order = list(STAGES)
    return sorted(walk([*ends, *besides]), key=lambda task: order.index(task.stage))


def planned_with(wanted: list[Stage]) -> list[Stage]:
    """All that a command for some goals plans: a whole run, if they are part of one."""
    return whole_run(wanted[0].experiment, *wanted) if wanted[0].reads_dataset else walk(wanted)


def goals(experiment: Experiment, name: str, system: str = "") -> list[Stage]:
    """The tasks that a stage's name stands for, for one system or for all."""
    if name != ALL and not stage_class(name).only_as_input:
        return stage_class(name).asked_for(experiment, system)
    if system:
        raise SyncapError(f"{name} serves every system, so it takes no --system.")
    tasks = [task for task in whole_run(experiment) if name in (ALL, task.stage)]
    if not tasks:
        raise SyncapError(f"This configuration has no {name} step. `syncap plan` lists its steps.")
    return [task for task in tasks if type(task).__name__ in STAGES]  # That is, but for shards.
