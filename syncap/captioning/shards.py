"""A collection in shards: captioning one, joining them, and handing the result to the user."""

import json
import shutil
from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from syncap.captioning.collection import Runner
from syncap.captioning.files import Version
from syncap.captioning.outputs import open_output
from syncap.captioning.rows import SCHEMA, TEXT_FORMATS, Row, as_table
from syncap.corpora.videos import without_suffix
from syncap.errors import SyncapError
from syncap.storage.artifacts import MANIFEST, read_manifest
from syncap.storage.atomic import atomic
from syncap.storage.digests import file_digest
from syncap.storage.rejects import Reject, read_rejects, write_rejects
from syncap.storage.tables import read_table, write_table

CAPTIONS = "captions.parquet"
_VERSIONS = "versions.json"


def caption_shard(
    runner: Runner, videos: Mapping[str, Path], older: Sequence[Path], work: Path, out: Path
) -> None:
    """Write the rows and the rejects of some videos, by their names.

    A video's rows are copied if one of the `older` shards has all of them.
    """
    known = {name: version for folder in older[::-1] for name, version in read_versions(folder)}
    versions = {name: Version.of(path, known.get(name)) for name, path in videos.items()}
    digests = {(name, version.digest) for name, version in versions.items() if version.digest}
    rows_of: dict[str | int, list[Row]] = {}
    for folder in older:
        same = {name for name, old in read_versions(folder) if (name, old.digest) in digests}
        same -= {reject.clip_id for reject in read_rejects(folder)}
        groups = groupby(_read_rows(folder), lambda row: row.video)
        rows_of |= {name: list(rows) for name, rows in groups if name in same}
    names = {path: name for name, path in videos.items() if name not in rows_of}
    files, rejects = list(names), []
    with open_output(work / "captions.jsonl", files, runner.job.identity()) as output:
        for row in runner.run(files, output, eager=False):
            if row.error:
                reason, _, detail = row.error.partition(": ")
                rejects.append(Reject("clip", names[Path(str(row.video))], reason, detail))
        for path, name in names.items():
            rows_of[name] = [row._replace(video=name) for row in output.rows_of(path)]
    write_table(as_table([row for name in videos for row in rows_of[name]]), out / CAPTIONS)
    write_rejects(rejects, out)
    (out / _VERSIONS).write_text(json.dumps(versions))


def join_shards(shards: Sequence[Path], out: Path) -> None:
    """All the rows by name, as Parquet and JSON Lines, and whole videos' in COCO's format too."""
    table = pa.concat_tables(read_table(shard / CAPTIONS) for shard in shards)
    rejects = sorted(reject for shard in shards for reject in read_rejects(shard))
    if not len(table):
        raise SyncapError(f"No video could be captioned: {rejects[0].reason}, {rejects[0].detail}.")
    write_table(table.sort_by([("video", "ascending"), ("start", "ascending")]), out / CAPTIONS)
    write_rejects(rejects, out)
    versions = dict(pair for shard in shards for pair in read_versions(shard))
    (out / _VERSIONS).write_text(json.dumps(versions))
    rows = _read_rows(out)
    (out / "captions.jsonl").write_bytes(TEXT_FORMATS[".jsonl"].encode(rows))
    if all(row.start is None for row in rows):
        (out / "results.json").write_text(json.dumps(coco_results(rows)))


def coco_results(rows: Sequence[Row]) -> list[dict[str, str]]:
    """Each video's first caption. Its id is its bare name, unless two videos share that."""
    first: dict[str, str] = {}
    for row in rows:
        first.setdefault(str(row.video), row.caption)
    bare = [without_suffix(name).rpartition("/")[2] for name in first]
    pairs = zip(bare if len(set(bare)) == len(bare) else first, first.values(), strict=True)
    return [{"image_id": name, "caption": caption} for name, caption in pairs]


def deliver(artifact: Path, folder: Path) -> None:
    """Copy the joined files into the user's folder. Only an earlier delivery is replaced."""
    earlier, new = (read_manifest(each).get("files", {}) for each in (folder, artifact))
    for files in (earlier, new):
        files.pop(_VERSIONS, None)
    for name in {*earlier, *new} if earlier else [MANIFEST, *new]:
        path = folder / name
        if path.exists() and file_digest(path) not in (earlier.get(name), new.get(name)):
            raise SyncapError(
                f"{path} is not as syncap wrote it, and is not replaced. Move it away, or change "
                "[caption] output. The captions are kept in the cache."
            )
    for name, _ in earlier.items() - new.items():
        (folder / name).unlink(missing_ok=True)
    for name in [MANIFEST, *new]:
        with atomic(folder / name) as draft:
            shutil.copyfile(artifact / name, draft)


def read_versions(artifact: Path) -> list[tuple[str, Version]]:
    """Each video's name, and the version of it that was captioned."""
    stored = json.loads((artifact / _VERSIONS).read_bytes())
    return [(name, Version(*version)) for name, version in stored.items()]


def _read_rows(folder: Path) -> list[Row]:
    return [Row(**row) for row in read_table(folder / CAPTIONS, SCHEMA.names).to_pylist()]
