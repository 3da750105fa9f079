"""The files that training writes into a model folder. Nothing here imports torch."""

from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.storage.digests import file_digest
from syncap.storage.provenance import RESTORE, read_json

MODEL = "model.json"
TRAINING = "training.json"
WEIGHTS = "weights.safetensors"
LEARNT = "learnt"


def require_intact(folder: Path) -> None:
    """Stop if a tensor file has changed since packaging: damaged weights can still load."""
    if not (folder / MODEL).exists():
        return
    for name, packaged in read_json(folder / MODEL, "name").get("digests", {}).items():
        if not (folder / name).is_file() or file_digest(folder / name) != packaged:
            raise SyncapError(
                f"{folder / name} is damaged or gone. {RESTORE} If you changed it on purpose, "
                f"take its line out of {MODEL}."
            )


def training_facts(folder: Path) -> dict[str, Any]:
    """A trained model's stream shapes, default exemplar and best validation."""
    return read_json(folder / TRAINING, "streams", "exemplar")
