"""Feature files: HDF5 with one zero-padded dataset per key, and its true `length` beside it."""

import io
import json
import os
from collections.abc import Buffer, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from syncap.errors import SyncapError
from syncap.storage.atomic import atomic
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp

Arrays = dict[str, tuple[np.ndarray, int]]
"""One clip's streams by name: each a zero-padded array, and how many of its steps are real."""


class _DeferredErrorFile(io.FileIO):
    """A file for h5py that keeps its first failure to write until `check` is called.

    HDF5 goes on calling a file that has raised, which turns the OSError into a SystemError.
    """

    _error: OSError | None = None

    def write(self, data: Buffer, /) -> int:
        whole = rest = memoryview(data).cast("B")
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        return len(whole)

    def truncate(self, size: int | None = None, /) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return 0

    def check(self) -> None:
        if self._error:
            raise self._error


class FeatureWriter:
    """Writes a feature file whole or not at all, with `facts` in its stamp."""

    def __init__(self, path: Path, **facts: Any) -> None:
        self.path = path
        self._facts = facts

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            draft = stack.enter_context(atomic(self.path))
            # Through a Python file a full disk is a plain OSError, and HDF5 takes no lock.
            self._handle = stack.enter_context(_DeferredErrorFile(draft, "w+"))
            stack.callback(self._handle.check)  # After HDF5's last write, and before the commit.
            self._file = stack.enter_context(h5py.File(self._handle, "w"))
            self._file.attrs[STAMP_KEY] = json.dumps(stamp(**self._facts))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def add(self, key: str, array: np.ndarray, length: int | None = None) -> None:
        """Store `array` (steps, ...), of which the first `length` steps are real."""
        try:
            dataset = self._file.create_dataset(key, data=array)
        except (ValueError, TypeError) as error:
            raise SyncapError(
                f"'{key}' can't be a key of {self.path.name}: {error}. A slash in a key makes a "
                "group, which no other key may name. Rename the clip."
            ) from error
        dataset.attrs["length"] = len(array) if length is None else length
        self._handle.check()


class FeatureFile:
    """Reads a feature file on demand. Each process opens it for itself, without a lock."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._opened: tuple[int, h5py.File] | None = None

    def __reduce__(self) -> tuple[type[Self], tuple[Path]]:
        return type(self), (self.path,)

    def __contains__(self, key: str) -> bool:
        with self._reading() as file:
            return key in file and file.get(key, getclass=True) is h5py.Dataset

    def keys(self) -> list[str]:
        """Every key, in order. One with a slash lies in a group."""
        with self._reading() as file:
            return list(_keys(file))

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one key's array, which all share."""
        with self._reading() as file:
            for key in _keys(file):
                return file[key].shape
        raise SyncapError(f"{self.path} holds no features. See the rejects for the reasons.")

    @property
    def stamp(self) -> dict[str, Any]:
        with self._reading() as file:
            return read_stamp(file.attrs.get(STAMP_KEY), self.path)

    def read(self, key: str) -> tuple[np.ndarray, int]:
        """A key's array, and the number of its steps that are not padding."""
        with self._reading() as file:
            if key not in file:
                raise SyncapError(f"{self.path} holds no features for '{key}'.")
            dataset = file[key]
            array = np.asarray(dataset[()])
            return array, int(dataset.attrs.get("length", len(np.atleast_1d(array))))

    def close(self) -> None:
        if self._opened:
            self._opened[1].close()
            self._opened = None

    @contextmanager
    def _reading(self) -> Iterator[h5py.File]:
        try:
            if not self._opened or self._opened[0] != os.getpid():
                file = h5py.File(self.path, "r", locking=False)
                read_stamp(file.attrs.get(STAMP_KEY), self.path)
                self._opened = os.getpid(), file
            yield self._opened[1]
        except (OSError, KeyError, RuntimeError) as error:  # h5py's ways to report damage.
            raise SyncapError(f"Can't read {self.path} as an HDF5 file: {error}") from error


def padded(array: np.ndarray, steps: int) -> tuple[np.ndarray, int]:
    """`array` (length, ...) followed by zeros up to `steps`, and its length."""
    whole = np.zeros((steps, *array.shape[1:]), array.dtype)
    whole[: len(array)] = array
    return whole, len(array)


def _keys(group: h5py.Group, prefix: str = "") -> Iterator[str]:
    for name in group:
        if group.get(name, getclass=True) is h5py.Group:
            yield from _keys(group[name], f"{prefix}{name}/")
        else:
            yield prefix + name
