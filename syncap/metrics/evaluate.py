"""The stages that score: every metric of one system, and the judges' of people's captions."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from syncap.errors import SyncapError
from syncap.metrics.outputs import tokenized
from syncap.metrics.people import people_card
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.settings import MetricSettings
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import read_split, read_table, stored_trees, table_stamp, write_table
from syncap.words.settings import WordSettings

if TYPE_CHECKING:
    from syncap.metrics.match import Match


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
    pictures: Path | None = None,
    device: str,
    out: Path,
) -> None:
    """Write scores.json, and rows.parquet with a row for each output, in the outputs' order.

    `outputs` and `exemplars` are parsed tables, and the `second_` ones are the same under another
    parser. `test_clips` is how many clips were annotated, before any were lost. `pictures` is
    the folder of the EmbedTestClips stage, if the run has one.
    """
    references, training = _captions(captions)
    table = read_table(outputs, ["clip_id", "exemplar", "caption", "shuffled", "pos", "tree"])
    seen_clips = table_stamp(table, outputs).get("seen_clips", 0)
    table = table.filter(
        pa.array([key in references for key in table["clip_id"].to_pylist()], "bool")
    )
    if not len(table) and seen_clips:
        raise SyncapError(
            f"There is nothing to score: the system was trained on {seen_clips} of the test clips, "
            "and no other is left. Test on other clips, or take it out of [run] systems."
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
    card.add_match(_match(settings, pictures, device))
    card.add_fluency(device)
    _write_scores(card.summary(signature, test_clips, seen_clips), out / "scores.json")

    columns = {name: table[name] for name in ("clip_id", "exemplar", "caption")}
    columns |= {name: pa.array(values, from_pandas=True) for name, values in card.rows.items()}
    columns |= _word_counts(card.outputs.words, rows["pos"], rows["exemplar"])
    write_table(pa.table(columns), out / "rows.parquet")


def evaluate_people(
    captions: Path,
    *,
    settings: MetricSettings,
    signature: Mapping[str, str],
    test_clips: int,
    pictures: Path | None = None,
    device: str,
    out: Path,
) -> None:
    """Write people.json: what the judges make of the test clips' own captions."""
    references = defaultdict(list)
    for row in read_split(captions, "test", ["clip_id", "text"]).to_pylist():
        references[row["clip_id"]].append(row["text"])
    if not references:
        raise SyncapError("No test clip has a caption to score. See the run's rejects.parquet.")
    card = people_card(references, settings)
    card.add_match(_match(settings, pictures, device))
    card.add_fluency(device)
    _write_scores(card.summary(signature, test_clips), out / "people.json")


def _match(settings: MetricSettings, pictures: Path | None, device: str) -> Match | None:
    if pictures is None:
        return None
    from syncap.metrics.match import Match, stored_pictures

    return Match(settings.match_judge(), stored_pictures(pictures), device)


def _write_scores(summary: Mapping[str, Any], path: Path) -> None:
    path.write_text(json.dumps({**summary, STAMP_KEY: stamp()}, indent=1, allow_nan=False))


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
