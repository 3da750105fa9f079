"""Choosing one caption among those that a search finished."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from syncap.models.vlm.search import Hypothesis

FINALISTS = 4
"""How many candidates the base model is asked about."""

# A logistic regression of "true and grammatical", fitted to model-labelled validation captions.
_INTERCEPT, _PER_NAT, _PER_VERDICT = 1.7, 0.08, 0.36
_SAFE_COST, _EDITS_A_WORD = 0.5, 1.0


class Candidate(NamedTuple):
    text: str
    hypothesis: Hypothesis


def truest_in_form(
    candidates: Sequence[Candidate],
    form_costs: np.ndarray,
    verdicts: Callable[[Sequence[str]], np.ndarray],
) -> str:
    """The caption with the highest log-probability of being sound, less its `form_costs`.

    `verdicts` gives the base model's log-odds that each of some captions describes the clip.
    """
    likelihoods = np.array([candidate.hypothesis.likelihood for candidate in candidates])
    scores = _log_soundness(likelihoods, 0) - form_costs
    distinct = {candidates[at].text: at for at in np.argsort(scores, kind="stable")}
    finalists = sorted(distinct.values(), key=lambda at: -scores[at])[:FINALISTS]
    texts = [candidates[at].text for at in finalists]
    scores = _log_soundness(likelihoods[finalists], verdicts(texts)) - form_costs[finalists]
    return texts[scores.argmax()]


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


def _log_soundness(likelihoods: np.ndarray, verdicts: np.ndarray | float) -> np.ndarray:
    return -np.logaddexp(0, -(_INTERCEPT + _PER_NAT * likelihoods + _PER_VERDICT * verdicts))
