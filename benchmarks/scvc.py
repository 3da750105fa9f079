"""SCVC at the paper's sizes: a training step with all its losses, and greedy decoding.

The sentences are real. The weights, the frames and the parses' tokens are random, which changes no
arithmetic. The targets are rates, scaled by the machine's limit.
"""

import json
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import torch

from benchmarks.harness import Case
from benchmarks.paced import Paced
from syncap.compute import mixed_precision
from syncap.models import layers
from syncap.models.interface import Batch, Sentences, Sizes, Stream
from syncap.models.search import greedy
from syncap.storage.text import read_text
from syncap.syntax.tokens import tokenize
from syncap.systems.scvc import Scvc
from syncap.training.gradients import Gradients
from syncap.training.model import GREEDY_ROWS
from syncap.training.sentences import SentenceSet
from syncap.training.settings import Needs
from syncap.words.vocabulary import SPECIALS, Symbols, Vocabulary

WORDS, FRAMES, FEATURES, DRAWS, BATCH = 12_000, 30, 1536, 20, 64
MAX_WORDS, TOKENS, VECTOR_WIDTH = 32, 80, 300
TOKENS_A_WORD = 5
"""A parse has about 1.7 nodes a word, and three tokens a node."""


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

    steps = [batch(BATCH, 1) for _ in range(1 if size == "small" else 4)]
    with mixed_precision("cpu"):
        default = "bfloat16" if torch.is_autocast_enabled("cpu") else "this CPU lacks bfloat16"
    for mixed, precision in ((True, f"mixed precision ({default})"), (False, "float32")):
        learn(steps[:1], mixed)
        yield Case(
            f"SCVC training step, {precision}",
            "pairs",
            BATCH * len(steps),
            partial(learn, steps, mixed),
            target_rate=30,
            target_gb=3,
        )

    clips, most = 32 if size == "small" else 160, GREEDY_ROWS // DRAWS
    requests = [batch(min(most, clips - start), DRAWS) for start in range(0, clips, most)]
    yield Case(
        "SCVC greedy decoding",
        "captions",
        sum(len(one.clips) for one in requests),
        lambda: write(requests),
        target_rate=600,
    )


def _corpus(data: Path) -> tuple[list[list[str]], list[list[str]], Vocabulary]:
    """Captions and exemplars within the authors' limits, and their commonest words."""
    annotations = json.loads((data / "msrvtt-900" / "videodatainfo.json").read_bytes())
    texts = [row["caption"] for row in annotations["sentences"]]
    captions, exemplars = (
        [tokens for tokens in map(tokenize, lines) if 0 < len(tokens) <= MAX_WORDS]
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
