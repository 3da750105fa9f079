"""Scoring users' files of outputs with the pipeline's metrics."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from syncap.errors import SyncapError
from syncap.metrics.files import References, Results, some
from syncap.metrics.outputs import tokenized
from syncap.metrics.people import people_card
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings
from syncap.progress import progress
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.settings import SyntaxSettings
from syncap.words.settings import WordSettings

if TYPE_CHECKING:
    from syncap.metrics.match import Match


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

    def score(self, results: Results, against: Results | None = None) -> dict[str, dict[str, Any]]:
        """What a run's scores.json would hold, under the key `results`.

        A second file adds `against` and `difference`, and a judge adds `people`.
        """
        files = {"results": results, "against": against} if against else {"results": results}
        shared = _shared_clips(results, against) if against else set(results.clip_ids)
        files = {role: file.only(shared) for role, file in files.items()}
        match = self._match(shared)
        cards = {role: self._measure(file, match) for role, file in files.items()}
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
        fluency = any("fluency" in card.signature for card in cards.values())
        if match or fluency:
            found["people"] = self._people(shared, match, fluency)
        return found

    def _match(self, clip_ids: Collection[str]) -> Match | None:
        if not (self.videos and self.metrics.match_frames):
            return None
        from syncap.metrics.match import Match, embedded_pictures

        judge, clips = self.metrics.match_judge(), self.references.footage(clip_ids, self.videos)
        return Match(judge, embedded_pictures(judge, clips, self.device), self.device)

    def _people(
        self, clip_ids: Collection[str], match: Match | None, fluency: bool
    ) -> dict[str, Any]:
        texts = {key: self.references.entries[key].captions for key in clip_ids}
        card = people_card(texts, self.metrics)
        card.add_match(match)
        if fluency:
            card.add_fluency(self.device)
        return self._summary(card)

    def _measure(self, results: Results, match: Match | None) -> Scorecard:
        entries = self.references.entries
        texts = {key: entry.captions for key, entry in entries.items()}
        card = Scorecard(results.clip_ids, results.captions, texts, self.metrics, results.shuffled)
        if results.exemplars:
            exemplars = tokenized(results.exemplars)
            self._add_ted(card, exemplars, self.syntax, "parser", "ted", "ted_strict")
            if self.second_parser:
                self._add_ted(card, exemplars, self.syntax.second(), "second_parser", "ted_second")
            card.add_copied(results.exemplars)
        if results.exemplars or len(results.clip_ids) > len(card.clip_ids):
            card.add_diversity(texts[key] for key in entries if entries[key].split == "train")
        if results.exemplars or self.everything or match:
            card.add_match(match)
        if results.exemplars or self.everything:
            card.add_cos(self.words)
            card.add_fluency(self.device)
        card.add_coco()
        return card

    def _add_ted(
        self,
        card: Scorecard,
        exemplars: list[tuple[str, ...]],
        syntax: SyntaxSettings,
        role: str,
        *names: str,
    ) -> None:
        from syncap.syntax.parsers import chunks, load_parser

        outputs = {words for words in card.outputs.words if len(words) <= MOST_WORDS}
        usable = {words for words in exemplars if 0 < len(words) <= syntax.max_words}
        parser = load_parser(syntax, self.device)
        trees: dict[Sequence[str], str] = {}
        with progress(None, "Parsing", "sentences", len(outputs | usable)) as bar:
            for chunk in chunks(sorted(outputs | usable, key=lambda words: (len(words), words))):
                trees.update(zip(chunk, map(str, parser.parse(chunk)), strict=True))
                bar.update(len(chunk))
        theirs = [trees[words] if words in usable else None for words in exemplars]
        card.add_ted([trees.get(words) for words in card.outputs.words], theirs, *names)
        card.signature[role] = syntax.identity()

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
    paired = first.compared_with(second)
    return {
        "scores": {name: found.value for name, found in paired.items()},
        "intervals": {name: found.interval for name, found in paired.items() if found.interval},
        "p_values": {name: found.p_value for name, found in paired.items() if found.interval},
        "notes": ["The first file less the second; p is of a two-sided paired bootstrap."],
    }


def _draws(results: Results) -> list[tuple[str, tuple[str, ...]]]:
    return sorted(zip(results.clip_ids, tokenized(results.exemplars or ()), strict=True))
