"""Keeping `runs/<name>/` true to the current settings, and losing nothing that is in it.

Its files are copies, so that editing one harms no artifact and deleting the cache harms no model.
Only HDF5 files, which can be very large, are hard links. A file is deleted only if the record says
that syncap wrote it, and it is still as written. Any other that is in the way, an edited one too,
moves to `earlier/`.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

from syncap.errors import SyncapError
from syncap.metrics.comparison import run_scores
from syncap.progress import log
from syncap.storage import artifacts
from syncap.storage.atomic import PARTIAL, commit
from syncap.storage.digest_cache import file_state
from syncap.storage.digests import digest, file_digest
from syncap.storage.disk_space import needing_room
from syncap.storage.rejects import REJECTS, read_rejects, write_rejects
from syncap.storage.runs import RECORD, RunRecord
from syncap.tasks.stage import Stage
from syncap.training.folder import MODEL

EARLIER = "earlier"
_SCORES = "scores.json"

type Held = dict[str, tuple[str, str]]
"""By its name in the run's folder, each file's source and its digest."""


def publish(run: RunRecord, tasks: list[Stage]) -> None:
    """Name the files of each finished task, and take away those of other settings."""
    folder, cache = run.folder, run.folder.parents[1] / "cache"
    with needing_room(folder), artifacts.lock(cache / "runs" / f"run-{folder.name}"):
        folder.mkdir(parents=True, exist_ok=True)
        for debris in folder.glob(f"{PARTIAL}*"):
            shutil.rmtree(debris, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=folder) as drafts:
            _publish(run, tasks, Path(drafts))


def _publish(run: RunRecord, tasks: list[Stage], drafts: Path) -> None:
    folder, held, known = run.folder, _held(run.folder), tasks[0].experiment.digests
    done = {task.fingerprint: task for task in tasks if task.complete()}
    # A copy whose artifact has left the cache stays for as long as the settings lead to it.
    waiting = {task.fingerprint for task in tasks} - done.keys()
    wanted = {name: entry for name, entry in held.items() if entry[0] in waiting}
    sources = {}
    for task in done.values():
        for name, inner, value in _files(task.path, task.names()):
            wanted[name], sources[name] = (task.fingerprint, value), task.path / inner
    for name, mark, write in _gathered(run, done):
        if held.get(name) == (mark, *known.of([folder / name])):
            wanted[name] = held[name]
        else:
            write(drafts)
            wanted[name], sources[name] = (mark, file_digest(drafts / name)), drafts / name
    if _SCORES in held and all(wanted.get(n) == held[n] for n in held if n.startswith("scores/")):
        wanted.setdefault(_SCORES, held[_SCORES])  # It stays with the files that it joins.
    copies = [name for name in sources if not _is_link(folder / name, sources[name])]
    found = zip(copies, known.of([folder / name for name in copies]), strict=True)
    fresh = [name for name, value in found if value != wanted[name][1]]
    above = {str(parent) for name in fresh for parent in Path(name).parents}
    in_the_way = [name for name in above if not (folder / name).is_dir()]
    going = {*held.keys() - wanted.keys(), *fresh, *in_the_way}
    going = {name for name in going if (folder / name).exists(follow_symlinks=False)}

    # Removed, then recorded, then placed: after a crash, a name is either right or absent.
    for system in {Path(name).parts[1] for name in going if name.endswith(".safetensors")}:
        _keep_if_trained(folder / "models" / system)
    for name in sorted(going, key=lambda name: not name.endswith(MODEL)):
        _clear(folder, name, {entry[1] for entry in (held.get(name), wanted.get(name)) if entry})
    names, digests = ({name: entry[i] for name, entry in wanted.items()} for i in (0, 1))
    replace(run, names=names, digests=digests).write()
    for name in sorted(fresh, key=lambda name: name.endswith(MODEL)):
        _place(sources[name], drafts / "next", folder / name)


def _keep_if_trained(model: Path) -> None:
    """Copy a run's model folder that is about to go. Nothing deletes the copy."""
    with suppress(FileNotFoundError, ValueError):
        if not json.loads((model / MODEL).read_bytes()).get("trained"):
            return
    artifacts.keep_copy(model, model.parents[1] / EARLIER / "models" / model.name)


def require_inputs_elsewhere(folder: Path, inputs: list[Path]) -> None:
    """Refuse a run that reads one of its own published files, which it would take away."""
    own = {folder.resolve() / name for name in _held(folder)}
    names = {path.name for path in own}
    for file in inputs:
        if file.name in names and file.resolve() in own:
            raise SyncapError(
                f"{file} lies in this run's own folder, which follows the current settings. "
                "Copy it elsewhere, or give this run another [run] name."
            )


def _files(artifact: Path, names: dict[str, str]) -> Iterator[tuple[str, str, str]]:
    """Each file under some names, with its path in the artifact and its digest."""
    for file, value in artifacts.read_manifest(artifact).get("files", {}).items() if names else ():
        for name, inner in names.items():
            if Path(file).is_relative_to(inner):
                yield (name / Path(file).relative_to(inner)).as_posix(), file, value


def _gathered(run: RunRecord, done: dict[str, Stage]) -> Iterator[tuple]:
    """The files that join several artifacts, each with a digest of those and with its writer."""
    lossy = [t.path for t in done.values() if not t.label and (t.path / REJECTS).exists()]
    evaluated = {name: done.get(steps["evaluate"]) for name, steps in run.systems.items()}
    scored = {
        name: folders
        for name, seeds in run.by_system().items()
        if (folders := [task.path for seed in seeds if (task := evaluated[seed])])
    }

    def write_losses(out: Path) -> None:
        write_rejects(dict.fromkeys(row for path in lossy for row in read_rejects(path)), out)

    def write_scores(out: Path) -> None:
        (out / _SCORES).write_text(json.dumps(run_scores(scored), indent=2))

    yield REJECTS, digest(*map(artifacts.read_manifest, lossy)), write_losses
    if scored:
        yield _SCORES, digest(*map(artifacts.read_manifest, chain(*scored.values()))), write_scores


def _held(folder: Path) -> Held:
    try:
        run = RunRecord.read(folder)
    except SyncapError:
        return {RECORD: ("", "")}  # If there is such a file, it is not as syncap wrote it.
    held = {name: (run.names[name], value) for name, value in run.digests.items()}
    for name in run.names.keys() - held.keys():  # The first release named folders, with no digests.
        source, path = run.names[name].split()[0], folder / name
        made = [run.path(step) for step in run.steps if step["fingerprint"] == source]
        if path.is_file():
            written = [artifacts.read_manifest(each).get("files", {}).values() for each in made]
            found = file_digest(path)
            held[name] = source, found if all(found in each for each in written) else ""
        elif path.is_dir():
            inner = "" if name.startswith("models/") else name
            listed = [(n, v) for n, _, v in _files(made[0], {name: inner})]
            unknown = [(f"{name}/{file}", "") for file in artifacts.files_in(path)]
            held |= {file: (source, value) for file, value in listed or unknown}
    return held


def _clear(folder: Path, name: str, own: set[str]) -> None:
    """Delete a file if its digest is one of `own`, and else move it out of the way."""
    path = folder / name
    found = file_digest(path) if path.is_file() else digest(file_state(path))
    if found in own:
        path.unlink()
    else:
        kept = (folder / EARLIER / name).with_stem(f"{path.stem}-{found[:8]}")
        kept.parent.mkdir(parents=True, exist_ok=True)
        log.info("%s is not as syncap wrote it, so it is kept as %s", path, path.replace(kept))
    if path.parent != folder:
        with suppress(OSError):
            os.removedirs(path.parent)


def _is_link(name: Path, source: Path) -> bool:
    """A hard link needs no check of its own: its artifact's has covered it."""
    return name.exists() and name.samefile(source)


def _place(source: Path, draft: Path, target: Path) -> None:
    if source.suffix == ".h5":
        with suppress(OSError):  # Some file systems have no hard links.
            draft.hardlink_to(source)
    if not draft.exists():
        shutil.copyfile(source, draft)
    target.parent.mkdir(parents=True, exist_ok=True)
    commit(draft, target)
