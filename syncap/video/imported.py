"""Ready-made frame features, in HDF5 files with a key per clip or in .npy files."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from syncap.errors import SyncapError
from syncap.progress import progress
from syncap.storage.features import FeatureFile, FeatureWriter, padded
from syncap.storage.rejects import Reject, write_rejects
from syncap.video.sampling import evenly
from syncap.video.settings import FrameSettings

_SUFFIXES = (".h5", ".hdf5", ".npy")
_Place = tuple[FeatureFile, str] | Path


class ImportedFeatures:
    """The features under `[dataset] features`, by clip id."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths

    def files(self) -> list[Path]:
        """Every file whose content matters."""
        return [file for file, _ in self._named_files]

    def __contains__(self, clip_id: str) -> bool:
        return bool(self._find(clip_id))

    def read(self, clip_id: str) -> np.ndarray:
        """A clip's array as it is stored, less any padding that its file declares."""
        first, *others = self._find(clip_id)
        if others:
            raise SyncapError(
                f"The clip '{clip_id}' has features in both {_describe(first)} and "
                f"{_describe(others[0])}. Name only one of them in [dataset] features."
            )
        if isinstance(first, Path):
            return np.asarray(np.lib.format.open_memmap(first, "r"))  # This refuses pickles.
        array, length = first[0].read(first[1])
        return array[:length] if array.ndim > 1 else array

    def _find(self, clip_id: str) -> list[_Place]:
        names = [clip_id, f"v_{clip_id}", clip_id.removeprefix("v_")]
        if numbered := re.fullmatch(r"video(\d+)", clip_id):  # The keys of SCVC's authors.
            names.append(f"vid{int(numbered[1]) + 1}")
        whole, last = self._places
        return next((by[name] for by in (whole, last) for name in names if name in by), [])

    @cached_property
    def _places(self) -> tuple[dict[str, list[_Place]], dict[str, list[_Place]]]:
        """Arrays by their whole names, and by those without folders, groups or an extension."""
        whole: dict[str, list[_Place]] = {}
        last: dict[str, list[_Place]] = {}
        for name, place in self._arrays():
            whole.setdefault(name, []).append(place)
            for short in {Path(name).name, Path(name).stem}:
                last.setdefault(short, []).append(place)
        return whole, last

    def _arrays(self) -> Iterator[tuple[str, _Place]]:
        for path, name in self._named_files:
            if path.suffix.lower() == ".npy":
                yield name, path
            else:
                file = FeatureFile(path)
                yield from ((key, (file, key)) for key in file.keys())  # noqa: SIM118

    @cached_property
    def _named_files(self) -> list[tuple[Path, str]]:
        named: dict[Path, str] = {}
        for path in self._paths:
            if path.is_file():
                named[path] = path.stem
                continue
            found = [
                file
                for file in sorted(path.rglob("[!.]*"))
                if file.suffix.lower() in _SUFFIXES and file.is_file()
            ]
            if not found:
                raise SyncapError(
                    f"[dataset] features: {path} is neither a file nor a folder that holds "
                    f"{', '.join(_SUFFIXES)} files. Correct the path."
                )
            named |= {file: file.relative_to(path).with_suffix("").as_posix() for file in found}
        return list(named.items())


def import_features(
    paths: Sequence[Path], clip_ids: Sequence[str], settings: FrameSettings, out: Path
) -> None:
    """Write `out/frames.h5`, with at most `settings.count` evenly spaced steps of each clip."""
    features = ImportedFeatures(paths)
    rejects = []
    widths: dict[int, str] = {}
    with FeatureWriter(out / "frames.h5", imported=True) as writer:
        for clip_id in progress(clip_ids, "Importing features", "clips"):
            if clip_id not in features:
                rejects.append(Reject("clip", clip_id, "no features", "no file or key has its id"))
                continue
            try:
                steps = _steps(features.read(clip_id))
            except (ValueError, EOFError) as fault:
                rejects.append(Reject("clip", clip_id, "unusable features", str(fault)))
                continue
            widths.setdefault(steps.shape[1], clip_id)
            if len(widths) > 1:
                both = " and ".join(f"{width} wide for '{name}'" for width, name in widths.items())
                raise SyncapError(
                    f"[dataset] features are {both}. Give features of one network, each clip's "
                    "shaped (frames, width)."
                )
            writer.add(clip_id, *padded(steps[evenly(len(steps), settings.count)], settings.count))
    write_rejects(rejects, out)


def _steps(array: np.ndarray) -> np.ndarray:
    """(steps, width) float32, without axes of size one and without trailing rows of zeros."""
    if array.dtype.kind not in "fiub":
        raise ValueError(f"it holds {array.dtype} values, not real numbers")
    steps = np.atleast_2d(array.squeeze())
    if steps.ndim > 2 or array.size < 2:
        raise ValueError(f"its shape is {array.shape}, not (frames, width) or (width,)")
    with np.errstate(over="ignore"):
        steps = steps.astype(np.float32)
    if not np.isfinite(steps).all():
        raise ValueError("it holds NaN or infinite values")
    real = np.flatnonzero(steps.any(axis=1))
    if not len(real):
        raise ValueError("it holds only zeros")
    return steps[: real[-1] + 1]


def _describe(place: _Place) -> str:
    return str(place) if isinstance(place, Path) else f"{place[0].path} (key '{place[1]}')"
