"""What planning has worked out from files, kept for as long as they do not change.

Nothing here is needed: without the cache, planning gives the same digests more slowly.
"""

import hashlib
import json
import os
import stat
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leeway.jobs.digest import digest

FOLDER = Path(".snakemake", "leeway", "digests")
SETTLING_SECONDS = 3.0  # some file systems keep times to the nearest two seconds
_SMALL = 2**16  # bytes that are as quick to hash as to look up
_writes = ContextVar("writes", default=True)
_entries: dict[Path, "Entry"] = {}


@dataclass
class Entry:
    value: Any
    marks: dict[str, str]  # by absolute path, or `$NAME`: how each was before it was read

    def still_holds(self) -> bool:
        return all(_matches(subject, then) for subject, then in self.marks.items())


def remembered(key: object, work: Callable[[], Entry]) -> Any:
    """The value that `work` gave for this key, unless what it read has changed since."""
    entry = recall(key)
    if entry is None or not entry.still_holds():
        entry = work()
        keep(key, entry)
    elif settled := _newly_settled(entry):
        keep(key, Entry(entry.value, entry.marks | settled))
    return entry.value


def recall(key: object) -> Entry | None:
    path = _path(key)
    if path not in _entries:
        with suppress(OSError, ValueError, TypeError):  # missing or damaged
            _entries[path] = Entry(**json.loads(path.read_bytes()))
    return _entries.get(path)


def keep(key: object, entry: Entry) -> None:
    path = _path(key)
    _entries[path] = entry
    if _writes.get():
        partial = path.with_suffix(f".{uuid.uuid4().hex}")  # many jobs may plan at once
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text(json.dumps(vars(entry)))
            partial.replace(path)


def drop(key: object) -> None:
    _entries.pop(_path(key), None)
    with suppress(OSError):
        _path(key).unlink()


def forget() -> None:
    """Look on the disk again, as a new process would."""
    _entries.clear()


@contextmanager
def in_memory_only() -> Iterator[None]:
    """For Python calls, which write nothing."""
    before = _writes.set(False)
    try:
        yield
    finally:
        _writes.reset(before)


def is_written() -> bool:
    return _writes.get()


def file_digest(path: Path) -> str:
    """A digest of a file's bytes. A large file is hashed again only once it has been touched."""
    name = str(path.absolute())
    if path.stat().st_size <= _SMALL:
        return _hashed(name)
    return remembered(["file", name], lambda: Entry(marks={name: mark(name)}, value=_hashed(name)))


def mark(subject: str) -> str:
    """Text that will differ once a file, a folder's listing or a `$VARIABLE` does."""
    if subject.startswith("$"):
        return digest(os.environ.get(subject[1:]))
    try:
        status = Path(subject).stat()
        if stat.S_ISDIR(status.st_mode):
            names = {path.name for path in Path(subject).iterdir()} - {".snakemake", "__pycache__"}
            return f"folder {digest(sorted(names))}"
        # An edit so soon after the last might leave the times as they are.
        return _by_status(status) if _has_settled(status) else f"bytes {_hashed(subject)}"
    except OSError:
        return "absent"


def _matches(subject: str, then: str) -> bool:
    try:
        if then.startswith("bytes"):
            return then == f"bytes {_hashed(subject)}"
        if then.startswith("status"):
            return then == _by_status(Path(subject).stat())
    except OSError:
        return False
    return then == mark(subject)


def _newly_settled(entry: Entry) -> dict[str, str]:
    """Quicker marks for the files that were too new for them."""
    settled = {}
    for subject, then in entry.marks.items():
        with suppress(OSError):
            if then.startswith("bytes") and _has_settled(status := Path(subject).stat()):
                # The status is taken first, so that an edit in between cannot slip through.
                settled[subject] = _by_status(status) if _matches(subject, then) else then
    return settled


def _has_settled(status: os.stat_result) -> bool:
    # Unlike the time of modification, that of the last change cannot be set back.
    return time.time() - status.st_ctime > SETTLING_SECONDS


def _by_status(status: os.stat_result) -> str:
    return f"status {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def _hashed(name: str) -> str:
    with Path(name).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _path(key: object) -> Path:
    return FOLDER.absolute() / f"{digest(key)}.json"
