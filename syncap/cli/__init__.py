"""The `syncap` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

from syncap import __version__
from syncap.errors import SyncapError, inert

COMMANDS = {
    "caption": "describe videos, plainly or in an exemplar's form",
    "features": "extract frame features from videos into an HDF5 file",
    "parse": "parse sentences into bracket trees",
    "score": "score captions against references",
    "ratings": "export a blind rating sheet, or score the filled sheets",
    "check": "say what a run would read and reject",
    "show": "describe an artifact, a model or runs",
    "run": "train and evaluate: the whole pipeline, or one stage",
    "plan": "say what a run would do, and why",
    "redo": "make a stage and what follows it run again",
    "clean": "delete cached artifacts that no run uses",
    "fetch": "download every pretrained part that a configuration needs",
}


class _StoreOnce(argparse.Action):
    """Refuses a second value, where argparse would drop the first without a word."""

    given = False

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        if self.given:
            raise argparse.ArgumentError(self, "it is given twice, and only one can be used")
        self.given = True
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    """Its subcommands' parsers are of this class too."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name in (None, "store"):
            self.register("action", name, _StoreOnce)


def main(argv: Sequence[str] | None = None) -> int:
    """Run one subcommand, importing no other, and return its exit status."""
    argv = sys.argv[1:] if argv is None else argv
    parser = _Parser(prog="syncap", description="Syntax-aware video captioning.")
    parser.add_argument("--version", action="version", version=f"syncap {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:
            module = importlib.import_module(f"syncap.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)

    from syncap.progress import set_up_output

    set_up_output()
    try:
        return arguments.run(arguments) or 0
    except BrokenPipeError:  # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (SyncapError, OSError) as error:
        print("syncap:", "\n".join(map(inert, str(error).split("\n"))), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
