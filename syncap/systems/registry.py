"""Finding a system by its name, or by `path/to/file.py:Class`."""

import copyreg
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError, suggest
from syncap.setting import updated, values_of
from syncap.storage.digests import digest, file_digest
from syncap.systems.interface import BaseSystem

SYSTEMS = {
    "vlm": "syncap.systems.vlm:Vlm",
    "vlm_tuned": "syncap.systems.vlm:VlmTuned",
    "exemplar_only": "syncap.systems.exemplar_only:ExemplarOnly",
    "seq2seq": "syncap.systems.seq2seq:Seq2Seq",
    "scvc": "syncap.systems.scvc:Scvc",
    "scvc_guided": "syncap.systems.scvc_guided:ScvcGuided",
    "template": "syncap.systems.template:Template",
    "gfn": "syncap.systems.gfn:Gfn",
    "css": "syncap.systems.css:Css",
    "s2vt": "syncap.systems.s2vt:S2vt",
    "fusion": "syncap.systems.fusion:Fusion",
}


def system_class(name: str) -> type[BaseSystem]:
    """The class of a packaged system, or of `file.py:Class`, which runs that file."""
    if name in SYSTEMS:
        return pkgutil.resolve_name(SYSTEMS[name])
    file, _, kind = name.rpartition(":")
    if not file.endswith(".py"):
        raise SyncapError(
            f"There is no system '{name}'. {suggest(name, SYSTEMS)} "
            "A system of your own is named as path/to/file.py:Class."
        )
    return _class_in(Path(file).expanduser().resolve(), kind)


def restore(name: str, values: Mapping[str, Any]) -> BaseSystem:
    """The system `name` with the given settings."""
    return updated(system_class(name)(), values, f"The system {name}")


def reference(kind: type) -> str:
    """The name by which `system_class` finds this class."""
    for name, target in SYSTEMS.items():
        if target == f"{kind.__module__}:{kind.__name__}":
            return name
    return f"{inspect.getfile(kind)}:{kind.__name__}"


def _class_in(file: Path, name: str) -> type[BaseSystem]:
    if not file.is_file():
        raise SyncapError(f"The system's file {file} does not exist. Mend the path.")
    key = f"syncap_system_{digest(str(file), file_digest(file))}"
    spec = importlib.util.spec_from_file_location(key, file)
    if key not in sys.modules and spec and spec.loader:
        sys.path.append(str(file.parent))  # For the files beside it. Last, so they hide nothing.
        sys.modules[key] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[key])
        except BaseException:
            del sys.modules[key]
            raise
    found = {
        label: value
        for label, value in vars(sys.modules[key]).items()
        if isinstance(value, type) and issubclass(value, BaseSystem) and value.__module__ == key
    }
    if name not in found:
        hint = suggest(name, found) if found else "Subclass syncap.systems.base.System there."
        raise SyncapError(f"{file} defines no system '{name}'. {hint}")
    if "__dataclass_fields__" not in vars(found[name]):
        raise SyncapError(f"{file}: put @dataclass(frozen=True) above the class {name}.")
    # A spawned worker can't import a user's file by name, so it is told where the file is.
    copyreg.pickle(found[name], lambda system: (restore, (f"{file}:{name}", values_of(system))))
    return found[name]
