"""How a model's inputs were made, so that a new video gets the same treatment."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from syncap.errors import SyncapError
from syncap.motion.settings import FlowSettings
from syncap.objects.settings import ObjectSettings
from syncap.setting import updated, values_of
from syncap.streams.registry import EXTRACTORS
from syncap.syntax.settings import SyntaxSettings, upgraded
from syncap.video.settings import FrameSettings
from syncap.vlm.settings import VlmSettings

_NAMED = ("frames", "flow", "objects", "vlm")
_WHERE_ABSENT = {"frames": {"square_pixels": False}, "objects": {"mask_padding": False}}
"""How inputs were made before these settings existed, for the model folders that lack them."""


@dataclass(frozen=True)
class Recipe:
    """The parser's settings, and those of each video extractor that a model needs."""

    frames: FrameSettings | None = None
    """None also for imported features, whose making is unknown."""
    flow: FlowSettings | None = None
    objects: ObjectSettings | None = None
    syntax: SyntaxSettings = field(default_factory=SyntaxSettings)
    vlm: VlmSettings | None = None
    others: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The settings of any other extractor, by its name."""

    @classmethod
    def of(cls, extractors: Mapping[str, Any], syntax: SyntaxSettings) -> Recipe:
        """From each extractor's settings, by its name."""
        others = dict(extractors)
        named = {name: others.pop(name, None) for name in _NAMED}
        return cls(**named, syntax=syntax, others=others)

    @property
    def extractors(self) -> dict[str, Any]:
        """Each extractor's settings, by its name."""
        named = {name: settings for name in _NAMED if (settings := getattr(self, name))}
        return named | dict(self.others)

    def values(self) -> dict[str, Any]:
        """It as JSON values, for model.json."""
        sections = {"syntax": self.syntax, **self.extractors}
        return dict.fromkeys(_NAMED) | {name: values_of(each) for name, each in sections.items()}

    @classmethod
    def from_values(cls, values: Mapping[str, Any], where: str) -> Recipe:
        given = {
            name: _WHERE_ABSENT.get(name, {}) | each
            for name, each in values.items()
            if each is not None
        }
        syntax = updated(SyntaxSettings(), upgraded(given.pop("syntax")), f"{where}: [syntax]")
        if unknown := given.keys() - EXTRACTORS.keys():
            raise SyncapError(
                f"{where} needs the extractor '{min(unknown)}', which this copy of syncap lacks. "
                "Use the copy that trained the model."
            )
        extractors = {
            name: updated(EXTRACTORS[name].settings(), each, f"{where}: [{name}]")
            for name, each in given.items()
        }
        return cls.of(extractors, syntax)
