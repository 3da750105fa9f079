"""Captioning your own videos with a model folder."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, overload

from syncap.captioning.extraction import Streams
from syncap.captioning.folder import describe, find_model, training_facts
from syncap.captioning.model import Exemplar, Model
from syncap.corpora.videos import list_videos
from syncap.errors import SyncapError
from syncap.storage.features import Arrays
from syncap.storage.rejects import Reject
from syncap.syntax.tokens import detokenize, tokenize
from syncap.video.clip import Clip
from syncap.video.settings import FrameSettings

Video = str | Path


class Result(NamedTuple):
    """One video's captions, one for each exemplar; or, with none, why it could not be read."""

    video: Path
    captions: list[str]
    error: str | None = None


class Captioner:
    """A trained model with its feature extractors. It writes what the pipeline would write."""

    def __init__(self, model: Model, streams: Streams) -> None:
        self._model, self._streams = model, streams

    @classmethod
    def load(
        cls,
        folder: str | Path,
        device: str = "auto",
        *,
        frames: str | FrameSettings | None = None,
        code: str | None = None,
    ) -> "Captioner":
        """Load a model folder, or the best exemplar system of a run's folder.

        `frames` says how imported features were made: a timm model's name, or all the settings.
        `code`, as `path/to/file.py:Class`, is the class of a system that is not part of syncap.
        """
        described = describe(find_model(Path(folder).expanduser()))
        system, recipe = described.system(code), described.recipe
        model = Model.load(described.folder, system, recipe.syntax, device)
        if frames and "frames" in model.shapes:
            if isinstance(frames, str):
                stored = recipe.frames or FrameSettings(count=model.shapes["frames"][0])
                frames = replace(stored, model=frames)
            recipe = replace(recipe, frames=frames)
        return cls(model, Streams(described.folder, recipe, system.reads(), device))

    @property
    def imitates(self) -> bool:
        """Whether exemplars make any difference to its captions."""
        return self._model.system.imitates

    @property
    def default_exemplar(self) -> str | None:
        """What it imitates when given nothing: a training caption of the commonest form."""
        if not (self.imitates and self._model.system.trained):
            return None
        return training_facts(self._model.folder)["exemplar"]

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
        texts = [like] if like is None or isinstance(like, str) else list(like)
        exemplars = self._exemplars(texts)
        clips = [Clip(str(file), file, start, end) for file in _files(videos)]
        for clip, streams in self._streams(clips):
            if isinstance(streams, Reject):
                yield Result(clip.path, [], ": ".join(filter(None, streams[2:])))
            else:
                yield Result(clip.path, self._write(streams, exemplars, len(texts)))

    def _write(self, streams: Arrays, exemplars: list[Exemplar], count: int) -> list[str]:
        rows = count if self.imitates else 1
        written = self._model.write(lambda _: streams, [""] * rows, exemplars) if count else []
        return [detokenize(words) for words in written] * (1 if self.imitates else count)

    def _exemplars(self, texts: Sequence[str | None]) -> list[Exemplar]:
        model, sentences = self._model, []
        if not self.imitates:
            return []
        for text in texts:
            if (text := self.default_exemplar if text is None else text) is None:
                raise SyncapError("This system needs an exemplar. Give one with --like (or like=).")
            sentences.append(tokens := tokenize(text))
            if not 1 <= len(tokens) <= model.syntax.max_words:
                raise SyncapError(
                    f"The exemplar '{text:.60}' has {len(tokens)} words. "
                    f"Give a sentence of 1 to {model.syntax.max_words} words."
                )
        if not (model.system.parses or model.system.needs().tags):
            return [Exemplar(tokens) for tokens in sentences]
        parsed = zip(sentences, model.parser.parse(sentences), strict=True)
        return [Exemplar(tokens, tree.tags(), str(tree)) for tokens, tree in parsed]


def _files(videos: Video | Iterable[Video]) -> list[Path]:
    files: list[Path] = []
    for video in [videos] if isinstance(videos, str | Path) else videos:
        path = Path(video).expanduser()
        if not (found := list_videos([path]) if path.is_dir() else {"": path}):
            raise SyncapError(f"The folder {video} holds no video files.")
        files += found.values()
    return files
