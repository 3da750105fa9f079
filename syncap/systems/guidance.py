"""What `scvc_guided` counts in training, and its guided beam, reranked by tree distance."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from syncap.metrics.ted import tree_distances
from syncap.models.interface import END, START, UNKNOWN, Batch, Stream
from syncap.models.ridge import concatenated, mean_features, ridge_inverse
from syncap.models.search import Decoded, beam_search
from syncap.models.tag_guide import TagGuide
from syncap.storage.tensors import read_tensors, write_tensors
from syncap.syntax.trees import Exemplar
from syncap.training.data import ClipFeatures, TrainingData, read_means, references, word_shares
from syncap.training.model import Model
from syncap.words.lemmas import lemma
from syncap.words.stopwords import STOP_WORDS, content_words
from syncap.words.vocabulary import Vocabulary

_CONCEPTS = "concepts.safetensors"
_MAX_CONCEPTS = 1000
_RIDGE = 1.5
_PAIRS = "pairs.safetensors"
_UNSEEN_TAG = 0.002
"""The chance that a word takes a tag that the training text never gave it."""
_FAINT = 0.02
"""A concept's share below this is mostly noise."""


class Concepts(NamedTuple):
    """Ridge regression from mean features to the share of a clip's captions with each lemma."""

    lemmas: list[str]
    centre: Tensor
    """(features,)"""
    weights: Tensor
    """(features, concepts)"""
    usual: Tensor
    """(concepts,): the mean shares over the training clips."""

    @classmethod
    def load(cls, learnt: Path, device: str) -> Concepts:
        tensors, facts = read_tensors(learnt / _CONCEPTS)
        return cls(facts["lemmas"], **{k: v.to(device).float() for k, v in tensors.items()})

    def shares(self, streams: Mapping[str, Stream]) -> Tensor:
        """(clips, concepts)"""
        keys = F.normalize(concatenated(mean_features(streams)) - self.centre)
        return (self.usual + keys @ self.weights).clamp(0, 1)


def learn_concepts(data: TrainingData, streams: Sequence[str], learnt: Path) -> None:
    """Fit the regression in closed form, for the lemmas that the most training clips have."""
    said = references(data.captions)
    held = [[[*map(lemma, content_words(tokens))] for tokens in own] for own in said.values()]
    clips = Counter(one for captions in held for one in set().union(*captions))
    lemmas = sorted(clips, key=lambda one: (-clips[one], one))[:_MAX_CONCEPTS]
    ids = {one: at for at, one in enumerate(lemmas)}
    shares = word_shares(held, lambda words: [ids[one] for one in words if one in ids], len(ids))
    means = concatenated(read_means(ClipFeatures(data.streams, streams), said))
    centre, usual = means.mean(0), shares.mean(0)
    keys = F.normalize(means - centre)
    weights = ridge_inverse(keys.T @ keys, _RIDGE) @ (keys.T @ (shares - usual))
    tensors = {"centre": centre, "weights": weights.half(), "usual": usual}
    write_tensors(tensors, learnt / _CONCEPTS, lemmas=lemmas)


def learn_pairs(data: TrainingData, learnt: Path) -> None:
    """Store each pair of neighbouring word ids, with START and END, of captions and exemplars."""
    pairs = {
        pair
        for table in (data.captions, data.exemplars)
        for chunk in table.to_batches(10_000)
        for tokens in chunk["tokens"].to_pylist()
        for pair in pairwise([START, *data.vocabulary.words.ids(tokens), END])
    }
    write_tensors({"pairs": torch.tensor(sorted(pairs), dtype=torch.int32)}, learnt / _PAIRS)


class WordPairs:
    """Which words stand next to each other in the training text."""

    def __init__(self, learnt: Path, words: int) -> None:
        first, second = read_tensors(learnt / _PAIRS)[0]["pairs"].numpy().T
        self._seen = csr_array((np.ones(len(first), bool), (first, second)), (words, words))

    def __call__(self, words: Tensor) -> Tensor:
        """(rows, vocabulary): true for the words that have been seen after `words` (rows,)."""
        return torch.from_numpy(self._seen[words.cpu().numpy()].toarray()).to(words.device)


class Lexicon(NamedTuple):
    tag_chances: Tensor
    """(tags, words): log P(tag | word)."""
    lemmas: Tensor
    """(words,): as in `TagGuide`."""
    concepts: Concepts
    concept_of: Tensor
    """(words,): each word's concept, or one past the last."""
    pairs: WordPairs


@lru_cache(maxsize=1)
def lexicon(vocabulary: Vocabulary, learnt: Path, device: str) -> Lexicon:
    words, table = vocabulary.words, vocabulary.pos_words.to_pydict()
    counts = torch.zeros(len(vocabulary.tags), len(words))
    counts[vocabulary.tags.ids(table["pos"]), words.ids(table["word"])] = torch.tensor(
        table["count"], dtype=torch.float32
    )
    chances = (counts / (counts.sum(0) + 1) + _UNSEEN_TAG).log()
    numbers: dict[str, int] = {}
    lemmas = [
        0 if at <= UNKNOWN or word in STOP_WORDS else numbers.setdefault(lemma(word), at)
        for at, word in enumerate(words.items)
    ]
    concepts = Concepts.load(learnt, device)
    concept_of = torch.full((len(words),), len(concepts.lemmas))
    for place, concept in enumerate(concepts.lemmas):
        concept_of[numbers.get(concept, [])] = place
    own, pairs = torch.tensor(lemmas), WordPairs(learnt, len(words))
    return Lexicon(chances.to(device), own.to(device), concepts, concept_of[own].to(device), pairs)


def relevance(known: Lexicon, batch: Batch) -> Tensor:
    """(rows, words): high for the words that the clip's captions are likely to hold."""
    gains = torch.log1p(known.concepts.shares(batch.streams) / _FAINT)
    return F.pad(gains, (0, 1))[:, known.concept_of][batch.clips]


def write_guided(
    model: Model, batch: Batch, exemplars: Sequence[Exemplar], beam: int, **weight: float
) -> list[list[str]]:
    """Each row's words. `weight` has the settings of `ScvcGuided`."""
    known = lexicon(model.vocabulary, model.learnt, model.device)
    tags = [torch.tensor(model.vocabulary.tags.ids(one.tags)) for one in exemplars]
    guide = TagGuide(
        pad_sequence(tags, batch_first=True).to(model.device),
        weight["tag_weight"] * known.tag_chances,
        known.lemmas,
        weight["concept_weight"] * relevance(known, batch),
        weight["keep_bonus"],
        weight["copy_penalty"],
        known.pairs,
        weight["pair_bonus"],
    )
    longest = max(map(len, tags))
    beams = beam_search(model.network, batch, beam, longest, length_penalty=0, guide=guide)
    written = model.words(Decoded(beams.words.flatten(0, 1), beams.lengths.flatten()))
    trees = [str(tree) for tree in model.parser.parse(written)]
    edits = tree_distances(trees, [one.tree for one in exemplars for _ in range(beam)])
    scores = beams.scores.cpu().numpy() - weight["tree_weight"] * edits.reshape(-1, beam)
    return [written[at] for at in scores.argmax(1) + beam * np.arange(len(scores))]
