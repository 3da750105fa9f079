"""`vlm` on a real clip, beside transformers with the same weights, pictures and beam."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoTokenizer

from benchmarks.harness import Case
from benchmarks.workspace import workspace
from syncap import Captioner
from syncap.storage.text import read_text
from syncap.video.clip import Clip
from syncap.video.crops import CentreCrops
from syncap.video.decoding import decode_clips
from syncap.vlm.base_model import BaseModel
from syncap.vlm.prompt import REQUEST
from syncap.vlm.settings import Search, VlmSettings

LIKE = "A man in a red jacket is riding a bike down the street."
EXEMPLARS = 20
_BASELINE = "transformers' `generate` in fp32"


def cases(data: Path) -> Iterator[Case]:
    video = min((data / "msvd" / "videos").iterdir())
    exemplars = read_text(data / "exemplars.txt").splitlines()[:EXEMPLARS]
    with workspace() as space:
        command = ["caption", video, "--like", LIKE]
        space.syncap(*command)  # Any download is no part of the time.
        name = "`syncap caption --like`, start-up included"
        yield space.command(name, command, 1, "caption", target_seconds=10, target_gb=3, rounds=3)

    captioner = Captioner.load()
    generate = plain_loop([video], len(captioner.caption(video, LIKE).split()))
    yield Case(
        "`Captioner`, loaded, one exemplar",
        "caption",
        1,
        lambda: captioner.caption(video, LIKE),
        generate,
        _BASELINE,
        target=2,
        rounds=3,
    )
    yield Case(
        "`Captioner`, loaded, the clip's own cost included",
        "exemplars",
        EXEMPLARS,
        lambda: captioner.caption(video, exemplars),
        generate,
        _BASELINE,
        target=10,
        baseline_amount=1,
        rounds=1,
    )


def plain_loop(videos: Sequence[Path], words: int) -> Callable[[], list[str]]:
    """transformers with the same weights, pictures and beam, and a token for each of our words."""
    settings = VlmSettings()
    base = BaseModel(settings, "cpu")
    model = AutoModelForImageTextToText.from_pretrained(settings.model, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(settings.model)
    size = base.picture_size
    sampler = CentreCrops(settings.frames, size, size, 1.0, "lanczos", squash=True)
    edge = "<fake_token_around_image>"
    picture = f"{edge}<global-img>{'<image>' * base.picture_tokens}{edge}"
    prompt = f"<|im_start|>User:{picture * settings.frames}{REQUEST}<end_of_utterance>\nAssistant:"

    def generate(frames: Any) -> str:
        written = model.generate(
            **tokenizer(prompt, return_tensors="pt", add_special_tokens=False),
            pixel_values=torch.tensor(frames).permute(0, 3, 1, 2)[None] / 127.5 - 1,
            num_beams=Search().beam,
            max_new_tokens=words + 1,
        )
        return tokenizer.decode(written[0])

    clips = [Clip(video.name, video) for video in videos]
    return lambda: [generate(frames) for _, frames in decode_clips(clips, sampler)]
