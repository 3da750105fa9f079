"""Captioning many files into an output, going on where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from syncap.captioning.captioner import Captioner, Forms, clip_groups
from syncap.captioning.forms import exemplar_texts, read_exemplars
from syncap.captioning.outputs import Output
from syncap.captioning.rows import Row
from syncap.captioning.settings import CaptionSettings
from syncap.captioning.spec import ModelSpec
from syncap.captioning.splitting import Splitting
from syncap.progress import log, progress
from syncap.setting import updated
from syncap.systems.interface import BaseSystem
from syncap.vlm.settings import VlmSettings


@dataclass(frozen=True)
class Job:
    """What is asked for each video."""

    spec: ModelSpec
    exemplars: Sequence[str] | None
    splitting: Splitting

    @classmethod
    def of(cls, settings: CaptionSettings, vlm: VlmSettings, shipped: BaseSystem) -> Self:
        """From `[caption]`. `[vlm]` and `[system.vlm]` apply too, unless a model has its own."""
        spec = ModelSpec.of(
            settings.model,
            form_weight=settings.form_weight,
            frames=settings.frames_model,
            code=settings.code,
        )
        if not (settings.model or settings.code):
            weight = {} if settings.form_weight is None else {"form_weight": settings.form_weight}
            system = updated(shipped, weight, "[caption]")
            spec = replace(spec, system=system, recipe=replace(spec.recipe, vlm=vlm))
        elif Path(vlm.model).is_dir():
            spec = spec.with_base_model(vlm.model)
        likes = [settings.like] if settings.like else []
        likes += read_exemplars(settings.like_file) if settings.like_file else []
        exemplars = exemplar_texts(spec, likes or None, settings.n)
        return cls(spec, exemplars, Splitting.of(split=settings.split))

    def identity(self) -> dict[str, Any]:
        """All that decides a video's rows, by the names that a user knows."""
        times = {"times": self.splitting.spans, "split": self.splitting.split}
        return self.spec.identity() | {"exemplars": self.exemplars} | times


@dataclass(frozen=True)
class Runner:
    """Does a job. The networks are loaded only if a video is left to caption, and only once."""

    job: Job
    device: str = "auto"

    def run(self, files: Sequence[Path], output: Output, eager: bool = True) -> Iterator[Row]:
        """Each new row, once `output` has it. If `eager`, the first ones come sooner."""
        groups = clip_groups(files, self.job.splitting, output.parts)
        if self.job.splitting.split and len(files) > 1:
            groups = progress(groups, "Videos", "videos", len(files))
        for number, group in enumerate(groups):
            if isinstance(group, Row):
                yield group
                continue
            done = set(filter(output.has, group))
            if len(done) == len(group):
                continue
            captioner, forms = self._loaded
            with progress(None, "Captioning", "clips", len(group), len(done)) as bar:
                for batch in captioner.batches(group, forms, done=done, eager=eager and not number):
                    yield from output.add([row for captioned in batch for row in captioned.rows()])
                    bar.update(len(batch))

    @cached_property
    def _loaded(self) -> tuple[Captioner, Forms]:
        captioner = Captioner(self.job.spec, self.device)
        if self.job.exemplars is None and (default := captioner.default_exemplar):
            log.info('With no exemplar, it imitates a typical training caption: "%s"', default)
        return captioner, captioner.forms(self.job.exemplars)
