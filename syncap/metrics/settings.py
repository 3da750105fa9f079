"""The `[metrics]` section."""

from dataclasses import dataclass
from typing import Literal

from syncap.metrics.java import MeteorProgram
from syncap.pretrained import Part
from syncap.setting import setting

_FILES = ("config.json", "tokenizer.json", "model.safetensors")


@dataclass(frozen=True)
class MatchJudge:
    """All that decides a clip's mean picture."""

    model: str
    frames: int

    def part(self) -> Part:
        files = (*_FILES, "preprocessor_config.json")
        return Part(self.model, "[metrics] match_model", files)

    def parts(self) -> tuple[Part, ...]:
        return (self.part(),)


@dataclass(frozen=True)
class MetricSettings:
    """The metrics that cost time or need more than Python, and the intervals."""

    meteor: Literal["auto", "yes", "no"] = setting(
        "auto", "Whether to compute METEOR 1.5, which needs Java. `auto`: if `java` runs."
    )
    fluency_model: str = setting(
        "google-bert/bert-base-uncased",
        "The masked language model for `log_ppl`, a BERT or a DistilBERT, on the Hugging Face "
        "hub or in a folder. `sense` is measured only with the default one.",
    )
    fluency_sample: int = setting(
        300,
        "How many outputs of each system `log_ppl` and `sense` are measured on. 0 leaves them "
        "out, and needs no download.",
        low=0,
    )
    match_model: str = setting(
        "google/siglip2-base-patch16-224",
        "The judge of `match`, a SigLIP 2 of fixed resolution, on the Hugging Face hub or in a "
        "folder.",
    )
    match_frames: int = setting(
        4,
        "How many evenly spaced frames of each test clip `match` looks at. 0 leaves it out, and "
        "needs no download.",
        low=0,
        high=64,
    )
    resamples: int = setting(
        1000, "Bootstrap resamples of the clips behind each 95% interval.", low=100, high=100_000
    )
    seed: int = setting(0, "Seeds the bootstrap and the judges' samples.", low=0)

    def uses_meteor(self) -> bool:
        """`meteor`, with `auto` resolved for this machine."""
        return self.meteor == "yes" or (self.meteor == "auto" and MeteorProgram().has_java())

    def fluency_part(self) -> Part:
        return Part(self.fluency_model, "[metrics] fluency_model", _FILES)

    def match_judge(self) -> MatchJudge:
        return MatchJudge(self.match_model, self.match_frames)

    def parts(self) -> tuple[Part | MeteorProgram, ...]:
        """What must be fetched, or checked, before any run. Only videos need the `match_judge`."""
        meteor = [MeteorProgram()] if self.uses_meteor() else []
        fluency = [self.fluency_part()] if self.fluency_sample else []
        return (*meteor, *fluency)
