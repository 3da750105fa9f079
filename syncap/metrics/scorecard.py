"""One system's outputs, all that they are measured against, and their scores."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from syncap import __version__
from syncap.metrics.bootstrap import Statistic, as_json, estimate, gain, ratio
from syncap.metrics.registry import METRICS
from syncap.metrics.sentences import Outputs, Sentences, tokenized
from syncap.metrics.settings import MetricSettings
from syncap.pretrained import Part
from syncap.storage.digests import digest, file_digest, stable_number
from syncap.words.settings import WordSettings

Texts = Mapping[str, Sequence[str]]
"""Each clip's captions, by its id."""
TreePairs = Sequence[tuple[str | None, str | None]]
"""Each output's tree and its exemplar's. None is a sentence with no parse."""

MOST_PEOPLES_CAPTIONS = 5
"""Of each clip. More would cost time and hardly narrow an interval, which is over clips."""


@dataclass
class Scorecard:
    """`clips`, `captions`, `shuffled`, `exemplars` and the trees hold an entry for each output."""

    clips: Sequence[str]
    captions: Sequence[str]
    reference_texts: Texts
    settings: MetricSettings
    shuffled: Sequence[str] | None = None
    """The captions written when each clip was given another clip's video."""
    exemplars: Sequence[str] | None = None
    trees: TreePairs = ()
    second_trees: TreePairs = ()
    training: Sequence[Sequence[str]] = ()
    """Each training clip's captions."""
    vectors: WordSettings | None = None
    pictures: Mapping[str, np.ndarray] | None = None
    """Each clip's mean picture, by its id. None if there are no videos."""
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.clip_ids = sorted(set(self.clips))
        numbers = {clip_id: number for number, clip_id in enumerate(self.clip_ids)}
        clip = np.array([numbers[clip_id] for clip_id in self.clips])
        self.outputs = Outputs(tokenized(self.captions), clip)
        self.control = Outputs(tokenized(self.shuffled), clip) if self.shuffled else None
        references = [tokenized(self.reference_texts[key]) for key in self.clip_ids]
        self.references = Sentences.grouped(references)
        self.fluency_sample = self.settings.fluency_sample
        self.wants_meteor = self.settings.meteor != "no"
        self.statistics: dict[str, Statistic] = {}
        self.rows: dict[str, np.ndarray] = {}
        """Each output's own score by metric; NaN where it was not measured."""
        self.signature = {"references": texts_digest(references)}
        self.notes: list[str] = []
        if self.exemplars:
            draws = zip(self.clips, tokenized(self.exemplars), strict=True)
            self.signature["exemplars"] = texts_digest([[(key, *words) for key, words in draws]])
        if empty := self.outputs.words.count(()):
            self.notes.append(f"{empty} of {len(clip)} outputs hold no word.")
        if self.pictures is not None and (lost := len(numbers.keys() - self.pictures.keys())):
            self.notes.append(
                f"Match leaves out {lost} of {len(numbers)} clips, whose video is missing or "
                "unreadable."
            )

    @classmethod
    def of_people(cls, references: Texts, settings: MetricSettings, **inputs: Any) -> Self:
        """A seeded few of each clip's references as outputs, with another clip's as the control."""
        seed, most = settings.seed, MOST_PEOPLES_CAPTIONS
        chosen = {
            key: sorted(texts, key=lambda text: stable_number(seed, key, text))[:most]
            for key, texts in references.items()
        }
        ring = sorted(chosen, key=lambda key: stable_number(seed, key))
        rows = [
            (key, text, chosen[other][at % len(chosen[other])])
            for key, other in zip(ring, [*ring[1:], *ring[:1]], strict=True)
            for at, text in enumerate(chosen[key])
        ]
        clips, captions, shuffled = zip(*rows, strict=True)
        return cls(clips, captions, references, settings, shuffled, **inputs)

    def measure(self, names: Iterable[str] = METRICS) -> Self:
        """Measure those of the metrics whose needs are met."""
        metrics = [METRICS[name] for name in names]
        due = {one.module: one for one in metrics if one.module and getattr(self, one.needs)}
        for metric in due.values():
            metric.function("measure")(self)
        return self

    def add_corpus(self, name: str, statistics: np.ndarray) -> None:
        """A formula of sums over the corpus, from (distinct outputs, k) statistics."""
        self.statistics[name] = statistic(name, self.outputs.clip_means(statistics))
        self.rows[name] = self.statistics[name].formula(statistics)[self.outputs.of_row]

    def add_mean(self, name: str, score: Callable[[Sentences], np.ndarray]) -> None:
        """The mean of `score` over each clip's outputs, and then over the clips.

        If the registry has `NAME_shuffled`, that control and `NAME_gain` are added too.
        """
        sides, control = {name: self.outputs}, f"{name}_shuffled"
        if self.control and control in METRICS:
            sides[control] = self.control
        for key, outputs in sides.items():
            scores = score(outputs.distinct)
            self.statistics[key] = Statistic.mean(outputs.clip_means(scores[:, None]))
            self.rows[key] = scores[outputs.of_row]
        if control in sides:
            both = np.hstack([self.statistics[key].per_clip for key in sides])
            self.statistics[f"{name}_gain"] = Statistic(both, gain)

    def add_pooled(self, name: str, scores: np.ndarray) -> None:
        """The mean of the outputs' `scores` that are not NaN."""
        if not np.isnan(scores).all():
            totals = Statistic.mean(scores).per_clip
            self.statistics[name] = Statistic(self.outputs.clip_sums(totals))
        self.rows[name] = scores

    def summary(
        self, signature: Mapping[str, str], test_clips: int, seen_clips: int = 0
    ) -> dict[str, Any]:
        """The content of scores.json. Its signature begins with the caller's entries.

        `seen_clips` counts the test clips that the system left out, having been trained on them.
        """
        clips, outputs = len(self.clip_ids), len(self.captions)
        partial = [f"The scores cover {clips} of {test_clips} clips."] if clips < test_clips else []
        if seen_clips:
            partial.append(
                f"The system was trained on {seen_clips} of the test clips, and they are left "
                "out. Compare it with another by `syncap score --against`, on the clips they share."
            )
        ordered = {name: self.statistics[name] for name in METRICS if name in self.statistics}
        found = estimate(ordered, self.settings.resamples, self.settings.seed)
        entries = {
            **signature,
            "clips": f"{clips}/{test_clips}",
            **({"seen": seen_clips} if seen_clips else {}),
            "outputs": outputs,
            **self.signature,
            "bootstrap": self.settings.resamples,
            "seed": self.settings.seed,
            "syncap": __version__,
        }
        counts = {"clips": clips, "test_clips": test_clips, "seen_clips": seen_clips}
        return {
            **as_json(found),
            "signature": "|".join(f"{key}:{value}" for key, value in entries.items()),
            "coverage": counts | {"outputs": outputs},
            "notes": [*self.notes, *partial],
        }


def statistic(name: str, per_clip: np.ndarray) -> Statistic:
    """A metric's (clips, k) statistics, with its formula."""
    if (metric := METRICS[name]).formula:
        return Statistic(per_clip, metric.function(metric.formula))
    return Statistic(per_clip, gain if name.endswith("_gain") else ratio)


def texts_digest(clips: Iterable[Iterable[Sequence[str]]]) -> str:
    """For a signature: it changes with any clip's sentences, but not with their order."""
    return digest(sorted(sorted(map(" ".join, sentences)) for sentences in clips))[:8]


def weights_name(part: Part) -> str:
    """For a signature: a pinned model's name, and any other's with a digest of its weights."""
    if part.revision and not Path(part.name).is_dir():
        return Path(part.name).name
    return f"{Path(part.name).name}-{file_digest(part.fetch() / 'model.safetensors')[:8]}"
