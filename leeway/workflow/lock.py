"""One driver to a results folder, without relying on the file system's locks."""

import atexit
import json
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from leeway.errors import LeewayError

_BEAT_SECONDS = 5
_SILENT_SECONDS = 90  # longer than a network file system caches a file's age


def lock(results: Path) -> None:
    """Take the folder, and hold it until this process ends."""
    path = results.absolute() / ".driver"
    path.parent.mkdir(parents=True, exist_ok=True)
    own = psutil.Process()
    while True:
        try:
            with path.open("x") as file:
                json.dump([socket.gethostname(), own.pid, own.create_time()], file)
            break
        except FileExistsError:
            with suppress(FileNotFoundError):
                found = path.stat()
                if driver := living_driver(results):
                    raise LeewayError(
                        f"A study is already running in {path.parent} ({driver}). Wait for it, "
                        "stop it, or set another `results`. A driver that was killed on another "
                        f"host counts as running for {_SILENT_SECONDS} seconds."
                    ) from None
                if path.stat().st_mtime_ns == found.st_mtime_ns:  # and not a rival's new lock
                    path.unlink()
    threading.Thread(target=_beat, args=[path], daemon=True).start()
    atexit.register(path.unlink, missing_ok=True)


def living_driver(results: Path) -> str | None:
    """The process that holds the folder, if any does."""
    path = results / ".driver"
    try:
        silent = time.time() - path.stat().st_mtime
        host, pid, started = json.loads(path.read_text())
    except FileNotFoundError:
        return None
    except ValueError:  # it is being written, or the disk was full
        return "an unknown process" if silent < _BEAT_SECONDS else None
    alive = _is_alive(pid, started) if host == socket.gethostname() else silent < _SILENT_SECONDS
    return f"process {pid} on {host}" if alive else None


def _is_alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < 5 and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _beat(path: Path) -> None:
    """Lets other hosts, which cannot see this process, tell that it lives."""
    while True:
        time.sleep(_BEAT_SECONDS)
        with suppress(OSError):
            os.utime(path)
