"""Opening netCDF files and judging their health, without xarray and without file locks.

Leeway seals the files that it writes. One without a seal is from the first release or was saved by
a user, and is damaged only if netCDF cannot read it.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import netCDF4

from leeway.errors import DamagedFile, LeewayError
from leeway.store import seals

_HDF5, _CLASSIC = b"\x89HDF\r\n\x1a\n", b"CDF"
_LENGTH_AT = {0: 40, 1: 44, 2: 28, 3: 28}  # where each version of HDF5's header gives the length
_MEMORY_PAGE = 2**16  # netCDF pads a file that it makes in memory to a multiple of this
_CORRUPT = ("HDF error", "Unknown file format", "Can't open HDF5 attribute")


@contextmanager
def opened(path: Path) -> Iterator[netCDF4.Dataset]:
    """The file, checked and then parsed in memory, where HDF5 takes no locks."""
    try:
        contents = path.read_bytes()
    except OSError as error:
        raise LeewayError(f"Cannot read {path}: {error.strerror}.") from error
    stream = io.BytesIO(contents)
    sealed = seals.label_of(stream) is not None
    if not sealed and not contents.startswith((_HDF5, _CLASSIC)) and path.suffix != ".nc":
        raise LeewayError(f"{path} is not a netCDF file. Give one of a study's .nc files.")
    if not (seals.is_intact(stream) if sealed else _is_whole(stream)):
        raise DamagedFile(path)
    try:
        with netCDF4.Dataset("in memory", memory=contents) as file:
            yield file
    except (OSError, RuntimeError, AttributeError) as error:
        if not sealed and any(words in str(error) for words in _CORRUPT):
            raise DamagedFile(path) from error
        raise LeewayError(f"Cannot read {path}: {error}.") from error


def is_damaged(path: Path) -> bool:
    """Whether any part of the file is damaged. One that is missing or forbidden is not."""
    try:
        with path.open("rb") as stream:
            if seals.label_of(stream) is not None:
                return not seals.is_intact(stream)
        with opened(path) as file:
            for variable in file.variables.values():
                variable[...]
    except (OSError, LeewayError) as error:
        return isinstance(error, DamagedFile)
    return False


def recorded_digest(path: Path) -> str | None:
    """A dataset's `digest` attribute, or None if it has none or cannot be read.

    Of a sealed file only the last bytes are read, so this says nothing of its health.
    """
    try:
        with path.open("rb") as stream:
            if (label := seals.label_of(stream)) is not None:
                return label or None
        with opened(path) as file:
            return getattr(file, "digest", None)
    except (OSError, LeewayError):
        return None


def _is_whole(stream: BinaryIO) -> bool:
    """Whether a file with no seal is as long as its header says. If longer, it has lost a seal."""
    length = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    header = stream.read(64)
    if header.startswith(_CLASSIC):
        return True
    if len(header) < 64 or not header.startswith(_HDF5) or header[8] not in _LENGTH_AT:
        return False
    at = _LENGTH_AT[header[8]]
    stated = int.from_bytes(header[at : at + 8], "little")
    padded = length > stated and length % _MEMORY_PAGE == 0 and length != stated + seals.SIZE
    return length == stated or padded
