"""The front door: `luigi --module pipeline RunAll`, or any stage by its name."""

from pipeline.defaults import configure_luigi
from syncap.tasks.evaluate import Evaluate, EvaluatePeople, Generate, Report
from syncap.tasks.extract import (
    EmbedTestClips,
    ExtractFlow,
    ExtractFrames,
    ExtractImageTokens,
    ExtractObjects,
    ImportFeatures,
)
from syncap.tasks.ingest import Ingest, RenderDemo
from syncap.tasks.motion import ExtractMotion, MineRoles, PredictTriples, TrainCrf, TrainMotion
from syncap.tasks.parse import (
    ParseCaptions,
    ParseDescriptions,
    ParseExemplars,
    ParseOutputs,
    TrainParser,
)
from syncap.tasks.stage import Stage
from syncap.tasks.train import (
    BuildVocabulary,
    DescribeClips,
    ImportModel,
    PackageModel,
    Train,
    TrainAdapter,
)

__all__ = [
    "BuildVocabulary",
    "DescribeClips",
    "EmbedTestClips",
    "Evaluate",
    "EvaluatePeople",
    "ExtractFlow",
    "ExtractFrames",
    "ExtractImageTokens",
    "ExtractMotion",
    "ExtractObjects",
    "Generate",
    "ImportFeatures",
    "ImportModel",
    "Ingest",
    "MineRoles",
    "PackageModel",
    "ParseCaptions",
    "ParseDescriptions",
    "ParseExemplars",
    "ParseOutputs",
    "PredictTriples",
    "RenderDemo",
    "Report",
    "RunAll",
    "Train",
    "TrainAdapter",
    "TrainCrf",
    "TrainMotion",
    "TrainParser",
]

configure_luigi()


class RunAll(Stage):
    """Every stage, from the annotations and videos to the scores and the report."""
