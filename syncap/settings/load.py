"""A configuration file, checked and turned into typed settings."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from syncap.captioning.settings import CaptionSettings
from syncap.corpora.settings import DatasetSettings
from syncap.errors import SyncapError, suggest
from syncap.metrics.settings import MetricSettings
from syncap.motion.settings import FlowSettings, MotionSettings
from syncap.objects.settings import ObjectSettings
from syncap.roles.settings import RoleSettings
from syncap.setting import updated, values_of
from syncap.settings.file import Sections, read_configuration, read_overrides, read_sections
from syncap.settings.run import RunSettings
from syncap.settings.systems import PREFIX, NamedSystem, resolve_system
from syncap.streams.recipe import Recipe
from syncap.streams.registry import EXTRACTORS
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
    caption: CaptionSettings
    others: dict[str, Any]
    """The sections of any further extractors."""
    demo: bool
    """No dataset is named, so the synthetic one runs."""
    typed: Sections
    """The values as the user typed them, over the demo's if it runs."""
    overridden: tuple[tuple[str, str], ...]
    """The section and key of each `--set`."""

    def section(self, name: str) -> Any:
        return self.others[name] if name in self.others else getattr(self, name)

    @property
    def has_videos(self) -> bool:
        return self.demo or bool(self.dataset.videos)

    def system(self, name: str) -> NamedSystem:
        return self.systems.get(name.lower()) or self._resolve(name)

    @cached_property
    def systems(self) -> dict[str, NamedSystem]:
        """The systems that the run trains and scores, each once for each seed."""
        systems = {}
        for named in map(self._resolve, self.run.systems):
            systems[named.name] = named
            for seed, name in zip(self.run.seeds, self.seeds.get(named.name, []), strict=False):
                systems[name] = named.seeded(seed, name)
        return systems

    @cached_property
    def seeds(self) -> dict[str, list[str]]:
        """With `[run] seeds`, each trained system's names: its own, and then as `scvc.seed1`."""
        return {
            named.name: [named.name, *(f"{named.name}.seed{seed}" for seed in self.run.seeds[1:])]
            for named in map(self._resolve, self.run.systems if self.run.seeds else ())
            if named.system.trained and not named.origin.model
        }

    def with_recipe(self, recipe: Recipe) -> Settings:
        """The same, but making streams as they were made for a finished model."""
        made = recipe.extractors
        if recipe.vlm and "model" in self.typed.get("vlm", {}):  # The card checks any copy.
            made["vlm"] = dataclasses.replace(recipe.vlm, model=self.vlm.model)
        others = {name: made.pop(name, own) for name, own in self.others.items()}
        return dataclasses.replace(self, **made, others=others)

    def values(self) -> dict[str, dict[str, Any]]:
        """Every setting of the run, as JSON values by section."""
        sections = {name: values_of(self.section(name)) for name in [*SECTIONS, *self.others]}
        return sections | {PREFIX + name: named.values() for name, named in self.systems.items()}

    def _resolve(self, name: str) -> NamedSystem:
        return resolve_system(name.lower(), self.typed, self.run.systems)


SECTIONS: dict[str, Any] = {
    field.name: field.type
    for field in dataclasses.fields(Settings)
    if dataclasses.is_dataclass(field.type)
}


def all_sections() -> dict[str, Any]:
    """Each section's dataclass. An extractor's section needs no field in `Settings`."""
    return SECTIONS | {name: extractor.settings for name, extractor in EXTRACTORS.items()}


def load_settings(path: Path | None = None, overrides: Sequence[str] = ()) -> Settings:
    """The settings in `path`, else in `LUIGI_CONFIG_PATH`, else in `./luigi.cfg`.

    Each of `overrides` is a `section.key=value` that takes the place of the file's.
    """
    typed, kinds = read_configuration(path, overrides), all_sections()
    for name in typed:
        if name not in {*kinds, *LUIGI_SECTIONS} and not name.startswith(PREFIX):
            known = [*kinds, *LUIGI_SECTIONS, PREFIX + name.rpartition(".")[2]]
            raise SyncapError(f"There is no section [{name}]. {suggest(name, known)}")
    if demo := not typed.get("dataset"):
        typed = _over_demo(typed)
    sections = {
        name: updated(kind(), typed.get(name, {}), f"[{name}]") for name, kind in kinds.items()
    }
    others = {name: sections.pop(name) for name in kinds if name not in SECTIONS}
    overridden = tuple(read_overrides(overrides))
    settings = Settings(**sections, others=others, demo=demo, typed=typed, overridden=overridden)
    if not demo and not settings.dataset.annotations:
        raise SyncapError("[dataset] needs annotations = the file or folder of your captions.")
    if not demo and not (settings.dataset.videos or settings.dataset.features):
        raise SyncapError("[dataset] needs videos = the folder of your videos, or features = ...")
    defined = [name for name in typed if name.startswith(PREFIX)]
    for name in [*settings.systems, *defined]:
        settings.system(name.removeprefix(PREFIX))
    for name in ["train", *defined] if settings.run.seeds else ():
        if "seed" in typed.get(name, {}):
            raise SyncapError(f"[run] seeds takes the place of [{name}] seed. Keep one of them.")
    return settings


def _over_demo(typed: Sections) -> Sections:
    """The demo's profile with the user's values on top. Their `[train]` keys reach every system."""
    profile = read_sections(DEMO_PROFILE)
    if typed.get("caption", {}).get("videos"):  # Real videos get the whole of `vlm`.
        del profile["vlm"], profile[f"{PREFIX}vlm"]
    for name, values in profile.items():
        if name.startswith(PREFIX):
            profile[name] = {k: v for k, v in values.items() if k not in typed.get("train", {})}
    return {name: profile.get(name, {}) | typed.get(name, {}) for name in {**profile, **typed}}
