"""`syncap fetch`: download all that a configuration needs, without reading its dataset."""

import argparse

from syncap.cli.options import add_config
from syncap.settings.load import Settings, load_settings
from syncap.tasks.caption import CaptionVideos
from syncap.tasks.evaluate import Report
from syncap.tasks.fingerprint import Fetchable
from syncap.tasks.parse import TrainParser
from syncap.tasks.stage import Experiment, Stage


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.epilog = (
        "Downloads go to HF_HOME, and Stanza's to STANZA_RESOURCES_DIR. "
        "Share or copy those folders to a node with no network."
    )


def run(args: argparse.Namespace) -> None:
    parts = parts_of(load_settings(args.config, args.set))
    for place in filter(None, dict.fromkeys(part.fetch() for part in parts)):
        print(place)
    print("All that this configuration needs is on this machine.")


def parts_of(settings: Settings) -> list[Fetchable]:
    """The pretrained parts of a whole run. It asks for no fingerprint, so it ingests nothing."""
    experiment = Experiment(settings)
    collection = [experiment.task(CaptionVideos)] if settings.caption.videos else []
    # A collection with no dataset beside it needs nothing of the demo.
    tasks: list[Stage] = [] if collection and settings.demo else [experiment.task(Report)]
    if settings.parser.treebanks:
        tasks.append(experiment.task(TrainParser))
    for task in tasks:
        tasks += [needed for needed in task.inputs.values() if needed not in tasks]
    return list(dict.fromkeys(part for task in tasks + collection for part in task.parts()))
