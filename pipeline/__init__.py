"""The front door: `luigi --module pipeline RunAll`, or any stage by its name."""

from pipeline.defaults import configure_luigi
from tasks.evaluate import Evaluate, EvaluatePeople, Generate, Report
from tasks.extract import (
    EmbedTestClips,
    ExtractFlow,
    ExtractFrames,
    ExtractImageTokens,
    ExtractObjects,
    ImportFeatures,
)
from tasks.ingest import Ingest, RenderDemo
from tasks.motion import ExtractMotion, MineRoles, PredictTriples, TrainCrf, TrainMotion
from tasks.parse import ParseCaptions, ParseDescriptions, ParseExemplars, ParseOutputs, TrainParser
from tasks.stage import Stage
from tasks.train import (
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
