"""Judging weights by the captions that they write for validation clips."""

import math
from collections import Counter
from typing import Any

import pyarrow as pa

from syncap.errors import SyncapError
from syncap.metrics.cider import Cider
from syncap.metrics.copied import copied_statistics
from syncap.metrics.cos import Cos
from syncap.metrics.sentences import Sentences
from syncap.metrics.ted import tree_distances
from syncap.storage.digests import stable_number
from syncap.syntax.tokens import detokenize
from syncap.syntax.trees import Exemplar
from syncap.training.data import ClipFeatures, references
from syncap.training.model import Model
from syncap.words.settings import WordSettings

_SAMPLES = 5


def imitation_score(cos: float, ted: float, exemplar_cos: float, exemplar_words: float) -> float:
    """What COS gains over repeating the exemplar, discounted by the edits per exemplar word.

    A copier gains nothing however low its TED, and a plain captioner loses most of its gain.
    """
    gain, discount = cos - exemplar_cos, math.exp(-ted / exemplar_words)
    return gain * (discount if gain > 0 else 2 - discount)


class Validation:
    """A fixed sample of at most `size` rows, spread over as many clips as it can be."""

    def __init__(
        self,
        model: Model,
        captions: pa.Table,
        exemplars: pa.Table,
        features: ClipFeatures,
        words: WordSettings,
        size: int,
    ) -> None:
        self._model, self._features = model, features
        imitates, said = model.system.imitates, references(captions)
        owners = exemplars["clip_id"].to_pylist() if imitates else list(said)
        turns, places = Counter[str](), {}
        for row, clip in enumerate(owners):
            if clip in said:
                turns[clip] += 1
                places[row] = turns[clip], stable_number("validation", clip)
        rows = sorted(sorted(places, key=places.__getitem__)[:size])
        if not rows:
            raise SyncapError(
                "No validation clip has captions, exemplars and features, so no weights can be "
                "chosen. Add clips to [dataset]; the run's rejects.parquet says what was lost."
            )
        self._clips = [owners[row] for row in rows]
        self._exemplars = Exemplar.of_table(exemplars.take(rows)) if imitates else []
        numbers = {clip: number for number, clip in enumerate(dict.fromkeys(self._clips))}
        self._numbers = [numbers[clip] for clip in self._clips]
        self._references = Sentences.grouped(said[clip] for clip in numbers)
        self._cider = Cider(self._references)
        self._forms = Sentences([e.tokens for e in self._exemplars], self._numbers)
        known = Sentences([model.vocabulary.words.items], [0])
        self._cos = Cos(words, self._references, self._forms, known)

    def __call__(self) -> dict[str, Any]:
        """A row of the log. Its `score` is None if every caption is empty."""
        written = self._model.write(self._features.__getitem__, self._clips, self._exemplars)
        outputs = Sentences(written, self._numbers)
        row: dict[str, Any] = {
            "cider": 100 * float(self._cider.score_clips(outputs, self._references).mean()),
            "cos": float(self._cos.score(outputs).mean()),
        }
        row["score"] = row["cider"]
        if self._exemplars:
            copied, content = copied_statistics(written, self._forms.words).sum(axis=0).tolist()
            row |= {"ted": self._ted(written), "copied": copied / max(content, 1)}
            floor, length = self._cos.score(self._forms).mean(), self._forms.lengths.mean()
            row["score"] = imitation_score(row["cos"], row["ted"], float(floor), float(length))
        if not any(written):
            row["score"] = None
        row["samples"] = [
            {
                "clip_id": self._clips[at],
                "exemplar": detokenize(self._exemplars[at].tokens) if self._exemplars else "",
                "caption": detokenize(written[at]),
            }
            for at in range(0, len(written), math.ceil(len(written) / _SAMPLES))
        ]
        return row

    def _ted(self, written: list[list[str]]) -> float:
        cut = [words[: self._model.syntax.max_words] for words in written]
        ours = [str(tree) for tree in self._model.parser.parse(cut)]
        return float(tree_distances(ours, [e.tree for e in self._exemplars]).mean())
