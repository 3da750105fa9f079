"""Scoring users' files of outputs with the pipeline's metrics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from syncap.errors import SyncapError
from syncap.metrics.bootstrap import as_json, estimate_differences
from syncap.metrics.files import References, Results, some
from syncap.metrics.registry import JUDGES, METRICS
from syncap.metrics.scorecard import Scorecard, TreePairs
from syncap.metrics.sentences import tokenized
from syncap.metrics.settings import MetricSettings
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.parsers import chunks_to_parse, load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.words.settings import WordSettings

Pictures = dict[str, np.ndarray] | None


@dataclass(frozen=True)
class Scoring:
    """Outputs with exemplars get every metric; others get the COCO metrics, unless `everything`."""

    references: References
    metrics: MetricSettings
    words: WordSettings
    syntax: SyntaxSettings
    second_parser: bool
    everything: bool
    device: str
    videos: Sequence[Path] = ()
    """Folders or files. With them, any outputs get `match`."""
    pictures: Pictures = None
    """Those that a run has made already, which serve if there are no `videos`."""

    def score(self, results: Results, against: Results | None = None) -> dict[str, dict[str, Any]]:
        """What a run's scores.json would hold, under the key `results`.

        A second file adds `against` and `difference`, and a judge adds `people`.
        """
        files = {"results": results, "against": against} if against else {"results": results}
        shared = _shared_clips(results, against) if against else set(results.clip_ids)
        files = {role: file.only(shared) for role, file in files.items()}
        pictures = self._pictures(shared)
        cards = {role: self._measure(file, pictures) for role, file in files.items()}
        found = {role: self._summary(card, files[role].seen_clips) for role, card in cards.items()}
        if against:
            found["difference"] = difference = _difference(*cards.values())
            first, second = files.values()
            if first.exemplars and second.exemplars and _draws(first) != _draws(second):
                difference["notes"].append(
                    "The files' exemplars differ, which moves their scores too."
                )
            if first.seen_clips or second.seen_clips:
                difference["notes"].append(
                    f"Both files are scored on the {len(shared)} clips that they share."
                )
        fluency = max(card.fluency_sample for card in cards.values())
        if pictures is not None or fluency:
            texts = {key: self.references.entries[key].captions for key in shared}
            settings = replace(self.metrics, fluency_sample=fluency)
            people = Scorecard.of_people(texts, settings, pictures=pictures, device=self.device)
            found["people"] = self._summary(people.measure(JUDGES))
        return found

    def _pictures(self, clip_ids: Collection[str]) -> Pictures:
        if not (self.videos and self.metrics.match_frames):
            return self.pictures
        from syncap.metrics.match import embedded_pictures  # It imports torch.

        clips = self.references.footage(clip_ids, self.videos)
        return embedded_pictures(self.metrics.match_judge(), clips, self.device)

    def _measure(self, results: Results, pictures: Pictures) -> Scorecard:
        entries, everything = self.references.entries, results.exemplars or self.everything
        parsers = {"parser": self.syntax} if results.exemplars else {}
        if parsers and self.second_parser:
            parsers["second_parser"] = self.syntax.second()
        card = Scorecard(
            results.clip_ids,
            results.captions,
            {key: entry.captions for key, entry in entries.items()},
            self.metrics if everything else replace(self.metrics, fluency_sample=0),
            shuffled=results.shuffled,
            exemplars=results.exemplars,
            trees=self._trees(results, parsers.get("parser")),
            second_trees=self._trees(results, parsers.get("second_parser")),
            training=[entry.captions for entry in entries.values() if entry.split == "train"],
            vectors=self.words if everything else None,
            pictures=pictures,
            device=self.device,
        )
        card.signature |= {role: syntax.identity() for role, syntax in parsers.items()}
        return card.measure()

    def _trees(self, results: Results, syntax: SyntaxSettings | None) -> TreePairs:
        if not syntax:
            return ()
        outputs, exemplars = tokenized(results.captions), tokenized(results.exemplars or ())
        usable = {words for words in exemplars if 0 < len(words) <= syntax.max_words}
        sentences = usable | {words for words in outputs if len(words) <= MOST_WORDS}
        parser = load_parser(syntax, self.device)
        trees: dict[Sequence[str], str] = {}
        for chunk in chunks_to_parse(sentences):
            trees.update(zip(chunk, map(str, parser.parse(chunk)), strict=True))
        return [
            (trees.get(ours), trees[theirs] if theirs in usable else None)
            for ours, theirs in zip(outputs, exemplars, strict=True)
        ]

    def _summary(self, card: Scorecard, seen_clips: int = 0) -> dict[str, Any]:
        expected = self.references.expected(card.clip_ids)
        if missing := sorted(set(expected) - set(card.clip_ids)):
            card.notes.append(f"Ids with references are missing from the outputs: {some(missing)}.")
        return card.summary({}, len(expected), seen_clips)


def _shared_clips(first: Results, second: Results) -> set[str]:
    """The clips of a paired test. A file may lack only as many as its system was trained on."""
    for one, other in ((first, second), (second, first)):
        absent = sorted(set(one.clip_ids) - set(other.clip_ids))
        if len(absent) > other.seen_clips:
            raise SyncapError(
                f"A paired test needs the same clips in both files, and {other.path} lacks "
                f"{some(absent)}. Add them there, or remove them from {one.path}."
            )
    if not (shared := set(first.clip_ids) & set(second.clip_ids)):
        raise SyncapError(f"{first.path} and {second.path} share no clip. Test on other clips.")
    return shared


def _difference(first: Scorecard, second: Scorecard) -> dict[str, Any]:
    """The first's scores less the second's, with p-values."""
    shared = [name for name in METRICS if name in first.statistics.keys() & second.statistics]
    differences = {name: first.statistics[name] - second.statistics[name] for name in shared}
    paired = estimate_differences(differences, first.settings.resamples, first.settings.seed)
    return {
        **as_json(paired),
        "p_values": {name: found.p_value for name, found in paired.items() if found.interval},
        "notes": ["The first file less the second; p is of a two-sided paired bootstrap."],
    }


def _draws(results: Results) -> list[tuple[str, tuple[str, ...]]]:
    return sorted(zip(results.clip_ids, tokenized(results.exemplars or ()), strict=True))
