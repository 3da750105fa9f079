"""The pretrained encoder under a compact parser: its weights and its word pieces."""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from syncap.errors import SyncapError
from syncap.models.parser_weights import Weights, stack_encoder
from syncap.storage.digests import file_digest
from syncap.syntax.card import ENCODER_FILES, MOST_PIECES


class Pieces(NamedTuple):
    """A sentence's piece ids, and where each word and then the end mark begins among them."""

    ids: list[int]
    fences: list[int]


class Encoder:
    """A BERT model's folder."""

    def __init__(self, folder: Path) -> None:
        self._config, self._checkpoint, tokenizer = (folder / name for name in ENCODER_FILES)
        self._tokenizer = Tokenizer.from_file(str(tokenizer))
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        ids = self._tokenizer.get_vocab()
        marks = [ids[f"[{name}]"] for name in ("CLS", "SEP", "UNK", "MASK")]
        self._start, self._end, self._unknown, self.mask = marks
        self._word_ids = lru_cache(maxsize=200_000)(self._split_word)

    def digest(self) -> str:
        return file_digest(self._checkpoint)

    def heads(self) -> int:
        return json.loads(self._config.read_bytes())["num_attention_heads"]

    def weights(self, layers: int) -> Weights:
        try:
            return stack_encoder(load_file(self._checkpoint), layers)
        except (KeyError, SafetensorError) as error:
            raise SyncapError(
                f"{self._checkpoint} is not a BertModel of {layers} layers or more ({error}). "
                "Change [parser] encoder or [parser] layers."
            ) from error

    def split(self, words: Sequence[str]) -> Pieces:
        split = [self._word_ids(word) for word in words]
        ids = [self._start, *(piece for word in split for piece in word), self._end]
        return Pieces(ids, list(accumulate(map(len, split), initial=1)))

    def _split_word(self, word: str) -> list[int]:
        ids = self._tokenizer.encode(word, add_special_tokens=False).ids or [self._unknown]
        half = MOST_PIECES // 2
        return ids if len(ids) <= MOST_PIECES else ids[:half] + ids[-half:]


def padded(rows: Sequence[Sequence[int]], filler: int) -> np.ndarray:
    """(rows, the longest row's length)."""
    array = np.full((len(rows), max(map(len, rows))), filler, np.int64)
    for target, row in zip(array, rows, strict=True):
        target[: len(row)] = row
    return array
