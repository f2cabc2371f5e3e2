"""Writes docs/settings.md from the settings model. A test fails when the two differ."""

import ast
import inspect
import json
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from leeway.config.base import Settings
from leeway.report.settings import Figures
from leeway.settings import Study
from leeway.sweeps.settings import Compared
from leeway.validation import SUBJECTS, models_in

PAGE = Path(__file__).with_name("settings.md")
_OF_ANY_ENTRY = {"kind", "name", *Compared.model_fields}
_INTRODUCTION = """\
# Settings

<!-- Written by docs/write_settings.py. Edit the settings modules instead. -->

An unknown key or an impossible value stops the run before any job. Keys of an experiment apply to
all its targets, networks or worlds, and each of those may set its own. `seeds` may be set at any
level. Defaults below are those of the Python calls; `config.yaml` adds the lists of the full study.
"""


def page() -> str:
    lines = [_INTRODUCTION, "## Study\n", *_table(Study, leave_out={*SUBJECTS, "figures"})]
    lines += ["## Figures\n", "These go under `figures`.\n", *_table(Figures)]
    for name, key in SUBJECTS.items():
        (experiment,) = models_in(Study.model_fields[name].annotation)
        lines += [f"## {name.capitalize()}\n", *_table(experiment)]
        for subject in models_in(experiment.model_fields[key].annotation):
            if "kind" in subject.model_fields:
                kind = get_args(subject.model_fields["kind"].annotation)[0]
                lines += [f"### `kind: {kind}`\n", *_table(subject, experiment, _OF_ANY_ENTRY)]
        lines.append(
            f"Each entry of `{key}` needs a `name` for its files: up to 64 letters, digits, `-`,"
            " `_` or `.`.\n"
        )
    lines += [
        "## Any entry\n",
        "[Sweeps and contrasts](sweeps.md) has examples.\n",
        *_table(Compared),
    ]
    return "\n".join(lines)


def _table(
    model: type[Settings], parent: type[Settings] = Settings, leave_out: Any = ()
) -> Iterator[str]:
    yield "| Key | Default | Allows | Meaning |\n|---|---|---|---|"
    for name, field in model.model_fields.items():
        inherited = parent.model_fields.get(name)
        if name not in leave_out and not (inherited and inherited.default == field.default):
            meaning = _meanings(model).get(name) or _meanings(parent).get(name)
            default = "required" if field.is_required() else f"`{_as_yaml(field.default)}`"
            yield f"| `{field.alias or name}` | {default} | {_allowed(field)} | {meaning} |"
    yield ""


@cache
def _meanings(model: type) -> dict[str, str]:
    """Each field's docstring. pydantic could find them, at a cost to the start of every job."""
    found = {}
    for base in reversed(model.__mro__):
        if issubclass(base, Settings) and hasattr(sys.modules[base.__module__], base.__name__):
            (definition,) = ast.parse(inspect.getsource(base)).body
            for pair in pairwise(getattr(definition, "body", [])):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        found[name] = " ".join(text.split())
    return found


def _as_yaml(value: Any) -> str:
    return json.dumps(to_jsonable_python(value)).replace('"', "").replace("e-0", ".0e-")


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    signs = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤", "multiple_of": "multiple of"}
    bounds = {
        sign: getattr(each, key)
        for key, sign in signs.items()
        for each in _constraints(field.annotation, field.metadata)
        if hasattr(each, key)
    }
    return ", ".join(f"{sign} {bound}" for sign, bound in bounds.items())


def _constraints(annotation: Any, metadata: Iterable[Any] = ()) -> Iterator[Any]:
    """A setting's own, and those of the type that an optional setting has when it is set."""
    for each in metadata:
        yield from each.metadata if isinstance(each, FieldInfo) else [each]
    if get_origin(annotation) is Annotated:
        yield from _constraints(annotation.__origin__, annotation.__metadata__)
    elif NoneType in get_args(annotation):
        for option in get_args(annotation):
            yield from _constraints(option)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
