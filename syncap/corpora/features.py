"""Finding each clip's ready-made features, in HDF5 files with a key per clip or in .npy files."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from syncap.corpora.videos import without_suffix
from syncap.errors import SyncapError
from syncap.storage.features import FeatureFile

_SUFFIXES = (".h5", ".hdf5", ".npy")
_MSRVTT_ID = re.compile(r"video(\d+)")
_TAGGED = re.compile(r"(.+)[_./-]([a-zA-Z][a-zA-Z\d]*)")
_Place = tuple[FeatureFile, str] | Path


class ImportedFeatures:
    """The features under `[dataset] features`, by clip id.

    A `tag` such as `rgb` chooses one stream's arrays: `cat_rgb`, `rgb/cat`, `cat/rgb`, or all
    those of a file or folder with that word in its name.
    """

    def __init__(self, paths: Sequence[Path], tag: str = "") -> None:
        self._paths, self._tag = paths, tag

    def files(self) -> list[Path]:
        """Every file whose content matters."""
        return [file for file, _, _ in self._named_files]

    def match(self, clip_ids: Collection[str], subset: bool = False) -> dict[str, list[str]]:
        """The names of the arrays that fit each clip that has any. No array serves two clips.

        An array belongs to the clip whose id is nearest to its name, and to none in a tie.
        A `subset` of the clips that have been matched gets the same arrays again.
        """
        shifted = bool(self._vid_numbers) and (subset or self._counts_from_one(clip_ids))
        fits = {clip_id: fit for clip_id in clip_ids if (fit := self._fit(clip_id, shifted))}
        claims = Counter((name, rank) for rank, names in fits.values() for name in names)
        return {
            clip_id: names
            for clip_id, (rank, names) in fits.items()
            if all(sum(claims[name, other] for other in range(rank + 1)) == 1 for name in names)
        }

    def tags(self, clip_ids: Collection[str]) -> list[str]:
        """The words that follow the clips' ids in the names of arrays, as `rgb` in `cat_rgb`."""
        found = filter(None, map(_TAGGED.fullmatch, self._places))
        wanted = set(clip_ids)
        return sorted({each[2] for each in found if each[1].rpartition("/")[2] in wanted})

    def read(self, clip_id: str, names: Sequence[str] = ()) -> np.ndarray:
        """A clip's array as it is stored, less any padding that its file declares.

        `names` are what `match` gave for it among the other clips.
        """
        names = names or self.match([clip_id])[clip_id]
        first, *others = (place for name in names for place in self._places[name])
        if others:
            raise SyncapError(
                f"The clip '{clip_id}' has features in both {_describe(first)} and "
                f"{_describe(others[0])}. Name only one of them in [dataset] features."
            )
        if isinstance(first, Path):
            return np.asarray(np.lib.format.open_memmap(first, "r"))  # This refuses pickles.
        array, length = first[0].read(first[1])
        return array[:length] if array.ndim > 1 else array

    def _fit(self, clip_id: str, shifted: bool) -> tuple[int, list[str]] | None:
        """The names that fit best, and how far they are from the id itself."""
        forms = [clip_id, f"v_{clip_id}", clip_id.removeprefix("v_")]
        if shifted and (numbered := _MSRVTT_ID.fullmatch(clip_id)):
            forms.append(f"vid{int(numbered[1]) + 1}")
        tries = [[form] if form in self._places else [] for form in forms]
        tries += [self._short_names.get(form, []) for form in forms]
        return next(((rank, names) for rank, names in enumerate(tries) if names), None)

    def _counts_from_one(self, clip_ids: Collection[str]) -> bool:
        """Whether `video0` is `vid1`, as in the SCVC authors' file of MSR-VTT's 10,000 clips."""
        last = max(self._vid_numbers)
        if 0 in self._vid_numbers or f"video{last}" in clip_ids:
            return False
        return "video0" in clip_ids or last == 10_000

    @cached_property
    def _vid_numbers(self) -> set[int]:
        """Each array's number, if all of them are named as `vid1` is."""
        found = [re.fullmatch(r"(?:.*/)?vid(\d+)", without_suffix(name)) for name in self._places]
        return {int(each[1]) for each in found if each} if all(found) else set()

    @cached_property
    def _places(self) -> dict[str, list[_Place]]:
        places: dict[str, list[_Place]] = {}
        for container, name, place in self._arrays():
            if own := self._untagged(container, name):
                places.setdefault(own, []).append(place)
        if self._tag and not places:
            raise SyncapError(
                f"[dataset] feature_streams: no array, file or folder under features has "
                f"'{self._tag}' in its name. Correct the word."
            )
        return places

    @cached_property
    def _short_names(self) -> dict[str, list[str]]:
        """Arrays' names without folders, groups, a video's extension, or a word that ends all."""
        tagged = [_TAGGED.fullmatch(name) for name in self._places]
        one_tag = len(tagged) > 1 and len({each and each[2] for each in tagged}) == 1
        names: dict[str, list[str]] = {}
        for name, found in zip(self._places, tagged, strict=True):
            wholes = [name, found[1]] if one_tag and found else [name]
            forms = {form for whole in wholes for form in (whole, whole.rpartition("/")[2])}
            for short in {*forms, *map(without_suffix, forms)} - {name}:
                names.setdefault(short, []).append(name)
        return names

    def _untagged(self, container: str, name: str) -> str | None:
        """An array's name without the tag, or None if it is another stream's."""
        if not self._tag:
            return name
        tag = re.escape(self._tag)
        own, count = re.subn(rf"[_./-]{tag}$|(?:^|(?<=/)){tag}/", "", name, count=1)
        return own if count or re.search(rf"(?<![^\W_]){tag}(?![^\W_])", container) else None

    def _arrays(self) -> Iterator[tuple[str, str, _Place]]:
        """The name of what holds each array, its own name, and its place."""
        for path, folder, name in self._named_files:
            if path.suffix.lower() == ".npy":
                yield f"{folder}/{name.rpartition('/')[0]}", name, path
            else:
                file = FeatureFile(path)
                yield from ((f"{folder}/{name}", key, (file, key)) for key in file.keys())  # noqa: SIM118

    @cached_property
    def _named_files(self) -> list[tuple[Path, str, str]]:
        """Each file, the named folder that holds it, and its name there."""
        named: dict[Path, tuple[str, str]] = {}
        for path in self._paths:
            if path.is_file():
                named[path] = "", path.stem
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
            for file in found:
                named[file] = path.name, file.relative_to(path).with_suffix("").as_posix()
        return [(file, *names) for file, names in named.items()]


def _describe(place: _Place) -> str:
    return str(place) if isinstance(place, Path) else f"{place[0].path} (key '{place[1]}')"
