"""One driver to a results folder, without relying on the file system's locks."""

import atexit
import json
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from leeway.errors import LeewayError

_BEAT_SECONDS = 5
_SILENT_SECONDS = 90  # longer than a network file system caches a file's age


@contextmanager
def locked(results: Path) -> Iterator[bool]:
    """Take the folder, and hold it until this process ends. Says if its last driver was killed.

    If the block is interrupted the lock stays, so that the next launch learns of the kill too.
    """
    path = results.absolute() / ".driver"
    path.parent.mkdir(parents=True, exist_ok=True)
    own, killed = psutil.Process(), False
    while True:
        try:
            with path.open("x") as file:
                json.dump([socket.gethostname(), own.pid, own.create_time()], file)
            break
        except FileExistsError:
            with suppress(FileNotFoundError):
                found = path.stat()
                _refuse_if_alive(path)
                if path.stat().st_mtime_ns == found.st_mtime_ns:  # and not a rival's new lock
                    path.unlink()
            killed = True
    threading.Thread(target=_beat, args=[path], daemon=True).start()
    yield killed
    atexit.register(path.unlink, missing_ok=True)


def _refuse_if_alive(path: Path) -> None:
    silent = time.time() - path.stat().st_mtime
    try:
        host, pid, started = json.loads(path.read_text())
    except ValueError:  # it is being written, or the disk was full
        host, pid, started = "an unknown host", "unknown", 0
        silent += _SILENT_SECONDS - _BEAT_SECONDS
    alive, advice = (
        silent < _SILENT_SECONDS,
        f" If it was killed, try again in {_SILENT_SECONDS} seconds.",
    )
    if host == socket.gethostname():
        alive, advice = False, ""
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(pid)
            alive = (
                abs(process.create_time() - started) < 5
                and process.status() != psutil.STATUS_ZOMBIE
            )
    if alive:
        raise LeewayError(
            f"A study is already running in {path.parent} (process {pid} on {host}). "
            f"Wait for it, stop it, or set another `results`.{advice}"
        )


def _beat(path: Path) -> None:
    """Lets other hosts, which cannot see this process, tell that it lives."""
    while True:
        time.sleep(_BEAT_SECONDS)
        with suppress(OSError):
            os.utime(path)
