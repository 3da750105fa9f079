"""Scoring users' files of outputs with the pipeline's metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from syncap.errors import SyncapError
from syncap.metrics.files import References, Results, some
from syncap.metrics.outputs import tokenized
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings
from syncap.progress import progress
from syncap.syntax.card import MOST_WORDS
from syncap.syntax.settings import SyntaxSettings
from syncap.words.settings import WordSettings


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

    def score(self, results: Results) -> dict[str, Any]:
        """What a run's scores.json would hold."""
        return self._summary(self._measure(results))

    def compare(self, first: Results, second: Results) -> list[dict[str, Any]]:
        """Both files' scores, and then the first's less the second's, with p-values."""
        for one, other in ((first, second), (second, first)):
            if absent := sorted(set(one.clip_ids) - set(other.clip_ids)):
                raise SyncapError(
                    f"A paired test needs the same clips in both files, and {other.path} lacks "
                    f"{some(absent)}. Add them there, or remove them from {one.path}."
                )
        cards = self._measure(first), self._measure(second)
        paired = cards[0].compared_with(cards[1])
        difference: dict[str, Any] = {
            "scores": {name: found.value for name, found in paired.items()},
            "intervals": {name: found.interval for name, found in paired.items() if found.interval},
            "p_values": {name: found.p_value for name, found in paired.items() if found.interval},
            "notes": ["The first file less the second; p is of a two-sided paired bootstrap."],
        }
        if first.exemplars and second.exemplars and _draws(first) != _draws(second):
            difference["notes"].append("The files' exemplars differ, which moves their scores too.")
        return [*map(self._summary, cards), difference]

    def _measure(self, results: Results) -> Scorecard:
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

    def _summary(self, card: Scorecard) -> dict[str, Any]:
        expected = self.references.expected(card.clip_ids)
        if missing := sorted(set(expected) - set(card.clip_ids)):
            card.notes.append(f"Ids with references are missing from the outputs: {some(missing)}.")
        return card.summary({}, len(expected))


def _draws(results: Results) -> list[tuple[str, tuple[str, ...]]]:
    return sorted(zip(results.clip_ids, tokenized(results.exemplars or ()), strict=True))
