"""Captioning many files into an output, going on where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from syncap.captioning.captioner import Captioner, Forms
from syncap.captioning.clips import clip_groups
from syncap.captioning.outputs import Output
from syncap.captioning.rows import Row
from syncap.captioning.spec import ModelSpec
from syncap.captioning.splitting import Splitting
from syncap.progress import log, progress


@dataclass(frozen=True)
class Job:
    """How each video is captioned. The networks are loaded only if a video is left to do."""

    spec: ModelSpec
    exemplars: Sequence[str] | None = None
    splitting: Splitting = field(default_factory=Splitting)
    device: str = "auto"

    def identity(self) -> dict[str, Any]:
        """All that decides a video's rows, by the names that a user knows."""
        times = {"times": self.splitting.spans, "split": self.splitting.split}
        return self.spec.identity() | {"exemplars": self.exemplars} | times

    def run(self, files: Sequence[Path], output: Output, eager: bool = True) -> Iterator[Row]:
        """Each new row, once `output` has it. If `eager`, the first ones come sooner."""
        groups = clip_groups(files, self.splitting, output.parts)
        if self.splitting.split and len(files) > 1:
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
        captioner = Captioner(self.spec, self.device)
        if self.exemplars is None and (default := captioner.default_exemplar):
            log.info('With no exemplar, it imitates a typical training caption: "%s"', default)
        return captioner, captioner.forms(self.exemplars)
