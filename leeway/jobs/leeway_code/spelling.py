"""Python source as text that is the same in every version of Python, whatever its layout."""

import ast
from itertools import groupby

from leeway.jobs.digest import digest

_SILENT_FIELDS = {"ctx", "kind", "type_comment", "type_ignores"}


def source_digest(source: bytes) -> str:
    """A digest of a whole file, but for its comments and docstrings."""
    return digest(spelled(ast.parse(source)))


def spelled(node: object) -> str:
    """Unlike `ast.dump`, this leaves out empty fields, of which new versions add more."""
    if isinstance(node, list):
        return f"[{','.join(spelled(part) for part in node if not is_docstring(part))}]"
    if isinstance(node, ast.Name):
        return node.id
    if isinstance(node, ast.Constant | ast.MatchSingleton):
        return f"={node.value!a}"
    if isinstance(node, ast.JoinedStr):
        return f"f{spelled(_pieces(node))}"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = [
        f"{name}:{spelled(value)}"
        for name in sorted(node._fields)
        if (value := getattr(node, name, None)) and name not in _SILENT_FIELDS
    ]
    return f"{type(node).__name__}({','.join(fields)})"


def is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _pieces(text: ast.JoinedStr) -> list[ast.expr]:
    """Versions differ in where they cut an f-string's plain text."""
    pieces: list[ast.expr] = []
    for is_plain, run in groupby(text.values, lambda piece: isinstance(piece, ast.Constant)):
        if not is_plain:
            pieces += run
        elif plain := "".join(map(ast.literal_eval, run)):
            pieces.append(ast.Constant(plain))
    return pieces


def dotted(node: ast.AST) -> tuple[str, ...]:
    """The parts of `a.b.c`, or of the function in `a.b.c(...)`. Other expressions have none."""
    if isinstance(node, ast.Call):
        node = node.func
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return (node.id, *reversed(parts)) if isinstance(node, ast.Name) else ()
