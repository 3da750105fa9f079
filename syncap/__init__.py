"""Syntax-aware video captioning."""

import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from syncap.captioning.captioner import Captioner

__version__ = "0.1.0"
__all__ = ["Captioner"]

if sys.platform == "win32":
    sys.exit(
        "syncap does not run on Windows, which lacks the signals and process groups that it needs. "
        "Use Linux, macOS or WSL."
    )

# These libraries report usage unless told otherwise before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> Any:
    """Import `Captioner` on first use, so that planning and `--help` never load torch."""
    if name == "Captioner":
        from syncap.captioning.captioner import Captioner

        return Captioner
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
