"""A configuration file, checked and turned into typed settings."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from syncap.corpora.settings import DatasetSettings
from syncap.errors import SyncapError, suggest
from syncap.metrics.settings import MetricSettings
from syncap.motion.settings import FlowSettings, MotionSettings
from syncap.objects.settings import ObjectSettings
from syncap.roles.settings import RoleSettings
from syncap.setting import updated, values_of
from syncap.settings.file import Sections, config_path, read_sections
from syncap.settings.run import RunSettings
from syncap.settings.systems import PREFIX, NamedSystem, resolve_system
from syncap.syntax.settings import ParserTraining, SyntaxSettings
from syncap.training.settings import TrainSettings
from syncap.video.settings import FrameSettings
from syncap.vlm.settings import VlmSettings
from syncap.words.settings import WordSettings

DEMO_PROFILE = Path(__file__).parent.parent / "demo" / "demo.cfg"

LUIGI_SECTIONS = {
    *("core", "worker", "scheduler", "retcode", "resources", "execution_summary", "task_history"),
    *("email", "batch_email", "smtp", "sendgrid", "datadog", "prometheus"),
}


@dataclass(frozen=True)
class Settings:
    """Each of the first fields is the section of that name."""

    run: RunSettings
    dataset: DatasetSettings
    frames: FrameSettings
    flow: FlowSettings
    motion: MotionSettings
    objects: ObjectSettings
    roles: RoleSettings
    vlm: VlmSettings
    syntax: SyntaxSettings
    parser: ParserTraining
    words: WordSettings
    train: TrainSettings
    metrics: MetricSettings
    demo: bool
    """No dataset is named, so the synthetic one runs."""
    typed: Sections

    def system(self, name: str) -> NamedSystem:
        return resolve_system(name.lower(), self.typed, self.run.systems)

    @property
    def systems(self) -> dict[str, NamedSystem]:
        """The systems that the run trains and scores."""
        return {name.lower(): self.system(name) for name in self.run.systems}

    def values(self) -> dict[str, dict[str, Any]]:
        """Every setting of the run, as JSON values by section."""
        sections = {name: values_of(getattr(self, name)) for name in SECTIONS}
        return sections | {PREFIX + name: named.values() for name, named in self.systems.items()}


SECTIONS: dict[str, Any] = {
    field.name: field.type
    for field in dataclasses.fields(Settings)
    if dataclasses.is_dataclass(field.type)
}


def load_settings(path: Path | None = None) -> Settings:
    """The settings in `path`, else in `LUIGI_CONFIG_PATH`, else in `./luigi.cfg`."""
    typed = read_sections(config_path(path))
    for name in typed:
        if name not in {*SECTIONS, *LUIGI_SECTIONS} and not name.startswith(PREFIX):
            known = [*SECTIONS, *LUIGI_SECTIONS, PREFIX + name.rpartition(".")[2]]
            raise SyncapError(f"There is no section [{name}]. {suggest(name, known)}")
    if demo := not typed.get("dataset"):
        typed = _over_demo(typed)
    sections = {
        name: updated(kind(), typed.get(name, {}), f"[{name}]") for name, kind in SECTIONS.items()
    }
    settings = Settings(**sections, demo=demo, typed=typed)
    if not demo and not settings.dataset.annotations:
        raise SyncapError("[dataset] needs annotations = the file or folder of your captions.")
    if not demo and not (settings.dataset.videos or settings.dataset.features):
        raise SyncapError("[dataset] needs videos = the folder of your videos, or features = ...")
    defined = [name.removeprefix(PREFIX) for name in typed if name.startswith(PREFIX)]
    for name in [*settings.run.systems, *defined]:
        settings.system(name)
    return settings


def _over_demo(typed: Sections) -> Sections:
    """The demo's profile with the user's values on top. Their `[train]` keys reach every system."""
    profile = read_sections(DEMO_PROFILE)
    for name, values in profile.items():
        if name.startswith(PREFIX):
            profile[name] = {k: v for k, v in values.items() if k not in typed.get("train", {})}
    return {name: profile.get(name, {}) | typed.get(name, {}) for name in {**profile, **typed}}
