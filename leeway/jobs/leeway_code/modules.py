"""Finding and reading Leeway's modules without importing them."""

import sys
from functools import cache
from pathlib import Path

from leeway.jobs.leeway_code.definitions import Module

_ROOT = Path(__file__).parents[3]
_parsed = cache(Module)
_modules: dict[str, Module | None] = {}
_already_imported: set[str] = set()  # at the time of reading


def module_named(name: str) -> Module | None:
    if name not in _modules:
        path = path_of(name)
        _modules[name] = _parsed(name, path.stem == "__init__", read(path)) if path else None
        if name in sys.modules:
            _already_imported.add(name)
    return _modules[name]


def read(path: Path) -> bytes:
    return path.read_bytes()


def path_of(name: str) -> Path | None:
    package, _, last = name.rpartition(".")
    for folder in _folders(package):
        # A listing tells `Rows` from `rows` even where the file system does not.
        if last in _listing(folder):
            for path in folder / last / "__init__.py", folder / f"{last}.py":
                if path.is_file():
                    return path
    return None


def modules_in(package: str) -> list[Module]:
    names = {name for folder in _folders(package) for name in _listing(folder)}
    found = [module_named(f"{package}.{name}") for name in names - {"__init__"}]
    return [module for module in found if module]


def reread(imported_too: bool) -> None:
    """Read the files afresh next time. An edit cannot affect a module that had been imported."""
    _listing.cache_clear()
    if imported_too:
        _already_imported.clear()
    for name in _modules.keys() - _already_imported:
        if imported_too or name in sys.modules:
            del _modules[name]


def _folders(package: str) -> list[Path]:
    known = getattr(sys.modules.get(package), "__path__", None)
    return list(map(Path, known)) if known else [_ROOT.joinpath(*package.split("."))]


@cache
def _listing(folder: Path) -> set[str]:
    stems = {path.name.removesuffix(".py") for path in folder.glob("*")}
    return set(filter(str.isidentifier, stems))
