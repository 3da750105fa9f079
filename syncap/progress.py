"""Progress bars and log lines, both on standard error."""

import io
import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("syncap")


def progress(
    items: Iterable[Any] | None, what: str, unit: str, total: int | None = None, done: int = 0
) -> tqdm:
    """A bar with the time left. It shows only for slow work, and seldom in a log file."""
    terminal = sys.stderr.isatty()
    return tqdm(
        items,
        desc=what,
        unit=f" {unit}",
        total=total,
        initial=done,
        leave=False,
        file=sys.stderr if terminal else _Lines(),
        dynamic_ncols=terminal,
        delay=1 if terminal else 10,
        miniters=1,
        mininterval=0.2 if terminal else 30,
    )


def duration(seconds: float) -> str:
    """A time as people say it."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


class _Lines:
    """Turns a bar's redrawing into lines, for a log file."""

    def write(self, text: str) -> None:
        if line := text.replace("\x1b[A", "").strip():
            print(line, file=sys.stderr)

    def flush(self) -> None:
        sys.stderr.flush()


class _AboveBars(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tqdm.write(self.format(record), file=sys.stderr)


def set_up_output() -> None:
    """Print log lines, and spell out what the console can't encode. Only programs call this."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    log.handlers = [_AboveBars()]
    log.setLevel(logging.INFO)
    log.propagate = False
