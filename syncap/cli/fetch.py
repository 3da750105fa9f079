"""`syncap fetch`: download all that a configuration needs, without reading its dataset."""

import argparse

from syncap.cli.options import add_config
from syncap.plan.parts import parts_of
from syncap.settings.load import load_settings


def configure(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.epilog = (
        "Downloads go to HF_HOME, and Stanza's to STANZA_RESOURCES_DIR. "
        "Share or copy those folders to a node with no network."
    )


def run(args: argparse.Namespace) -> None:
    for place in dict.fromkeys(part.fetch() for part in parts_of(load_settings(args.config))):
        if place:
            print(place)
    print("All that this configuration needs is on this machine.")
