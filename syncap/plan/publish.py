"""Keeping `runs/<name>/` true to the current settings.

Files there are copies, so that editing one harms no cached artifact and deleting the cache harms
no model. Only HDF5 files, which can be very large, are hard links.
"""

import dataclasses
import json
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.plan.artifacts import MANIFEST, lock, read_manifest
from syncap.plan.graph import Plan
from syncap.plan.record import PEOPLE_SCORES, RECORD, RunRecord
from syncap.plan.step import VERSIONS, Step, walk
from syncap.storage.atomic import PARTIAL, atomic
from syncap.storage.digests import digest
from syncap.storage.disk_space import needing_room
from syncap.storage.provenance import STAMP_KEY, stamp

_REJECTS, _SCORES = "rejects.parquet", "scores.json"
_NAMES = {
    "Ingest": ["clips.parquet"],
    "ImportFeatures": ["frames.h5"],
    "ExtractFrames": ["frames.h5"],
    "ExtractFlow": ["flow.h5", "rgb.h5"],
    "ExtractObjects": ["objects.h5", "regions.h5", "boxes.h5"],
    "ParseCaptions": ["captions.parquet"],
    "ParseExemplars": ["exemplars.parquet"],
    "BuildVocabulary": ["pos_words.parquet"],
    "MineRoles": ["roles.parquet", "motions.parquet"],
    "ExtractMotion": ["motion.h5", "actions.h5"],
    "TrainCrf": ["triples.parquet"],
    "EvaluatePeople": [PEOPLE_SCORES],
    "Report": ["report.html", "tables", "results"],
}


def record(plan: Plan, wanted: list[Step]) -> RunRecord:
    """The record of a run made of the plan's steps and of those `wanted` besides."""
    return RunRecord(
        plan.run,
        plan.settings.values(),
        plan.settings.demo,
        {key: plan.survey.summary[key] for key in ("totals", "kept", "notes")},
        [s.describe() for s in sorted(walk([*plan.steps, *wanted]), key=_place_of)],
        {
            name: {role: step.fingerprint for role, step in vars(steps).items()}
            for name, steps in plan.systems.items()
        },
        {},
        [name for name, named in plan.named.items() if named.system.imitates],
    )


def publish(plan: Plan, wanted: list[Step]) -> None:
    """Name each finished artifact, and take away the names of other settings' artifacts."""
    with needing_room(plan.run), _turn(plan):
        plan.run.mkdir(parents=True, exist_ok=True)
        for debris in [*plan.run.glob(f"{PARTIAL}*"), *plan.run.glob(f"*/{PARTIAL}*")]:
            shutil.rmtree(debris, ignore_errors=True)
        current = record(plan, wanted)
        sources = dict(_sources(plan, [s for s in walk([*plan.steps, *wanted]) if s.done()]))
        held: dict[str, str] = {}
        with suppress(SyncapError):
            held = RunRecord.read(plan.run).names
        # A copy whose artifact has left the cache stays for as long as the settings lead to it.
        planned = {step["fingerprint"] for step in current.steps}
        marks = {name: mark for name, mark in held.items() if mark.split()[0] in planned}
        marks |= {name: _mark(source) for name, source in sources.items()}
        fresh = [n for n in sources if held.get(n) != marks[n] or not (plan.run / n).exists()]
        # Removed, then recorded, then placed: after a crash, a name is either right or absent.
        for name in [*held.keys() - marks.keys(), *fresh]:
            _remove(plan.run / name)
        _write_record(dataclasses.replace(current, names=marks))
        for name in fresh:
            _place(name, sources[name], plan.run)


def unpublish(plan: Plan, name: str) -> None:
    """Forget what a name was taken from, so that the next run replaces whatever stands there."""
    with _turn(plan), suppress(SyncapError):
        held = RunRecord.read(plan.run)
        held.names.pop(name, None)
        _write_record(held)


def place_parser(plan: Plan) -> Path:
    """Copy a trained parser to a folder of its own, which `[syntax] models` can name."""
    folder = plan.root / "parsers" / plan.run.name
    _remove(folder)
    _copy(plan.parser.path, folder)
    return folder


def _turn(plan: Plan) -> AbstractContextManager[Any]:
    return lock(plan.cache / "runs" / f"run-{plan.run.name}")


def _sources(plan: Plan, done: list[Step]) -> Iterator[tuple[str, Any]]:
    """Each stable name with its file, or with the artifacts that it is gathered from."""
    shared = [step for step in done if not step.label]
    for step in reversed(shared):
        yield from ((name, step.path / name) for name in _NAMES.get(step.stage, []))
    yield (
        _REJECTS,
        {step.fingerprint: step.path for step in shared if (step.path / _REJECTS).exists()},
    )
    scored = {}
    for name, steps in plan.systems.items():
        if steps.model.done():
            yield f"models/{name}", steps.model.path
        if latest := [step for step in (steps.generate, steps.parse) if step.done()]:
            yield f"outputs/{name}.parquet", latest[-1].path / "outputs.parquet"
        if steps.evaluate.done():
            scored[name] = steps.evaluate.path
            yield f"scores/{name}.json", steps.evaluate.path / _SCORES
    if scored:
        yield _SCORES, scored


def _mark(source: Path | dict[str, Path]) -> str:
    """Changes with the artifact, also when it is made again under the same fingerprint."""
    if isinstance(source, dict):
        return digest({name: _mark(path) for name, path in source.items()})
    artifact = source if (source / MANIFEST).is_file() else source.parent
    return f"{artifact.name} {digest(read_manifest(artifact))}"


def _place(name: str, source: Any, run: Path) -> None:
    if name == _REJECTS:
        from syncap.storage.rejects import read_rejects, write_rejects

        rows = [row for folder in source.values() for row in read_rejects(folder)]
        write_rejects(rows, run)
    elif name == _SCORES:
        scores = {
            system: json.loads((folder / _SCORES).read_bytes())["scores"]
            for system, folder in source.items()
        }
        with atomic(run / name) as draft:
            draft.write_text(json.dumps(scores, indent=2))
    else:
        _copy(source, run / name)


def _copy(source: Path, target: Path) -> None:
    with atomic(target) as draft:
        if source.is_dir():
            shutil.copytree(source, draft, ignore=shutil.ignore_patterns(MANIFEST))
        elif source.suffix == ".h5":
            with suppress(OSError):  # Some file systems have no hard links.
                draft.hardlink_to(source)
        if not draft.exists():
            shutil.copyfile(source, draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path.rename(path.with_name(f"{PARTIAL}{path.name}")))
    path.unlink(missing_ok=True)


def _write_record(run: RunRecord) -> None:
    content = {STAMP_KEY: stamp(), **vars(run)}
    del content["folder"]
    with atomic(run.folder / RECORD) as draft:
        draft.write_text(json.dumps(content, indent=1))


def _place_of(step: Step) -> int:
    return list(VERSIONS).index(step.stage)
