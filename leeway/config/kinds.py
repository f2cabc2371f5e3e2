"""Kinds of target and network. Each is one file in its folder, and nothing else lists them."""

import operator
import pkgutil
from copy import copy
from functools import reduce
from importlib import import_module
from types import ModuleType
from typing import Annotated, Any, ClassVar, cast

from pydantic import Field, create_model

from leeway.config.base import Name, Settings


class Kind(Settings):
    """A kind's own settings. A subclass names itself in `kind`, and has a method `build`."""

    defaults: ClassVar[dict[str, Any]] = {}  # of the experiment's settings, where the kind's differ
    read_by_prepare: ClassVar[set[str]] = set()  # and by no later job, which so ignores them

    def check_input(self) -> None:
        """Refuse a bad file or function. This runs before any job does."""


class Entry(Settings):
    """The part of a config's entry that does not depend on its kind."""

    source_model: ClassVar[type[Kind]]
    name: Name
    """Names the entry's files."""

    @property
    def of_kind(self) -> Any:
        """The settings of its kind alone."""
        return self.only(self.source_model)


def names_in(folder: ModuleType) -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(folder.__path__))


def entry_of_any_kind(folder: ModuleType, shared: type[Entry]) -> Any:
    """The type of an entry in the config: the shared settings, and those of one of the kinds."""
    modules = [import_module(f"{folder.__name__}.{name}") for name in names_in(folder)]
    entries = [_entry(kind, shared) for module in modules for kind in _kinds_in(module)]
    return Annotated[reduce(operator.or_, entries), Field(discriminator="kind")]


def _kinds_in(module: ModuleType) -> list[type[Kind]]:
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    own = [each for each in classes if each.__module__ == module.__name__]
    return [each for each in own if issubclass(each, Kind) and "kind" in each.model_fields]


def _entry(kind: type[Kind], shared: type[Entry]) -> type[Entry]:
    fields: dict[str, Any] = {}
    for name, default in kind.defaults.items():
        field = copy(shared.model_fields[name])
        field.default = default
        fields[name] = field.annotation, field
    entry = cast(Any, create_model(f"{kind.__name__}Entry", __base__=(kind, shared), **fields))
    entry.source_model = kind
    return entry
