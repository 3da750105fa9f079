"""The front door: `luigi --module pipeline RunAll`, or any stage by its name.

Each name here is a command that plans, checks, and requires that stage's tasks. The stages
themselves are declared in `tasks/`, and listed in `tasks/registry.py`.
"""

import sys

from syncap.tasks.command import Command
from syncap.tasks.registry import ALL, STAGES, stage_class
from syncap.tasks.scheduling import configure_luigi

__all__ = [ALL, *STAGES]

configure_luigi(sys.argv[1:])


class RunAll(Command):
    """Every stage, from the annotations and videos to the scores and the report."""

    stage = ALL


def _command(name: str) -> type[Command]:
    """A stage's command. Event handlers that are added to it hear of the stage's own tasks."""
    stage = stage_class(name)
    members = {"stage": name, "event_handler": stage.event_handler, "__doc__": stage.__doc__}
    return type(name, (Command,), members | {"__module__": __name__})


globals().update({name: _command(name) for name in STAGES})
