"""Captioning your own videos, with the shipped `vlm` or with a model folder."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self, overload

from syncap.captioning.extraction import Streams
from syncap.captioning.folder import Description, describe, find_model, training_facts
from syncap.corpora.videos import list_videos
from syncap.errors import SyncapError
from syncap.setting import updated
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.streams.recipe import Recipe
from syncap.syntax.parsers import load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.tokens import tokenize
from syncap.systems.interface import BaseSystem, Exemplar
from syncap.video.clip import Clip
from syncap.video.settings import FrameSettings
from syncap.vlm.card import SHIPPED
from syncap.vlm.settings import VlmSettings

Video = str | Path

_SHIPPED = Description(
    SHIPPED,
    name="vlm",
    base="vlm",
    settings={},
    imitates=True,
    trained=False,
    recipe=Recipe(None, None, None, SyntaxSettings(), VlmSettings()),
)


class Result(NamedTuple):
    """One video's captions, one for each exemplar; or, with none, why it could not be read."""

    video: Path
    captions: list[str]
    error: str | None = None


class Captioner:
    """A system with its weights and feature extractors."""

    def __init__(self, system: BaseSystem, folder: Path, recipe: Recipe, device: str) -> None:
        self._system, self._syntax, self._device = system, recipe.syntax, device
        self._writer = system.load(folder, recipe, device)
        self._streams = Streams(folder, recipe, system.reads(), device)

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
        described = _SHIPPED if folder is None else describe(find_model(Path(folder).expanduser()))
        system, recipe = described.system(code), described.recipe
        if recipe.vlm is None and (base_model or form_weight is not None):
            raise SyncapError(
                f"A base model and a form weight are for vlm and vlm_tuned, and {described.folder} "
                f"holds {described.base}. Leave them out."
            )
        if recipe.vlm and base_model:
            if not (copy := Path(base_model).expanduser()).is_dir():
                raise SyncapError(f"The base model's folder {base_model} does not exist.")
            recipe = replace(recipe, vlm=replace(recipe.vlm, model=str(copy)))
        if form_weight is not None:
            system = updated(system, {"form_weight": form_weight}, "Captioner or --form-weight:")
        if frames and system.trained and "frames" in system.reads():
            if isinstance(frames, str):
                count = training_facts(described.folder)["streams"]["frames"][0]
                frames = replace(recipe.frames or FrameSettings(count=count), model=frames)
            recipe = replace(recipe, frames=frames)
        return cls(system, described.folder, recipe, device)

    @property
    def imitates(self) -> bool:
        """Whether exemplars make any difference to its captions."""
        return self._system.imitates

    @property
    def default_exemplar(self) -> str | None:
        """What it imitates when given nothing, unless it can write a plain caption."""
        return self._writer.default_exemplar if self.imitates else None

    @overload
    def caption(  # type: ignore[overload-overlap]
        self,
        video: Video,
        like: str | None = None,
        *,
        start: float | None = None,
        end: float | None = None,
    ) -> str: ...

    @overload
    def caption(
        self,
        video: Video,
        like: Iterable[str],
        *,
        start: float | None = None,
        end: float | None = None,
    ) -> list[str]: ...

    def caption(
        self,
        video: Video,
        like: str | Iterable[str] | None = None,
        *,
        start: float | None = None,
        end: float | None = None,
    ) -> str | list[str]:
        """Caption a file, or its part between two times in seconds, once for each exemplar."""
        if Path(video).expanduser().is_dir():
            raise SyncapError(f"{video} is a folder. Use caption_all for a folder's videos.")
        (result,) = self.caption_all(video, like, start=start, end=end)
        if result.error:
            raise SyncapError(f"Can't caption {video}: {result.error}")
        return result.captions[0] if like is None or isinstance(like, str) else result.captions

    def caption_all(
        self,
        videos: Video | Iterable[Video],
        like: str | Iterable[str] | None = None,
        *,
        start: float | None = None,
        end: float | None = None,
    ) -> Iterator[Result]:
        """Caption files and folders. A video that can't be read costs only its own result."""
        if not 0 <= (start or 0) < (math.inf if end is None else end):
            raise SyncapError(f"From {start or 0} s to {end} s is no time range. Mend the times.")
        texts = None if like is None else [like] if isinstance(like, str) else list(like)
        exemplars, count = self._exemplars(texts), 1 if texts is None else len(texts)
        clips = [Clip(str(file), file, start, end) for file in _files(videos)]
        for clip, streams in self._streams(clips):
            if isinstance(streams, Reject):
                yield Result(clip.path, [], ": ".join(filter(None, streams[2:])))
            else:
                yield Result(clip.path, self._write(streams, exemplars, count) if count else [])

    def _write(self, streams: Arrays, exemplars: list[Exemplar], count: int) -> list[str]:
        """`count` captions: one for each exemplar or, with none, the plain one that many times."""
        written = self._writer.caption(lambda _: streams, [""] * (len(exemplars) or 1), exemplars)
        return written if exemplars else written * count

    def _exemplars(self, like: list[str] | None) -> list[Exemplar]:
        if not self.imitates or (like is None and not self._system.needs_exemplar):
            return []
        if like is None:
            if self.default_exemplar is None:
                raise SyncapError("This system needs an exemplar. Give one with --like (or like=).")
            like = [self.default_exemplar]
        sentences = [tokenize(text) for text in like]
        for text, tokens in zip(like, sentences, strict=True):
            if not 1 <= len(tokens) <= self._syntax.max_words:
                raise SyncapError(
                    f"The exemplar '{text:.60}' has {len(tokens)} words. "
                    f"Give a sentence of 1 to {self._syntax.max_words} words."
                )
        if not self._system.reads_trees():
            return [Exemplar(tokens) for tokens in sentences]
        parsed = zip(
            sentences, load_parser(self._syntax, self._device).parse(sentences), strict=True
        )
        return [Exemplar(tokens, tree.tags(), str(tree)) for tokens, tree in parsed]


def _files(videos: Video | Iterable[Video]) -> list[Path]:
    files: list[Path] = []
    for video in [videos] if isinstance(videos, str | Path) else videos:
        path = Path(video).expanduser()
        if not (found := list_videos([path]) if path.is_dir() else {"": path}):
            raise SyncapError(f"The folder {video} holds no video files.")
        files += found.values()
    return files
