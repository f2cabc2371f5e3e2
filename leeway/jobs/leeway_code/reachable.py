"""The definitions of Leeway's own that a job can reach, and their digests. Doubt counts."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

from leeway.jobs.digest import digest
from leeway.jobs.leeway_code import modules
from leeway.jobs.leeway_code.definitions import Definition, Dotted, Module
from leeway.jobs.leeway_code.ignored import is_plumbing
from leeway.jobs.leeway_code.spelling import dotted

_NAMES_OUR_CODE = re.compile(r"leeway\.[\w.:]*")
# Other libraries' classes may call a method that our code never names. These call none.
_PASSIVE_BASES = {"BaseModel", "Generic", "NamedTuple", "Protocol"}


@dataclass(frozen=True)
class Roots:
    """Where a job starts."""

    functions: frozenset[str] = frozenset()  # as "module:name"
    modules: frozenset[str] = frozenset()  # handed over whole
    settings: frozenset[str] = frozenset()  # classes, as "module:name", whose fields count by value
    every_method: bool = False  # for a job that hands objects to code which is not followed


@cache
def code_digests(roots: Roots) -> dict[str, str]:
    """For each file, a digest of the definitions that can be reached in it."""
    return Reach(roots).digests()


def code_digest(module: str) -> str:
    """A digest of a module and of all that it can reach."""
    return digest(code_digests(Roots(modules=frozenset([module]))))


@cache
def verbatim_digest(roots: Roots) -> str:
    """A digest of every byte in the files that can be reached."""
    return digest({module.name: digest(module.source) for module in Reach(roots).loaded})


def forget(imported_too: bool = True) -> None:
    modules.reread(imported_too)
    code_digests.cache_clear()
    verbatim_digest.cache_clear()


class Reach:
    """A name reaches what it is bound to, and importing a module reaches what it registers.

    Types are unknown, so a class's member is reached once any reached code mentions its name.
    """

    def __init__(self, roots: Roots) -> None:
        self.reached: set[Definition] = set()
        self.loaded: set[Module] = set()
        self._settings: set[Definition] = set()
        self._every_method = roots.every_method
        self._mentioned = {"model_post_init"}  # pydantic calls it
        self._unmentioned: list[tuple[str, Definition]] = []
        self._followed: set[tuple[Module, Dotted]] = set()
        self._waiting: list[Definition] = []

        for name in roots.functions:
            module, _, function = name.partition(":")
            self._follow(_existing(module), (function,))
            self._mentioned.add(function)
        for name in roots.modules:
            self._follow(_existing(name), ())
        for name in roots.settings:
            self._take_settings(*name.split(":"))
        while self._waiting or self._take_mentioned():
            self._visit(self._waiting.pop())

    def digests(self) -> dict[str, str]:
        parts = defaultdict(list)
        for module in self.loaded:
            for definition in module.definitions:
                if definition in self.reached:
                    parts[module.file].append([definition.digest])
                elif definition in self._settings:
                    parts[module.file].append(
                        [*definition.names, *map(".".join, _bases(definition))]
                    )
                else:
                    continue
                members = [each.digest for each in definition.members if each in self.reached]
                parts[module.file][-1] += members
        return {file: digest(parts[file]) for file in sorted(parts)}

    def _take(self, definition: Definition) -> None:
        if definition not in self.reached:
            self.reached.add(definition)
            self._waiting.append(definition)

    def _take_settings(self, module_name: str, name: str) -> None:
        if module := modules.module_named(module_name):
            self._load([module])
            for definition in module.bound.get(name, []):
                self._settings.add(definition)
                self._unmentioned += [(each.names[0], each) for each in definition.members]

    def _take_mentioned(self) -> bool:
        unmentioned, self._unmentioned = self._unmentioned, []
        for name, definition in unmentioned:
            if not (self._every_method or name in self._mentioned or name.endswith("__")):
                self._unmentioned.append((name, definition))
            elif _is_import(definition):
                self._follow(definition.module, (name,))
            else:
                self._take(definition)
        return bool(self._waiting)

    def _visit(self, definition: Definition) -> None:
        module, mentions = definition.module, definition.mentions
        self._mentioned |= mentions.attributes | mentions.strings
        self._every_method |= mentions.spells_attributes
        for path in mentions.loads:
            self._load(_modules_along(path))
        for name in mentions.names:
            self._follow_imports(definition, name)
            if name[0] in module.bound or "*" in module.bound:
                self._follow(module, name)
            elif name[0] == "globals":
                self._follow(module, ())
            elif name[0] in ("__name__", "__package__"):
                self._follow(_existing(module.package), ())
        for text in filter(_NAMES_OUR_CODE.fullmatch, mentions.strings):
            self._follow_text(text)
        if definition.members and _serves_a_library(definition):
            self._mentioned.update(each.names[0] for each in definition.members)
        self._unmentioned += [(each.names[0], each) for each in definition.members]
        if not isinstance(definition.statement, ast.FunctionDef):
            # In a class's body, a member is named without a dot.
            self._mentioned.update(name[0] for name in mentions.names)

    def _load(self, imported: Iterable[Module]) -> None:
        for module in imported:
            if module not in self.loaded and not is_plumbing(module.name):
                self.loaded.add(module)
                for effect in module.effects:
                    self._take(effect)
                for path in module.loads:
                    self._load(_modules_along(path))

    def _follow(self, module: Module, path: Dotted) -> None:
        """Reach what a dotted name means in a module. With no name, it is the module itself."""
        if (module, path) in self._followed or is_plumbing(".".join([module.name, *path])):
            return
        self._followed.add((module, path))
        self._load([*_modules_along(tuple(module.name.split("."))), module])
        if not path:
            self._take_whole(module)
            return
        definitions = module.bound.get(path[0], [])
        for definition in definitions + module.bound.get("*", []):
            self._take(definition)
            self._follow_imports(definition, path)
        if module.is_package and (inner := modules.module_named(f"{module.name}.{path[0]}")):
            self._follow(inner, path[1:])
        elif not definitions and path[0].endswith("__"):
            self._follow(module, ())
        elif not definitions and "__getattr__" in module.bound:
            self._follow(module, ("__getattr__",))

    def _follow_imports(self, definition: Definition, name: Dotted) -> None:
        for bound, meaning in definition.mentions.imports:
            if meaning[0] == "leeway" and bound in (name[0], "*"):
                path = meaning[1:-1] + name if bound == "*" else meaning[1:] + name[1:]
                self._follow(_existing("leeway"), path)

    def _follow_text(self, text: str) -> None:
        """A string may name a module or a function, or be the start of modules' names."""
        path = tuple(re.split("[.:]", text))
        *_, module = _modules_along(path)
        rest = path[module.name.count(".") + 1 :]
        if not rest or not rest[0] or rest[0] in module.bound:
            self._follow(module, tuple(filter(None, rest)))
        for inner in modules.modules_in(module.package):
            if inner.name.startswith(text):
                self._follow(inner, ())

    def _take_whole(self, module: Module) -> None:
        for definition in module.definitions:
            if _is_import(definition):
                self._unmentioned.append((definition.names[0], definition))
            else:
                self._take(definition)
        if module.is_package:
            for inner in modules.modules_in(module.name):
                self._follow(inner, ())


def _existing(name: str) -> Module:
    if not (module := modules.module_named(name)):
        raise ModuleNotFoundError(name)
    return module


def _modules_along(path: Dotted) -> Iterator[Module]:
    for length in range(1, len(path) + 1):
        if path[0] == "leeway" and (module := modules.module_named(".".join(path[:length]))):
            yield module


def _is_import(definition: Definition) -> bool:
    return isinstance(definition.statement, ast.Import | ast.ImportFrom)


def _bases(definition: Definition) -> list[Dotted]:
    bases = getattr(definition.statement, "bases", [])
    return [dotted(base.value if isinstance(base, ast.Subscript) else base) for base in bases]


def _serves_a_library(definition: Definition) -> bool:
    """Whether a class descends from a library's, such as `torch.nn.Module`."""
    return not all(_is_passive(definition.module, base) for base in _bases(definition))


def _is_passive(module: Module, base: Dotted) -> bool:
    if len(base) != 1 or base[0] not in module.bound:
        return False
    definition = module.bound[base[0]][-1]
    if not _is_import(definition):
        return isinstance(definition.statement, ast.ClassDef) and not _serves_a_library(definition)
    ((_, (*home, name)),) = definition.mentions.imports
    origin = modules.module_named(".".join(home)) if home[:1] == ["leeway"] else None
    return _is_passive(origin, (name,)) if origin else name in _PASSIVE_BASES
