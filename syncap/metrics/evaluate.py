"""The Evaluate stage: every metric of one system, from the pipeline's tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from syncap.errors import SyncapError
from syncap.metrics.outputs import tokenized
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import read_table, stored_trees, write_table
from syncap.words.settings import WordSettings


def evaluate(
    outputs: Path,
    captions: Path,
    exemplars: Path,
    *,
    settings: MetricSettings,
    words: WordSettings,
    signature: Mapping[str, str],
    test_clips: int,
    second_outputs: Path | None = None,
    second_exemplars: Path | None = None,
    device: str,
    out: Path,
) -> None:
    """Write scores.json, and rows.parquet with a row for each output, in the outputs' order.

    `outputs` and `exemplars` are parsed tables, and the `second_` ones are the same under another
    parser. `test_clips` is how many clips were annotated, before any were lost.
    """
    references, training = _captions(captions)
    table = read_table(outputs, ["clip_id", "exemplar", "caption", "shuffled", "pos", "tree"])
    table = table.filter(
        pa.array([key in references for key in table["clip_id"].to_pylist()], "bool")
    )
    if not len(table):
        raise SyncapError(
            "There is nothing to score: no test clip has both an output and a reference. "
            "The run's rejects.parquet says why clips were lost."
        )
    rows = table.to_pydict()
    texts = [caption or "" for caption in rows["caption"]]
    shuffled = [caption or "" for caption in rows["shuffled"]]
    card = Scorecard(rows["clip_id"], texts, references, settings, shuffled)
    exemplar_trees = _trees(exemplars, "text", rows["exemplar"])
    card.add_ted(rows["tree"], exemplar_trees, "ted", "ted_strict")
    if second_outputs and second_exemplars:
        card.add_ted(
            _trees(second_outputs, "caption", rows["caption"]),
            _trees(second_exemplars, "text", rows["exemplar"]),
            "ted_second",
        )
    card.add_cos(words)
    card.add_copied(rows["exemplar"])
    card.add_diversity(training)
    card.add_coco()
    card.add_fluency(device)

    scores = {**card.summary(signature, test_clips), STAMP_KEY: stamp()}
    (out / "scores.json").write_text(json.dumps(scores, indent=1, allow_nan=False))

    columns = {name: table[name] for name in ("clip_id", "exemplar", "caption")}
    columns |= {name: pa.array(values, from_pandas=True) for name, values in card.rows.items()}
    columns |= _word_counts(card.outputs.words, rows["pos"], rows["exemplar"])
    write_table(pa.table(columns), out / "rows.parquet")


def _captions(path: Path) -> tuple[dict[str, list[str]], list[list[str]]]:
    """Every clip's captions by its id, and those of each training clip."""
    columns = read_table(path, ["clip_id", "split", "text"]).to_pydict()
    texts = defaultdict(list)
    training = {}
    for key, split, text in zip(columns["clip_id"], columns["split"], columns["text"], strict=True):
        texts[key].append(text)
        if split == "train":
            training[key] = texts[key]
    return dict(texts), list(training.values())


def _trees(path: Path, column: str, texts: Sequence[str]) -> list[str | None]:
    """The tree of each of `texts` in a parsed table, or None where the parser rejected it."""
    return list(map(stored_trees(path, column, texts).get, texts))


def _word_counts(
    outputs: Sequence[Sequence[str]], tags: Sequence[Sequence[str] | None], exemplars: Sequence[str]
) -> dict[str, list[int]]:
    """The axes of the SCVC paper's Figure 5: lengths, and numbers of distinct nouns and verbs."""

    def distinct(prefix: str) -> list[int]:
        return [
            len({word for word, tag in zip(words, pos or (), strict=False) if tag[:2] == prefix})
            for words, pos in zip(outputs, tags, strict=True)
        ]

    return {
        "exemplar_length": [len(words) for words in tokenized(exemplars)],
        "length": [len(words) for words in outputs],
        "nouns": distinct("NN"),
        "verbs": distinct("VB"),
    }
