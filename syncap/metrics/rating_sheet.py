"""A blind sheet for people to rate, and its key (SCVC §4.5.3)."""

import csv
import io
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from syncap.corpora.jsonfiles import read_json
from syncap.errors import SyncapError, suggest
from syncap.metrics.names import ASPECTS
from syncap.storage.atomic import atomic
from syncap.storage.digests import digest, file_digest, stable_number
from syncap.storage.provenance import STAMP_KEY, stamp
from syncap.storage.tables import read_table
from syncap.syntax.tokens import detokenize, tokenize

SHEET, KEY = "ratings-sheet.csv", "ratings-key.json"

_Draw = tuple[str, str, int]
"""A clip, an exemplar, and how many times the clip has drawn that exemplar before."""


def export_sheet(run: Path, systems: Sequence[str], count: int, seed: int, folder: Path) -> int:
    """Write the sheet and its key into `folder`, and return the number of rows to rate.

    Every system gives its captions for the same `count` draws. Where several wrote the same
    caption it is rated once, for all of them.
    """
    files = _output_files(run, systems)
    captions = {system: _captions(path) for system, path in files.items()}
    shared = set.intersection(*(set(by_draw) for by_draw in captions.values()))
    if not shared:
        raise SyncapError(
            f"The systems of {run} have no clip and exemplar in common. Choose some with --systems."
        )
    items: dict[str, dict[str, Any]] = {}
    for draw in sorted(shared, key=lambda draw: stable_number(seed, *draw))[:count]:
        for system, by_draw in captions.items():
            # One spelling for all, so that capitals and punctuation give no system away.
            caption = detokenize(tokenize(by_draw[draw]))
            item = {"clip_id": draw[0], "exemplar": draw[1], "caption": caption, "systems": []}
            # The letter keeps spreadsheets from reading the name as a number.
            items.setdefault(f"r{digest(seed, draw, caption)[:10]}", item)["systems"].append(system)
    items = dict(sorted(items.items()))

    sheet = _sheet(items, run).encode("utf-8-sig")
    if (folder / SHEET).exists() and (folder / SHEET).read_bytes() != sheet:
        raise SyncapError(
            f"{folder / SHEET} exists with other content, and may hold ratings. Move it and "
            f"{KEY} away, or choose another folder with --out."
        )
    if (folder / KEY).exists() and _items_of(folder / KEY) != items:
        raise SyncapError(
            f"{folder / KEY} is the key of another sheet, whose ratings can't be scored without "
            "it. Move it away, or choose another folder with --out."
        )
    outputs = {system: file_digest(path) for system, path in files.items()}
    key = json.dumps({"items": items, "outputs": outputs, STAMP_KEY: stamp()}, indent=1).encode()
    for name, content in ((KEY, key), (SHEET, sheet)):
        with atomic(folder / name) as draft:
            draft.write_bytes(content)
    return len(items)


def _items_of(key: Path) -> Any:
    """The items of an earlier key, or None if the file is something else."""
    earlier = read_json(key)
    return earlier.get("items") if isinstance(earlier, dict) else None


def _output_files(run: Path, systems: Sequence[str]) -> dict[str, Path]:
    files = {path.stem: path for path in sorted((run / "outputs").glob("*.parquet"))}
    if not files:
        raise SyncapError(
            f"{run} has no outputs/<system>.parquet. Name a run that has finished Generate, such "
            "as data/runs/demo."
        )
    for system in systems:
        if system not in files:
            raise SyncapError(f"{run} has no outputs of '{system}'. {suggest(system, files)}")
    return {system: files[system] for system in systems or files}


def _captions(path: Path) -> dict[_Draw, str]:
    seen: Counter[tuple[str, str]] = Counter()
    captions = {}
    for row in read_table(path, ["clip_id", "exemplar", "caption"]).to_pylist():
        pair = row["clip_id"], row["exemplar"]
        captions[*pair, seen[pair]] = row["caption"] or ""
        seen[pair] += 1
    return captions


def _sheet(items: dict[str, dict[str, Any]], run: Path) -> str:
    rows = read_table(run / "clips.parquet", ["clip_id", "video", "start", "end"]).to_pylist()
    clips = {clip["clip_id"]: clip for clip in rows}
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(["item", "video", "start", "end", "exemplar", "caption", *ASPECTS])
    for name, item in items.items():
        if (clip := clips.get(item["clip_id"])) is None:
            raise SyncapError(
                f"{run}: the outputs name the clip '{item['clip_id']}', which clips.parquet "
                "lacks. Run RunAll to bring them up to date."
            )
        video = clip["video"] or clip["clip_id"]
        cells = [name, video, clip["start"], clip["end"], item["exemplar"], item["caption"]]
        writer.writerow([*map(as_text, cells), *[None] * len(ASPECTS)])
    return text.getvalue()


def as_text(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
