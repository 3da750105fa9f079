"""Training the syntax adapter: each sentence is predicted from its clip and its own parse."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor
from torch.nn import functional as F

from syncap.errors import SyncapError
from syncap.models.vlm.adapter import Steering, SyntaxAdapter
from syncap.models.vlm.language import Cache, Distinct, packed_mask
from syncap.storage.features import FeatureFile
from syncap.storage.tables import read_split, read_table, write_table
from syncap.storage.tensors import read_tensors, write_tensors
from syncap.training_loop import Loop, backward, seed_step
from syncap.vlm.base_model import BaseModel
from syncap.vlm.card import ADAPTER, Card
from syncap.vlm.examples import WINDOW, Example, Pack, Style, one_pass, read_examples
from syncap.vlm.prompt import Prompt
from syncap.vlm.settings import AdapterTraining, VlmSettings
from syncap.vlm.tag_guide import count_tags
from syncap.vlm.templates import SYMBOLS, stacked

_WARMUP_SHARE = 0.03
_NO_TARGET = -100


def train_adapter(
    training: AdapterTraining,
    settings: VlmSettings,
    *,
    start: Path | None,
    captions: Path,
    exemplars: Path,
    descriptions: Path | None,
    image_tokens: Path,
    footage: Mapping[str, str],
    curves: Path,
    device: str,
    work: Path,
    out: Path,
) -> None:
    """Write the adapter, its card and log.parquet. `footage` has each clip id's key."""
    base, features = BaseModel(settings, device, training=True), FeatureFile(image_tokens)
    prompt = Prompt(base)
    rng = np.random.default_rng(seed_step(training.seed, "adapter"))
    adapter = SyntaxAdapter(base.config["text_config"], SYMBOLS).to(base.device)
    if start:
        adapter.load_state_dict(read_tensors(start / ADAPTER)[0])

    examples = _examples(training, prompt, captions, exemplars, descriptions, rng)
    seen = {example.clip for example in examples} & {*features.keys()}
    examples = [example for example in examples if example.clip is None or example.clip in seen]
    if not seen:
        raise SyncapError(
            "No training clip has both frames and an English sentence, so the adapter has nothing "
            "to learn from. The run's rejects.parquet says what was lost."
        )
    passes = (one_pass(examples, training.plain_share, rng) for _ in range(training.epochs))
    steps = [step for steps in passes for step in steps]

    @lru_cache(2 * WINDOW)
    def prefix(clip: str | None) -> Tensor:
        return prompt.prefixes([None if clip is None else features.read(clip)])[0]

    # Packing gives the passes different lengths, so to the loop they are one epoch.
    loop = Loop(
        name="adapter",
        network=adapter,
        optimizer=torch.optim.AdamW(
            adapter.parameters(), training.learning_rate, betas=(0.9, 0.98), fused=True
        ),
        rate_setting="the system's learning_rate",
        seed=(training.seed,),
        epochs=1,
        steps=len(steps),
        batches=lambda _, first: steps[first:],
        gradients=lambda step, *_: backward({"loss_words": loss(prompt, adapter, prefix, step)}),
        schedule=_linear_decay,
        clip=1.0,
        work=work,
        curves=curves,
    )
    loop.run()
    write_tensors(adapter.bfloat16().state_dict(), out / ADAPTER)
    log = [row | {"epoch": row["epoch"] * training.epochs} for row in loop.rows]
    write_table(pa.Table.from_pylist(log), out / "log.parquet")
    count_tags(examples, prompt.lexicon, start, out)
    counts = Counter(example.style.name.lower() for example in examples)
    clips = {clip: key for clip, key in footage.items() if clip in seen}
    Card.of_training(settings, counts, clips, Card.read(start) if start else None).write(out)


def loss(
    prompt: Prompt,
    adapter: SyntaxAdapter,
    prefix: Callable[[str | None], Tensor],
    packs: Sequence[Pack],
) -> Tensor:
    """The mean cross-entropy of the packs' tokens. A sentence sees only its prefix and itself."""
    sentences = [sentence for pack in packs for sentence in pack]
    longest = max(sum(len(one.example.tokens) for one in pack) for pack in packs)
    inputs, owners, offsets, words = torch.zeros(4, len(packs), longest, dtype=torch.long)
    targets = torch.full_like(inputs, _NO_TARGET)
    starts_word, number = prompt.lexicon.starts_word.cpu(), 0
    for row, pack in enumerate(packs):
        start = 0
        for sentence in pack:
            tokens = torch.tensor([prompt.lexicon.opener, *sentence.example.tokens])
            span = row, slice(start, start := start + len(tokens) - 1)
            inputs[span], targets[span], owners[span] = tokens[:-1], tokens[1:], number
            offsets[span] = torch.arange(len(tokens) - 1)
            words[span] = starts_word[tokens[:-1]].cumsum(0).clamp(max=len(sentence.template))
            number += 1
    templates = torch.tensor(stacked([one.template for one in sentences]))
    styles = torch.tensor([one.example.style for one in sentences])
    inputs, targets, owners, offsets, words, templates, styles = (
        tensor.to(prompt.device)
        for tensor in (inputs, targets, owners, offsets, words, templates, styles)
    )

    prefixes = [prefix(pack[0].example.clip) for pack in packs]
    cache = Cache.of(prefixes)
    cached = cache.mask(prefixes)
    sees = packed_mask(cached, (owners[:, :, None] == owners[:, None]).tril())
    real = targets != _NO_TARGET
    steering = Steering(adapter, adapter.signals(templates, styles)[owners, words], real[..., None])
    positions = cached.sum(1, keepdim=True) + offsets
    distinct = Distinct.of(torch.arange(longest, device=real.device) * real)
    embedded = prompt.model.embedding[inputs]
    states = prompt.model(embedded, positions, sees, cache, steering, distinct)
    return F.cross_entropy(prompt.model.head(states).float(), targets[real])


def _examples(
    training: AdapterTraining,
    prompt: Prompt,
    captions: Path,
    exemplars: Path,
    descriptions: Path | None,
    rng: np.random.Generator,
) -> list[Example]:
    def drawn(path: Path, column: str, most: int) -> pa.Table:
        """Training rows in random order, at most `most` with the same value in `column`."""
        table = read_split(path, "train", ["clip_id", "text", "tokens", "tree"])
        table = table.take(rng.permutation(len(table)))
        ranks = table.select([column]).to_pandas().groupby(column).cumcount()
        return table.filter(ranks.to_numpy() < most)

    tables = {
        Style.PEOPLE: drawn(captions, "clip_id", training.captions),
        Style.EXEMPLAR: drawn(exemplars, "text", 1)[: training.exemplars],
    }
    if descriptions:
        tables[Style.MODEL] = read_table(descriptions)
    return [one for style, table in tables.items() for one in read_examples(table, style, prompt)]


def _linear_decay(step: int, total: int) -> float:
    done = (step + 0.5) / total
    return min(done / _WARMUP_SHARE, 1 - done)
