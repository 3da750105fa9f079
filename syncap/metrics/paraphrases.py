"""The part of METEOR's paraphrase table that some sentences can use.

Java spends most of its time and memory on loading five million pairs of phrases. A pair that
holds a word found in no sentence can never match, so leaving it out changes no score.
"""

import gzip
import re
from collections.abc import Iterable
from functools import reduce
from pathlib import Path

import numpy as np
from numba import njit

_A, _Z, _NEWLINE = b"az\n"
_LINES_A_PAIR = 3  # a probability, a phrase, its paraphrase
_SLOTS = 1 << 20  # Words are known by their hashes: a collision only keeps a needless pair.
_BLOCK = 1 << 20


def write_usable_paraphrases(table: Path, words: Iterable[str], out: Path) -> None:
    """Copy the pairs whose runs of letters all stand in `words`, from one gzip file to another."""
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
