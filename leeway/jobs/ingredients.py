"""A job's arguments, spelled out under names that a user would recognise."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from leeway import FORMAT_VERSION
from leeway.config.base import Hardware
from leeway.config.kinds import Kind
from leeway.config.user_code import Call
from leeway.jobs.code import Code
from leeway.jobs.digest import digest
from leeway.jobs.leeway_code.reachable import Roots, code_digests
from leeway.jobs.tryouts.cache import file_digest

if TYPE_CHECKING:
    from leeway.jobs.job import Job

_LONGEST = 60  # characters of a value that is shown in full


class Arguments:
    """The settings among a job's arguments as text, and the files and code that they refer to."""

    def __init__(self, arguments: Mapping[str, Any], prepared: bool = False) -> None:
        """Once `prepared`, the settings that only the prepare job reads are left out."""
        self.settings: dict[str, str] = {}
        self.files: list[Path] = []
        self.calls: list[Call] = []
        self._modules: set[str] = set()
        self._functions: set[str] = set()
        self._classes: set[type] = set()
        self._prepared = prepared
        for name in sorted(arguments):
            self._add(name, arguments[name], name)

    def roots(self, function: str, every_method: bool = False) -> Roots:
        classes = {f"{c.__module__}:{c.__name__}" for each in self._classes for c in each.__mro__}
        return Roots(
            frozenset({function, *self._functions}),
            frozenset(self._modules),
            frozenset(name for name in classes if name.startswith("leeway.")),
            every_method,
        )

    def file_digests(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for path in self.files:
            add_apart(found, f"file {path.name}", file_digest(path))
        return found

    def _add(self, name: str, value: Any, argument: str) -> None:
        if isinstance(value, BaseModel):
            for key, part in self._plain(value).items():
                self._add(key, part, argument)
        else:
            name = f"{name} of {argument}" if name in self.settings else name
            add_apart(self.settings, name, shown(value, self._plain))

    def _plain(self, value: Any) -> Any:
        match value:
            case Hardware():  # a result is as good from one device as from another
                return {key: part for key, part in value if key != "device"}
            case BaseModel():
                self._classes.add(type(value))
                unread = value.read_by_prepare if isinstance(value, Kind) and self._prepared else ()
                return {key: part for key, part in value if key not in unread}
            case Code():
                self._modules.add(value.module)
                self._functions.add(f"{value.module}:{value.function}")
                return value.file_name
            case Path():
                self.files.append(value)
                return value.name
            case Call():
                self.calls.append(value)
                return value.name
        raise TypeError(f"{type(value).__name__} has no digest")


def arguments_of(job: "Job") -> Arguments:
    return Arguments(job.arguments, prepared=job.stage != "prepare")


def declared_by(job: "Job") -> dict[str, str]:
    """The ingredients that are known without running anything of the user's."""
    given = arguments_of(job)
    roots = given.roots(job.function, every_method=job.stage in ("draw", "report"))
    found = {"job": job.function} | given.settings | given.file_digests()
    found |= {f"code {file}": text for file, text in code_digests(roots).items()}
    if job.products:
        found["products"] = shown([path.as_posix() for path in job.products])
    if job.settings is not None:
        found["format_version"] = shown(FORMAT_VERSION)
        found |= {f"recorded {key}": shown(value) for key, value in job.settings.items()}
    return found


def add_apart(found: dict[str, str], name: str, text: str) -> None:
    """Add an ingredient, without replacing another of the same name."""
    while name in found:
        name += "'"
    found[name] = text


def shown(value: object, plain: Any = None) -> str:
    """A value as short text, which differs whenever the value does."""
    text = json.dumps(value, sort_keys=True, default=plain)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 20]}... {digest(text)}"
