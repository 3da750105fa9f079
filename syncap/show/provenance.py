"""What a file's stamp says of its making."""

from collections.abc import Mapping
from typing import Any

from rich.console import RenderableType

from syncap.show.layout import cell, facts, titled

_NESTED = {"settings": "{}", "data": "digest of {}", "inputs": "input {}"}
_RENAMED = {"version": "syncap", "stage_version": "stage version"}


def provenance(stamp: Mapping[str, Any]) -> RenderableType:
    if not stamp:
        return titled("Provenance", cell("None: the file has no stamp of syncap's."))
    pairs = []
    for key, value in stamp.items():
        if key in _NESTED:
            pairs += [(_NESTED[key].format(name), item) for name, item in value.items()]
        elif value not in ("", []):
            pairs.append((_RENAMED.get(key, key), value))
    return titled("Provenance", facts(pairs))
