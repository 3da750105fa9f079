"""The training clips that `fusion` remembers."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import torch
from torch import Tensor

from syncap.captioning.clip_words import read_summaries, word_shares
from syncap.models.ridge import KernelRidge
from syncap.storage.digests import stable_number
from syncap.storage.tables import read_table, write_table
from syncap.storage.tensors import read_tensors, write_tensors
from syncap.training.data import TrainingData, references
from syncap.training.streams import ClipFeatures
from syncap.words.stopwords import STOP_WORDS
from syncap.words.vocabulary import Symbols

_SUMMARIES = "summaries.safetensors"
_CAPTIONS = "captions.parquet"
_CONCEPTS = 2000
_ENDING_SHARE = 0.1
"""A stop word that ends fewer than this share of its uses can't end a caption."""


def remember(data: TrainingData, streams: Sequence[str], most: int, learnt: Path) -> None:
    """Store the captions, and a summary of each stream, of at most `most` training clips."""
    said = references(data.captions)
    clips = sorted(said, key=lambda clip: stable_number("memory", clip))[:most]
    write_tensors(read_summaries(ClipFeatures(data.streams, streams), clips), learnt / _SUMMARIES)
    write_table(pa.table({"captions": [said[clip] for clip in clips]}), learnt / _CAPTIONS)


def remembered_captions(learnt: Path) -> list[list[list[str]]]:
    """Each clip's captions, as tokens."""
    return read_table(learnt / _CAPTIONS)["captions"].to_pylist()


def recall(learnt: Path, words: Symbols) -> tuple[KernelRidge, Tensor, Tensor]:
    """The `memory`, `shares` and `dangling` of `models.fusion.Fusion`."""
    clips = remembered_captions(learnt)
    uses = Counter(word for captions in clips for tokens in captions for word in tokens)
    ends = Counter(tokens[-1] for captions in clips for tokens in captions if tokens)
    return (
        KernelRidge(read_tensors(learnt / _SUMMARIES)[0]),
        word_shares(clips, words.ids, min(len(words), _CONCEPTS)),
        torch.tensor([w in STOP_WORDS and ends[w] < _ENDING_SHARE * uses[w] for w in words.items]),
    )
