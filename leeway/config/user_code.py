"""Functions of the user's own, named as `file.py:function`."""

import ast
import runpy
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leeway.errors import LeewayError


@dataclass(frozen=True)
class Call:
    """A function in a file, or from Python the function itself."""

    name: str
    file: Path | None = None
    function: Callable[..., Any] | None = None

    @classmethod
    def parse(cls, value: object) -> "Call":
        if isinstance(value, Call):
            return value
        if callable(value):
            return cls(getattr(value, "__name__", type(value).__name__), function=value)
        file, _, name = str(value).rpartition(":")
        if not file.endswith(".py") or not name.isidentifier():
            raise LeewayError("should name a file and a function in it, such as mine.py:make")
        path = Path(file).expanduser()
        if not path.is_file():
            raise LeewayError(f"there is no file {file} (paths start from {Path.cwd()})")
        if name not in _names_bound_in(path):
            raise LeewayError(f"{file} defines nothing called {name}")
        return cls(name, path)

    def load(self) -> Callable[..., Any]:
        if self.function:
            return self.function
        assert self.file
        # As for a script, the file's neighbours can be imported.
        if (folder := str(self.file.parent.absolute())) not in sys.path:
            sys.path.append(folder)
        return runpy.run_path(str(self.file))[self.name]

    def failure(self, error: BaseException) -> LeewayError:
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == str(self.file)
        ]
        place = f" at line {frames[-1].lineno}" if frames else ""
        return LeewayError(f"{self} failed{place}: {type(error).__name__}: {error}")

    def __str__(self) -> str:
        return f"{self.file}:{self.name}" if self.file else self.name


def _parse(path: Path) -> ast.Module:
    try:
        return ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise LeewayError(f"{path}, line {error.lineno}: {error.msg}") from None


def _names_bound_in(path: Path) -> set[str]:
    """Read without running the file, which would import torch while planning."""
    names = set()
    for node in ast.walk(_parse(path)):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                names.add(name)
            case ast.alias(name, alias):
                names.add(alias or name)
    return names
