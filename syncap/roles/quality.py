"""How often predicted triples agree with the captions, beside two simpler ways to choose them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from syncap.roles.evidence import Evidence
from syncap.roles.heads import Triple


def quality(evidence: Evidence, predicted: Sequence[Triple]) -> dict[str, Any]:
    """Split → method → accuracies, from 0 to 1.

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
