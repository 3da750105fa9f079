"""The base model's own sentences about the training clips, which the adapter learns from.

People's captions are vague and tell of the sound. These keep the adapter to what is in sight.
"""

import re
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

import pyarrow as pa

from syncap.models.vlm.decoding import sample
from syncap.progress import progress
from syncap.storage.digests import stable_number
from syncap.storage.features import FeatureFile
from syncap.storage.tables import read_split, read_table, write_table
from syncap.vlm.base_model import BaseModel
from syncap.vlm.prompt import Prompt
from syncap.vlm.settings import VlmSettings
from syncap.words.stopwords import STOP_WORDS

DESCRIPTIONS = "descriptions.parquet"

_CLIPS_AT_ONCE = 32
_TEMPERATURES = 1.4, 0.7
"""A sentence's first word decides most of its form, so that one is drawn more freely."""
_SCHEMA = pa.schema([("clip_id", pa.string()), ("text", pa.string())])
_GUESSING = "possibly|likely|perhaps|presumably|seemingly|suggesting|indicating|creating|showcasing"
_GUESSED_ENDING = re.compile(rf",? (?:{_GUESSING})\b.*")
_PREAMBLE = re.compile(r"^(?:In th\w+ (?:video|image),|Th\w+ (?:video|image) (?:shows|features)) ")
_NOT_OF_THE_SCENE = re.compile(r"\b(?:appears?|seems?|image|video(?! game)|words?|reads?|titled)\b")


def describe_clips(
    clips: Path,
    image_tokens: Path,
    *,
    tokens: int,
    settings: VlmSettings,
    device: str,
    work: Path,
    out: Path,
) -> None:
    """Write the sentences of `tokens` sampled tokens about each training clip."""
    features = FeatureFile(image_tokens)
    training = read_split(clips, "train", ["clip_id"])["clip_id"].to_pylist()
    chunks = list(batched(sorted({*training} & {*features.keys()}), _CLIPS_AT_ONCE, strict=False))
    prompt = Prompt(BaseModel(settings, device))
    tables = [_SCHEMA.empty_table()]
    for number, chunk in enumerate(progress(chunks, "Describing clips", "batches")):
        if not (saved := work / f"{number}.parquet").exists():
            write_table(_describe(prompt, features, chunk, tokens), saved)
        tables.append(read_table(saved).cast(_SCHEMA))
    write_table(pa.concat_tables(tables), out / DESCRIPTIONS)


def plain_statement(text: str) -> str | None:
    """A sentence without its preamble and its guesses, or None if it is not about the scene."""
    text = _GUESSED_ENDING.sub(".", _PREAMBLE.sub("", text), count=1)
    *words, last = text.split()
    unfinished = last.removesuffix(".") in STOP_WORDS - {"it", "them", "other", "up", "down"}
    if len(words) < 3 or unfinished or _NOT_OF_THE_SCENE.search(text):
        return None
    return text[0].upper() + text[1:]


def _describe(prompt: Prompt, features: FeatureFile, clips: Sequence[str], tokens: int) -> pa.Table:
    seed = stable_number(*clips)
    prefixes = prompt.prefixes([features.read(clip) for clip in clips])
    sampled = sample(
        prompt.model, prompt.lexicon, prefixes, tokens=tokens, temperatures=_TEMPERATURES, seed=seed
    )
    rows = [
        {"clip_id": clip, "text": text}
        for clip, sentences in zip(clips, sampled, strict=True)
        for text in dict.fromkeys(plain_statement(prompt.decode(one)) for one in sentences)
        if text
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)
