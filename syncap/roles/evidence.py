"""What the CRF learns from, and how often its triples agree with the captions."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from syncap.roles.heads import Triple
from syncap.storage.digests import stable_number
from syncap.storage.features import FeatureFile
from syncap.storage.tables import read_table


@dataclass(frozen=True)
class Evidence:
    """What is known of some clips, a row each."""

    ids: list[str]
    splits: list[str]
    groups: list[str]
    triples: list[list[Triple]]
    """One for each of the clip's captions."""
    motion_classes: list[str]
    motions: np.ndarray
    """M: (clips, motion classes)"""
    objects: np.ndarray
    """O: (clips, object classes)"""

    def rows(self, split: str) -> list[int]:
        """The split's clips that have captions."""
        return [row for row, name in enumerate(self.splits) if name == split and self.triples[row]]

    def top_motion(self, row: int) -> str:
        return self.motion_classes[self.motions[row].argmax()]


def gather(captions: list[dict[str, str]], streams: Mapping[str, Path], clips: Path) -> Evidence:
    """For the clips that have both `actions` and `objects`. `captions` has their mined roles."""
    actions, objects = FeatureFile(streams["actions"]), FeatureFile(streams["objects"])
    triples: dict[str, list[Triple]] = {}
    for row in captions:
        triples.setdefault(row["clip_id"], []).append(Triple(*map(row.get, Triple._fields)))
    table = read_table(clips, ["clip_id", "split", "group"]).to_pylist()
    kept = [row for row in table if row["clip_id"] in actions and row["clip_id"] in objects]
    ids = [row["clip_id"] for row in kept]
    motions, detected = (
        np.array([file.read(clip)[0][0] for clip in ids], np.float32) for file in (actions, objects)
    )
    return Evidence(
        ids=ids,
        splits=[row["split"] for row in kept],
        groups=[row["group"] for row in kept],
        triples=[triples.get(clip, []) for clip in ids],
        motion_classes=actions.stamp["classes"],
        motions=motions,
        objects=detected,
    )


def match_validation_noise(evidence: Evidence) -> tuple[Evidence, float]:
    """Make M no better on training clips than on validation clips; also give the share changed.

    The motion network has learnt its training clips' verbs, so their M is too good. That share
    of them gets another training clip's M which closes the gap.
    """
    training, validation = evidence.rows("train"), evidence.rows("val")
    if not training or not validation:
        return evidence, 0.0

    def agreement(rows: list[int], sources: list[int]) -> float:
        """The probability that M gives to a caption's verb: steadier than counting its hits."""
        given = (
            dict(zip(evidence.motion_classes, m, strict=True)) for m in evidence.motions[sources]
        )
        return fmean(
            fmean(chances.get(triple.predicate or "", 0) for triple in evidence.triples[row])
            for row, chances in zip(rows, given, strict=True)
        )

    training.sort(key=lambda row: stable_number("swap", evidence.ids[row]))
    donors = training[1:] + training[:1]
    seen, chance = agreement(training, training), agreement(training, donors)
    unseen = max(agreement(validation, validation), chance)
    if seen <= unseen:
        return evidence, 0.0
    count = round(len(training) * (seen - unseen) / (seen - chance))
    motions = evidence.motions.copy()
    motions[training[:count]] = evidence.motions[donors[:count]]
    return replace(evidence, motions=motions), count / len(training)


def quality(evidence: Evidence, predicted: Sequence[Triple]) -> dict[str, Any]:
    """Split → method → accuracies from 0 to 1, for `predicted` and two simpler choices.

    A role is right if no word fills it in more of the clip's captions. `triple` is the share of
    clips with a caption that has all three.
    """
    seen = [triple for row in evidence.rows("train") for triple in evidence.triples[row]]
    commonest = _mode(triple for triple in seen if all(triple)) or _mode(seen)
    methods = {
        "crf": predicted,
        "top": _top_candidates(evidence, commonest),
        "commonest": [commonest] * len(predicted),
    }
    return {
        split: {name: _accuracy(evidence, rows, guesses) for name, guesses in methods.items()}
        for split in ("train", "val", "test")
        if (rows := evidence.rows(split))
    }


def _top_candidates(evidence: Evidence, default: Triple) -> list[Triple]:
    """The top motion, between the two top objects.

    A detector says "person" where captions say "man", so each class stands for the word that
    training captions use most when it has that rank.
    """
    ranked = np.argsort(-evidence.objects, axis=1, kind="stable")[:, :2].tolist()
    subjects: dict[int, list[str | None]] = defaultdict(list)
    objects: dict[int, list[str | None]] = defaultdict(list)
    for row in evidence.rows("train"):
        subjects[ranked[row][0]] += [triple.subject for triple in evidence.triples[row]]
        objects[ranked[row][-1]] += [triple.object for triple in evidence.triples[row]]
    subject_of = {kind: _mode(words) for kind, words in subjects.items()}
    object_of = {kind: _mode(words) for kind, words in objects.items()}
    return [
        Triple(
            subject_of.get(top[0]) or default.subject,
            evidence.top_motion(row),
            object_of.get(top[-1]) or default.object,
        )
        for row, top in enumerate(ranked)
    ]


def _accuracy(evidence: Evidence, rows: list[int], guesses: Sequence[Triple]) -> dict[str, float]:
    scores = {}
    for at, role in enumerate(Triple._fields):
        right = []
        for row in rows:
            if said := Counter(triple[at] for triple in evidence.triples[row] if triple[at]):
                right.append(said[guesses[row][at]] == max(said.values()))
        scores[role] = fmean(right or [0])
    return scores | {"triple": fmean(guesses[row] in evidence.triples[row] for row in rows)}


def _mode(values: Iterable[Any]) -> Any:
    return next((value for value, _ in Counter(filter(None, values)).most_common(1)), None)
