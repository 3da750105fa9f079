"""Choosing one caption among those that a search finished."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.vlm.decoding import Hypothesis
from syncap.metrics.ted import tree_distances
from syncap.syntax.parsers import Parser
from syncap.syntax.tokens import tokenize
from syncap.systems.interface import Exemplar


class Candidate(NamedTuple):
    text: str
    hypothesis: Hypothesis


def doubt(candidate: Candidate) -> float:
    return float(np.maximum(0, -np.array(candidate.hypothesis.base) - 1.5).sum())


def truest_in_form(
    found: Sequence[Sequence[Candidate]],
    exemplars: Sequence[Exemplar],
    parser: Parser,
    form_weight: float,
) -> list[str]:
    chosen = []
    for candidates, exemplar in zip(found, exemplars, strict=True):
        trees = parser.parse([tokenize(candidate.text) for candidate in candidates])
        edits = tree_distances(list(map(str, trees)), [exemplar.tree] * len(trees))
        chosen.append(candidates[np.argmin(form_weight * edits + [*map(doubt, candidates)])].text)
    return chosen


def most_typical(candidates: Sequence[Candidate]) -> str:
    return max(candidates, key=lambda one: np.mean(one.hypothesis.adapted)).text
