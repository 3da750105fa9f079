"""Exemplar sentences: a pool for each split, and each clip's draws from its pool."""

import html
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path

from syncap.corpora.annotation_files import TABLE_SUFFIXES, files_of
from syncap.corpora.annotations import SPLITS, Entry, tidy
from syncap.corpora.language import language_notes
from syncap.corpora.readers.table import CAPTION
from syncap.corpora.settings import DatasetSettings
from syncap.corpora.sheets import NoHeader, read_sheet
from syncap.corpora.splits import divide
from syncap.errors import SyncapError
from syncap.storage.digests import stable_number
from syncap.storage.rejects import Reject
from syncap.storage.text import content_suffix, read_lines
from syncap.syntax.tokens import tokenize

# A list's number, Flickr30k's `1.jpg#0` before a tab, or Conceptual Captions' address after one.
_LABEL = re.compile(r"^\s*\d+[.)]\s|^[^\s\d]*\d\S*\t|\thttps?://\S*$")


def draw_exemplars(
    entries: Sequence[Entry], settings: DatasetSettings, rejects: list[Reject], notes: list[str]
) -> dict[str, list[str]]:
    """Each clip's `settings.draws` exemplars, in draw order."""
    members = {split: [entry for entry in entries if entry.split == split] for split in SPLITS}
    if settings.exemplars:
        pools = _file_pools(settings, rejects, notes)
    else:
        notes.append("No exemplars are given, so the captions of each split's other clips serve.")
        pools = {split: _captions(clips) for split, clips in members.items()}
    drawn = {}
    for split, clips in members.items():
        for entry, texts in zip(clips, _draw(clips, pools[split], settings), strict=True):
            drawn[entry.clip_id] = texts
    if bare := [entry for entry in entries if not drawn[entry.clip_id]]:
        notes.append(
            f"Clips whose split has no other sentence: {len(bare):,}. They draw from the training "
            "captions."
        )
        pool = _captions(members["train"])
        for entry, texts in zip(bare, _draw(bare, pool, settings), strict=True):
            drawn[entry.clip_id] = texts or entry.captions[: settings.draws]
    if short := [texts for texts in drawn.values() if len(texts) < settings.draws]:
        notes.append(
            f"Clips with fewer than {settings.draws} sentences to draw from: {len(short):,}. "
            "Their exemplars repeat."
        )
        for texts in short:
            texts[:] = (texts * settings.draws)[: settings.draws]
    return drawn


def _captions(entries: Sequence[Entry]) -> list[str]:
    return list(dict.fromkeys(text for entry in entries for text in entry.captions))


def _draw(
    clips: Sequence[Entry], pool: Sequence[str], settings: DatasetSettings
) -> Iterator[list[str]]:
    """Consistent hashing: a clip takes the sentences that follow its own place on a ring.

    So no clip's draws depend on another clip, and a new sentence displaces at most one draw.
    A clip never draws a sentence twice, nor one of its own captions.
    """
    places = {text: stable_number(f"draw {settings.seed} {text}") for text in pool}
    ring = sorted(pool, key=places.__getitem__)
    for entry in clips:
        place, own = stable_number(f"draw {settings.seed} {entry.clip_id}"), set(entry.captions)
        first = bisect_left(ring, place, key=places.__getitem__)
        reach = min(settings.draws + len(own), len(ring))
        window = ring[first : first + reach]
        window += ring[: reach - len(window)]
        yield [text for text in window if text not in own][: settings.draws]


def _file_pools(
    settings: DatasetSettings, rejects: list[Reject], notes: list[str]
) -> dict[str, list[str]]:
    """Three pools that share no sentence, however it is cased, spaced or punctuated."""
    low, high = settings.exemplar_min_words, settings.exemplar_max_words
    by_tokens: dict[str, str] = {}
    lines = 0
    for path in settings.exemplars:
        for text in filter(None, map(tidy, _sentences(path))):
            lines += 1
            tokens = tokenize(text)
            if low <= len(tokens) <= high:
                by_tokens.setdefault(" ".join(tokens), html.unescape(text))
            else:
                reason = f"under {low} words" if len(tokens) < low else f"over {high} words"
                rejects.append(Reject("exemplar", "", reason, text[:200]))
    if len(by_tokens) < len(SPLITS):
        raise SyncapError(
            f"{', '.join(map(str, settings.exemplars))}: {len(by_tokens)} of {lines:,} lines are "
            f"distinct sentences of {low} to {high} words, and each of the three splits needs one. "
            "Add sentences, one a line, or set [dataset] exemplar_min_words and exemplar_max_words."
        )
    pools: dict[str, list[str]] = {split: [] for split in SPLITS}
    for key, split in divide(by_tokens, ("test", "val"), settings.seed).items():
        pools[split].append(by_tokens[key])
    sizes = ", ".join(f"{len(pool):,} {split}" for split, pool in pools.items())
    notes.append(f"{len(by_tokens):,} of {lines:,} exemplars are usable and distinct: {sizes}.")
    notes += language_notes(list(by_tokens.values()), "exemplars")
    return pools


def _sentences(path: Path) -> Iterator[str]:
    for file in files_of(path):
        if content_suffix(file) in TABLE_SUFFIXES:
            names = ("exemplar", "exemplars", *CAPTION)
            try:
                sheet = read_sheet(file, names)
            except NoHeader as error:
                raise SyncapError(
                    f"{error} Add that header, or give a .txt file with a sentence a line."
                ) from None
            columns = sheet.columns(*names)
            yield from (cells[column] for _, cells in sheet.rows for column in columns)
        else:
            yield from (_LABEL.sub("", line) for line in read_lines(file))
