"""Choosing one caption among those that a search finished."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from heapq import nlargest
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syncap.models.vlm.search import Hypothesis

FINALISTS = 4

# A logistic regression of "true and grammatical", fitted to model-labelled validation captions.
_INTERCEPT, _PER_NAT, _PER_VERDICT = 1.7, 0.08, 0.36
_SAFE_COST, _EDITS_A_WORD = 0.5, 1.0


class Candidate(NamedTuple):
    text: str
    hypothesis: Hypothesis
    cost: float = 0.0
    """What it loses for its form."""

    def score(self, verdict: float = 0.0) -> float:
        """Its log-probability of being sound, less its cost.

        `verdict` is the base model's log-odds that it describes the clip.
        """
        log_odds = _INTERCEPT + _PER_NAT * self.hypothesis.likelihood + _PER_VERDICT * verdict
        return -np.logaddexp(0, -log_odds) - self.cost


def finalists(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The few best that differ, about which the base model is then asked."""
    distinct = {one.text: one for one in sorted(candidates, key=Candidate.score)}
    return nlargest(FINALISTS, distinct.values(), key=Candidate.score)


def truest(candidates: Sequence[Candidate], verdicts: Iterable[float]) -> str:
    best, _ = max(zip(candidates, verdicts, strict=True), key=lambda pair: Candidate.score(*pair))
    return best.text


def least_likelihood(edit_cost: float, words: int) -> float:
    """Below about this, a caption in perfect form loses to a safe, short one in no form."""
    cost = _SAFE_COST + edit_cost * _EDITS_A_WORD * words
    log_odds = -cost - math.log1p(-math.exp(-cost))
    return (log_odds - _INTERCEPT) / _PER_NAT


def consensus(
    candidates: Sequence[Candidate], samples: Sequence[Sequence[int]], shares: Mapping[int, float]
) -> str:
    """Minimum Bayes risk (Eikema and Aziz 2020): the caption that is most like the samples.

    Likeness is the cosine of tokens and of pairs of tokens. Those with high `shares` count less.
    """

    def ngrams(tokens: Sequence[int]) -> dict[tuple[int, ...], float]:
        found: dict[tuple[int, ...], float] = {}
        for grams in (list(zip(tokens[:-1])), list(pairwise(tokens[:-1]))):
            weights = {gram: sum(_rarity(shares.get(t, 0)) for t in gram) for gram in grams}
            norm = math.hypot(*weights.values())
            found |= {gram: weight / norm for gram, weight in weights.items()}
        return found

    pooled: dict[tuple[int, ...], float] = defaultdict(float)
    for sample in samples:
        for gram, weight in ngrams(sample).items():
            pooled[gram] += weight

    def likeness(candidate: Candidate) -> float:
        return sum(w * pooled[gram] for gram, w in ngrams(candidate.hypothesis.tokens).items())

    return max(candidates, key=likeness).text


def _rarity(share: float) -> float:
    return math.log1p(0.005 / (share + 1e-4))
