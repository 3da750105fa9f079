"""`run.json`: a run's settings and steps, for whatever looks at a run from outside."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.storage.provenance import STAMP_KEY, read_stamp

RECORD = "run.json"
PEOPLE_SCORES = "people.json"


@dataclass(frozen=True)
class RunRecord:
    folder: Path
    settings: dict[str, dict[str, Any]]
    """Every setting by section. Systems are under `system.NAME`."""
    synthetic: bool
    dataset: dict[str, Any]
    """`totals` and `kept` (clips by split) and ingest's `notes`."""
    steps: list[dict[str, Any]]
    """`Step.describe()` of each step, inputs first, finished or not."""
    systems: dict[str, dict[str, str]]
    """For each system, the fingerprints of its `model`, `generate`, `parse` and `evaluate`."""
    names: dict[str, str]
    """The stable names, each with a digest of what it was taken from."""
    imitators: list[str] = field(default_factory=list)
    """The systems that follow exemplars."""

    @classmethod
    def read(cls, folder: Path) -> RunRecord:
        try:
            content = json.loads((folder / RECORD).read_bytes())
            read_stamp(content.pop(STAMP_KEY), folder / RECORD)
            return cls(folder, **content)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SyncapError(
                f"Can't read {folder / RECORD}: {error}. Running the pipeline with that run's "
                "configuration writes it again."
            ) from error

    def path(self, step: dict[str, Any]) -> Path:
        """A step's artifact. It exists only if the step is finished."""
        return self.folder.absolute().parents[1] / "cache" / step["stage"] / step["fingerprint"]

    def step(self, fingerprint: str) -> dict[str, Any]:
        return next(step for step in self.steps if step["fingerprint"] == fingerprint)

    def artifact(self, stage: str) -> Path | None:
        """The finished artifact of a stage that serves all systems; of shards, their collection."""
        found = (self.path(s) for s in self.steps if s["stage"] == stage and not s["label"])
        return next((path for path in found if path.is_dir()), None)
