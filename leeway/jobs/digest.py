"""Digests of values and of the package's own code, which decide what reruns."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from leeway.config.kinds import Kind
from leeway.config.user_code import Call
from leeway.jobs.code import Code

_ROOT = Path(__file__).parents[2]


def digest(value: object) -> str:
    """A digest of settings and plain values, in which a file counts by its content."""
    text = json.dumps(value, sort_keys=True, default=_by_content)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _by_content(value: object) -> object:
    match value:
        case Kind():
            return [dict(value), code_digest(type(value).__module__)]
        case Code():
            return [value.module, code_digest(value.module)]
        case BaseModel():
            return dict(value)
        case Path():
            return _bytes_digest(value, value.stat().st_mtime_ns, value.stat().st_size)
        case Call():
            modules, data = value.files_read()
            return [value.name, [source_digest(path.read_bytes()) for path in modules], data]
    raise TypeError(f"{type(value).__name__} has no digest")


@cache
def _bytes_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_digest(source: str | bytes) -> str:
    """A digest of Python source that ignores comments, docstrings and layout."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        documentable = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if documentable and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return digest(ast.unparse(tree))


def forget() -> None:
    """Read the files afresh next time."""
    for cached in _bytes_digest, code_digest, modules_read_by, _read:
        cached.cache_clear()


@cache
def code_digest(module: str) -> str:
    """A digest of a module and of everything in the package that it imports, at any depth."""
    return digest({name: _read(name)[0] for name in modules_read_by(module)})


def code_digests(module: str) -> dict[str, str]:
    """The same, file by file."""
    return {f"{name.replace('.', '/')}.py": _read(name)[0] for name in modules_read_by(module)}


@cache
def modules_read_by(module: str) -> set[str]:
    found: set[str] = set()
    waiting = {module}
    while waiting:
        found |= waiting
        waiting = {imported for name in waiting for imported in _read(name)[1]} - found
    return found


@cache
def _read(module: str) -> tuple[str, set[str]]:
    """A module's digest, and the modules of the package that it imports."""
    source = _path(module).read_bytes()
    names: set[str] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.update([str(node.module)], (f"{node.module}.{a.name}" for a in node.names))
    return source_digest(source), set(filter(_counts, names))


def _counts(module: str) -> bool:
    # Settings count by their values, so that offering a new option reruns nothing.
    is_ours = module.startswith("leeway.") and _path(module).is_file()
    return is_ours and not module.endswith("settings")


def _path(module: str) -> Path:
    return _ROOT.joinpath(*module.split(".")).with_suffix(".py")
