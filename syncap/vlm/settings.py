"""The `[vlm]` section."""

from dataclasses import dataclass

from syncap.pretrained import Part
from syncap.settings.fields import setting

STREAM = "image_tokens"
CONFIG, WEIGHTS, TOKENIZER = "config.json", "model.safetensors", "tokenizer.json"


@dataclass(frozen=True)
class VlmSettings:
    """The base model of `vlm` and `vlm_tuned`, and what it sees of a clip."""

    model: str = setting(
        "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
        "A SmolVLM2 model: its name on the Hugging Face hub, or a folder with its config.json, "
        "model.safetensors and tokenizer.json.",
    )
    frames: int = setting(2, "Evenly spaced frames that it sees of each clip.", low=1, high=16)
    timeout: float = setting(
        60.0, "As `[frames] timeout`, for this stage.", low=0.1, high=86_400, affects="nothing"
    )

    def part(self) -> Part:
        return Part(self.model, "[vlm] model or --base-model", (CONFIG, TOKENIZER, WEIGHTS))

    def parts(self) -> tuple[Part, ...]:
        return (self.part(),)
