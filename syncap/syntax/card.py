"""The files of a compact parser, and the card that describes it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from syncap.errors import SyncapError
from syncap.storage.provenance import STAMP_KEY, read_stamp, stamp

CARD = "parser.json"
WEIGHTS = "parser.safetensors"
GRAMMAR = "grammar.json"
ENCODER_FILES = ("config.json", "model.safetensors", "tokenizer.json")

MOST_PIECES = 4
"""A word with more pieces keeps its first and its last ones."""
MOST_WORDS = 127
"""With `MOST_PIECES` each and the two end marks, this many words fit BERT's 512 positions."""


@dataclass(frozen=True)
class Card:
    """What is needed, beside the weights, to run a compact parser."""

    encoder: str
    encoder_digest: str
    heads: int
    tags: list[str]
    chains: list[str]
    """What a span can be: phrase labels, innermost first, joined by spaces. The first is none."""

    def write(self, folder: Path) -> None:
        text = json.dumps({STAMP_KEY: stamp(), **asdict(self)}, indent=1)
        (folder / CARD).write_text(text + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Card:
        path = folder / CARD
        try:
            fields = dict(json.loads(path.read_bytes()))
            read_stamp(fields.pop(STAMP_KEY, None), path)
            return cls(**fields)
        except (ValueError, TypeError) as error:
            raise SyncapError(f"{path} is damaged ({error}). Copy or train it again.") from error
