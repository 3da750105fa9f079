"""`syncap clean`: delete the cached artifacts that no run under the root uses."""

import argparse

from syncap.cli.deleting import add_yes, delete_listed
from syncap.cli.options import add_config
from syncap.plan.removal import unused
from syncap.settings.load import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_yes(parser)
    parser.epilog = "A run uses the artifacts of the settings that it was last started with."


def run(args: argparse.Namespace) -> None:
    delete_listed(unused(load_settings(args.config).run.root), args.yes)
