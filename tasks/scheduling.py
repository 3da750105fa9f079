"""Luigi's own settings and log, changed where its defaults would mislead. A user's values win."""

import argparse
import configparser
import json
import logging
import multiprocessing
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import TracebackType

import luigi
from luigi.cmdline import luigi_run
from luigi.configuration import get_config
from luigi.rpc import RPCError

from syncap.errors import SyncapError
from syncap.progress import log, set_up_output
from syncap.settings.file import read_configuration
from syncap.settings.load import LUIGI_SECTIONS, SECTIONS

STOPPED = "Stopped. The same command goes on from the last shard or checkpoint."

_DEFAULTS = {
    # The lock hashes only the command line, so it would refuse a second configuration.
    "core": {"log_level": "WARNING", "no_lock": "true"},
    "worker": {"check_complete_on_run": "true", "wait_interval": "0.2", "wait_jitter": "0.5"},
    "retcode": {
        "already_running": "10",
        "missing_data": "20",
        "not_run": "25",
        "task_failed": "30",
        "scheduling_error": "35",
        "unhandled_exception": "40",
    },
}
_RETRY = "Failed connecting to remote scheduler %r"
_SCHEDULER_KEYS = ("scheduler_host", "scheduler_port", "scheduler_url")


def configure_luigi(argv: Sequence[str]) -> None:
    """Give Luigi its sections of the configuration that a `luigi` command line names."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for flag in ("config", "overrides", *_SCHEDULER_KEYS):
        parser.add_argument(f"--{flag.replace('_', '-')}", nargs="?")
    flags = parser.parse_known_args(argv)[0]
    config = get_config()
    with suppress(configparser.Error, ValueError):  # For the sections of a program's own tasks.
        config.reload()
    for section in config.sections():  # These may be of ./luigi.cfg, when another file is meant.
        if section.lower() in {*SECTIONS, *LUIGI_SECTIONS}:
            config.remove_section(section)
    config.read(["/etc/luigi/luigi.cfg"])
    with suppress(SyncapError, ValueError):  # Planning reads it again, and says what is wrong.
        overrides = json.loads(flags.overrides or "[]")
        typed = read_configuration(flags.config and Path(flags.config), overrides)
        for section in typed.keys() & LUIGI_SECTIONS:
            for key, value in typed[section].items():
                config.set(section, key, value)
    local = "--local-scheduler" in argv or config.getboolean("core", "local_scheduler", False)
    central = not local and any(
        getattr(flags, key) or config.has_option("core", prefix + key)
        for key in _SCHEDULER_KEYS
        for prefix in ("", "default_")
    )
    scheduling = {
        "core": {"local_scheduler": str(not central)},
        "worker": {"keep_alive": str(central)},
    }
    for section, values in [*_DEFAULTS.items(), *scheduling.items()]:
        for key, value in values.items():
            if not config.has_option(section, key):
                config.set(section, key, value)
    multiprocessing.set_forkserver_preload(["__main__", "syncap.tasks.command"])
    set_up_log()
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _on_exit


def run_luigi(argv: list[str]) -> int:
    """Do what the `luigi` program does with these arguments, and give its exit status."""
    configure_luigi(argv)
    try:
        return luigi_run(argv)
    except SystemExit as end:
        if isinstance(end.code, str):
            raise SyncapError(end.code.removeprefix("syncap: ")) from None
        return end.code or 0


def set_up_log() -> None:
    set_up_output()
    logging.getLogger("luigi-interface").addFilter(_without_traceback)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Print a fault that the user can mend as a sentence, in place of Luigi's record of it."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, RPCError):
        log.error("%s. Start luigid there, or name no scheduler to run on this machine.", error)
        return False
    if record.msg == _RETRY:
        record.exc_info = None
        return True
    if not isinstance(error, SyncapError | OSError):
        return True
    task = record.args[-1] if isinstance(record.args, tuple) and record.args else "The run"
    log.error(
        "%s failed: %s\nFinished work is kept: the same command goes on from here.", task, error
    )
    return False


def _on_exit(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    if issubclass(kind, KeyboardInterrupt):
        log.error(STOPPED)
    else:
        sys.__excepthook__(kind, error, trace)


@luigi.Task.event_handler(luigi.Event.PROCESS_FAILURE)
def _say_killed(task: luigi.Task, message: str) -> None:
    """Luigi logs this below the level that is shown."""
    log.error(
        "%s failed: its process was killed, which most often means too little memory. "
        "Run the same command again, with fewer --workers if it recurs.",
        task,
    )
