"""Training a compact parser on treebanks."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save
from torch.nn import functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

from syncap.compute import mixed_precision, resolve_device
from syncap.models.parser import SpanParser
from syncap.progress import log
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.syntax.card import WEIGHTS, Card
from syncap.syntax.compact import CompactParser, Encoder
from syncap.syntax.examples import Example, collate, epoch_batches, label_sets, make_examples
from syncap.syntax.settings import ParserTraining
from syncap.syntax.treebanks import Treebank, accuracy, load_treebanks
from syncap.training.checkpoint import seed_step
from syncap.training.loop import Loop, backward

_RATES = {"positions": 0.1, "gain": 0.5, "shift": 0.5, "bias": 0.5, "offsets": 10.0}
"""Factors on the learning rate, by the last word of a parameter's name."""


def train_parser(
    settings: ParserTraining, *, device: str, work: Path, out: Path, curves: Path | None = None
) -> None:
    """Write a folder for `[syntax] models`, with its held-out scores in quality.json."""
    device = resolve_device(device)
    encoder_folder = settings.parts()[0].fetch()
    treebanks = load_treebanks(settings.treebanks, settings.held_out)
    encoder = Encoder(encoder_folder)
    tags, chains = label_sets([tree for treebank in treebanks for tree in treebank.train])
    card = Card(settings.encoder, encoder.digest(), encoder.heads(), tags, chains)
    examples = [e for treebank in treebanks for e in make_examples(treebank.train, encoder, card)]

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
    network.fold()

    @torch.inference_mode()
    def score(pieces: np.ndarray, fences: np.ndarray) -> list[np.ndarray]:
        inputs = pieces, np.ones(pieces.shape, bool), fences
        tags, spans = network(*(torch.from_numpy(array).to(device) for array in inputs))
        first, last = np.triu_indices(tags.shape[1])
        return [tags.cpu().numpy(), spans.cpu().numpy()[:, first, last]]

    return CompactParser(encoder, card, score)


def _fit(
    network: SpanParser,
    examples: Sequence[Example],
    mask: int,
    settings: ParserTraining,
    work: Path,
    curves: Path | None,
) -> None:
    device = next(network.parameters()).device
    groups: dict[float, list[torch.Tensor]] = {}
    for name, parameter in network.named_parameters():
        groups.setdefault(_RATES.get(name.rpartition("_")[2], 1.0), []).append(parameter)
    optimizer = torch.optim.AdamW(
        [
            {
                "params": group,
                "lr": settings.learning_rate * factor,
                "weight_decay": 0.05 * (factor == 1),
            }
            for factor, group in groups.items()
        ],
        betas=(0.9, 0.98),
        fused=True,
    )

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
        optimizer=optimizer,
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


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return F.cross_entropy(logits.flatten(0, -2).float(), targets.flatten(), reduction="sum")


def _quality(treebank: Treebank, parser: CompactParser) -> dict[str, object]:
    val, test = (
        accuracy(trees, parser.parse([tree.words() for tree in trees]))
        for trees in (treebank.val, treebank.test)
    )
    log.info("%s, validation: F1 %.1f, POS %.1f%%", treebank.name, val["f1"], val["pos"])
    return {"name": treebank.name, "train": len(treebank.train), "val": val, "test": test}
