"""Captioning your own videos, with the shipped `vlm` or with a model folder."""

import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, Self, overload

import numpy as np

from syncap.captioning.extraction import BadInput, Streams
from syncap.captioning.files import is_one_video, video_files
from syncap.captioning.forms import exemplar_texts
from syncap.captioning.rows import Row
from syncap.captioning.scenes import find_shots
from syncap.captioning.spec import ModelSpec
from syncap.captioning.splitting import Span, Splitting, Time
from syncap.errors import SyncapError
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.syntax.parsers import load_parser
from syncap.syntax.tokens import tokenize
from syncap.systems.interface import Exemplar
from syncap.video.clip import Clip
from syncap.video.container import Unusable
from syncap.video.settings import FrameSettings

type Video = str | os.PathLike[str] | np.ndarray | Iterable[Any] | Mapping[str, np.ndarray]
"""A path; RGB frames, each (height, width, 3) uint8 or a PIL image; or features by stream."""
type Like = str | Iterable[str] | None

_CLIPS_AT_ONCE = 16


class Result(NamedTuple):
    """One video's captions, one for each exemplar; or, with none, why it could not be read."""

    video: Path | int
    captions: list[str]
    error: str | None = None


class Forms(NamedTuple):
    """What each clip gets: a caption for each of `texts`. `parsed` is empty if none is imitated."""

    texts: Sequence[str | None]
    parsed: list[Exemplar]


class Captioned(NamedTuple):
    """One clip's captions. `row` names the clip, and has its error if it has none."""

    row: Row
    captions: Sequence[tuple[str | None, str]] = ()
    """Each with its exemplar before it."""

    def rows(self) -> list[Row]:
        rows = [self.row._replace(exemplar=like, caption=text) for like, text in self.captions]
        return [self.row] if self.row.error else rows


class Captioner:
    """A system with its weights and feature extractors."""

    def __init__(self, spec: ModelSpec, device: str = "auto") -> None:
        self._spec, self._device = spec, device
        self._writer = spec.system.load(spec.folder, spec.recipe, device)
        self._streams = Streams(spec, device)

    @classmethod
    def load(
        cls,
        folder: str | Path | None = None,
        device: str = "auto",
        *,
        base_model: str | Path | None = None,
        form_weight: float | None = None,
        frames: str | FrameSettings | None = None,
        code: str | None = None,
    ) -> Self:
        """Load the shipped `vlm`, a model folder, or the best exemplar system of a run's folder.

        `base_model` is a folder with a copy of vlm's, and `form_weight` is as in `[system.vlm]`.
        `frames` says how imported features were made: a timm model's name, or all the settings.
        `code`, as `path/to/file.py:Class`, is the class of a system that is not part of syncap.
        """
        spec = ModelSpec.of(
            folder, base_model=base_model, form_weight=form_weight, frames=frames, code=code
        )
        return cls(spec, device)

    @property
    def imitates(self) -> bool:
        """Whether exemplars make any difference to its captions."""
        return self._spec.system.imitates

    @property
    def default_exemplar(self) -> str | None:
        """What it imitates when given nothing, unless it can write a plain caption."""
        return self._writer.default_exemplar if self.imitates else None

    @overload
    def caption(
        self, video: Video, like: str | None = None, *, start: Time = None, end: Time = None
    ) -> str: ...

    @overload
    def caption(
        self,
        video: Video,
        like: Like = None,
        *,
        n: int | None = None,
        start: Time = None,
        end: Time = None,
    ) -> list[str]: ...

    def caption(
        self,
        video: Video,
        like: Like = None,
        *,
        n: int | None = None,
        start: Time = None,
        end: Time = None,
    ) -> str | list[str]:
        """Caption a video, or its part between two times. Several exemplars or `n` give a list."""
        if isinstance(video, str | os.PathLike) and not is_one_video(video):
            raise SyncapError(f"{video} is a folder. Use caption_all for a folder's videos.")
        (result,) = self.caption_all([video], like, n=n, start=start, end=end)
        if result.error:
            raise SyncapError(f"Can't caption {video if _is_path(video) else 'it'}: {result.error}")
        one = n is None and (like is None or isinstance(like, str))
        return result.captions[0] if one else result.captions

    def caption_all(
        self,
        videos: Video | Iterable[Video],
        like: Like = None,
        *,
        n: int | None = None,
        start: Time = None,
        end: Time = None,
    ) -> Iterator[Result]:
        """Caption videos and folders. A video that can't be read costs only its own result."""
        for row, captions in self._caption(videos, like, n, Splitting.of([start], [end])):
            video = Path(row.video) if isinstance(row.video, str) else row.video
            yield Result(video, [text for _, text in captions], row.error)

    def rows(
        self,
        videos: Video | Iterable[Video],
        like: Like = None,
        *,
        n: int | None = None,
        start: Time = None,
        end: Time = None,
        split: Time = None,
    ) -> Iterator[Row]:
        """A row for each caption, as it is finished. `split` is `"scenes"`, or seconds."""
        for captioned in self._caption(videos, like, n, Splitting.of([start], [end], split)):
            yield from captioned.rows()

    def features(self, video: Video, *, start: Time = None, end: Time = None) -> dict[str, Any]:
        """A video's features by stream, which can be captioned again and again in its place."""
        (span,) = Splitting.of([start], [end]).spans
        streams: Arrays | Reject
        if isinstance(video, str | os.PathLike):
            (streams,) = self._streams.of_clips([Clip("", Path(video).expanduser(), *span)])
        else:
            streams = self._streams.of_arrays(video)
        if isinstance(streams, Reject):
            raise SyncapError(f"Can't read {video}: {_reason(streams)}")
        return {name: array[:length] for name, (array, length) in streams.items()}

    def forms(self, texts: Sequence[str] | None) -> Forms:
        """Parse what `exemplar_texts` gave. None asks for a plain caption, if there is one."""
        system = self._spec.system
        if not system.imitates or (texts is None and not system.needs_exemplar):
            return Forms([None] if texts is None else texts, [])
        if texts is None:
            if self.default_exemplar is None:
                raise SyncapError("This system needs an exemplar. Give one with --like (or like=).")
            texts = [self.default_exemplar]
        sentences = [tokenize(text) for text in texts]
        if not system.reads_trees():
            return Forms(texts, [Exemplar(tokens) for tokens in sentences])
        trees = load_parser(self._spec.recipe.syntax, self._device).parse(sentences)
        parsed = zip(sentences, trees, strict=True)
        return Forms(texts, [Exemplar(tokens, tree.tags(), str(tree)) for tokens, tree in parsed])

    def batches(
        self, clips: Sequence[Clip], forms: Forms, *, done: Container[Clip] = (), eager: bool = True
    ) -> Iterator[list[Captioned]]:
        """Caption the clips that are not `done`. If `eager`, the first batches are small.

        Rounding depends on the batch, so a clip's batch follows from its position alone: a run
        that goes on after some batches writes what an unbroken one does.
        """
        size = self._batch_size(forms)
        batches = [
            [clip for clip in batch if clip not in done]
            for batch in _growing(clips, 1 if eager else size, size)
        ]
        streams = self._streams.of_clips([*chain.from_iterable(batches)])
        for batch in filter(None, batches):
            rows = [Row(str(clip.path), clip.start, clip.end) for clip in batch]
            yield self._write(rows, [next(streams) for _ in batch], forms)

    def _caption(
        self, videos: Video | Iterable[Video], like: Like, n: int | None, splitting: Splitting
    ) -> Iterator[Captioned]:
        forms = self.forms(exemplar_texts(self._spec, like, n))
        one = _is_path(videos) or isinstance(videos, Mapping) or getattr(videos, "ndim", 5) < 5
        inputs: Iterable[Any] = [videos] if one else videos  # type: ignore[assignment]
        for are_paths, run in groupby(enumerate(inputs), lambda pair: _is_path(pair[1])):
            if are_paths:
                yield from self._caption_files(
                    video_files(path for _, path in run), forms, splitting
                )
            elif splitting == Splitting():
                yield from self._caption_arrays(run, forms)
            else:
                raise SyncapError("Frames and features have no times. Slice them, or give a file.")

    def _caption_files(
        self, files: Sequence[Path], forms: Forms, splitting: Splitting
    ) -> Iterator[Captioned]:
        for number, group in enumerate(clip_groups(files, splitting)):
            if isinstance(group, Row):
                yield Captioned(group)
            else:
                yield from chain.from_iterable(self.batches(group, forms, eager=not number))

    def _caption_arrays(
        self, numbered: Iterable[tuple[int, Any]], forms: Forms
    ) -> Iterator[Captioned]:
        def extracted() -> Iterator[tuple[Row, Arrays | Reject]]:
            for number, given in numbered:
                try:
                    yield Row(number), self._streams.of_arrays(given)
                except BadInput as fault:
                    yield Row(number), Reject("clip", str(number), str(fault))

        for batch in _growing(extracted(), 1, self._batch_size(forms)):
            rows, streams = zip(*batch, strict=True)
            yield from self._write(rows, streams, forms)

    def _batch_size(self, forms: Forms) -> int:
        fitting = self._spec.system.captions_a_save // max(len(forms.parsed), 1)
        return min(max(fitting, 1), _CLIPS_AT_ONCE)

    def _write(
        self, rows: Sequence[Row], streams: Sequence[Arrays | Reject], forms: Forms
    ) -> list[Captioned]:
        """One call of the writer, for all the clips and all the exemplars."""
        readable = {str(at): one for at, one in enumerate(streams) if not isinstance(one, Reject)}
        each = len(forms.parsed) or 1
        keys = [key for key in readable for _ in range(each)] if forms.texts else []
        exemplars = forms.parsed * len(readable)
        written = iter(self._writer.caption(readable.__getitem__, keys, exemplars) if keys else [])
        captioned = []
        for row, found in zip(rows, streams, strict=True):
            if isinstance(found, Reject):
                captioned.append(Captioned(row._replace(error=_reason(found))))
                continue
            own = [*islice(written, each)] * (len(forms.texts) // each)
            captioned.append(Captioned(row, [*zip(forms.texts, own, strict=True)]))
        return captioned


def clip_groups(
    files: Sequence[Path], splitting: Splitting, known: dict[Path, list[Span]] | None = None
) -> Iterator[list[Clip] | Row]:
    """Clips to decode together: all of them, or each split file's, or else that file's error.

    `known` has the parts of the files that have been split, and gains those of the others.
    """
    if splitting.split is None:
        yield [
            Clip(str(number), file, *span)
            for number, file in enumerate(files)
            for span in splitting.spans
        ]
        return
    known = {} if known is None else known
    for file in files:
        try:
            if file not in known:
                known[file] = splitting.parts(*find_shots(file, splitting.split == "scenes"))
        except Unusable as fault:
            yield Row(str(file), error=": ".join(fault.args))
        else:
            yield [Clip("", file, *span) for span in known[file]]


def _growing[Item](items: Iterable[Item], first: int, most: int) -> Iterator[list[Item]]:
    """Batches that double in size from `first` to `most`."""
    rest, size = iter(items), first
    while batch := [*islice(rest, size)]:
        yield batch
        size = min(2 * size, most)


def _is_path(video: object) -> bool:
    return isinstance(video, str | os.PathLike)


def _reason(reject: Reject) -> str:
    return ": ".join(filter(None, (reject.reason, reject.detail)))
