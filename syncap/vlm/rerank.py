"""Choosing one caption among those that a search finished."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from syncap.models.vlm.search import Hypothesis

FINALISTS = 4
"""How many candidates the base model is asked about."""

# A logistic regression of "true and grammatical", fitted to model-labelled validation captions.
_INTERCEPT, _PER_NAT, _PER_VERDICT = 3.06, 0.18, 0.83
_USUAL_VERDICT = 0.57
_SAFE_COST, _EDITS_A_WORD = 0.25, 1.3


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
    likelihoods = np.array([sum(candidate.hypothesis.base) for candidate in candidates])
    scores = _log_soundness(likelihoods, _USUAL_VERDICT) - form_costs
    distinct = {candidates[at].text: at for at in np.argsort(scores, kind="stable")}
    finalists = sorted(distinct.values(), key=lambda at: -scores[at])[:FINALISTS]
    texts = [candidates[at].text for at in finalists]
    scores = _log_soundness(likelihoods[finalists], verdicts(texts)) - form_costs[finalists]
    return texts[scores.argmax()]


def least_likelihood(form_weight: float, words: int) -> float:
    """Below about this, a caption in perfect form loses to a safe, short one in no form."""
    cost = _SAFE_COST + form_weight * _EDITS_A_WORD * words
    log_odds = -cost - math.log1p(-math.exp(-cost))
    return (log_odds - _INTERCEPT - _PER_VERDICT * _USUAL_VERDICT) / _PER_NAT


def most_likely(candidates: Sequence[Candidate]) -> str:
    """By a token's mean log-probability under the adapter, which favours no length."""
    return max(candidates, key=lambda one: float(np.mean(one.hypothesis.adapted))).text


def _log_soundness(likelihoods: np.ndarray, verdicts: np.ndarray | float) -> np.ndarray:
    return -np.logaddexp(0, -(_INTERCEPT + _PER_NAT * likelihoods + _PER_VERDICT * verdicts))
