"""Fitting the CRF, and giving every clip the triple that the captioner will read."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from syncap.compute import resolve_device
from syncap.errors import SyncapError
from syncap.models.crf import TripleCrf
from syncap.roles.evidence import Evidence, gather, match_validation_noise, quality
from syncap.roles.heads import Triple
from syncap.roles.mine import ROLES, role_labels
from syncap.roles.settings import RoleSettings
from syncap.storage.digests import stable_number
from syncap.storage.features import Arrays, FeatureFile, FeatureWriter
from syncap.storage.provenance import STAMP_KEY, read_json, stamp
from syncap.storage.tables import read_table, write_table
from syncap.storage.tensors import read_tensors, write_tensors

_WEIGHTS = "weights.safetensors"
_LABELS = "labels.json"


@dataclass(frozen=True)
class Crf:
    """A fitted CRF with the names of its candidates. Each role's first candidate is None."""

    network: TripleCrf
    labels: Sequence[Sequence[str | None]]

    @classmethod
    def load(cls, folder: Path) -> Crf:
        weights, _ = read_tensors(folder / _WEIGHTS)
        described = read_json(folder / _LABELS)
        network = TripleCrf([len(names) for names in described["labels"]], described["width"])
        network.load_state_dict(weights)
        return cls(network, described["labels"])

    def save(self, folder: Path) -> None:
        write_tensors(self.network.state_dict(), folder / _WEIGHTS)
        described = {STAMP_KEY: stamp(), "labels": self.labels, "width": self.network.width}
        (folder / _LABELS).write_text(json.dumps(described))

    def predict(self, arrays: Arrays) -> Arrays:
        """One clip's `triples` stream, from its `actions` and `objects`."""
        z = np.concatenate([arrays["actions"][0], arrays["objects"][0]], axis=1)
        triple = self.network.decode(torch.from_numpy(z).float())[0].tolist()
        return {"triples": (self.one_hot(triple), 3)}

    def one_hot(self, triple: Sequence[int]) -> np.ndarray:
        """z*, (3, all candidates): a row each for the subject, the predicate and the object."""
        counts = self.network.candidates
        rows = np.zeros((3, sum(counts)), np.float32)
        rows[range(3), np.cumsum([0, *counts[:2]]) + triple] = 1
        return rows

    def named(self, triple: Sequence[int]) -> Triple:
        return Triple(*(names[at] for names, at in zip(self.labels, triple, strict=True)))


def triple_predictor(folder: Path, device: str) -> Callable[[Arrays], Arrays]:
    """One clip is too little work for a GPU, so it runs on the CPU."""
    return Crf.load(folder).predict


def train_crf(
    roles: Path,
    streams: Mapping[str, Path],
    clips: Path,
    settings: RoleSettings,
    device: str,
    out: Path,
) -> None:
    """Fit the CRF on the clips that have both `actions` and `objects`, and label all of them.

    No training clip's triple comes from a CRF that saw its captions: it would be far more often
    right than a new clip's, and the captioner would learn to trust triples too much.
    """
    captions = read_table(roles / ROLES).to_pylist()
    labels = [[None, *names] for names in role_labels(captions, settings).values()]
    evidence, swapped = match_validation_noise(gather(captions, streams, clips))
    training = evidence.rows("train")
    if len(training) < 2:
        raise SyncapError(
            f"The CRF needs at least 2 training clips with motions and objects, and there are "
            f"{len(training)}. Add clips to [dataset], or raise [dataset] limit."
        )
    z = torch.from_numpy(np.hstack([evidence.motions, evidence.objects])).to(resolve_device(device))
    indices = [{name: at for at, name in enumerate(names)} for names in labels]
    gold = [
        [[known.get(word, 0) for known, word in zip(indices, t, strict=True)] for t in triples]
        for triples in evidence.triples
    ]

    def fitted(rows: Sequence[int]) -> TripleCrf:
        network = TripleCrf([len(names) for names in labels], z.shape[1]).to(z.device)
        owners = _indices([at for at, row in enumerate(rows) for _ in gold[row]], z)
        triples = _indices([triple for row in rows for triple in gold[row]], z)
        network.fit(z[list(rows)], owners, triples, settings.penalty)
        return network

    whole = fitted(training)
    chosen = whole.decode(z)
    training.sort(key=lambda row: stable_number("fold", evidence.groups[row]))
    for fold in np.array_split(training, min(settings.folds, len(training))):
        held = fold.tolist()
        chosen[held] = fitted(sorted({*training} - {*held})).decode(z[held])

    crf = Crf(whole.cpu(), labels)
    crf.save(out / "crf")
    predicted = _write_triples(crf, evidence, chosen.tolist(), out)
    report = {STAMP_KEY: stamp(), **quality(evidence, predicted), "motions_swapped": swapped}
    (out / "quality.json").write_text(json.dumps(report, indent=2))


def _indices(values: Sequence[object], like: Tensor) -> Tensor:
    return torch.tensor(values, dtype=torch.long, device=like.device)


def _write_triples(
    crf: Crf, evidence: Evidence, chosen: list[list[int]], out: Path
) -> list[Triple]:
    with FeatureWriter(out / "triples.h5", labels=crf.labels) as writer:
        for clip, triple in zip(evidence.ids, chosen, strict=True):
            writer.add(clip, crf.one_hot(triple))
    named = [crf.named(triple) for triple in chosen]
    columns = {"clip_id": evidence.ids, "split": evidence.splits}
    roles = dict(zip(Triple._fields, zip(*named, strict=True), strict=True))
    table = {name: pa.array(values, pa.string()) for name, values in (columns | roles).items()}
    write_table(pa.table(table), out / "triples.parquet")
    return named


def predict_triples(crf: Path, streams: Mapping[str, Path], out: Path) -> None:
    """Write triples.h5 for a dataset that the CRF was not fitted on."""
    model = Crf.load(crf)
    files = {name: FeatureFile(path) for name, path in streams.items()}
    with FeatureWriter(out / "triples.h5") as writer:
        for clip_id in sorted(set.intersection(*(set(file.keys()) for file in files.values()))):
            arrays = {name: file.read(clip_id) for name, file in files.items()}
            writer.add(clip_id, *model.predict(arrays)["triples"])
