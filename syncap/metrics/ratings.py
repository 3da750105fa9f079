"""People's ratings (SCVC §4.5.3): a blind sheet with its key, and the filled sheets' means."""

import csv
import io
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from syncap.corpora.jsonfiles import read_json, read_json_text
from syncap.corpora.sheets import NO_VALUE, read_sheet
from syncap.errors import SyncapError, suggest
from syncap.metrics.bootstrap import Statistic, as_json, estimate
from syncap.metrics.registry import ASPECTS
from syncap.metrics.settings import MetricSettings
from syncap.storage.atomic import atomic
from syncap.storage.digests import digest, file_digest, stable_number
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp
from syncap.storage.tables import read_table
from syncap.syntax.tokens import detokenize, tokenize

SHEET, KEY, RATINGS = "ratings-sheet.csv", "ratings-key.json", "ratings.json"

_Draw = tuple[str, str, int]
"""A clip, an exemplar, and how many times the clip has drawn that exemplar before."""
_GRADES = (0.0, 0.5, 1.0)


def export_sheet(
    run: Path, systems: Sequence[str], count: int, seed: int, folder: Path, overwrite: bool
) -> int:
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
    if not overwrite and (folder / SHEET).exists() and (folder / SHEET).read_bytes() != sheet:
        raise SyncapError(
            f"{folder / SHEET} exists with other content, and may hold ratings. Move it and "
            f"{KEY} away, choose another folder with --out, or add --overwrite."
        )
    earlier = (
        read_json(folder / KEY) if not overwrite and (folder / KEY).exists() else {"items": items}
    )
    if not isinstance(earlier, dict) or earlier.get("items") != items:
        raise SyncapError(
            f"{folder / KEY} is the key of another sheet, whose ratings can't be scored without "
            "it. Move it away, choose another folder with --out, or add --overwrite."
        )
    outputs = {system: file_digest(path) for system, path in files.items()}
    key = json.dumps({"items": items, "outputs": outputs, STAMP_KEY: stamp()}, indent=1).encode()
    for name, content in ((KEY, key), (SHEET, sheet)):
        with atomic(folder / name) as draft:
            draft.write_bytes(content)
    return len(items)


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


def score_sheets(run: Path, sheets: Sequence[Path], key: Path, overwrite: bool) -> dict[str, Any]:
    """Each system's mean ratings, with intervals over clips. They are saved in the run too."""
    if not (run / "outputs").is_dir():
        raise SyncapError(f"{run} is not a run with outputs. Name the run that was exported.")
    items, outputs = _read_key(key)
    if len({path.resolve() for path in sheets}) < len(sheets):
        raise SyncapError("A sheet is named twice. Name each rater's sheet once.")
    clips = {clip: at for at, clip in enumerate(sorted({clip for clip, _ in items.values()}))}
    sums = {system: np.zeros((len(ASPECTS), len(clips), 2)) for system in outputs}
    notes = []
    for path in sheets:
        grades = _read_grades(path, items, key)
        for (item, aspect), grade in grades.items():
            clip, systems = items[item]
            for system in systems:
                sums[system][aspect, clips[clip]] += grade, 1
        if blank := len(items) * len(ASPECTS) - len(grades):
            notes.append(f"{path.name} leaves {blank} of {len(items) * len(ASPECTS)} ratings out.")

    table: dict[str, Any] = {"scores": {}, "intervals": {}, "counts": {}}
    defaults = MetricSettings()
    for system, by_aspect in sums.items():
        counts = dict(zip(ASPECTS, by_aspect[..., 1].sum(axis=1).astype(int).tolist(), strict=True))
        statistics = dict(zip(ASPECTS, map(Statistic, by_aspect), strict=True))
        found = estimate(statistics, defaults.resamples, defaults.seed)
        rated = {aspect: found[aspect] for aspect in ASPECTS if counts[aspect]}
        for part, values in (as_json(rated) | {"counts": counts}).items():
            table[part][system] = values
        current = run / "outputs" / f"{system}.parquet"
        if not current.is_file() or file_digest(current) != outputs[system]:
            notes.append(f"The outputs of {system} have changed since they were rated.")
    table |= {"raters": len(sheets), "notes": notes, "outputs": outputs, STAMP_KEY: stamp()}
    path, text = run / RATINGS, json.dumps(table, indent=1)
    if not overwrite and path.exists() and path.read_bytes() != text.encode():
        raise SyncapError(f"{path} holds other ratings. Move it away, or add --overwrite.")
    with atomic(path) as draft:
        draft.write_text(text)
    return table


def _read_key(path: Path) -> tuple[dict[str, tuple[str, list[str]]], dict[str, str]]:
    """Each item's clip and systems, and the digest of each system's outputs."""
    if not path.is_file():
        raise SyncapError(f"There is no key {path}. Name the one that export wrote, with --key.")
    try:
        key = json.loads(read_json_text(path))
        read_stamp(key[STAMP_KEY], path)
        items = {name: (item["clip_id"], item["systems"]) for name, item in key["items"].items()}
        return items, key["outputs"]
    except ValueError, LookupError, TypeError, AttributeError, RecursionError:
        raise SyncapError(
            f"{path} is not a key that `syncap ratings export` wrote. Name that one with --key."
        ) from None


def _read_grades(
    path: Path, items: Mapping[str, object], key: Path
) -> dict[tuple[str, int], float]:
    """One rater's grades, by item and the aspect's number. A blank or `n/a` is no grade."""
    sheet = read_sheet(path, *([name] for name in ("item", *ASPECTS)))
    columns = [sheet.column(name) or 0 for name in ("item", *ASPECTS)]
    grades = {}
    first_rows: dict[str, int] = {}
    for number, cells in sheet.rows:
        item, *typed = (cells[column].lower() for column in columns)
        if NO_VALUE.issuperset(typed):
            continue
        if item not in items:
            raise sheet.fault(
                number,
                f"the item '{item}' is not in {key}. Remove the row if it is not a rated caption, "
                "or name this sheet's key with --key.",
            )
        if first_rows.setdefault(item, number) != number:
            raise sheet.fault(
                number,
                f"the item '{item}' is rated in row {first_rows[item]} too. "
                "Give each rater a sheet of their own.",
            )
        for aspect, (name, text) in enumerate(zip(ASPECTS, typed, strict=True)):
            if text not in NO_VALUE:
                if (grade := _grade(text)) not in _GRADES:
                    raise sheet.fault(number, f"{name} is '{text}'. Write 0, 0.5 or 1, or nothing.")
                grades[item, aspect] = grade
    if not grades:
        raise SyncapError(
            f"{path} holds no ratings. Fill in {', '.join(ASPECTS)} with 0, 0.5 or 1."
        )
    return grades


def _grade(text: str) -> float:
    try:
        return 0.5 if text in ("½", "1/2") else float(text.replace(",", "."))
    except ValueError:
        return float("nan")
