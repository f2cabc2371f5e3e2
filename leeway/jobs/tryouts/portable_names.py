"""What the user's code loaded, as ingredients whose names do not say where the study lies."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from leeway.jobs.digest import digest
from leeway.jobs.ingredients import add_apart
from leeway.jobs.leeway_code.spelling import source_digest
from leeway.jobs.tryouts.cache import file_digest
from leeway.jobs.tryouts.opened_files import Watch


def files_loaded(code: Iterable[Path], data: Iterable[Path], home: Path) -> dict[str, str]:
    """`home` is the folder of the user's function."""
    named = [(f"code {short_name(path, home)}", _code_digest(path)) for path in set(code)]
    named += [(f"file {short_name(path, home)}", file_digest(path)) for path in set(data)]
    found: dict[str, str] = {}
    for name, text in sorted(named):
        add_apart(found, name, text)
    return found


def folders_listed(watch: Watch, home: Path) -> dict[str, str]:
    """A folder counts by the names in it of the types that were loaded or sought, or else by all.

    The working folder fills with results and logs, so a walk from there never counts all.
    """
    loaded = {_real(path) for path in watch.data_files}
    suffixes = {path.suffix for path in [*loaded, *map(Path, watch.patterns)]} - {""}
    folders = {path.resolve() for path in watch.listed}
    from_the_top = any(map(Path.cwd().is_relative_to, folders))
    names = defaultdict(list)
    for folder in folders:
        by_type = from_the_top or any(path.parent == folder for path in loaded)
        for path in folder.iterdir():
            is_hidden = path.name.startswith((".", "__pycache__"))
            if not is_hidden and (path.suffix in suffixes or not by_type):
                names[f"folder {short_name(folder, home)}"].append(path.name)
    return {name: digest(sorted(inside)) for name, inside in names.items()}


def short_name(path: Path, home: Path) -> str:
    for start in home.resolve(), Path.cwd():
        if _real(path).is_relative_to(start):
            return _real(path).relative_to(start).as_posix()
    return path.name


def _real(path: Path) -> Path:
    """A link to a file keeps its own name."""
    return Path(os.path.normpath(path.parent.resolve() / path.name))


def _code_digest(path: Path) -> str:
    try:
        return source_digest(path.read_bytes())
    except (SyntaxError, ValueError):  # a template or the like, which was compiled to Python
        return file_digest(path)
