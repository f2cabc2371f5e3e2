"""A module's source, cut into definitions that each know what they mention."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import resolve_name

from leeway.jobs.digest import digest
from leeway.jobs.leeway_code.ignored import without_ignored
from leeway.jobs.leeway_code.spelling import dotted, is_docstring, spelled

Dotted = tuple[str, ...]

# Any other decorator may register what it wraps, which is then used without being named.
_ONLY_WRAP = {"cache", "constexpr_function", "contextmanager", "dataclass", "enable_grad", "inline"}
_ONLY_WRAP |= {"intrinsic", "jit", "kernel", "lru_cache", "no_grad", "register_jitable", "savable"}


@dataclass
class Mentions:
    names: set[Dotted] = field(default_factory=set)  # such as `rules.SHARED`
    attributes: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    imports: list[tuple[str, Dotted]] = field(default_factory=list)  # a name, and what it means
    loads: list[Dotted] = field(default_factory=list)
    spells_attributes: bool = False  # as `getattr(x, f"...")` does


@dataclass(eq=False)
class Definition:
    """A statement of a module, or a member of a class. A class's own statement has its fields."""

    module: "Module"
    statement: ast.stmt
    members: list["Definition"] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return list(_bound_by(self.statement))

    @cached_property
    def essence(self) -> list[ast.stmt]:
        return without_ignored([self.statement])

    @cached_property
    def digest(self) -> str:
        return digest(spelled(self.essence))

    @cached_property
    def mentions(self) -> Mentions:
        found = Mentions()
        waiting: list[ast.AST] = list(self.essence)
        while waiting:
            node = waiting.pop()
            if isinstance(node, ast.Name | ast.Attribute) and (name := dotted(node)):
                found.names.add(name)
                found.attributes.update(name[1:])
            else:
                self._note(node, found)
                waiting += ast.iter_child_nodes(node)
        return found

    def _note(self, node: ast.AST, found: Mentions) -> None:
        match node:
            case ast.Constant(str(text)):
                found.strings.add(text)
            case ast.Attribute(_, name):
                found.attributes.add(name)
            case ast.MatchClass(kwd_attrs=names):
                found.attributes.update(names)
            case ast.Call(ast.Name("getattr"), [_, ast.JoinedStr() | ast.BinOp(), *_]):
                found.spells_attributes = True
            case ast.Import(aliases):
                for alias in aliases:
                    path = tuple(alias.name.split("."))
                    found.imports.append(
                        (alias.asname, path) if alias.asname else (path[0], path[:1])
                    )
                    found.loads.append(path)
            case ast.ImportFrom(origin, aliases, level):
                home = resolve_name("." * level + (origin or ""), self.module.package).split(".")
                for alias in aliases:
                    found.imports.append((alias.asname or alias.name, (*home, alias.name)))
                    found.loads.append((*home, alias.name))


class Module:
    def __init__(self, name: str, is_package: bool, source: bytes) -> None:
        self.name, self.is_package, self.source = name, is_package, source
        self.package = name if is_package else name.rpartition(".")[0]
        self.file = name.replace(".", "/") + ("/__init__.py" if is_package else ".py")
        self.definitions = [
            definition
            for statement in ast.parse(source, self.file).body
            for definition in self._cut(statement)
        ]
        self.effects = [each for each in self.definitions if _has_effect(each.statement)]
        self.bound: dict[str, list[Definition]] = defaultdict(list)
        for definition in self.definitions:
            for bound in definition.names:
                self.bound[bound].append(definition)

    @cached_property
    def loads(self) -> list[Dotted]:
        """What importing this module imports."""
        importing = ast.Import | ast.ImportFrom | ast.If | ast.Try | ast.With
        statements = [each for each in self.definitions if isinstance(each.statement, importing)]
        return [path for each in statements for path in each.mentions.loads]

    def _cut(self, statement: ast.stmt) -> Iterator[Definition]:
        match statement:
            case ast.Import(aliases):
                yield from (Definition(self, ast.Import([alias])) for alias in aliases)
            case ast.ImportFrom(origin, aliases, level):
                for alias in aliases:
                    yield Definition(self, ast.ImportFrom(origin, [alias], level))
            case ast.If(ast.Name("TYPE_CHECKING"), _, otherwise):
                for each in otherwise:
                    yield from self._cut(each)
            case ast.ClassDef(body=body):
                statement.body = [each for each in body if not _is_member(each)]
                members = [Definition(self, each) for each in body if _is_member(each)]
                yield Definition(self, statement, members)
            case _ if not is_docstring(statement):
                yield Definition(self, statement)


def _is_member(statement: ast.stmt) -> bool:
    """Methods and class variables are; fields are not."""
    match statement:
        case ast.FunctionDef() | ast.Assign([ast.Name()]):
            return True
        case ast.AnnAssign(_, ast.Name("ClassVar") | ast.Subscript(ast.Name("ClassVar"))):
            return True
    return False


def _bound_by(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
            yield name
        case ast.alias(name, alias):
            yield alias or name.partition(".")[0]
        case ast.Assign(targets):
            for target in targets:
                yield from _bound_by(target)
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _bound_by(child)


def _has_effect(statement: ast.stmt) -> bool:
    """Whether running it does more than give something a name."""
    match statement:
        case ast.FunctionDef(decorator_list=wrappers) | ast.ClassDef(decorator_list=wrappers):
            return any(_ONLY_WRAP.isdisjoint(dotted(each)[-1:]) for each in wrappers)
        case ast.Assign(targets):
            return not all(map(_is_naming, targets))
        case ast.AnnAssign(target):
            return not _is_naming(target)
        case ast.If(_, body, otherwise):
            return any(map(_has_effect, body + otherwise))
    return not isinstance(statement, ast.Import | ast.ImportFrom)


def _is_naming(target: ast.expr) -> bool:
    if isinstance(target, ast.Tuple):
        return all(isinstance(each, ast.Name) for each in target.elts)
    return isinstance(target, ast.Name) and target.id != "_"
