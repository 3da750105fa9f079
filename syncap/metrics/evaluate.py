"""The Evaluate stage, which scores a system, and EvaluatePeople, which scores the references."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from syncap.errors import SyncapError
from syncap.metrics.comparison import write_statistics
from syncap.metrics.registry import JUDGES
from syncap.metrics.scorecard import Scorecard, TreePairs
from syncap.metrics.sentences import tokenized
from syncap.metrics.settings import MetricSettings
from syncap.storage.features import FeatureFile
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import read_split, read_table, stored_trees, table_stamp, write_table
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
    pictures: Path | None = None,
    notes: Sequence[str] = (),
    device: str,
    out: Path,
) -> None:
    """Write scores.json, each clip's statistics, and rows.parquet with a row for each output.

    `outputs` and `exemplars` are parsed tables, and the `second_` ones are the same under another
    parser. `test_clips` is how many clips were annotated, before any were lost. `pictures` is
    the folder of the EmbedTestClips stage, if the run has one. `notes` are about the system.
    """
    references = clip_captions(captions)
    table = read_table(outputs, ["clip_id", "exemplar", "caption", "shuffled", "pos"])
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
    card = Scorecard(
        rows["clip_id"],
        [caption or "" for caption in rows["caption"]],
        references,
        settings,
        shuffled=[caption or "" for caption in rows["shuffled"]],
        exemplars=rows["exemplar"],
        trees=_trees(rows, outputs, exemplars),
        second_trees=_trees(rows, second_outputs, second_exemplars),
        training=list(clip_captions(captions, "train").values()),
        vectors=words,
        pictures=stored_pictures(pictures),
        device=device,
    ).measure()
    card.notes += notes
    write_statistics(card, out)
    _write_scores(card, out / "scores.json", signature, test_clips, seen_clips)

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
    split: str = "test",
    device: str,
    out: Path,
) -> None:
    """Write people.json: what the judges make of the test clips' own captions."""
    if not (references := clip_captions(captions, split)):
        raise SyncapError(f"No {split} clip has a caption to score. See the run's rejects.parquet.")
    inputs = {"pictures": stored_pictures(pictures), "device": device}
    card = Scorecard.of_people(references, settings, **inputs).measure(JUDGES)
    _write_scores(card, out / "people.json", signature, test_clips)


def clip_captions(path: Path, split: str | None = None) -> dict[str, list[str]]:
    """Each clip's captions in a captions table, or in one split of it."""
    columns = ["clip_id", "text"]
    table = read_split(path, split, columns) if split else read_table(path, columns)
    texts: dict[str, list[str]] = {}
    for clip_id, text in zip(*table.to_pydict().values(), strict=True):
        texts.setdefault(clip_id, []).append(text)
    return texts


def stored_pictures(folder: Path | None) -> dict[str, np.ndarray] | None:
    """The mean pictures of an EmbedTestClips stage. It writes no file if it could read no clip."""
    if not (folder and (folder / "match.h5").exists()):
        return {} if folder else None
    with closing(FeatureFile(folder / "match.h5")) as file:
        return {key: file.read(key)[0][0] for key in file.keys()}  # noqa: SIM118


def _write_scores(card: Scorecard, path: Path, *facts: Any) -> None:
    if card.pictures is None and card.settings.match_frames:
        card.notes.append("Match is left out: it needs the clips' videos.")
    content = card.summary(*facts) | {STAMP_KEY: stamp()}
    path.write_text(json.dumps(content, indent=1, allow_nan=False))


def _trees(
    rows: Mapping[str, list[str]], outputs: Path | None, exemplars: Path | None
) -> TreePairs:
    if not (outputs and exemplars):
        return ()
    ours = stored_trees(outputs, "caption", rows["caption"])
    theirs = stored_trees(exemplars, "text", rows["exemplar"])
    return list(zip(map(ours.get, rows["caption"]), map(theirs.get, rows["exemplar"]), strict=True))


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
