"""The decoding of `scvc_guided`: a guided beam, reranked by tree distance."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from syncap.captioning.concepts import Concepts
from syncap.captioning.model import Exemplar, Model
from syncap.captioning.word_pairs import WordPairs
from syncap.metrics.ted import tree_distances
from syncap.models.interface import UNKNOWN, Batch
from syncap.models.search import Decoded, beam_search
from syncap.models.tag_guide import TagGuide
from syncap.words.lemmas import lemma
from syncap.words.stopwords import STOP_WORDS
from syncap.words.vocabulary import Vocabulary

if TYPE_CHECKING:
    from syncap.systems.scvc_guided import ScvcGuided

_UNSEEN_TAG = 0.002
"""The chance that a word takes a tag that the training text never gave it."""
_FAINT = 0.02
"""A concept's share below this is mostly noise."""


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
    system: ScvcGuided, model: Model, batch: Batch, exemplars: Sequence[Exemplar]
) -> list[list[str]]:
    known = lexicon(model.vocabulary, model.learnt, model.device)
    tags = [torch.tensor(model.vocabulary.tags.ids(one.tags)) for one in exemplars]
    guide = TagGuide(
        pad_sequence(tags, batch_first=True).to(model.device),
        system.tag_weight * known.tag_chances,
        known.lemmas,
        system.concept_weight * relevance(known, batch),
        system.keep_bonus,
        system.copy_penalty,
        known.pairs,
        system.pair_bonus,
    )
    longest = max(map(len, tags))
    beams = beam_search(model.network, batch, system.beam, longest, length_penalty=0, guide=guide)
    written = model.words(Decoded(beams.words.flatten(0, 1), beams.lengths.flatten()))
    trees = [str(tree) for tree in model.parser.parse(written)]
    edits = tree_distances(trees, [one.tree for one in exemplars for _ in range(system.beam)])
    scores = beams.scores.cpu().numpy() - system.tree_weight * edits.reshape(-1, system.beam)
    return [written[at] for at in scores.argmax(1) + system.beam * np.arange(len(scores))]
