"""A job's arguments, spelled out under names that a user would recognise."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from leeway.config.base import Hardware
from leeway.config.kinds import Kind
from leeway.config.user_code import Call
from leeway.jobs.code import Code
from leeway.jobs.digest import code_digests, digest

_LONGEST = 60  # characters of a value that is shown in full


def ingredients_of(module: str, arguments: Mapping[str, Any]) -> dict[str, str]:
    found = {f"code {name}": value for name, value in code_digests(module).items()}
    for argument, value in sorted(arguments.items()):
        for name, text in _spelled_out(argument, value):
            while found.setdefault(name, text) != text:
                name = f"{name} of {argument}"
    return found


def _spelled_out(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, Kind | Code):
        module = value.module if isinstance(value, Code) else type(value).__module__
        yield from ((f"code {file}", text) for file, text in code_digests(module).items())
    if isinstance(value, Hardware):
        yield "engine", value.engine
    elif isinstance(value, BaseModel):
        for key, part in value:
            yield from _spelled_out(key, part)
    elif isinstance(value, Path):
        yield f"file {value.name}", digest(value)
    elif isinstance(value, Call):
        yield f"function {value.name}", digest(value)
    elif isinstance(value, list) and any(isinstance(part, Code | Call) for part in value):
        yield name, shown([getattr(part, "file_name", None) or part.name for part in value])
        for part in value:
            yield from _spelled_out(name, part)
    elif not isinstance(value, Code):
        yield name, shown(value)


def shown(value: object) -> str:
    """A plain value as short text, which differs whenever the value does."""
    try:
        text = json.dumps(value, sort_keys=True)
    except TypeError:
        return digest(value)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 20]}... {digest(text)}"
