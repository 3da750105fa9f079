"""Captioning many files into an output, going on where an earlier run stopped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from syncap.captioning.captioner import Captioner, Forms, clip_groups
from syncap.captioning.job import Job
from syncap.captioning.outputs import Output
from syncap.captioning.rows import Row
from syncap.progress import log, progress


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
