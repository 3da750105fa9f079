"""`syncap clean`: delete the cached artifacts that no run under the root uses."""

import argparse

from syncap.cli.deleting import add_yes, delete_listed
from syncap.cli.options import add_config
from syncap.settings.load import load_settings
from syncap.storage.artifacts import artifacts_in, is_busy
from syncap.storage.runs import used_artifacts


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_yes(parser)
    parser.epilog = "A run uses the artifacts of the settings that it was last started with."


def run(args: argparse.Namespace) -> None:
    root = load_settings(args.config, args.set).run.root
    used = set().union(*used_artifacts(root).values())
    found = artifacts_in(root / "cache")
    delete_listed([path for path in found if not (path.name in used or is_busy(path))], args.yes)
