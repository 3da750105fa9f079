"""The words, characters, tags and syntax tokens that a model knows, from training data only."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors import SafetensorError
from safetensors.numpy import load, save

from syncap.errors import SyncapError
from syncap.storage.provenance import RESTORE, STAMP_KEY, read_json, stamp
from syncap.storage.tables import read_split, read_table, write_table
from syncap.words.settings import WordSettings
from syncap.words.vectors import load_vectors

SPECIALS = ("<pad>", "<start>", "<end>", "<unknown>")
"""In the order of the ids in `syncap.models.interface`."""
_UNKNOWN = SPECIALS.index("<unknown>")
_KINDS = ("words", "characters", "tags", "syntax")
_POS_WORDS = pa.schema({"pos": "string", "word": "string", "count": "i8", "caption_count": "i8"})
_LEAST_TAG_SHARE = 0.05
"""A word joins a tag's pool only with this share of its uses: the rest are mostly parser slips."""


class Symbols:
    """Strings numbered from 0, the specials first."""

    def __init__(self, items: Iterable[str]) -> None:
        self.items = tuple(items)
        self.index = {item: n for n, item in enumerate(self.items) if n >= len(SPECIALS)}

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, number: int) -> str:
        return self.items[number]

    def __contains__(self, item: str) -> bool:
        return item in self.index

    def ids(self, items: Iterable[str]) -> list[int]:
        return [self.index.get(item, _UNKNOWN) for item in items]


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The captions' words come first, the commonest first; then those that exemplars add."""

    words: Symbols
    characters: Symbols
    tags: Symbols
    syntax: Symbols
    caption_words: int
    """How many ids the specials and the captions' words take."""
    pos_words: pa.Table
    """Columns pos, word, count, and caption_count, which leaves the exemplars out."""
    vectors: np.ndarray
    """(words, width) float32; zeros for the specials and for words that have no vector."""

    def pools(self, column: str = "count") -> dict[str, dict[str, int]]:
        """Each tag's words with their `count` or `caption_count`, the commonest overall first."""
        pools = defaultdict[str, dict[str, int]](dict)
        for row in self.pos_words.to_pylist():
            if row[column] and row["word"] in self.words:
                pools[row["pos"]][row["word"]] = row[column]
        return dict(pools)

    def of_captions(self) -> Vocabulary:
        """Without the exemplars' words, which only slow a system that never meets an exemplar."""
        size = self.caption_words
        return replace(self, words=Symbols(self.words.items[:size]), vectors=self.vectors[:size])

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        lists = {kind: getattr(self, kind).items for kind in _KINDS}
        content = {STAMP_KEY: stamp(), "caption_words": self.caption_words, **lists}
        (folder / "vocabulary.json").write_text(json.dumps(content))
        write_table(self.pos_words, folder / "pos_words.parquet")
        vectors = save({"vectors": self.vectors.astype(np.float16)})
        (folder / "vectors.safetensors").write_bytes(vectors)

    @classmethod
    def load(cls, folder: Path) -> Vocabulary:
        """Read what `build_vocabulary` wrote, or the vocabulary of a model folder."""
        content = read_json(folder / "vocabulary.json", "caption_words", *_KINDS)
        try:
            vectors = load((path := folder / "vectors.safetensors").read_bytes())["vectors"]
        except (OSError, SafetensorError) as error:
            raise SyncapError(f"Can't read {path}: {error}. {RESTORE}") from error
        return cls(
            **{kind: Symbols(content[kind]) for kind in _KINDS},
            caption_words=content["caption_words"],
            pos_words=read_table(folder / "pos_words.parquet"),
            vectors=vectors.astype(np.float32),
        )


def build_vocabulary(captions: Path, exemplars: Path, settings: WordSettings, out: Path) -> None:
    """Count the training captions, and each distinct training exemplar once."""
    columns = ["text", "tokens", "pos", "syntax_tokens"]
    said, drawn = (read_split(path, "train", columns) for path in (captions, exemplars))
    numbered = drawn.select(["text"]).append_column("row", pa.array(range(len(drawn)), pa.int64()))
    drawn = drawn.take(numbered.group_by("text").aggregate([("row", "min")])["row_min"])

    in_captions = _tagged_words(said)
    in_all = in_captions + _tagged_words(drawn)
    caption_counts, counts = _totals(in_captions, 1), _totals(in_all, 1)
    first = _ranked(caption_counts, settings.min_count)
    if not first:
        raise SyncapError(
            f"No word stands {settings.min_count} times in the {len(said)} training captions. "
            "Add captions, or lower [words] min_count."
        )
    words = list(dict.fromkeys([*first, *_ranked(counts, settings.min_count)]))
    syntax = {
        token
        for table in (said, drawn)
        for token in pc.list_flatten(table["syntax_tokens"]).unique().to_pylist()
    }
    pooled = [
        {"pos": tag, "word": word, "count": count, "caption_count": in_captions[tag, word]}
        for (tag, word), count in sorted(in_all.items(), key=lambda x: (x[0][0], -x[1], x[0][1]))
        if count >= max(settings.pool_min_count, _LEAST_TAG_SHARE * counts[word])
    ]
    found = load_vectors(settings, words)
    vectors = np.zeros((len(SPECIALS) + len(words), found.matrix.shape[1]), np.float32)
    for number, word in enumerate(words, len(SPECIALS)):
        if word in found.index:
            vectors[number] = found.matrix[found.index[word]]
    Vocabulary(
        words=Symbols([*SPECIALS, *words]),
        characters=Symbols([*SPECIALS, *sorted(set("".join(words)))]),
        tags=Symbols([*SPECIALS, *sorted(_totals(in_all, 0))]),
        syntax=Symbols([*SPECIALS, *sorted(syntax)]),
        caption_words=len(SPECIALS) + len(first),
        pos_words=pa.Table.from_pylist(pooled, _POS_WORDS),
        vectors=vectors,
    ).save(out)


def _tagged_words(table: pa.Table) -> Counter[tuple[str, str]]:
    pairs = pa.table({name: pc.list_flatten(table[name]) for name in ("pos", "tokens")})
    rows = pairs.group_by(["pos", "tokens"]).aggregate([([], "count_all")]).to_pylist()
    return Counter({(row["pos"], row["tokens"]): row["count_all"] for row in rows})


def _totals(pairs: Counter[tuple[str, str]], side: int) -> Counter[str]:
    totals = Counter[str]()
    for pair, count in pairs.items():
        totals[pair[side]] += count
    return totals


def _ranked(counts: Counter[str], least: int) -> list[str]:
    return sorted((w for w in counts if counts[w] >= least), key=lambda w: (-counts[w], w))
