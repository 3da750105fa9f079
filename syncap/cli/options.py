"""Options that several commands take."""

import argparse
from pathlib import Path


def add_config(parser: argparse.ArgumentParser) -> None:
    """For `load_settings(args.config, args.set)`."""
    parser.add_argument(
        "--config", type=Path, help="the configuration (default: LUIGI_CONFIG_PATH or ./luigi.cfg)"
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="SECTION.KEY=VALUE",
        help="override a setting, as in train.epochs=3; may be repeated",
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", default="auto", help="auto (the default), cpu, cuda or cuda:N")
