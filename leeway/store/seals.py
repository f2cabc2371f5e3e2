"""A checksum at the end of a file, which tells whether any byte before it has changed.

HDF5 and zip readers ignore what follows their own data, so a sealed file opens as any other does.
The bytes are checked before they are parsed, since HDF5 can loop for ever on a damaged heap.
"""

import hashlib
import os
import struct
from pathlib import Path
from typing import BinaryIO

_MARK = b"leeway seal 1\n"
_SEAL = struct.Struct(f"64s32s{len(_MARK)}s")  # a label, the SHA-256 of all up to here, the mark
SIZE = _SEAL.size
_UNCHECKED = 32 + len(_MARK)


def seal(path: Path, label: str = "") -> None:
    with path.open("r+b") as file:
        checksum = hashlib.file_digest(file, "sha256")
        padded = struct.pack("64s", label.encode())
        checksum.update(padded)
        file.write(_SEAL.pack(padded, checksum.digest(), _MARK))


def label_of(file: BinaryIO) -> str | None:
    """What the file was sealed with, unchecked. None if it ends in no seal."""
    if file.seek(0, os.SEEK_END) < SIZE:
        return None
    file.seek(-SIZE, os.SEEK_END)
    label, _, mark = _SEAL.unpack(file.read())
    return label.rstrip(b"\0").decode(errors="replace") if mark == _MARK else None


def is_intact(file: BinaryIO) -> bool:
    """Whether the file ends in a seal that matches the rest."""
    left = file.seek(0, os.SEEK_END) - _UNCHECKED
    file.seek(0)
    checksum = hashlib.sha256()
    while left > 0 and (piece := file.read(min(left, 2**20))):
        checksum.update(piece)
        left -= len(piece)
    return file.read() == checksum.digest() + _MARK
