"""Shards: folders of features keyed by content, each written once, and their union by clip id."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from syncap.errors import SyncapError
from syncap.progress import progress
from syncap.storage.features import Arrays, FeatureFile, FeatureWriter
from syncap.storage.rejects import Reject, read_rejects, write_rejects
from syncap.video.clip import PASSING_REASONS, Clip, Extract

Facts = Mapping[str, Mapping[str, Any]]
Row = tuple[str, Arrays | Reject, Facts]

_MIN_FAILURES_FOR_OUTAGE = 8
"""When this many files all crash, hang or can't be opened, that is not stored as their fault."""

_OWN_FACTS = "facts"
"""A stamp lists here which of its entries came from the extractor, and so go with the rows."""


def write_shard(
    make_extractor: Callable[[], Extract], clips: Sequence[Clip], older: Sequence[Path], out: Path
) -> None:
    """Write a row for each clip's key: copied from an older shard, or else extracted.

    Only the decoder makes rejects. Any other failure, such as a full disk, is raised.
    """
    missing = {clip.key: clip for clip in clips}

    def rows() -> Iterator[Row]:
        for folder in older:
            if not missing:
                break
            for key, row, facts in _read(folder, {key: [key] for key in missing}):
                if not (isinstance(row, Reject) and row.reason in PASSING_REASONS):
                    del missing[key]
                    yield key, row, facts
        if missing:
            extractor = make_extractor()
            extracted = extractor(list(missing.values()))
            for clip, row in progress(extracted, "Extracting", "clips", len(missing)):
                yield clip.key, row, getattr(extractor, "facts", {})

    rejects = sorted(_write(rows(), out))
    passing = [reject for reject in rejects if reject.reason in PASSING_REASONS]
    if (
        len(passing) == len(missing)
        and len({c.path for c in missing.values()}) >= _MIN_FAILURES_FOR_OUTAGE
    ):
        raise SyncapError(
            f"No video of a whole shard could be read ({passing[0].reason}, as in "
            f"{passing[0].detail}). The cause is likely the disk or the installation: mend it, "
            "and run the same command."
        )
    write_rejects(rejects, out)


def collect(shards: Sequence[Path], keys: Mapping[str, str], out: Path) -> None:
    """Join shards into one file a stream, keyed by clip id. `keys` gives each clip id's key."""
    missing: dict[str, list[str]] = {}
    for clip_id, key in keys.items():
        missing.setdefault(key, []).append(clip_id)

    def rows() -> Iterator[Row]:
        for folder in shards:
            for clip_id, row, facts in _read(folder, missing):
                missing.pop(keys[clip_id], None)
                yield clip_id, row, facts

    rejects = _write(rows(), out)
    if missing:
        clip_id = min(missing.values())[0]
        raise SyncapError(
            f"No shard holds the clip '{clip_id}', so one is damaged. Use `syncap redo` on "
            "the stage that extracts them."
        )
    write_rejects(sorted(rejects), out)


def _read(folder: Path, names: Mapping[str, list[str]]) -> Iterator[Row]:
    """The rows that a shard holds for the keys of `names`, once under each of a key's names."""
    with ExitStack() as stack:
        files = {
            path.stem: stack.enter_context(closing(FeatureFile(path)))
            for path in sorted(folder.glob("*.h5"))
        }
        facts = {
            stream: {name: file.stamp[name] for name in file.stamp.get(_OWN_FACTS, [])}
            for stream, file in files.items()
        }
        held = {key for file in files.values() for key in file.keys()}  # noqa: SIM118
        for key in sorted(key for key in held if key in names):
            arrays = {stream: file.read(key) for stream, file in files.items()}
            yield from ((name, arrays, facts) for name in names[key])
    for reject in read_rejects(folder):
        for name in names.get(reject.clip_id, []):
            yield name, reject._replace(clip_id=name), {}


def _write(rows: Iterable[Row], out: Path) -> list[Reject]:
    """Write a file for each stream of the rows, and return the rejects among them."""
    rejects = []
    with ExitStack() as stack:
        writers: dict[str, FeatureWriter] = {}
        for key, row, facts in rows:
            if isinstance(row, Reject):
                rejects.append(row)
                continue
            for stream, (array, length) in row.items():
                if stream not in writers:
                    own = facts.get(stream, {})
                    writer = FeatureWriter(out / f"{stream}.h5", **own, **{_OWN_FACTS: list(own)})
                    writers[stream] = stack.enter_context(writer)
                writers[stream].add(key, array, length)
    return rejects
