"""One run's stages and scores, and several runs side by side."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import RenderableType
from rich.filesize import decimal

from syncap.errors import inert
from syncap.metrics.registry import PEOPLE
from syncap.metrics.table import over_seeds, score_table
from syncap.progress import duration
from syncap.show.layout import cell, columns, facts, titled
from syncap.storage.provenance import STAMP_KEY, read_json
from syncap.storage.runs import PEOPLE_SCORES, RunRecord, StageState, overview


def show(path: Path, rows: int) -> Iterator[RenderableType]:
    record = RunRecord.read(path.resolve())
    kept, totals = record.dataset["kept"], record.dataset["totals"]
    clips = ", ".join(f"{kept[split]:,} of {total:,} {split}" for split, total in totals.items())
    about = {"kind": "run", "clips": clips, "systems": ", ".join(record.systems)}
    yield titled(str(path), facts(about.items()))
    states = overview(record)
    table = [(state.title, _progress(state), *_cost([state])) for state in states]
    table.append(("all", f"{sum(state.done for state in states)} of {len(states)}", *_cost(states)))
    yield titled("Stages", columns(["stage", "state", "size", "time"], table, ["size", "time"]))
    yield _scores(results_of(record), {str(path): record})


def compare(paths: Sequence[Path]) -> Iterator[RenderableType]:
    """Each system's scores in every run, next to each other, and the settings that differ."""
    by_name = len({path.resolve().name for path in paths}) == len(paths)
    records = {
        path.resolve().name if by_name else str(path): RunRecord.read(path.resolve())
        for path in paths
    }
    results = {run: results_of(record) for run, record in records.items()}
    systems = dict.fromkeys(system for scored in results.values() for system in scored)
    side_by_side = {
        f"{run}: {system}": scored[system]
        for system in systems
        for run, scored in results.items()
        if system in scored
    }
    yield _scores(side_by_side, records)
    differences = _differences([_settings(record) for record in records.values()])
    table = columns(["setting", *records], differences) if differences else cell("None.")
    yield titled("Settings that differ", table)


def _progress(state: StageState) -> str:
    if state.done:
        return "done"
    return (
        f"to run: {state.shards_done} of {state.shards} shards done" if state.shards else "to run"
    )


def _cost(states: Sequence[StageState]) -> tuple[str, str]:
    if not (size := sum(state.size for state in states)):
        return "", ""
    return decimal(size), duration(sum(state.seconds for state in states))


def results_of(record: RunRecord) -> dict[str, dict[str, Any]]:
    """Each system's scores over its seeds, from the run's own copies, which outlive the cache."""
    files = {
        system: [_scores_file(record, entry) for entry in entries]
        for system, entries in record.by_system().items()
    }
    files[PEOPLE] = [record.folder / PEOPLE_SCORES]
    return {
        system: over_seeds(found)
        for system, paths in files.items()
        if (found := [read_json(path, STAMP_KEY) for path in paths if path.exists()])
    }


def _scores_file(record: RunRecord, system: str) -> Path:
    return record.folder / "scores" / f"{system}.json"


def _scores(
    results: Mapping[str, dict[str, Any]], records: Mapping[str, RunRecord]
) -> RenderableType:
    remarks = []
    for run, record in records.items():
        if waiting := [name for name in record.systems if not _scores_file(record, name).exists()]:
            remarks.append(f"{run}: no scores yet for {', '.join(waiting)}.")
        if record.synthetic:
            remarks.append(f"{run} is the synthetic demo. Its scores say nothing of real videos.")
    safe = {
        inert(name): result
        | {"notes": list(map(inert, result["notes"])), "signature": inert(result["signature"])}
        for name, result in results.items()
    }
    return titled("Scores", *map(cell, remarks), score_table(safe))


def _settings(record: RunRecord) -> dict[str, Any]:
    """Every setting but the run's name, and digests of the dataset's files."""
    values = {
        f"[{section}] {key}": value
        for section, keys in record.settings.items()
        for key, value in keys.items()
        if (section, key) != ("run", "name")
    }
    ingest = next(step for step in record.steps if step["stage"] == "Ingest")
    return values | {f"digest of {name}": value for name, value in ingest["data"].items()}


def _differences(runs: Sequence[Mapping[str, Any]]) -> list[list[Any]]:
    """A row for each setting on which the runs that have it disagree."""
    rows = []
    for name in dict.fromkeys(name for run in runs for name in run):
        first, *others = (run[name] for run in runs if name in run)
        if any(other != first for other in others):
            rows.append([name, *(run.get(name, "") for run in runs)])
    return rows
