"""Which lemmas a clip's captions hold, by ridge regression from its mean features."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from models.interface import Stream
from models.memory import summary
from syncap.training.checkpoint import read_tensors, write_tensors
from syncap.training.data import TrainingData, references
from syncap.training.streams import ClipFeatures, stack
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
    def load(cls, learnt: Path, device: str) -> "Concepts":
        tensors, facts = read_tensors(learnt / _FILE)
        return cls(facts["lemmas"], **{k: v.to(device).float() for k, v in tensors.items()})

    def shares(self, streams: Mapping[str, Stream]) -> Tensor:
        """(clips, concepts)"""
        return (self.usual + F.normalize(_joined(streams) - self.centre) @ self.weights).clamp(0, 1)


def learn_concepts(data: TrainingData, streams: Sequence[str], learnt: Path) -> None:
    """Fit the regression in closed form, for the lemmas that the most training clips have."""
    said, features = references(data.captions), ClipFeatures(data.streams, streams)
    counts = [
        Counter(one for tokens in captions for one in set(map(lemma, content_words(tokens))))
        for captions in said.values()
    ]
    clips = Counter(one for count in counts for one in count)
    lemmas = sorted(clips, key=lambda one: (-clips[one], one))[:_MOST]
    shares = torch.tensor([[count.get(one, 0.0) for one in lemmas] for count in counts]).float()
    shares /= torch.tensor([*map(len, said.values())])[:, None]
    means = torch.cat([_joined(stack([features[clip]], streams, "cpu")) for clip in said])
    centre, usual = means.mean(0), shares.mean(0)
    keys = F.normalize(means - centre)
    gram = keys.T @ keys + _RIDGE * torch.eye(keys.shape[1])
    weights = torch.linalg.solve(gram, keys.T @ (shares - usual))
    tensors = {"centre": centre, "weights": weights.half(), "usual": usual}
    write_tensors(tensors, learnt / _FILE, lemmas=lemmas)


def _joined(streams: Mapping[str, Stream]) -> Tensor:
    return torch.cat([summary(streams[name]) for name in sorted(streams)], 1)
