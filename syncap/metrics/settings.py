"""The `[metrics]` section."""

from dataclasses import dataclass
from typing import Literal

from syncap.metrics.java import MeteorProgram
from syncap.pretrained import Part
from syncap.settings.fields import setting


@dataclass(frozen=True)
class MetricSettings:
    """The metrics that cost time or need more than Python, and the intervals."""

    meteor: Literal["auto", "yes", "no"] = setting(
        "auto", "Whether to compute METEOR 1.5, which needs Java. `auto`: if `java` is on the PATH."
    )
    fluency_model: str = setting(
        "google-bert/bert-base-uncased",
        "The masked language model for `log_ppl`, a BERT or a DistilBERT, on the Hugging Face "
        "hub or in a folder.",
    )
    fluency_sample: int = setting(
        300,
        "How many outputs of each system `log_ppl` is measured on. 0 leaves it out, and needs no "
        "download.",
        low=0,
    )
    resamples: int = setting(
        1000, "Bootstrap resamples of the clips behind each 95% interval.", low=100, high=100_000
    )
    seed: int = setting(0, "Seeds the bootstrap and the sample for `log_ppl`.", low=0)

    def uses_meteor(self) -> bool:
        """`meteor`, with `auto` resolved for this machine."""
        return self.meteor == "yes" or (self.meteor == "auto" and MeteorProgram().has_java())

    def fluency_part(self) -> Part:
        files = ("config.json", "tokenizer.json", "model.safetensors")
        return Part(self.fluency_model, "[metrics] fluency_model", files)

    def parts(self) -> tuple[Part | MeteorProgram, ...]:
        """What must be fetched, or checked, before a run starts."""
        meteor = [MeteorProgram()] if self.uses_meteor() else []
        fluency = [self.fluency_part()] if self.fluency_sample else []
        return (*meteor, *fluency)
