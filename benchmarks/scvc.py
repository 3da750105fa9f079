"""SCVC at the paper's sizes: a training step with all its losses, and greedy decoding.

The sentences are real. The weights, the frames and the parses' tokens are random, which changes no
arithmetic. The baseline is not the authors' program: it is this same network in float32, made to
compute its padding up to their limits, and it trains on a quarter of a batch.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from operator import eq
from pathlib import Path
from typing import Any, Literal
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from benchmarks.harness import Case
from benchmarks.paced import Paced
from syncap.captioning.model import GREEDY_ROWS
from syncap.compute import mixed_precision
from syncap.models import layers
from syncap.models.interface import Batch, Sentences, Sizes, Spelling, Stream
from syncap.models.search import greedy
from syncap.storage.text import read_text
from syncap.syntax.tokens import tokenize
from syncap.systems.base import Needs
from syncap.systems.scvc import Scvc
from syncap.training.gradients import Gradients
from syncap.training.sentences import SentenceSet
from syncap.words.vocabulary import SPECIALS, Symbols, Vocabulary

WORDS, FRAMES, FEATURES, DRAWS, BATCH = 12_000, 30, 1536, 20, 64
PADDED_WORDS, PADDED_CHARACTERS, PADDED_TOKENS = 32, 16, 150
TOKENS, VECTOR_WIDTH = 80, 300
TOKENS_A_WORD = 5
"""A parse has about 1.7 nodes a word, and three tokens a node."""
BASELINE = "our own network in fp32, computing its padding"


def cases(data: Path, size: Literal["small", "large"]) -> Iterator[Case]:
    torch.manual_seed(0)
    captions, exemplars, vocabulary = _corpus(data)
    streams = {"frames": (FRAMES, FEATURES)}
    sizes = Sizes(WORDS, len(vocabulary.characters), 0, TOKENS, VECTOR_WIDTH, streams)
    network = Scvc().build(sizes, vocabulary, Path())
    optimiser = torch.optim.AdamW(network.parameters(), 0, fused=True)

    def batch(clips: int, each: int) -> Batch:
        frames = Stream(torch.rand(clips, FRAMES, FEATURES), torch.full((clips,), FRAMES))
        rows = torch.arange(clips).repeat_interleave(each)
        drawn = (_draw(pool, len(rows), vocabulary) for pool in (captions, exemplars))
        return Batch({"frames": frames}, rows, *drawn)

    def learn(batches: list[Batch], mixed: bool = False) -> None:
        gradients = Gradients(network.train(), mixed)
        for one in batches:
            gradients(one, epoch=1)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 5, foreach=True)
            optimiser.step()

    def write(batches: list[Batch]) -> list[list[int]]:
        writer = Paced(network).eval()
        return [words for one in batches for words in greedy(writer, one).lists()]

    def write_plainly(one: Batch) -> list[list[int]]:
        with patch("torch.backends.mkldnn.is_available", lambda: False):  # No fast path then runs.
            return _with_padding(write, one)

    steps = [batch(BATCH, 1) for _ in range(1 if size == "small" else 4)]
    few = _padded(batch(BATCH // 4, 1))
    with mixed_precision("cpu"):
        default = "bfloat16" if torch.is_autocast_enabled("cpu") else "this CPU lacks bfloat16"
    for mixed, precision in ((True, f"mixed precision ({default})"), (False, "float32")):
        learn(steps[:1], mixed)
        yield Case(
            f"SCVC training step, {precision}",
            "pairs",
            BATCH * len(steps),
            partial(learn, steps, mixed),
            lambda: _with_padding(learn, few),
            BASELINE,
            target_rate=30,
            target_gb=3,
            baseline_amount=len(few.clips),
        )

    clips, most = 32 if size == "small" else 160, GREEDY_ROWS // DRAWS
    requests = [batch(min(most, clips - start), DRAWS) for start in range(0, clips, most)]
    unshared = _padded(requests[0])
    yield Case(
        "SCVC greedy decoding",
        "captions",
        sum(len(one.clips) for one in requests),
        lambda: write(requests),
        lambda: write_plainly(unshared),
        BASELINE,
        target_rate=600,
        check=lambda ours, theirs: (
            f"{np.mean(list(map(eq, ours, theirs, strict=False))):.1%} equal captions"
        ),
        baseline_amount=len(unshared.clips),
    )


def _corpus(data: Path) -> tuple[list[list[str]], list[list[str]], Vocabulary]:
    """Captions and exemplars within the authors' limits, and their commonest words."""
    annotations = json.loads((data / "msrvtt-900" / "videodatainfo.json").read_bytes())
    texts = [row["caption"] for row in annotations["sentences"]]
    captions, exemplars = (
        [tokens for tokens in map(tokenize, lines) if 0 < len(tokens) <= PADDED_WORDS]
        for lines in (texts, read_text(data / "exemplars.txt").splitlines())
    )
    counts = Counter(word for sentence in captions + exemplars for word in sentence)
    words = Symbols([*SPECIALS, *(word for word, _ in counts.most_common(WORDS - len(SPECIALS)))])
    characters, none = Symbols([*SPECIALS, *sorted(set("".join(counts)))]), Symbols(SPECIALS)
    vectors = torch.randn(WORDS, VECTOR_WIDTH).numpy()
    vocabulary = Vocabulary(words, characters, none, none, WORDS, pa.table({}), vectors)
    return captions, exemplars, vocabulary


def _draw(pool: list[list[str]], count: int, vocabulary: Vocabulary) -> Sentences:
    table = pa.table({"tokens": [pool[row] for row in torch.randint(len(pool), (count,))]})
    sentences = SentenceSet(table, vocabulary, Needs(spelling=True)).take(np.arange(count), "cpu")
    lengths = TOKENS_A_WORD * sentences.lengths + 3
    real = layers.real_steps(lengths, int(lengths.max()))
    return sentences._replace(syntax=torch.randint(len(SPECIALS), TOKENS, real.shape) * real)


def _padded(batch: Batch) -> Batch:
    """At the authors' limits, with each row's video and each word's spelling given anew."""

    def widen(ids: Tensor, steps: int) -> Tensor:
        return layers.stack_rows([ids], steps=steps)

    def padded(sentences: Sentences) -> Sentences:
        types, characters, lengths, words = sentences.spelling
        types = widen(types, PADDED_WORDS)
        each = types.flatten()
        spelling = Spelling(
            torch.arange(len(each)).view_as(types),
            widen(characters, PADDED_CHARACTERS)[each],
            lengths[each],
            words[each],
        )
        return sentences._replace(
            words=widen(sentences.words, PADDED_WORDS),
            syntax=widen(sentences.given_syntax(), PADDED_TOKENS),
            spelling=spelling,
        )

    frames = Stream(*(part[batch.clips] for part in batch.streams["frames"]))
    rows = torch.arange(len(batch.clips))
    return Batch({"frames": frames}, rows, padded(batch.captions), padded(batch.exemplars))


def _with_padding(work: Callable[[list[Batch]], Any], batch: Batch) -> Any:
    with patch.object(layers, "skips_padding", lambda _: False):
        return work([batch])
