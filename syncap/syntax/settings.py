"""The settings of parsing, and of training the compact parser."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from syncap.errors import SyncapError
from syncap.pretrained import Part
from syncap.setting import setting
from syncap.storage.digest_cache import file_state
from syncap.storage.digests import digest, file_digest
from syncap.syntax.card import CARD, ENCODER_FILES, GRAMMAR, MOST_WORDS, WEIGHTS, Card
from syncap.syntax.stanza_models import StanzaModels, model_files

SHIPPED = Path(__file__).with_name("weights")
Shipped = Literal["default", "first", "second"]


@dataclass(frozen=True)
class SyntaxSettings:
    """[syntax]: the parser of captions, exemplars and outputs."""

    parser: Literal["compact", "stanza"] = setting(
        "compact", "`compact` ships with syncap; `stanza` uses Stanza's English models."
    )
    weights: Shipped = setting(
        "default",
        "Which shipped compact parser. `first` was the default of release 0.1.0. `second` has "
        "another seed and data mix.",
    )
    models: Path | None = setting(
        None, "A folder with a compact parser that you trained, or with Stanza models."
    )
    encoder: Path | None = setting(
        None,
        "A folder with a copy of the compact parser's encoder, to use in place of the download.",
        affects="nothing",
    )
    grammar: bool = setting(
        True,
        "Whether the compact parser prefers the phrases that its treebanks have. With no, it "
        "judges each span alone, as in release 0.1.0.",
        affects="nothing",  # It enters fingerprints through `identity`.
    )
    max_words: int = setting(
        100, "Longer sentences are rejected, never cut.", low=1, high=MOST_WORDS
    )

    def second(self) -> SyntaxSettings:
        """The settings of a shipped parser other than this one, for an independent TED."""
        other: Shipped = "first" if self.weights == "second" else "second"
        own_encoder = self.models or (self.parser, self.weights) == ("compact", "default")
        encoder = None if own_encoder else self.encoder
        return replace(self, parser="compact", weights=other, models=None, encoder=encoder)

    def folder(self) -> Path:
        """The folder of the compact parser."""
        if self.models and self.weights != "default":
            raise SyncapError("[syntax] sets both models and weights. Keep one of them.")
        folder = self.models or SHIPPED / self.weights
        if absent := [name for name in (CARD, WEIGHTS) if not (folder / name).is_file()]:
            raise SyncapError(
                f"[syntax] models: {folder} lacks {' and '.join(absent)}. Name the folder that "
                "TrainParser wrote, or set [syntax] parser = stanza for Stanza's models."
            )
        return folder

    def grammar_file(self) -> Path | None:
        """The compact parser's grammar, if it is used. Those that 0.1.0 trained have none."""
        path = self.folder() / GRAMMAR
        return path if self.grammar and path.is_file() else None

    def encoder_part(self) -> Part:
        """The pretrained encoder that the compact parser adapts."""
        name = self.encoder or Card.read(self.folder()).encoder
        return Part(str(name), "[syntax] encoder", ENCODER_FILES)

    def identity(self) -> str:
        """A name for the parser that changes with its files, and not with their place."""
        if self.parser == "compact":
            used = filter(None, [self.folder() / WEIGHTS, self.grammar_file()])
            digests = (_digest_once(file, file_state(file, inode=True))[:8] for file in used)
            return "-".join(["compact", *digests])
        if self.models is None:
            return f"stanza-{version('stanza')}-cleaned"
        files = model_files(self.models)
        return f"stanza-{digest(*map(file_digest, files))[:8]}-cleaned"

    def parts(self) -> list[Part | StanzaModels]:
        return [self.encoder_part() if self.parser == "compact" else StanzaModels(self.models)]


def upgraded(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    """A model's or a run's `[syntax]` values. If 0.1.0 stored them, those that name its parser."""
    if "grammar" in stored:
        return stored
    renamed = stored.get("weights", "default") == "default" and not stored.get("models")
    return {**stored, "grammar": False} | ({"weights": "first"} if renamed else {})


@cache
def _digest_once(file: Path, state: str) -> str:
    """Each parsing task asks. The file is read again only when its `state` is another."""
    return file_digest(file)


@dataclass(frozen=True)
class ParserTraining:
    """[parser]: training a compact parser on treebanks."""

    treebanks: tuple[Path, ...] = setting(
        (), "Files, folders or archives of bracket trees, one a line. Each is scored on its own."
    )
    encoder: str = setting(
        "sentence-transformers/all-MiniLM-L12-v2", "The BERT encoder to adapt: a name or a folder."
    )
    layers: int = setting(6, "How many of the encoder's layers to keep.", low=1)
    rank: int = setting(96, "The rank of the adapters.", low=1, high=1024)
    epochs: int = setting(4, "Passes over the training trees.", low=1)
    repeats: tuple[int, ...] = setting(
        (), "For each treebank, how often a pass shows its trees. Empty: once.", low=1, high=100
    )
    batch_pieces: int = setting(1500, "Word pieces in a batch, padding included.", low=16)
    learning_rate: float = setting(2e-3, "The peak learning rate.", low=1e-6, high=1)
    dropout: float = setting(0.1, "Dropout in the encoder and before the heads.", low=0, high=0.9)
    held_out: float = setting(
        0.06,
        "The share of each treebank kept for validation, and again for test.",
        low=0.001,
        high=0.3,
    )
    seed: int = setting(0, "The seed of training. It does not move the held-out parts.", low=0)

    def parts(self) -> list[Part]:
        return [Part(self.encoder, "[parser] encoder", ENCODER_FILES)]
