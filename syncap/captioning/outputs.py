"""Where a collection's captions go. Each place knows what is done, so that a run can go on."""

import fcntl
import json
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from syncap.captioning.files import Version, video_state
from syncap.captioning.rows import SUFFIXES, TEXT_FORMATS, Row, as_table, one_line
from syncap.captioning.splitting import Span
from syncap.errors import SyncapError
from syncap.progress import log
from syncap.storage.atomic import atomic
from syncap.video.clip import Clip

_PARQUET_SECONDS = 60
"""A Parquet file can't grow, so it is written anew this often."""

type Entry = dict[str, Any]
"""In a journal: some rows of one video."""


class Output:
    """Keeps nothing, for captions that are only printed."""

    def __init__(self) -> None:
        self.parts: dict[Path, list[Span]] = {}
        """The parts of the videos that have been split."""

    def has(self, clip: Clip) -> bool:
        """Whether the clip needs no captioning."""
        return False

    def add(self, rows: Sequence[Row]) -> Sequence[Row]:
        """Keep a batch's captions. It returns the rows, with an error in any that it can't keep."""
        return rows


class Sidecars(Output):
    """`NAME.txt` beside each video, with a caption on each line."""

    def __init__(self, files: Sequence[Path], overwrite: bool) -> None:
        super().__init__()
        self._overwrite = overwrite
        self._owners = {_sidecar(file): file for file in reversed(files)}
        if skipped := sum(self.has(Clip("", file)) for file in files):
            log.info(
                "Skipping %s of %s videos: they have a .txt.", f"{skipped:,}", f"{len(files):,}"
            )

    def has(self, clip: Clip) -> bool:
        sidecar = _sidecar(clip.path)
        written = sidecar.is_file() and sidecar.stat().st_size > 0
        return written and not self._overwrite and self._owners[sidecar] == clip.path

    def add(self, rows: Sequence[Row]) -> Sequence[Row]:
        kept = []
        for video, group in groupby(rows, lambda row: row.video):
            own = list(group)
            error = own[0].error or self._write(Path(str(video)), own)
            kept += [Row(video, error=error)] if error else own
        return kept

    def _write(self, video: Path, rows: list[Row]) -> str | None:
        sidecar = _sidecar(video)
        owner = self._owners[sidecar]
        if owner != video or sidecar == video:
            return f"{sidecar.name} belongs to {owner.name}. Rename one of them."
        if self.has(Clip("", video)):  # Someone has written it meanwhile.
            return None
        try:
            with atomic(sidecar) as draft:
                draft.write_text("".join(f"{one_line(row.caption)}\n" for row in rows), "utf-8")
        except (PermissionError, IsADirectoryError) as error:
            return f"can't write {sidecar.name}: {error.strerror}"
        return None


def _sidecar(video: Path) -> Path:
    return Path(f"{video.resolve()}.txt") if video.is_dir() else video.with_suffix(".txt")


class OutputFile(Output):
    """A file of rows, with a hidden journal beside it.

    The journal's first line says how the captions are made. Each other line is one batch, and is
    on the disk before its rows are. So a file that syncap wrote always holds the start of the
    journal's rows, and any other file is someone's work. The journal only grows: an entry with
    another digest than a video had outdates its earlier ones.
    """

    def __init__(
        self, path: Path, journal: BinaryIO, files: Sequence[Path], options: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self._states = {file: video_state(file) for file in files}
        self._versions: dict[str, Version] = {}
        self._rows: list[Row] = []
        self._done: dict[str, dict[Span, list[Row]]] = {}
        self._path, self._journal = path, journal
        self._options = json.loads(json.dumps(options))
        self._text = TEXT_FORMATS.get(path.suffix.lower())
        self._noted: set[Path] = set()
        """The videos whose parts the journal has."""
        self._begun = False
        self._saved_rows, self._saved_at = 0, -float("inf")

    def has(self, clip: Clip) -> bool:
        return (clip.start, clip.end) in self._done.get(self._key(clip.path), ())

    def rows_of(self, video: Path) -> list[Row]:
        return [row for rows in self._done.get(self._key(video), {}).values() for row in rows]

    def add(self, rows: Sequence[Row]) -> Sequence[Row]:
        good = [row for row in rows if not row.error]
        entries = [
            self._new_entry(Path(str(video)), list(own))
            for video, own in groupby(good, lambda row: row.video)
        ]
        if entries:
            if not self._begun:  # Only now is a file that is to be overwritten lost.
                self._begin()
            self._append(entries)
            self._remember(entries)
            if self._text or time.monotonic() > self._saved_at + _PARQUET_SECONDS:
                self.save()
        return rows

    def resume(self) -> None:
        """Take up the journal's work, or stop if the file is not the result of these options."""
        self._journal.seek(0)
        lines = self._journal.read().split(b"\n")[:-1]  # A line without its end was cut short.
        try:
            options, *batches = map(json.loads, lines)
            entries = _current([entry for batch in batches for entry in batch])
            rows = [Row(*row) for entry in entries for row in entry["rows"]]
        except ValueError, TypeError, KeyError:
            if not self._path.stat().st_size:
                return
            raise self._refusal("exists, and syncap has no record of writing it") from None
        if changed := [name for name, value in self._options.items() if options.get(name) != value]:
            raise self._refusal(f"was made with other options (changed: {', '.join(changed)})")
        if not self._holds_start_of(rows):
            raise self._refusal("has been changed since syncap wrote it")
        self._journal.truncate(sum(len(line) + 1 for line in lines))
        self._begun = True
        self._versions = {entry["key"]: Version(*entry["version"]) for entry in entries}
        named = {self._key(file): file for file in self._states}
        known = {key: version for key, version in self._versions.items() if key in named}
        now = {key: Version.of(named[key], version) for key, version in known.items()}
        # A video that can't be read just now keeps its captions.
        touched = {key: new for key, new in now.items() if new.digest and new != known[key]}
        self._versions |= touched
        marks = [_entry(key, version, None, []) for key, version in touched.items()]
        if any(version.digest != known[key].digest for key, version in touched.items()):
            log.info("Some videos have changed since they were captioned, and are done again.")
            self._path.write_bytes(b"")
        if marks:
            self._append(marks)
        self._remember(entries := _current(entries + marks))
        for entry in entries:
            if entry["parts"] and (file := named.get(entry["key"])):
                self.parts[file] = [(start, end) for start, end in entry["parts"]]
                self._noted.add(file)
        self.save()

    def save(self) -> None:
        """Bring the file up to date with the journal."""
        if not self._begun or (self._saved_rows == len(self._rows) and self._path.exists()):
            return
        if self._text:
            new = self._text.encode(self._rows[self._saved_rows :], self._saved_rows)
            with self._path.open("ab") as file:
                file.write(new if self._saved_rows else new[file.tell() :])
        else:
            with atomic(self._path) as draft, draft.open("wb") as file:
                pq.write_table(as_table(self._rows), file, compression="zstd")
        self._saved_rows, self._saved_at = len(self._rows), time.monotonic()

    def _begin(self) -> None:
        self._path.write_bytes(b"")
        self._journal.truncate(0)
        self._append(self._options)
        self._begun = True

    def _new_entry(self, video: Path, rows: list[Row]) -> Entry:
        parts = None if video in self._noted else self.parts.get(video)
        self._noted.add(video)
        if (key := self._key(video)) not in self._versions:
            version = Version.of(video)
            # Of a video that has changed during the run, nobody knows which bytes were decoded.
            steady = version.state == self._states[video]
            self._versions[key] = version if steady else Version("", "")
        return _entry(key, self._versions[key], parts, rows)

    def _remember(self, entries: list[Entry]) -> None:
        for entry in entries:
            parts = self._done.setdefault(entry["key"], {})
            for row in map(Row._make, entry["rows"]):
                parts.setdefault((row.start, row.end), []).append(row)
                self._rows.append(row)

    def _append(self, line: object) -> None:
        self._journal.write(json.dumps(line).encode() + b"\n")
        self._journal.flush()
        os.fsync(self._journal.fileno())

    def _holds_start_of(self, rows: list[Row]) -> bool:
        held = self._path.read_bytes()
        if self._text:
            return self._text.encode(rows).startswith(held)
        with suppress(pa.ArrowException, OSError):
            table = pq.ParquetFile(pa.BufferReader(held)).read()
            return table.equals(as_table(rows[: len(table)]))
        return not held

    def _key(self, video: Path) -> str:
        """The same for a video however its path is typed, and when both are moved together."""
        return os.path.relpath(video, self._path.parent)

    def _refusal(self, fault: str) -> SyncapError:
        return SyncapError(f"{self._path} {fault}. Name another file, or add --overwrite.")


def _entry(key: str, version: Version, parts: list[Span] | None, rows: list[Row]) -> Entry:
    return {"key": key, "version": version, "parts": parts, "rows": rows}


def _current(entries: list[Entry]) -> list[Entry]:
    """Those since each video was last replaced."""
    latest: dict[str, str | None] = {}
    kept = []
    for entry in reversed(entries):
        key, found = entry["key"], Version(*entry["version"]).digest
        if latest.setdefault(key, found) == found:
            kept.append(entry)
        else:
            latest[key] = None
    return kept[::-1]


@contextmanager
def open_output(
    path: Path, files: Sequence[Path], options: Mapping[str, Any], overwrite: bool = False
) -> Iterator[OutputFile]:
    """The file for the captions of `files`. `options` are all that decides them, by name."""
    if path.suffix.lower() not in SUFFIXES or (path.exists() and not path.is_file()):
        raise SyncapError(f"Can't write captions to {path}. Name a file: {', '.join(SUFFIXES)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = path.with_name(f".{path.name}.syncap")
    with hidden.open("a+b") as journal:
        try:
            fcntl.flock(journal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SyncapError(f"Another syncap is writing {path}. Wait for it to end.") from None
        output = OutputFile(path, journal, files, options)
        try:
            if path.exists() and not overwrite:
                output.resume()
            yield output
        finally:
            if path.suffix.lower() == ".parquet":
                output.save()
            if not hidden.stat().st_size:
                hidden.unlink()
