"""Torch networks and search: tensors in, tensors out, no files.

`models.gfn` imports that module, and torch, on first use. Planning reads a system's settings
without either.
"""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from syncap.models import concepts, gfn, lstm_pe, recurrent, s2vt, scvc, seq2seq

__all__ = ["concepts", "gfn", "lstm_pe", "recurrent", "s2vt", "scvc", "seq2seq"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
