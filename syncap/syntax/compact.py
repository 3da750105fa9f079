"""The compact parser: word pieces, a network's scores in ONNX Runtime, then the chart."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnxruntime
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from syncap.compute import thread_count
from syncap.errors import SyncapError
from syncap.models.parser_graph import build_graph, graph_inputs
from syncap.models.parser_weights import Weights, merge, stack_encoder
from syncap.storage.digests import file_digest
from syncap.syntax.card import ENCODER_FILES, MOST_PIECES, WEIGHTS, Card
from syncap.syntax.chart import best_trees
from syncap.syntax.grammar import Grammar
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.trees import Tree

BATCH_PIECES = 512


class Pieces(NamedTuple):
    """A sentence's piece ids, and where each word and then the end mark begins among them."""

    ids: list[int]
    fences: list[int]


class Encoder:
    """The pretrained BERT model under a compact parser: its weights and its word pieces."""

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


Scorer = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]
"""From pieces (batch, pieces) and fences (batch, words + 1) to the logits of `best_trees`."""


@dataclass(frozen=True)
class CompactParser:
    encoder: Encoder
    grammar: Grammar
    score: Scorer
    threads: int = 1

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """A tree for each sentence of 1 to `MOST_WORDS` words."""
        split = [self.encoder.split(words) for words in sentences]

        def parse_batch(rows: list[int]) -> Iterator[tuple[int, Tree]]:
            pieces = np.array([split[row].ids for row in rows], np.int64)
            tags, spans = self.score(pieces, padded([split[row].fences for row in rows], 1))
            trees = best_trees([sentences[row] for row in rows], tags, spans, self.grammar)
            return zip(rows, trees, strict=True)

        with ThreadPoolExecutor(self.threads) as pool:
            found = dict(pair for pairs in pool.map(parse_batch, _batches(split)) for pair in pairs)
        return [found[row] for row in range(len(sentences))]


def _batches(split: Sequence[Pieces]) -> Iterator[list[int]]:
    """Sentences with equally many pieces: with no padding, none affects another's tree."""
    by_length = defaultdict(list)
    for row, pieces in enumerate(split):
        by_length[len(pieces.ids)].append(row)
    for length, rows in by_length.items():
        size = BATCH_PIECES // length
        yield from (rows[start : start + size] for start in range(0, len(rows), size))


def load_compact(settings: SyntaxSettings, device: str = "cpu") -> CompactParser:
    """It runs on the CPU whatever `device` is, so that its trees do not depend on that."""
    folder, encoder_folder = settings.folder(), settings.encoder_part().fetch()
    card, encoder = Card.read(folder), Encoder(encoder_folder)
    if encoder.digest() != card.encoder_digest:
        raise SyncapError(
            f"{encoder_folder} is not the encoder that the parser in {folder} was trained on. "
            f"Set [syntax] encoder to a folder with an exact copy of {card.encoder}."
        )
    try:
        trained = load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise SyncapError(f"{folder / WEIGHTS} is damaged ({error}). Copy it again.") from error
    weights = merge(encoder.weights(len(trained["offsets"])), trained)
    grammar = Grammar.read(card, settings.grammar_file())
    return CompactParser(encoder, grammar, CompiledScorer(weights), thread_count())


class CompiledScorer:
    """A `Scorer` that uses one thread a call, so that batches can run side by side."""

    def __init__(self, weights: Weights) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False
        self._tables = weights["words"], weights["positions"]
        self._session = onnxruntime.InferenceSession(
            build_graph(weights), options, ["CPUExecutionProvider"]
        )

    def __call__(self, pieces: np.ndarray, fences: np.ndarray) -> Sequence[np.ndarray]:
        outputs = self._session.run(None, graph_inputs(*self._tables, pieces, fences))
        return [rows.reshape(len(pieces), -1, rows.shape[1]) for rows in outputs]
