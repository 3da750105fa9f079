"""Converting torch's legacy checkpoints to the zip format, which `weights_only=True` requires.

A legacy file is five pickles (a magic number, a version, facts of the machine, the object and its
storages' keys), then each storage's length and bytes. A zip checkpoint holds the same object and
bytes as members. Nothing is unpickled here: the opcodes are only read and copied, so torch's own
restricted loader still decides what a file may build.
"""

import os
import pickle
import pickletools
from collections import deque
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZipFile

MAGIC = pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2)
ELEMENT_BYTES = {
    f"torch {kind}Storage": size
    for size, kinds in {
        1: ("Bool", "Byte", "Char"),
        2: ("BFloat16", "Half", "Short"),
        4: ("Float", "Int"),
        8: ("Double", "Long"),
    }.items()
    for kind in kinds
}


def is_legacy(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def convert_to_zip(source: Path, target: Path) -> None:
    """Write the legacy checkpoint `source` to `target`. A damaged one raises ValueError."""
    with source.open("rb") as file, ZipFile(target, "w") as archive:
        try:
            for _ in range(3):
                _strings(file)
            pickled, element_bytes = _object(file)
            keys = _strings(file)
            if sorted(keys) != sorted(element_bytes):
                raise ValueError("its tensors and its storages don't match")
            archive.writestr("archive/data.pkl", pickled)
            archive.writestr("archive/byteorder", "little")
            archive.writestr("archive/version", "3\n")
            for key in keys:
                count = int.from_bytes(_read(file, 8), "little")
                archive.writestr(f"archive/data/{key}", _read(file, count * element_bytes[key]))
        except ValueError as error:
            raise ValueError(f"{source} is damaged: {error}.") from error


def _strings(file: BinaryIO) -> list[str]:
    """Pass over the next pickle, and give the strings in it."""
    return [value for _, value, _ in pickletools.genops(file) if isinstance(value, str)]


def _object(file: BinaryIO) -> tuple[bytes, dict[str, int]]:
    """The next pickle as a zip checkpoint has it, and the size of an element of each storage.

    A legacy pickle refers to a storage as ("storage", type, key, device, length, None), and a zip
    checkpoint's leaves out the None.
    """
    start = file.tell()
    memo: dict[Any, Any] = {}
    recent: deque[tuple[str, Any, Any]] = deque(maxlen=7)
    element_bytes, nones = {}, []
    for opcode, value, position in pickletools.genops(file):
        if opcode.name.endswith("BINPUT") and recent:
            memo[value] = recent[-1][1]
        elif opcode.name.endswith("BINGET"):
            recent.append((opcode.name, memo.get(value), position))
        elif opcode.name != "BINPERSID":
            recent.append((opcode.name, value, position))
        else:
            match list(recent):
                case [(_, "storage", _), (_, kind, _), (_, str(key), _), _, _, ("NONE", _, at), _]:
                    if kind not in ELEMENT_BYTES:
                        raise ValueError(f"'{kind}' is no known type of storage")
                    element_bytes[key] = ELEMENT_BYTES[kind]
                    nones.append(at - start)
                case _:
                    raise ValueError("it refers to something other than a plain tensor")
    length = file.tell() - start
    file.seek(start)
    pickled = file.read(length)
    pieces = zip([-1, *nones], [*nones, length], strict=True)
    return b"".join(pickled[after + 1 : before] for after, before in pieces), element_bytes


def _read(file: BinaryIO, size: int) -> bytes:
    if size > os.fstat(file.fileno()).st_size - file.tell():
        raise ValueError("it ends too early")
    return file.read(size)
