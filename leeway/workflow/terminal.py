"""The user's screen, kept apart from all that Snakemake and the jobs print."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TextIO

from tqdm import tqdm

from leeway.errors import LeewayError

screen: TextIO = sys.stdout  # errors go to `_errors`
_errors: TextIO = sys.stderr
_held: dict[int, IO[bytes]] = {}  # by file descriptor
_has_spoken = _has_refused = False


def say(text: str, is_error: bool = False) -> None:
    global _has_spoken
    _has_spoken = True
    # Ctrl-C also ends a `tee` that reads the screen, and the jobs must be cancelled all the same.
    with suppress(OSError), tqdm.external_write_mode(screen):
        print(text, file=_errors if is_error else screen, flush=True)


@contextmanager
def refusing() -> Iterator[None]:
    """End with the message alone. Snakemake would wrap it in a traceback."""
    global _has_refused
    try:
        yield
    except (LeewayError, OSError) as error:
        _has_refused = True
        say(str(error), is_error=True)
        sys.exit(1)


def has_refused() -> bool:
    return _has_refused


@contextmanager
def holding_output() -> Iterator[None]:
    """Hold back the process's output. It is shown after all if Leeway had nothing to say.

    That is so for Snakemake's own errors, and for options such as --dag and --summary.
    """
    global screen, _errors
    originals = {stream: os.dup(stream) for stream in (1, 2)}
    screen, _errors = (os.fdopen(each, "w", closefd=False) for each in originals.values())
    for stream in originals:
        _held[stream] = tempfile.TemporaryFile()  # noqa: SIM115
        os.dup2(_held[stream].fileno(), stream)
    try:
        yield
    finally:
        _flush()
        for stream, original in originals.items():
            os.dup2(original, stream)
            if not _has_spoken:
                os.write(stream, _text_held(stream))


def divert_to(log: Path) -> bool:
    """Send what was held back, and all that follows, to a log. False if nothing is held back."""
    if _held:
        _flush()
        log.write_bytes(_text_held(1) + _text_held(2))
        with log.open("ab") as file:
            for stream in _held:
                os.dup2(file.fileno(), stream)
    return bool(_held)


def _text_held(stream: int) -> bytes:
    _held[stream].seek(0)
    return _held[stream].read()


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
