"""Filled rating sheets → the SCVC paper's Table II."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from syncap.corpora.jsonfiles import read_json_text
from syncap.corpora.sheets import NO_VALUE, read_sheet
from syncap.errors import SyncapError
from syncap.metrics.bootstrap import Statistic, estimate
from syncap.metrics.names import ASPECTS
from syncap.metrics.settings import MetricSettings
from syncap.storage.atomic import atomic
from syncap.storage.digests import file_digest
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp

RATINGS = "ratings.json"

_GRADES = (0.0, 0.5, 1.0)


def score_sheets(run: Path, sheets: Sequence[Path], key: Path) -> dict[str, Any]:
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
        table["scores"][system] = {aspect: score.value for aspect, score in rated.items()}
        table["intervals"][system] = {a: s.interval for a, s in rated.items() if s.interval}
        table["counts"][system] = counts
        current = run / "outputs" / f"{system}.parquet"
        if not current.is_file() or file_digest(current) != outputs[system]:
            notes.append(f"The outputs of {system} have changed since they were rated.")
    table |= {"raters": len(sheets), "notes": notes, "outputs": outputs, STAMP_KEY: stamp()}
    with atomic(run / RATINGS) as draft:
        draft.write_text(json.dumps(table, indent=1))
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
