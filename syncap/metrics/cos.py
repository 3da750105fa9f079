"""COS: the cosine between mean word vectors (SCVC §4.2)."""

from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from syncap.metrics.scorecard import Scorecard, weights_name
from syncap.metrics.sentences import Sentences
from syncap.storage.digests import file_digest
from syncap.words.lemmas import lemma
from syncap.words.settings import WordSettings
from syncap.words.stopwords import STOP_WORDS
from syncap.words.vectors import load_vectors


def measure(card: Scorecard) -> None:
    sides = [side.distinct for side in (card.outputs, card.control) if side]
    words = card.vectors or WordSettings()
    cos = Cos(words, card.references, *sides)
    card.add_mean("cos", cos.score)
    card.signature["vectors"] = (
        f"{cos.vectors.name}-{file_digest(words.glove)[:8]}"
        if words.glove
        else weights_name(words.parts()[0])
    )
    if cos.known_share < 0.5:
        card.notes.append(
            f"COS says little: {cos.vectors.name} has vectors for only {cos.known_share:.0%} of "
            "the distinct content words."
        )


class Cos:
    """Scores outputs against `references`. It loads vectors for their words and `others`'."""

    def __init__(self, settings: WordSettings, references: Sentences, *others: Sentences) -> None:
        sentences = chain(references.words, *(other.words for other in others))
        lemmas = {word: lemma(word) for word in set(chain.from_iterable(sentences)) - STOP_WORDS}
        self.vectors = load_vectors(settings, [*lemmas, *lemmas.values()])
        index = self.vectors.index
        rows = {word: index.get(base, index.get(word)) for word, base in lemmas.items()}
        self._rows = {word: row for word, row in rows.items() if row is not None}
        self.known_share = len(self._rows) / max(len(rows), 1)
        # The mean of the cosines to a clip's references is one product with their mean direction.
        shares = 1 / references.per_clip[references.clip]
        means = csr_array((shares, (references.clip, np.arange(len(references)))), dtype=np.float32)
        self._clips = means @ self._directions(references)

    def score(self, outputs: Sentences) -> np.ndarray:
        """(outputs,). A sentence with no known content word has a cosine of 0 to any other."""
        return np.einsum("ij,ij->i", self._directions(outputs), self._clips[outputs.clip])

    def _directions(self, sentences: Sentences) -> np.ndarray:
        """(sentences, width): unit vectors, or zeros."""
        known = self._rows
        rows = [[known[word] for word in words if word in known] for words in sentences.words]
        columns = np.fromiter(chain.from_iterable(rows), np.int64)
        counts = csr_array(
            (np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, rows)])),
            shape=(len(rows), len(self.vectors.matrix)),
        )
        sums = counts @ self.vectors.matrix
        sums /= np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12)
        return sums
