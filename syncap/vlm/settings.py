"""The `[vlm]` section, and the keys of the systems that use it."""

from dataclasses import dataclass
from typing import Literal

from syncap.pretrained import Part
from syncap.setting import setting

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
    precision: Literal["fast", "exact"] = setting(
        "fast", "`fast` rounds to 8 or 16 bits where the device gains by it. `exact` is float32."
    )
    timeout: float = setting(
        60.0, "As `[frames] timeout`, for this stage.", low=0.1, high=86_400, affects="nothing"
    )

    def part(self) -> Part:
        return Part(self.model, "[vlm] model or --base-model", (CONFIG, TOKENIZER, WEIGHTS))

    def parts(self) -> tuple[Part, ...]:
        return (self.part(),)


@dataclass(frozen=True)
class AdapterTraining:
    """What an adapter learns from, and how. `[train]` does not apply to it."""

    start: Literal["shipped", "new"] = setting("shipped", "The adapter that training starts from.")
    captions: int = setting(20, "The most captions of a training clip that it learns from.", low=0)
    descriptions: int = setting(
        0,
        "Tokens that the base model writes about each training clip, to learn from. A sentence "
        "has about 16.",
        low=0,
        high=2048,
    )
    exemplars: int = setting(
        1000, "The most training exemplars that it learns from, each without a picture.", low=0
    )
    plain_share: float = setting(
        0.5, "The share of the clips' sentences that it sees with no template.", low=0, high=1
    )
    epochs: int = setting(1, "Passes over those sentences.", low=1)
    learning_rate: float = setting(5e-4, "The highest learning rate.", low=0, high=1)
    seed: int = setting(0, "Seeds a new adapter and the order of the sentences.", low=0)


@dataclass(frozen=True)
class Search:
    """How captions are written with an adapter."""

    imitate: bool = setting(
        True,
        "Follow the exemplars. With `no` it writes one plain caption a clip.",
        affects="decoding",
    )
    form_weight: float = setting(
        0.025,
        "The balance of form and truth: what a caption loses for each tree edit from an exemplar "
        "of ten words. At 0.15 it follows more closely and guesses more; at 5, at any cost.",
        low=0,
        high=100,
        affects="decoding",
    )
    beam: int = setting(
        4, "The width of each of its two beams.", low=1, high=32, affects="decoding"
    )
