"""LSA and Self-CIDEr diversity of each clip's outputs (Wang and Chan 2019; SCVC §4.5.4)."""

from collections.abc import Iterable

import numpy as np

from syncap.metrics.bootstrap import Statistic
from syncap.metrics.cider import Cider, unit_weights
from syncap.metrics.scorecard import Scorecard, texts_digest
from syncap.metrics.sentences import Ngrams, Outputs, Sentences, tokenized

MOST_OUTPUTS = 100
"""How many of a clip's outputs are compared. The cost grows with the cube of this number."""


def measure(card: Scorecard) -> None:
    """Document frequencies are the training captions', or else the references'."""
    outputs = card.outputs
    if len(outputs.words) == len(card.clip_ids):
        if card.exemplars:
            card.notes.append("LSA and Self-CIDEr are left out: they need two outputs for a clip.")
        return
    kept = np.flatnonzero(outputs.draws() < MOST_OUTPUTS).tolist()
    if len(kept) < len(outputs.clip):
        outputs = Outputs([outputs.words[row] for row in kept], outputs.clip[kept])
        card.notes.append(f"Diversity is of each clip's first {MOST_OUTPUTS} outputs.")
    documents = list(map(tokenized, card.training))
    written, cider = (outputs.distinct, outputs.repeats), Cider(documents or card.references)
    card.statistics["lsa"] = Statistic.mean(lsa(*written))
    card.statistics["self_cider"] = Statistic.mean(self_cider(*written, cider))
    card.signature["self_cider_df"] = (
        f"train-{texts_digest(documents)}" if documents else "references"
    )


def lsa(outputs: Sentences, repeats: np.ndarray) -> np.ndarray:
    """(clips,), from the singular values of the word-count matrix.

    `outputs` are distinct within a clip and ordered by clip; `repeats` says how often each was
    written. A clip with one output gives NaN.
    """
    words = outputs.ngrams[0]
    return _diversity(outputs, repeats, [(words, words.count.astype(float))])


def self_cider(outputs: Sentences, repeats: np.ndarray, cider: Cider) -> np.ndarray:
    """(clips,), from the matrix of pairwise CIDEr: the mean cosine of the TF-IDF vectors."""
    vectors = (
        (ngrams, unit_weights(ngrams, cider.weights(order, ngrams)))
        for order, ngrams in enumerate(outputs.ngrams)
    )
    return _diversity(outputs, repeats, vectors)


def _diversity(
    outputs: Sentences, repeats: np.ndarray, vectors: Iterable[tuple[Ngrams, np.ndarray]]
) -> np.ndarray:
    """−ln(s_max / Σs) / ln m, where s² are the eigenvalues of each clip's inner products."""
    sizes = outputs.per_clip
    matrix_start = np.cumsum(sizes**2) - sizes**2
    column = np.arange(len(outputs)) - (np.cumsum(sizes) - sizes)[outputs.clip]
    row_start = matrix_start[outputs.clip] + column * sizes[outputs.clip]
    products = np.zeros((sizes**2).sum())
    for ngrams, weights in vectors:
        # A row written r times has the singular values of that row once, scaled by √r.
        weights = weights * np.sqrt(repeats)[ngrams.sentence]
        for here, there in ngrams.matches(ngrams):
            cells = row_start[ngrams.sentence[here]] + column[ngrams.sentence[there]]
            np.add.at(products, cells, weights[here] * weights[there])

    spread = np.ones(len(sizes))
    for size in np.unique(sizes):
        clips = np.flatnonzero(sizes == size)
        matrices = products[matrix_start[clips, None] + np.arange(size**2)]
        squares = np.linalg.eigvalsh(matrices.reshape(-1, size, size))
        singular = np.sqrt(np.where(squares > 1e-12 * squares[:, -1:], squares, 0))
        spread[clips] = singular.sum(axis=1) / np.maximum(singular[:, -1], 1e-30)
    written = np.bincount(outputs.clip, repeats)
    return np.log(np.maximum(spread, 1)) / np.log(np.where(written > 1, written, np.nan))
