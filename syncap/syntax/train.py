"""Training a compact parser on treebanks."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from syncap.compute import mixed_precision, resolve_device
from syncap.errors import SyncapError
from syncap.models.parser import SpanParser
from syncap.progress import log
from syncap.setting import typed
from syncap.storage.digests import stable_number
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.syntax.card import GRAMMAR, WEIGHTS, Card
from syncap.syntax.cleaning import common_nouns
from syncap.syntax.compact import CompactParser, Encoder, Pieces, padded
from syncap.syntax.grammar import Grammar, count_rules
from syncap.syntax.muon import MuonAdamW
from syncap.syntax.settings import ParserTraining
from syncap.syntax.treebanks import Treebank, accuracy, load_treebanks
from syncap.syntax.trees import Tree
from syncap.training_loop import Loop, backward, seed_step

IGNORED = -100
RARE_CHAIN = 10
"""Phrases stacked over the same words fewer times than this are learnt as the outermost one."""
MASKED_SHARE = 0.04
"""The share of pieces hidden in training, so that the parser copes with unknown words."""
WEIGHT_DECAY = 0.1
_RATES = {"positions": 0.1, "gain": 0.5, "shift": 0.5, "bias": 0.5, "offsets": 10.0}
"""Factors on the learning rate, by the last word of a parameter's name."""


class Example(NamedTuple):
    pieces: Pieces
    tags: list[int]
    chains: np.ndarray
    """(words, words): at [i, j], the chain over words i to j. Ignored below the diagonal."""


def label_sets(trees: Sequence[Tree]) -> tuple[list[str], list[str]]:
    """The tags and the chains of a `Card`."""
    counts = Counter(chain for tree in trees for chain in _chains(tree).values())
    chains = {chain if n >= RARE_CHAIN else chain.split()[-1] for chain, n in counts.items()}
    return sorted({tag for tree in trees for tag in tree.tags()}), ["", *sorted(chains)]


def make_examples(trees: Sequence[Tree], encoder: Encoder, card: Card) -> Iterator[Example]:
    """The examples of one treebank."""
    tag_ids = {tag: index for index, tag in enumerate(card.tags)}
    chain_ids = {chain: index for index, chain in enumerate(card.chains)}
    usual_tags = common_nouns(trees)
    for tree in trees:
        words, tags = tree.words(), tree.tags()
        if tags[0].startswith("NNP") and tags[1:2] != ["NNP"]:
            tags[0] = usual_tags.get(words[0], tags[0])
        if stable_number(*words) % 4 == 0:
            words = _without_apostrophes(words)
        chains = np.tri(len(words), k=-1, dtype=np.int16) * IGNORED
        for span, chain in _chains(tree).items():
            chains[span] = chain_ids.get(chain) or chain_ids[chain.split()[-1]]
        yield Example(encoder.split(words), [tag_ids[tag] for tag in tags], chains)


def epoch_batches(
    examples: Sequence[Example], most_pieces: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Shuffled batches of indices of like length. Their number does not depend on `rng`."""
    lengths = np.array([len(example.pieces.ids) for example in examples])
    order = np.lexsort((rng.random(len(lengths)), lengths))
    cuts = [0]
    for position, length in enumerate(lengths[order].tolist()):
        if position > cuts[-1] and (position + 1 - cuts[-1]) * length > most_pieces:
            cuts.append(position)
    batches = np.split(order, cuts[1:])
    return [batches[index] for index in rng.permutation(len(batches))]


def collate(
    examples: Sequence[Example], mask: int, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    """The three inputs of `SpanParser`, then the targets of its two outputs."""
    pieces = padded([example.pieces.ids for example in examples], -1)
    present = pieces >= 0
    pieces[~present | (rng.random(pieces.shape) < MASKED_SHARE)] = mask
    tags = padded([example.tags for example in examples], IGNORED)
    chains = np.full((*tags.shape, tags.shape[1]), IGNORED, np.int64)
    for target, example in zip(chains, examples, strict=True):
        target[: len(example.tags), : len(example.tags)] = example.chains
    return pieces, present, padded([e.pieces.fences for e in examples], 1), tags, chains


def _chains(tree: Tree) -> dict[tuple[int, int], str]:
    """The chain over each phrase's first and last word."""
    chains: dict[tuple[int, int], str] = {}
    for start, end, label in tree.phrases():
        chains[start, end - 1] = f"{chains.get((start, end - 1), '')} {label}".lstrip()
    return chains


def _without_apostrophes(words: list[str]) -> list[str]:
    """`man s` and `don t`, as corpora such as MSR-VTT write them."""
    following = [*words[1:], ""]
    return [
        "t" if word == "n't" else word.lstrip("'") + "n" * (after == "n't")
        for word, after in zip(words, following, strict=True)
    ]


def train_parser(
    settings: ParserTraining, *, device: str, work: Path, out: Path, curves: Path | None = None
) -> None:
    """Write a folder for `[syntax] models`, with its held-out scores in quality.json."""
    repeats = settings.repeats or [1] * len(settings.treebanks)
    if len(repeats) != len(settings.treebanks):
        raise SyncapError(
            f"[parser] repeats = {typed(repeats)}: give one number for each treebank, "
            f"{len(settings.treebanks)} in all."
        )
    device = resolve_device(device)
    encoder_folder = settings.parts()[0].fetch()
    treebanks = load_treebanks(settings.treebanks, settings.held_out)
    encoder = Encoder(encoder_folder)
    trees = [tree for treebank in treebanks for tree in treebank.train]
    tags, chains = label_sets(trees)
    card = Card(settings.encoder, encoder.digest(), encoder.heads(), tags, chains)
    examples = [
        example
        for treebank, times in zip(treebanks, repeats, strict=True)
        for example in [*make_examples(treebank.train, encoder, card)] * times
    ]

    seed_step(settings.seed)
    pretrained = encoder.weights(settings.layers)
    sizes = card.heads, len(tags), len(chains), settings.rank
    network = SpanParser(pretrained, *sizes, settings.dropout).to(device)
    # The other kernels on a GPU are planned anew for each shape of batch.
    with sdpa_kernel([SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]):
        _fit(network, examples, encoder.mask, settings, work, curves)

    weights = {name: tensor.cpu().half() for name, tensor in network.state_dict().items()}
    (out / WEIGHTS).write_bytes(save(weights))
    card.write(out)
    (out / GRAMMAR).write_text(json.dumps(count_rules(trees), indent=0) + "\n", encoding="utf-8")
    parser = load_eager(out, encoder_folder, device)
    quality = {"treebanks": [_quality(treebank, parser) for treebank in treebanks]}
    text = json.dumps({STAMP_KEY: stamp(), **quality}, indent=1)
    (out / "quality.json").write_text(text + "\n", encoding="utf-8")


def load_eager(folder: Path, encoder_folder: Path, device: str = "cpu") -> CompactParser:
    """The parser of `folder`, run by its torch network in float32 in place of its graph."""
    card, encoder, trained = Card.read(folder), Encoder(encoder_folder), load_file(folder / WEIGHTS)
    layers, rank, _ = trained["mix_down"].shape
    sizes = card.heads, len(card.tags), len(card.chains), rank
    network = SpanParser(encoder.weights(layers), *sizes, dropout=0).eval().to(device)
    network.load_state_dict(trained)

    @torch.inference_mode()
    def score(pieces: np.ndarray, fences: np.ndarray) -> list[np.ndarray]:
        inputs = pieces, np.ones(pieces.shape, bool), fences
        tags, spans = network(*(torch.from_numpy(array).to(device) for array in inputs))
        first, last = np.triu_indices(tags.shape[1])
        return [tags.cpu().numpy(), spans.cpu().numpy()[:, first, last]]

    return CompactParser(encoder, Grammar.read(card, folder / GRAMMAR), score)


def _fit(
    network: SpanParser,
    examples: Sequence[Example],
    mask: int,
    settings: ParserTraining,
    work: Path,
    curves: Path | None,
) -> None:
    device = next(network.parameters()).device

    def batches(epoch: int, first: int) -> list[np.ndarray]:
        rng = np.random.default_rng([settings.seed, epoch])
        return epoch_batches(examples, settings.batch_pieces, rng)[first:]

    def gradients(rows: np.ndarray, rng: np.random.Generator, _: float) -> dict[str, torch.Tensor]:
        arrays = collate([examples[row] for row in rows], mask, rng)
        *inputs, tags, chains = (torch.from_numpy(a).to(device, non_blocking=True) for a in arrays)
        with mixed_precision(str(device)):
            tag_logits, span_logits = network(*inputs)
        sums = {"loss_tags": _loss(tag_logits, tags), "loss_spans": _loss(span_logits, chains)}
        return backward({name: total / tags.numel() for name, total in sums.items()})

    Loop(
        name="parser",
        network=network,
        optimizer=_optimizer(network, settings.learning_rate),
        rate_setting="[parser] learning_rate",
        seed=(settings.seed,),
        epochs=settings.epochs,
        steps=len(batches(0, 0)),
        batches=batches,
        gradients=gradients,
        clip=1.0,
        work=work,
        curves=curves,
    ).run()


def _optimizer(network: SpanParser, rate: float) -> MuonAdamW:
    groups = []
    for name, weight in network.named_parameters():
        role = name.rpartition("_")[2]
        groups.append(
            {
                "params": [weight],
                "lr": rate * _RATES.get(role, 1),
                "weight_decay": 0 if role in _RATES else WEIGHT_DECAY,
                "muon": role in ("up", "down"),
            }
        )
    return MuonAdamW(groups, betas=(0.9, 0.98), fused=True)


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(logits.flatten(0, -2).float(), targets.flatten(), reduction="sum")


def _quality(treebank: Treebank, parser: CompactParser) -> dict[str, object]:
    val, test = (
        accuracy(trees, parser.parse([tree.words() for tree in trees]))
        for trees in (treebank.val, treebank.test)
    )
    log.info("%s, validation: F1 %.1f, POS %.1f%%", treebank.name, val["f1"], val["pos"])
    return {"name": treebank.name, "train": len(treebank.train), "val": val, "test": test}
