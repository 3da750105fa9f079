"""Static word vectors, from a GloVe file or from a transformer's input embeddings."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from safetensors import safe_open
from tokenizers import Tokenizer

from syncap.errors import SyncapError
from syncap.pretrained import Part
from syncap.storage.text import MAX_LINE, long_line
from syncap.words.settings import WordSettings

_GLOVE_FORMAT = "Set [words] glove to a file whose lines each hold a word and then its numbers."


@dataclass(frozen=True)
class Vectors:
    """Vectors for those of the wanted words that the source knows, in alphabetical order."""

    name: str
    index: dict[str, int]
    matrix: np.ndarray
    """(words, width), float32."""


def load_vectors(settings: WordSettings, words: Iterable[str]) -> Vectors:
    """The vectors of `words`. No other word's vector is kept in memory."""
    wanted = set(words)
    if settings.glove:
        name = settings.glove.name.removesuffix(".gz").removesuffix(".zip").removesuffix(".txt")
        found, width = _read_glove(settings.glove, wanted)
    else:
        name = Path(settings.model).name
        found, width = _read_embeddings(settings.parts()[0], wanted)
    index = {word: row for row, word in enumerate(sorted(found))}
    matrix = np.array([found[word] for word in index], np.float32).reshape(len(index), width)
    return Vectors(name, index, matrix)


def _read_glove(path: Path, wanted: set[str]) -> tuple[dict[str, np.ndarray], int]:
    """Scan the file once, as bytes, and parse numbers only on the wanted lines."""
    pending = {word.encode() for word in wanted}
    found: dict[str, np.ndarray] = {}
    width, gap = 0, b" "
    try:
        with _opened(path) as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), b""), 1):
                if len(line) > MAX_LINE:
                    raise long_line(path, number)
                if not width:
                    line = line.removeprefix(b"\xef\xbb\xbf")
                    if len(fields := line.split()) <= 2:  # word2vec's header, or a blank line
                        continue
                    width = len(_numbers(fields[1:], path, number))
                    gap = b"\t" if line.startswith(fields[0] + b"\t") else b" "
                word = line[: line.find(gap)]
                if word not in pending:
                    continue
                fields = line.split()[1:]
                if len(fields) > width:  # 840B has entries such as "at name@domain.com".
                    continue
                found[word.decode()] = _numbers(fields, path, number, width)
                pending.remove(word)
                if not pending:
                    break
            if width and 0 < len(line.split()) <= width:  # A download that broke off.
                _numbers([], path, number, width)
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise SyncapError(f"Can't read the word vectors {path}: {error}. {_GLOVE_FORMAT}") from None
    if not width:
        raise SyncapError(f"{path} holds no word vectors. {_GLOVE_FORMAT}")
    return found, width


def _numbers(fields: list[bytes], path: Path, line: int, width: int = 0) -> np.ndarray:
    try:
        vector = np.array([float(field) for field in fields], np.float32)
    except ValueError:
        raise SyncapError(f"{path}, line {line}: not a word vector. {_GLOVE_FORMAT}") from None
    if len(vector) < width or not np.isfinite(vector).all():
        raise SyncapError(
            f"{path}, line {line}: the vector is cut short or not finite. Download the file again."
        )
    return vector


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path.suffix.lower() != ".zip":
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        members = [
            name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name
        ]
        if len(members) != 1:
            raise SyncapError(
                f"{path} holds {len(members)} files ({', '.join(members[:6])}). "
                "Unpack the one you want, and set [words] glove to it."
            )
        with archive.open(members[0]) as member:
            yield io.BufferedReader(member)  # type: ignore[type-var]  # Its own readline is slow.


def _read_embeddings(part: Part, wanted: set[str]) -> tuple[dict[str, np.ndarray], int]:
    """A word's vector is the mean of its pieces' input embeddings, less the mean of them all."""
    folder = part.fetch()
    with safe_open(folder / "model.safetensors", "numpy") as weights:
        names = weights.keys()
        keys = [key for key in names if key.endswith("word_embeddings.weight")]
        if not keys:
            raise SyncapError(
                f"'{part.name}' has no word embeddings. Set {part.setting} to a BERT-like model."
            )
        table = weights.get_tensor(keys[0]).astype(np.float32)
    table -= table.mean(axis=0)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    unknown = tokenizer.token_to_id(getattr(tokenizer.model, "unk_token", None) or "")
    pieces = {word: tokenizer.encode(word, add_special_tokens=False).ids for word in wanted}
    known = {word: ids for word, ids in pieces.items() if ids and unknown not in ids}
    return {word: table[ids].mean(axis=0) for word, ids in known.items()}, table.shape[1]
