"""Luigi's own settings, changed where its defaults would mislead. A user's values still win."""

import logging
import sys
from types import TracebackType

from luigi.configuration import get_config
from luigi.task_register import Register

from syncap.errors import SyncapError
from syncap.progress import log, show_log
from syncap.settings.load import SECTIONS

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
_SCHEDULER_KEYS = ("scheduler_host", "scheduler_port", "scheduler_url")


def configure_luigi() -> None:
    config = get_config()
    for section in config.sections():
        if section.lower() in SECTIONS:  # Luigi would take [Train] for the task's parameters.
            config.remove_section(section)
    flags = tuple(f"--{key.replace('_', '-')}" for key in _SCHEDULER_KEYS)
    central = any(word.startswith(flags) for word in sys.argv) or any(
        config.has_option("core", prefix + key)
        for key in _SCHEDULER_KEYS
        for prefix in ("", "default_")
    )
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
    show_log()
    logging.getLogger("luigi-interface").addFilter(_without_traceback)
    if sys.excepthook is sys.__excepthook__:
        sys.excepthook = _on_exit


def _without_traceback(record: logging.LogRecord) -> bool:
    """Print a fault that the user can mend as a sentence, in place of Luigi's record of it."""
    error = record.exc_info[1] if record.exc_info else None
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
