"""How a model's inputs were made, so that a new video gets the same treatment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from syncap.motion.settings import FlowSettings
from syncap.objects.settings import ObjectSettings
from syncap.setting import updated, values_of
from syncap.syntax.settings import SyntaxSettings
from syncap.video.settings import FrameSettings
from syncap.vlm.settings import VlmSettings

_SECTIONS: dict[str, Any] = {
    "frames": FrameSettings,
    "flow": FlowSettings,
    "objects": ObjectSettings,
    "syntax": SyntaxSettings,
    "vlm": VlmSettings,
}


@dataclass(frozen=True)
class Recipe:
    frames: FrameSettings | None
    """None for imported features, whose making is unknown."""
    flow: FlowSettings | None
    objects: ObjectSettings | None
    syntax: SyntaxSettings
    vlm: VlmSettings | None = None

    def values(self) -> dict[str, Any]:
        sections = {name: getattr(self, name) for name in _SECTIONS}
        return {name: section and values_of(section) for name, section in sections.items()}

    @classmethod
    def from_values(cls, values: Mapping[str, Any], where: str) -> Recipe:
        values = {"vlm": None, **values}  # The first release's folders have no such section.
        sections: dict[str, Any] = {
            name: values[name] and updated(kind(), values[name], f"{where}: [{name}]")
            for name, kind in _SECTIONS.items()
        }
        return cls(**sections)
