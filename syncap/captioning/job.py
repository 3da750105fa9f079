"""What is asked for each video of a collection. Planning reads it, so it loads no network."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from syncap.captioning.forms import exemplar_texts, read_exemplars
from syncap.captioning.settings import CaptionSettings
from syncap.captioning.spec import ModelSpec
from syncap.captioning.splitting import Splitting


@dataclass(frozen=True)
class Job:
    spec: ModelSpec
    exemplars: Sequence[str] | None
    splitting: Splitting

    @classmethod
    def of(cls, settings: CaptionSettings, base_model: str) -> Self:
        """From `[caption]`, with `[vlm] model` if that is a copy of the base model."""
        spec = ModelSpec.of(
            settings.model,
            form_weight=settings.form_weight,
            frames=settings.frames_model,
            code=settings.code,
        )
        if Path(base_model).is_dir():
            spec = spec.with_base_model(base_model)
        likes = [settings.like] if settings.like else []
        likes += read_exemplars(settings.like_file) if settings.like_file else []
        exemplars = exemplar_texts(spec, likes or None, settings.n)
        return cls(spec, exemplars, Splitting.of(split=settings.split))

    def identity(self) -> dict[str, Any]:
        """All that decides a video's rows, by the names that a user knows."""
        times = {"times": self.splitting.spans, "split": self.splitting.split}
        return self.spec.identity() | {"exemplars": self.exemplars} | times
