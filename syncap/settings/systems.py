"""`[system.NAME]` sections: a base, and the keys that differ from it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from syncap.captioning.folder import describe
from syncap.errors import SyncapError, suggest
from syncap.setting import updated, values_of
from syncap.settings.file import Sections
from syncap.settings.run import Origin, check_name
from syncap.streams.registry import extractors_for
from syncap.systems.base import System
from syncap.systems.gfn import Gfn
from syncap.systems.interface import BaseSystem
from syncap.systems.registry import SYSTEMS, reference, system_class
from syncap.training.settings import TrainSettings

PREFIX = "system."


@dataclass(frozen=True)
class NamedSystem:
    name: str
    origin: Origin
    system: BaseSystem
    train: TrainSettings | None
    """None for a system that `[train]` does not apply to."""

    @property
    def start_from(self) -> Path | None:
        return self.train.start_from if self.train else None

    @property
    def streams_from(self) -> Path | None:
        """The model folder whose recipe makes its streams, in place of the run's settings.

        Weights to fine-tune fit only the features of their own motion network and CRF.
        """
        tied = "motion" in extractors_for(self.system.reads())
        return self.origin.model or (self.start_from if tied else None)

    def seeded(self, seed: int, name: str) -> NamedSystem:
        """The same system under another name, trained with another seed."""
        if self.train:
            return replace(self, name=name, train=replace(self.train, seed=seed))
        return replace(self, name=name, system=updated(self.system, {"seed": seed}, name))

    def values(self) -> dict[str, Any]:
        base = {"base": self.origin.base or reference(type(self.system))}
        own = values_of(self.origin) | base | values_of(self.system)
        return own | (values_of(self.train) if self.train else {})


def resolve_system(name: str, sections: Sections, run: Iterable[str]) -> NamedSystem:
    """A system among those of a `run`. GFN takes motion by default where the run makes it."""
    named = _alone(name, sections)
    if not isinstance(named.system, Gfn) or named.origin.model:
        return named
    if "streams" in _inherited(name, sections, ()):
        return named
    if start := named.start_from:
        motion = describe(start).recipe.flow is not None
    else:
        motion = any(_makes_motion(_alone(other.lower(), sections)) for other in run)
    streams = ("frames", "motion") if motion else named.system.streams
    return replace(named, system=replace(named.system, streams=streams))


def takes_from(system: str, section: str, key: str, sections: Sections) -> bool:
    """Whether a system's `key` is the one typed in `section`: `[train]`, its own or a base's."""
    if section == "train":
        named = _alone(system.lower(), sections)
        trained = bool(named.train) and named.system.trained and not named.origin.model
        return trained and key not in _inherited(named.name, sections, ())
    key = "any" if key in values_of(Origin()) else key  # A mark in `base` would break the chain.
    marked = sections | {section: sections[section] | {key: section}}
    return _inherited(system.lower(), marked, ()).get(key) == section


def _makes_motion(named: NamedSystem) -> bool:
    """A finished model brings its own motion network, which no other system reads."""
    return not named.origin.model and "motion" in extractors_for(named.system.reads())


def _alone(name: str, sections: Sections) -> NamedSystem:
    """Training keys come from the system's defaults, then `[train]`, then its own section."""
    where = f"[{PREFIX}{name}]"
    check_name(name, where)
    typed = _inherited(name, sections, ())
    origin = updated(Origin(), _share(typed, Origin()), where)
    if origin.model:
        system = describe(origin.model).system(origin.base)
    else:
        system = system_class(origin.base or name)()
    train = None
    if isinstance(system, System):
        train = updated(TrainSettings(), system.training_defaults, where)
        train = updated(train, sections.get("train", {}), "[train]")
    known = NamedSystem(name, origin, system, train).values().keys()
    for key in typed.keys() - known:
        raise SyncapError(f"{where} has no setting '{key}'. {suggest(key, known)}")
    own = _share(typed, system)
    if origin.model and (fixed := own.keys() & values_of(system, "result").keys()):
        raise SyncapError(
            f"{where} scores a finished model, so it can't set {', '.join(sorted(fixed))}. "
            "To train it further, use start_from in place of model."
        )
    return NamedSystem(
        name,
        origin,
        updated(system, own, where),
        train and updated(train, _share(typed, train), where),
    )


def _share(typed: dict[str, str], section: Any) -> dict[str, str]:
    return {key: typed[key] for key in values_of(section) if key in typed}


def _inherited(name: str, sections: Sections, children: tuple[str, ...]) -> dict[str, str]:
    """A section's keys over those of its bases; `base` ends up naming a class."""
    if name in children:
        raise SyncapError(f"[{PREFIX}{name}] is its own base: {' → '.join((*children, name))}.")
    own = sections.get(PREFIX + name, {})
    base = own.get("base") or name
    if ":" in base or ("model" in own and "base" not in own):
        return own
    base = base.lower()
    if base != name:
        parent = _inherited(base, sections, (*children, name))
        return parent | own | {"base": parent.get("base", "")}
    if name not in SYSTEMS:
        known = {*SYSTEMS, *(key.removeprefix(PREFIX) for key in sections if PREFIX in key)}
        raise SyncapError(
            f"There is no system '{name}'. {suggest(name, known - {name})} "
            f"A new one needs a [{PREFIX}{name}] section with a base."
        )
    # A system that only decodes another's network, as scvc_guided does, follows that one's section.
    trainee = system_class(name).extends
    parent = _inherited(trainee, sections, (*children, name)) if trainee else {}
    return parent | own | {"base": name}
