"""One system's scores in the making. Each `add_` method measures one family of metrics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from syncap import __version__
from syncap.metrics import diversity
from syncap.metrics.bleu import bleu, bleu_statistics
from syncap.metrics.bootstrap import Estimate, Statistic, estimate, ratio
from syncap.metrics.cider import Cider
from syncap.metrics.copied import copied_statistics
from syncap.metrics.meteor import meteor, meteor_statistics
from syncap.metrics.names import METRICS
from syncap.metrics.outputs import Outputs, tokenized
from syncap.metrics.rouge import rouge_l
from syncap.metrics.sense import mark_of, sensible
from syncap.metrics.sentences import Sentences
from syncap.metrics.settings import MetricSettings
from syncap.storage.digests import stable_number
from syncap.syntax.tokens import detokenize
from syncap.words.settings import WordSettings

if TYPE_CHECKING:
    from syncap.metrics.match import Match


class Scorecard:
    """The arguments hold an entry for each output, but for `references`: clip id → texts.

    `shuffled` are the captions written when each clip was given another clip's video.
    """

    def __init__(
        self,
        clip_ids: Sequence[str],
        captions: Sequence[str],
        references: Mapping[str, Sequence[str]],
        settings: MetricSettings,
        shuffled: Sequence[str] | None = None,
    ) -> None:
        self.settings = settings
        self.clip_ids = sorted(set(clip_ids))
        numbers = {clip_id: number for number, clip_id in enumerate(self.clip_ids)}
        clip = np.array([numbers[clip_id] for clip_id in clip_ids])
        self.outputs = Outputs(tokenized(captions), clip)
        self.shuffled = None if shuffled is None else Outputs(tokenized(shuffled), clip)
        self.references = Sentences.grouped(tokenized(references[key]) for key in self.clip_ids)
        self.statistics: dict[str, Statistic] = {}
        self.rows: dict[str, np.ndarray] = {}
        """Each output's own score by metric; NaN where it was not measured."""
        self.signature: dict[str, str] = {}
        self.notes: list[str] = []
        if empty := self.outputs.words.count(()):
            self.notes.append(f"{empty} of {len(clip)} outputs hold no word.")

    def add_coco(self) -> None:
        """BLEU-4, METEOR, ROUGE-L and CIDEr-D in percent: each output against its clip."""
        distinct, references = self.outputs.distinct, self.references
        self._add_corpus("bleu4", bleu_statistics(distinct, references), bleu)
        if self.settings.uses_meteor():
            self._add_corpus("meteor", meteor_statistics(distinct, references), meteor)
            self.signature["meteor"] = "1.5"
        elif self.settings.meteor == "auto":
            self.notes.append("METEOR is left out: it needs Java, and no `java` on the PATH runs.")
        self._add_mean("rouge_l", self.outputs, 100 * rouge_l(distinct, references))
        cider = Cider(references)
        self._add_controlled("cider", lambda outputs: 100 * cider.score_clips(outputs, references))
        if len(self.clip_ids) == 1:
            self.notes.append(
                "CIDEr-D is 0 for a single clip, whatever the caption: it weighs words by their "
                "rarity among the scored clips. Score all the clips together, which also gives "
                "intervals."
            )

    def add_cos(self, words: WordSettings) -> None:
        from syncap.metrics.cos import Cos

        sides = [side.distinct for side in (self.outputs, self.shuffled) if side]
        cos = Cos(words, self.references, *sides)
        self._add_controlled("cos", cos.score)
        self.signature["vectors"] = cos.vectors.name
        if cos.known_share < 0.5:
            self.notes.append(
                f"COS says little: {cos.vectors.name} has vectors for only "
                f"{cos.known_share:.0%} of the distinct content words."
            )

    def add_copied(self, exemplars: Sequence[str]) -> None:
        counts = copied_statistics(self.outputs.words, tokenized(exemplars))

        def share(sums: np.ndarray) -> np.ndarray:
            return sums[..., 0] / np.maximum(sums[..., 1], 1)

        self.statistics["copied"] = Statistic(self.outputs.clip_sums(counts), share)
        self.rows["copied"] = share(counts)

    def add_ted(
        self, trees: Sequence[str | None], exemplar_trees: Sequence[str | None], *names: str
    ) -> None:
        """The mean over all pairs, under each of `names`. A None is a sentence with no parse."""
        from syncap.metrics.ted import tree_distances

        both = enumerate(zip(trees, exemplar_trees, strict=True))
        pairs = {row: (ours, theirs) for row, (ours, theirs) in both if ours and theirs}
        sides = [[pair[side] for pair in pairs.values()] for side in (0, 1)]
        for name in names:
            distances = np.full(len(trees), np.nan)
            distances[list(pairs)] = tree_distances(sides[0], sides[1], name == "ted_strict")
            self._add_pooled(name, distances)
        if lost := len(trees) - len(pairs):
            self.notes.append(
                f"{METRICS[names[0]].label} leaves out {lost} of {len(trees)} pairs, whose output "
                "or exemplar has no parse: it is over-long, or the exemplar holds no word."
            )

    def add_diversity(self, training: Iterable[Sequence[str]]) -> None:
        """LSA and Self-CIDEr. `training`: each training clip's captions, for document frequencies.

        Where there are none the references serve, and the signature says so.
        """
        outputs = self.outputs
        if len(outputs.words) == len(self.clip_ids):
            self.notes.append("LSA and Self-CIDEr are left out: they need two outputs for a clip.")
            return
        kept = np.flatnonzero(outputs.draws() < diversity.MOST_OUTPUTS).tolist()
        if len(kept) < len(outputs.clip):
            outputs = Outputs([outputs.words[row] for row in kept], outputs.clip[kept])
            self.notes.append(
                f"Diversity is of each clip's first {diversity.MOST_OUTPUTS} outputs."
            )
        documents = Sentences.grouped(map(tokenized, training))
        cider = Cider(documents or self.references)
        lsa = diversity.lsa(outputs.distinct, outputs.repeats)
        self_cider = diversity.self_cider(outputs.distinct, outputs.repeats, cider)
        self.statistics["lsa"] = Statistic(_total_and_count(lsa))
        self.statistics["self_cider"] = Statistic(_total_and_count(self_cider))
        self.signature["self_cider_df"] = "train" if documents else "references"

    def add_match(self, match: Match | None) -> None:
        """`match` is None if it is turned off, or if there are no videos."""
        if match is None:
            if self.settings.match_frames:
                self.notes.append("Match is left out: it needs the clips' videos.")
            return
        clips = len(self.clip_ids)
        if lost := sum(key not in match.pictures for key in self.clip_ids):
            self.notes.append(
                f"Match leaves out {lost} of {clips} clips, whose video is missing or unreadable."
            )
        if lost < clips:
            self._add_controlled("match", lambda outputs: match.score(outputs, self.clip_ids))
            self.signature["match"] = f"{Path(match.judge.model).name}x{match.judge.frames}"

    def add_fluency(self, device: str) -> None:
        """`log_ppl` and `sense` on a sample that hashes of ids choose, alike for every system."""
        if not self.settings.fluency_sample:
            return
        from syncap.metrics.fluency import MOST_PIECES, Fluency

        rows = zip(self.outputs.clip.tolist(), self.outputs.draws().tolist(), strict=True)
        lots = [stable_number(self.settings.seed, self.clip_ids[clip], draw) for clip, draw in rows]
        sample = np.argsort(np.array(lots, np.uint64))[: self.settings.fluency_sample]
        part, sentences = self.settings.fluency_part(), [self.outputs.words[row] for row in sample]
        surprisals = Fluency(part, device).surprisals(list(map(detokenize, sentences)))
        scores, verdicts = np.full((2, len(lots)), np.nan)
        scores[sample] = ratio(surprisals)
        self._add_pooled("log_ppl", scores)
        self.signature["fluency"] = f"{Path(self.settings.fluency_model).name},n={len(sample)}"
        if lost := np.isnan(scores[sample]).sum():
            self.notes.append(
                f"log PPL leaves out {lost} of {len(sample)} sampled outputs, which are empty or "
                f"over {MOST_PIECES} word pieces long."
            )
        if (mark := mark_of(part)) is None:
            self.notes.append("Sense is left out: its mark holds only for bert-base-uncased.")
            return
        verdicts[sample] = sensible(sentences, surprisals, mark)
        self._add_pooled("sense", verdicts)
        self.signature["sense"] = f"{mark:g}"

    def summary(
        self, signature: Mapping[str, str], test_clips: int, seen_clips: int = 0
    ) -> dict[str, Any]:
        """The content of scores.json. Its signature begins with the caller's entries.

        `seen_clips` counts the test clips that the system left out, having been trained on them.
        """
        clips, outputs = len(self.clip_ids), len(self.outputs.words)
        partial = [f"The scores cover {clips} of {test_clips} clips."] if clips < test_clips else []
        if seen_clips:
            partial.append(
                f"The system was trained on {seen_clips} of the test clips, and they are left "
                "out. Compare it with another by `syncap score --against`, on the clips they share."
            )
        found = self._estimates(self.statistics)
        entries = {
            **signature,
            "clips": f"{clips}/{test_clips}",
            **({"seen": str(seen_clips)} if seen_clips else {}),
            "outputs": str(outputs),
            **self.signature,
            "bootstrap": str(self.settings.resamples),
            "seed": str(self.settings.seed),
            "syncap": __version__,
        }
        return {
            "scores": {name: score.value for name, score in found.items()},
            "intervals": {name: score.interval for name, score in found.items() if score.interval},
            "signature": "|".join(f"{key}:{value}" for key, value in entries.items()),
            "coverage": {
                "clips": clips,
                "test_clips": test_clips,
                "seen_clips": seen_clips,
                "outputs": outputs,
            },
            "notes": [*self.notes, *partial],
        }

    def compared_with(self, other: Scorecard) -> dict[str, Estimate]:
        """These scores less `other`'s, which are of the same clips, by a paired bootstrap."""
        shared = self.statistics.keys() & other.statistics.keys()
        return self._estimates(
            {key: self.statistics[key] - other.statistics[key] for key in shared}
        )

    def _estimates(self, statistics: Mapping[str, Statistic]) -> dict[str, Estimate]:
        ordered = {name: statistics[name] for name in METRICS if name in statistics}
        return estimate(ordered, self.settings.resamples, self.settings.seed) if ordered else {}

    def _add_corpus(
        self, name: str, statistics: np.ndarray, formula: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """A metric whose formula applies to sums over the corpus."""
        per_clip = self.outputs.clip_means(statistics)
        self.statistics[name] = Statistic(per_clip, lambda sums: 100 * formula(sums))
        self.rows[name] = 100 * formula(statistics)[self.outputs.of_row]

    def _add_mean(self, name: str, outputs: Outputs, scores: np.ndarray) -> None:
        """A mean over each clip's outputs, and then over the clips."""
        self.statistics[name] = Statistic(_total_and_count(outputs.clip_means(scores[:, None])))
        self.rows[name] = scores[outputs.of_row]

    def _add_pooled(self, name: str, scores: np.ndarray) -> None:
        """A mean over all the rows that have a score."""
        if not np.isnan(scores).all():
            self.statistics[name] = Statistic(self.outputs.clip_sums(_total_and_count(scores)))
        self.rows[name] = scores

    def _add_controlled(self, name: str, score: Callable[[Sentences], np.ndarray]) -> None:
        """A mean, the same with the videos shuffled, and their paired difference."""
        self._add_mean(name, self.outputs, score(self.outputs.distinct))
        if self.shuffled:
            control = f"{name}_shuffled"
            self._add_mean(control, self.shuffled, score(self.shuffled.distinct))
            self.statistics[f"{name}_gain"] = self.statistics[name] - self.statistics[control]


def _total_and_count(scores: np.ndarray) -> np.ndarray:
    """(n,) → (n, 2): the statistics of a mean that skips NaN."""
    return np.column_stack([np.nan_to_num(scores), ~np.isnan(scores)])
