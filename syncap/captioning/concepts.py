"""Which lemmas a clip's captions hold, by ridge regression from its mean features."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from syncap.captioning.clip_words import read_summaries, word_shares
from syncap.models.interface import Stream
from syncap.models.ridge import joined, mean_features
from syncap.storage.tensors import read_tensors, write_tensors
from syncap.training.data import TrainingData, references
from syncap.training.streams import ClipFeatures
from syncap.words.lemmas import lemma
from syncap.words.stopwords import content_words

_FILE = "concepts.safetensors"
_MOST = 1000
_RIDGE = 1.5


class Concepts(NamedTuple):
    """A concept's share is that of a clip's captions that hold it."""

    lemmas: list[str]
    centre: Tensor
    """(features,)"""
    weights: Tensor
    """(features, concepts)"""
    usual: Tensor
    """(concepts,): the mean shares over the training clips."""

    @classmethod
    def load(cls, learnt: Path, device: str) -> Concepts:
        tensors, facts = read_tensors(learnt / _FILE)
        return cls(facts["lemmas"], **{k: v.to(device).float() for k, v in tensors.items()})

    def shares(self, streams: Mapping[str, Stream]) -> Tensor:
        """(clips, concepts)"""
        keys = F.normalize(joined(mean_features(streams)) - self.centre)
        return (self.usual + keys @ self.weights).clamp(0, 1)


def learn_concepts(data: TrainingData, streams: Sequence[str], learnt: Path) -> None:
    """Fit the regression in closed form, for the lemmas that the most training clips have."""
    said = references(data.captions)
    held = [[[*map(lemma, content_words(tokens))] for tokens in own] for own in said.values()]
    clips = Counter(one for captions in held for one in set().union(*captions))
    lemmas = sorted(clips, key=lambda one: (-clips[one], one))[:_MOST]
    ids = {one: at for at, one in enumerate(lemmas)}
    shares = word_shares(held, lambda words: [ids[one] for one in words if one in ids], len(ids))
    means = joined(read_summaries(ClipFeatures(data.streams, streams), said))
    centre, usual = means.mean(0), shares.mean(0)
    keys = F.normalize(means - centre)
    gram = keys.T @ keys + _RIDGE * torch.eye(keys.shape[1])
    weights = torch.linalg.solve(gram, keys.T @ (shares - usual))
    tensors = {"centre": centre, "weights": weights.half(), "usual": usual}
    write_tensors(tensors, learnt / _FILE, lemmas=lemmas)
