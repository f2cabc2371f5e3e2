"""Watching which code, files and folders the user's functions load, through Python's audit hook."""

import os
import sys
import sysconfig
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any

from leeway.jobs.tryouts.cache import mark

OURS = Path(__file__).parents[2]
_SYSTEM = [OURS, *map(Path, [sysconfig.get_path("stdlib"), "/proc", "/sys", "/dev", "/etc"])]
_SYSTEM += map(Path, ["/usr/lib", "/usr/lib64", "/usr/share", "/System"])
_SYSTEM += map(Path, ["/lib", "/lib64", "/usr/local/cuda"])
_SYSTEM += [Path(sys.base_prefix, name) for name in ("lib", "share")]  # where conda installs
_LIBRARY_FOLDERS = (
    "site-packages",
    "dist-packages",
    "__pycache__",
    "torchinductor_",
    ".snakemake",
    ".triton",
)
_CACHES = ("MPLCONFIGDIR", "NUMBA_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
_UNSEEN_WORK = {"os.fork", "os.posix_spawn", "os.system", "socket.connect", "subprocess.Popen"}
_LOADS = {"ctypes.dlopen", "sqlite3.connect"}
_GLOBS = {"glob.glob": 0, "pathlib.Path.glob": 1, "pathlib.Path.rglob": 1}  # the pattern's place
_EVENTS = {"exec", "import", "open", "os.listdir", "os.scandir", "tempfile.mkdtemp"}
_EVENTS |= {*_GLOBS, *_LOADS, *_UNSEEN_WORK}
_watches: list["Watch"] = []


class Watch:
    """What the functions in some files load. Installed libraries and their own files are left out.

    With `every_thread`, nothing else may be going on in this process.
    """

    def __init__(self, files: Sequence[Path], every_thread: bool = False) -> None:
        self.files, self._every_thread = files, every_thread
        self.code = {str(file) for file in files}  # as frames name them
        self.patterns: set[str] = set()
        self.sees_all = True  # until a process is started or a connection is made
        self.marks: dict[str, str] = {}
        self._opened: set[Path] = set()
        self._listed: set[Path] = set()
        self._passed_on: dict[Path, int | None] = {}  # with the time when each was last written
        self._written: set[Path] = set()
        self._made: set[Path] = set()  # files that it wrote afresh before reading them
        self._scratch: set[Path] = set()  # temporary folders
        self._busy = threading.local()

    @contextmanager
    def running(self) -> Iterator[None]:
        _install_hook()
        for file in self.files:
            self.note(file)
        _watches.append(self)
        try:
            yield
        finally:
            _watches.remove(self)
        for path in self._written:  # such as a log, or a cache of the function's own
            if self.marks.pop(str(path), None) and path in self._opened:
                self.note(path)

    @property
    def code_files(self) -> set[Path]:
        return set(map(absolute, self.code))

    @property
    def data_files(self) -> set[Path]:
        """The files that it read, but for those that it had just made."""
        # A writer in C shows only by the times of the files that it was given.
        untouched = {path for path, then in self._passed_on.items() if _written_at(path) == then}
        loaded = (self._opened | (untouched - self._written)) - self._made - self.code_files
        return {path for path in loaded if path.is_file() and not self._is_scratch(path)}

    @property
    def left_files(self) -> bool:
        """Whether it wrote a file, or one that it had looked for has appeared."""
        sought = [Path(name) for name, then in self.marks.items() if then == "absent"]
        return any(path.is_file() for path in [*self._written, *sought])

    @property
    def listed(self) -> set[Path]:
        return {path for path in self._listed if path.is_dir() and not self._is_scratch(path)}

    def note(self, name: Any) -> Path:
        """Mark how a file or folder is now, before it is read. Its absence matters too."""
        path = absolute(name)
        if str(path) not in self.marks:
            with self.looking_away():
                self.marks[str(path)] = mark(str(path))
        return path

    def passed_on(self, name: Any) -> None:
        """A file that a library was given, and may have opened unseen."""
        self._passed_on.setdefault(self.note(name), _written_at(name))

    @contextmanager
    def looking_away(self) -> Iterator[None]:
        before, self._busy.now = self.is_looking_away, True
        try:
            yield
        finally:
            self._busy.now = before

    @property
    def is_looking_away(self) -> bool:
        return getattr(self._busy, "now", False)

    def _is_scratch(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._scratch))

    def _hear(self, event: str, details: tuple[Any, ...], frame: FrameType | None) -> None:
        importing = False
        while frame and frame.f_code.co_filename not in self.code:
            importing |= frame.f_code.co_filename.startswith("<frozen importlib")
            frame = frame.f_back
        is_helper = self._every_thread and threading.current_thread() != threading.main_thread()
        if not (frame or is_helper):
            return
        if event == "exec":
            self._ran(getattr(details[0], "co_filename", ""))
        elif event == "import":
            self._imports(*details[:2])
        elif not importing:  # what a library reads as it starts is the library's business
            self._did(event, details)

    def _ran(self, name: str) -> None:
        if is_users(name) and os.path.isfile(name):
            self.code.add(name)
            self.note(name)

    def _imports(self, module: str, compiled: str | None) -> None:
        if compiled and is_users(compiled):
            self._opened.add(self.note(compiled))
        elif sys._getframe(3).f_code.co_filename in self.code:
            for file in self.files:  # a neighbour of that name may appear
                self.note(file.with_name(f"{module.partition('.')[0]}.py"))

    def _did(self, event: str, details: tuple[Any, ...]) -> None:
        if event in _UNSEEN_WORK:
            self.sees_all = False
        elif event in _GLOBS:
            self.patterns.add(os.fsdecode(details[_GLOBS[event]]))
        elif event == "tempfile.mkdtemp":
            self._scratch.add(absolute(details[0]))
        elif isinstance(name := details[0] or ".", int) or not is_users(name):
            return
        elif event.startswith("os."):
            self._listed.add(self.note(name))
        elif event == "open" and details[2] & (os.O_WRONLY | os.O_CREAT):
            self._written.add(path := absolute(name))
            if details[2] & (os.O_TRUNC | os.O_EXCL) and path not in self._opened:
                self._made.add(path)
        else:
            self._opened.add(self.note(name))


def absolute(name: Any) -> Path:
    return Path(os.fsdecode(name)).absolute()


def _written_at(name: Any) -> int | None:
    return os.stat(name).st_mtime_ns if os.path.exists(name) else None


def is_users(name: Any) -> bool:
    path = Path(os.path.normpath(absolute(name)))
    if any(part.startswith(_LIBRARY_FOLDERS) for part in path.parts):
        return False
    if any(path.is_relative_to(os.environ[name]) for name in _CACHES if os.environ.get(name)):
        return False
    return not any(map(path.is_relative_to, _SYSTEM)) or path.is_relative_to("/dev/shm")


@cache
def _install_hook() -> None:
    """A hook cannot be removed, so there is one for all watches."""

    def hook(event: str, details: tuple[Any, ...]) -> None:
        if _watches and event in _EVENTS and not _watches[-1].is_looking_away:
            with _watches[-1].looking_away():
                _watches[-1]._hear(event, details, sys._getframe(1))

    sys.addaudithook(hook)
