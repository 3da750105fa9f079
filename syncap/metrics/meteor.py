"""METEOR 1.5 (Denkowski and Lavie 2014).

Its Java program aligns the sentences and picks each output's best reference. Only the closing
formula is repeated here, so that the bootstrap can apply it to any sum of the statistics.
"""

import ctypes
import gzip
import re
import signal
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, cast

import numpy as np
from numba import njit

from syncap.compute import thread_count
from syncap.errors import SyncapError
from syncap.metrics.java import REMEDY, MeteorProgram
from syncap.metrics.scorecard import Scorecard
from syncap.metrics.sentences import Sentences
from syncap.progress import progress

_ALPHA, _BETA, _GAMMA, _DELTA = 0.85, 0.2, 0.6, 0.75
_STAGE_WEIGHTS = np.array([1.0, 0.6, 0.8, 0.6])  # exact, stem, synonym, paraphrase

# The program's statistics. Each pair holds the output's count, then the reference's.
_LENGTHS, _FUNCTION_WORDS, _STAGES, _CHUNKS = slice(0, 2), slice(2, 4), slice(4, 20), 20
_MATCHES, _WIDTH = slice(21, 23), 23

_OUTPUTS_PER_PROCESS = 2000  # Below this, a further process costs more to start than it saves.
_MOST_PROCESSES = 8
_PR_SET_PDEATHSIG = 1

_A, _Z, _NEWLINE = b"az\n"
_LINES_A_PAIR = 3  # a probability, a phrase, its paraphrase
_SLOTS = 1 << 20  # Words are known by their hashes: a collision only keeps a needless pair.
_BLOCK = 1 << 20


def measure(card: Scorecard) -> None:
    if card.settings.uses_meteor():
        card.add_corpus("meteor", meteor_statistics(card.outputs.distinct, card.references))
        card.signature["meteor"] = "1.5"
    else:
        card.notes.append("METEOR is left out: it needs Java, and no `java` on the PATH runs.")


def meteor_statistics(outputs: Sentences, references: Sentences) -> np.ndarray:
    """(outputs, 23). Words come from `tokenize`, so none holds the protocol's bar or newline."""
    heads = [" ||| ".join(["SCORE", *map(" ".join, group)]).encode() for group in references.groups]
    requests = [
        b"%b ||| %b\n" % (heads[clip], " ".join(words).encode())
        for words, clip in zip(outputs.words, outputs.clip.tolist(), strict=True)
    ]
    count = min(thread_count(), _MOST_PROCESSES, 1 + len(requests) // _OUTPUTS_PER_PROCESS)
    statistics, program = np.zeros((len(requests), _WIDTH)), MeteorProgram()
    with TemporaryDirectory() as folder, TemporaryFile() as errors, ExitStack() as stack:
        table = Path(folder, "paraphrase-en.gz")
        words = chain(*outputs.words, *references.words)
        write_usable_paraphrases(program.jar().parent / "data" / table.name, set(words), table)
        command = program.command("-", "-", "-stdio", "-l", "en", "-norm", "-a", str(table))
        shares = (requests[first::count] for first in range(count))
        answers = [stack.enter_context(_java(command, share, errors)) for share in shares]
        for row in progress(range(len(requests)), "METEOR", "outputs"):
            answer = answers[row % count].readline()
            try:
                statistics[row] = np.array(answer.split(), float).reshape(_WIDTH)
            except ValueError:
                errors.seek(0)
                said = (answer + errors.read(500)).decode(errors="replace").strip()
                raise SyncapError(
                    f"METEOR's Java program stopped: {said or 'it may be out of memory'}\n{REMEDY}"
                ) from None
    # As the program does: an output that matches a reference in one piece has no fragmentation.
    whole = (statistics[:, _MATCHES] == statistics[:, _LENGTHS]).all(axis=1)
    statistics[whole & (statistics[:, _CHUNKS] == 1), _CHUNKS] = 0
    return statistics


def meteor(sums: np.ndarray) -> np.ndarray:
    """METEOR in percent, from one output's statistics or their sums: (..., 23) → (...)."""
    kinds = np.array([_DELTA, 1 - _DELTA])  # content words, function words
    stages = sums[..., _STAGES].reshape(*sums.shape[:-1], 4, 2, 2)
    matched = np.einsum("...skt,s,k->...t", stages, _STAGE_WEIGHTS, kinds)
    function_words = sums[..., _FUNCTION_WORDS]
    lengths = kinds[0] * (sums[..., _LENGTHS] - function_words) + kinds[1] * function_words
    with np.errstate(divide="ignore", invalid="ignore"):
        precision, recall = np.moveaxis(matched / lengths, -1, 0)
        mean = precision * recall / (_ALPHA * precision + (1 - _ALPHA) * recall)
        fragmentation = sums[..., _CHUNKS] / sums[..., _MATCHES].mean(axis=-1)
    return 100 * np.nan_to_num(mean * (1 - _GAMMA * fragmentation**_BETA))


@contextmanager
def _java(command: list[str], requests: Sequence[bytes], errors: IO[bytes]) -> Iterator[IO[bytes]]:
    """The answers of a process that reads `requests`. Linux kills it if this process dies."""
    die_with_parent = None
    if sys.platform == "linux":
        die_with_parent = partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, signal.SIGKILL)
    with TemporaryFile() as lines:
        lines.writelines(requests)
        lines.seek(0)
        process = Popen(
            command, stdin=lines, stdout=PIPE, stderr=errors, preexec_fn=die_with_parent
        )
    with process:
        try:
            yield cast(IO[bytes], process.stdout)
        finally:
            process.kill()


def write_usable_paraphrases(table: Path, words: Iterable[str], out: Path) -> None:
    """Copy the pairs whose runs of letters all stand in `words`, from one gzip file to another.

    Java spends most of its time and memory on loading five million pairs of phrases. A pair that
    holds a word found in no sentence can never match, so leaving it out changes no score.
    """
    text = " ".join(words)
    known = np.zeros(_SLOTS, np.bool_)
    # METEOR cuts words at their punctuation, except that it makes "us" of "u.s.".
    for run in set(re.findall("[a-z]+", f"{text} {text.replace('.', '')}")):
        known[reduce(_extended.py_func, run.encode(), 0)] = True
    with gzip.open(table) as source, gzip.open(out, "wb", compresslevel=0) as target:
        rest = b""
        while block := source.read(_BLOCK):
            data = np.frombuffer(rest + block, np.uint8)
            kept = np.empty_like(data)
            read, written = _filter(data, known, kept)
            target.write(kept[:written].tobytes())
            rest = data[read:].tobytes()
        target.write(rest)


@njit(cache=True)
def _extended(slot: int, byte: int) -> int:
    return (slot * 131 + byte) & (_SLOTS - 1)


@njit(cache=True)
def _filter(data: np.ndarray, known: np.ndarray, kept: np.ndarray) -> tuple[int, int]:
    """Copy the usable pairs of `data` into `kept`. Returns the bytes used up, and those kept."""
    start = written = lines = slot = 0
    usable = True
    for at in range(len(data)):
        byte = data[at]
        if _A <= byte <= _Z:
            slot = _extended(slot, byte)
            continue
        usable &= slot == 0 or lines == 0 or known[slot]
        slot = 0
        lines += byte == _NEWLINE
        if lines == _LINES_A_PAIR:
            if usable:
                for byte in data[start : at + 1]:
                    kept[written] = byte
                    written += 1
            start, lines, usable = at + 1, 0, True
    return start, written
