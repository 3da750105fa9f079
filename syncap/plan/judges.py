"""The steps behind `match` and `sense` that all systems share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from syncap.plan.identity import identity
from syncap.plan.shards import extraction
from syncap.plan.step import Fetchable, Step
from syncap.plan.survey import Survey
from syncap.settings.load import Settings


@dataclass(frozen=True)
class Judges:
    settings: Settings
    survey: Survey
    captions: Step

    @cached_property
    def inputs(self) -> dict[str, Step]:
        """What a step that judges captions reads: the test clips' pictures, if there is `match`."""
        metrics, survey = self.settings.metrics, self.survey
        if not (metrics.match_frames and survey.dataset.videos):
            return {}
        known = {key: value for key, value in self._identity.items() if " match_" in key}
        test, size = survey.of_splits(("test",)), self.settings.run.shard_size
        return {"pictures": extraction(test, "EmbedTestClips", metrics.match_judge(), known, size)}

    @property
    def parts(self) -> tuple[Fetchable, ...]:
        """The pretrained parts of those judges that are in use."""
        metrics = self.settings.metrics
        fluency = [metrics.fluency_part()] if metrics.fluency_sample else []
        return (*fluency, *(metrics.match_judge().parts() if self.inputs else ()))

    @cached_property
    def people(self) -> Step | None:
        """The judges' scores of the test clips' own captions, if there is a judge."""
        if not self.parts:
            return None
        facts = {
            "signature": {"split": "synthetic-test" if self.settings.demo else "test"},
            "test_clips": self.survey.summary["totals"].get("test", 0),
        }
        return Step(
            self.captions.cache,
            "EvaluatePeople",
            settings=self._identity | facts,
            inputs={"captions": self.captions, **self.inputs},
            parts=self.parts,
            arguments=facts,
        )

    @cached_property
    def _identity(self) -> dict[str, Any]:
        return identity("metrics", self.settings.metrics, self.survey.digests, without=["meteor"])
