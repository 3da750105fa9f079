"""Luigi's own settings, changed where its defaults would mislead. A user's values still win."""

import logging
import multiprocessing
import sys
from contextlib import suppress
from types import TracebackType
from typing import Any

from luigi import execution_summary
from luigi.configuration import get_config
from luigi.rpc import RPCError
from luigi.task_register import Register

from syncap.errors import SyncapError
from syncap.progress import log, set_up_output
from syncap.settings.file import config_path, read_sections
from syncap.settings.load import LUIGI_SECTIONS, SECTIONS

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
_luigis_summary = execution_summary._summary_dict


def configure_luigi() -> None:
    config = get_config()
    for section in config.sections():
        if section.lower() in SECTIONS:  # Luigi would take [Train] for the task's parameters.
            config.remove_section(section)
    with suppress(SyncapError):  # Planning reads the file again, and says what is wrong.
        _read_as_typed()
    central = _scheduler_is_named()
    scheduling = {
        "core": {"local_scheduler": str(not central)},
        "worker": {"keep_alive": str(central)},
    }
    for defaults in (_DEFAULTS, scheduling):
        for section, values in defaults.items():
            for key, value in values.items():
                if not config.has_option(section, key):
                    config.set(section, key, value)
    Register.disable_instance_cache()  # A second RunAll() in a program plans afresh.
    multiprocessing.set_forkserver_preload(["__main__", "pipeline"])  # Once, not for each task.
    execution_summary._summary_dict = _summary
    set_up_output()
    logging.getLogger("luigi-interface").addFilter(_without_traceback)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _on_exit


def _read_as_typed() -> None:
    """Let Luigi's sections be typed as ours may be: in any case, and with comments after values."""
    for section, values in read_sections(config_path()).items():
        for key, value in values.items():
            if section in LUIGI_SECTIONS and "%" not in value:  # That is Luigi's to interpolate.
                get_config().set(section, key, value)


def _scheduler_is_named() -> bool:
    config = get_config()
    if "--local-scheduler" in sys.argv or config.getboolean("core", "local_scheduler", False):
        return False
    flags = tuple(f"--{key.replace('_', '-')}" for key in _SCHEDULER_KEYS)
    return any(word.startswith(flags) for word in sys.argv) or any(
        config.has_option("core", prefix + key)
        for key in _SCHEDULER_KEYS
        for prefix in ("", "default_")
    )


def _summary(worker: Any) -> dict[str, set[Any]]:
    """Luigi counts a task that another node finished as not run, and exits with an error."""
    tasks = _luigis_summary(worker)
    for status in ("not_run", "run_by_other_worker"):
        tasks[status] = {task for task in tasks[status] if not task.complete()}
    return tasks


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
        log.error("Stopped. The same command goes on from the last shard or checkpoint.")
    else:
        sys.__excepthook__(kind, error, trace)
