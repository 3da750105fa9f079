"""A word-level network with its vocabulary. Validation and captioning both decode through this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa
import torch
from torch import nn

from syncap.compute import resolve_device
from syncap.errors import SyncapError
from syncap.models.interface import Batch, Sizes
from syncap.models.search import Decoded, beam_search, greedy
from syncap.storage.features import Arrays
from syncap.storage.tensors import read_tensors
from syncap.syntax.parsers import Parser, load_parser
from syncap.syntax.settings import SyntaxSettings
from syncap.syntax.tokens import detokenize
from syncap.syntax.trees import Exemplar
from syncap.training.data import TrainingData, stack
from syncap.training.folder import LEARNT, WEIGHTS, require_intact, training_facts
from syncap.training.sentences import SentenceSet, to_device
from syncap.training.settings import Needs
from syncap.words.vocabulary import Vocabulary

GREEDY_ROWS, _HYPOTHESES = 1024, 512
"""In one batch: the rows of greedy decoding, and the rows times the width of a wider beam."""


class Trainable(Protocol):
    """What training asks of a system. `syncap.systems.base.System` describes each member."""

    trained: ClassVar[bool]
    imitates: ClassVar[bool]
    relearns: ClassVar[bool]

    @property
    def beam(self) -> int: ...
    @property
    def max_words(self) -> int: ...
    def reads(self) -> tuple[str, ...]: ...
    def needs(self) -> Needs: ...
    def warmup_epochs(self) -> float: ...
    def trained_as(self) -> Trainable: ...
    def learn(self, data: TrainingData, learnt: Path) -> None: ...
    def build(self, sizes: Sizes, vocabulary: Vocabulary, learnt: Path) -> nn.Module: ...
    def decode(
        self, model: Model, batch: Batch, exemplars: Sequence[Exemplar]
    ) -> list[list[str]]: ...


@dataclass
class Model:
    """What `System.decode` is given. An untrained system has no network and no vocabulary."""

    system: Trainable
    folder: Path
    syntax: SyntaxSettings
    device: str
    shapes: dict[str, tuple[int, int]]
    """The steps and width of each stream that it was trained on."""
    network: Any
    vocabulary: Vocabulary

    @classmethod
    def build(
        cls,
        folder: Path,
        system: Trainable,
        syntax: SyntaxSettings,
        device: str,
        shapes: dict[str, tuple[int, int]],
    ) -> Model:
        """With new weights, and the vocabulary and learnt files that `folder` holds."""
        vocabulary = Vocabulary.load(folder)
        sizes = Sizes(
            words=len(vocabulary.words),
            characters=len(vocabulary.characters),
            tags=len(vocabulary.tags),
            syntax=len(vocabulary.syntax),
            vector_width=vocabulary.vectors.shape[1],
            streams=shapes,
        )
        network = system.build(sizes, vocabulary, folder / LEARNT)
        device = resolve_device(device)
        return cls(system, folder, syntax, device, shapes, network.to(device), vocabulary)

    @classmethod
    def load(cls, folder: Path, system: Trainable, syntax: SyntaxSettings, device: str) -> Model:
        if not system.trained:
            return cls(system, folder, syntax, resolve_device(device), {}, None, None)  # type: ignore[arg-type]
        require_intact(folder)
        stored = training_facts(folder)["streams"]
        shapes = {name: (steps, width) for name, (steps, width) in stored.items()}
        if set(system.reads()) != shapes.keys():
            raise SyncapError(
                f"{folder} was trained on the streams {', '.join(shapes)}, not on "
                f"{', '.join(system.reads())}. Give the system the settings in its model.json."
            )
        model = cls.build(folder, system, syntax, device, shapes)
        try:
            model.network.load_state_dict(read_tensors(folder / WEIGHTS)[0])
        except RuntimeError as error:
            first = str(error).splitlines()[1].strip()
            raise SyncapError(
                f"The weights of {folder} don't fit the system: {first:.200} "
                "Give the system the settings in that folder's model.json."
            ) from error
        return model

    @property
    def learnt(self) -> Path:
        """The folder that `System.learn` filled."""
        return self.folder / LEARNT

    @property
    def parser(self) -> Parser:
        return load_parser(self.syntax, self.device)

    @property
    def default_exemplar(self) -> str | None:
        """A training caption of the commonest form."""
        return training_facts(self.folder)["exemplar"] if self.system.trained else None

    def search(self, batch: Batch, beam: int, max_words: int) -> list[list[str]]:
        """Each row's likeliest words, by greedy or beam search."""
        if beam == 1:
            return self.words(greedy(self.network, batch, max_words))
        return self.words(beam_search(self.network, batch, beam, max_words).best())

    def words(self, decoded: Decoded) -> list[list[str]]:
        known = self.vocabulary.words.items
        return [[known[word] for word in row] for row in decoded.lists()]

    def caption(
        self, read: Callable[[str], Arrays], clips: Sequence[str], exemplars: Sequence[Exemplar]
    ) -> list[str]:
        return [detokenize(words) for words in self.write(read, clips, exemplars)]

    def write(
        self, read: Callable[[str], Arrays], clips: Sequence[str], exemplars: Sequence[Exemplar]
    ) -> list[list[str]]:
        """A caption for each of `clips`, like the exemplar beside it if the system imitates."""
        if self.network is not None:
            self.network.eval()
        needs, sentences = self.system.needs(), None
        if self.system.trained and self.system.imitates:
            columns = {"tokens": [e.tokens for e in exemplars], "pos": [e.tags for e in exemplars]}
            wanted = Needs(spelling=needs.spelling, tags=needs.tags)
            sentences = SentenceSet(pa.table(columns), self.vocabulary, wanted)
        captions: dict[int, list[str]] = {}
        for rows in self._batches([len(e.tokens) for e in exemplars] or [0] * len(clips)):
            distinct, owners = np.unique([clips[row] for row in rows], return_inverse=True)
            arrays = [read(clip) for clip in distinct.tolist()]
            self.check_widths(arrays[0])
            batch = Batch(
                stack(arrays, self.system.reads(), self.device),
                to_device(owners, self.device),
                exemplars=sentences.take(rows, self.device) if sentences else None,
            )
            forms = [exemplars[row] for row in rows] if exemplars else []
            with torch.no_grad():
                written = self.system.decode(self, batch, forms)
            captions.update(zip(rows.tolist(), written, strict=True))
        return [captions[row] for row in range(len(clips))]

    def _batches(self, exemplar_lengths: Sequence[int]) -> Iterator[np.ndarray]:
        """Row numbers. A batch's rows share one limit on their words, so none affects another."""
        size = GREEDY_ROWS if self.system.beam == 1 else max(1, _HYPOTHESES // self.system.beam)
        limits = np.maximum(exemplar_lengths, self.system.max_words)
        for limit in np.unique(limits):
            rows = np.flatnonzero(limits == limit)
            yield from np.split(rows, range(size, len(rows), size))

    def check_widths(self, arrays: Arrays) -> None:
        for name, (_, width) in self.shapes.items():
            if (found := arrays[name][0].shape[1]) != width:
                raise SyncapError(
                    f"The model was trained on '{name}' features of width {width}, and these have "
                    f"{found}. Make them as the model's were made: its model.json has the recipe."
                )
