"""The parts of Leeway's own code that cannot change a number, and so are left out of digests."""

import ast
import re

from leeway.jobs.leeway_code.spelling import dotted, is_docstring

# Modules and definitions that only name, store, check or announce what others compute.
PLUMBING = (
    "leeway.compute.diagnosis",
    "leeway.compute.progress",
    "leeway.compute.rehearsal",
    "leeway.config.user_code",
    "leeway.errors",
    "leeway.jobs",
    "leeway.store.files",
    "leeway.store.origins.provenance",
    "leeway.store.packing",
    "leeway.store.saves",
    "leeway.store.seals",
)
# `vet` may also change to torch, which counts no more than a change of device does.
_CHECK = re.compile(r"_?(check|require)(_\w+)?|vet")
_MESSAGE = re.compile(r"print|warnings\.warn|(logging|_?log(ger)?)\.(debug|info|warning|error)")
# A condition that calls only these does nothing but give its answer.
_QUESTIONS = {"abs", "all", "any", "callable", "hasattr", "isfinite", "isinstance", "isnan"}
_QUESTIONS |= {"len", "max", "min", "set", "sum", "tuple", "type"}
# Dataclasses act on these annotations, and Triton on those from `tl`.
_ACTED_ON = {"ClassVar", "InitVar", "KW_ONLY", "tl"}


def is_plumbing(name: str) -> bool:
    return any(f"{name}.".startswith(f"{each}.") for each in PLUMBING)


def without_ignored(
    block: list[ast.stmt], bars: frozenset[str] = frozenset(), caught: bool = False
) -> list[ast.stmt]:
    """The statements without messages, checks, progress and annotations. It edits them in place.

    `bars` names the progress bars in use. In a `try`, a check is `caught` and so steers the work.
    """
    kept: list[ast.stmt] = []
    for statement in block:
        if isinstance(statement, ast.Raise):
            while kept and _sets_a_name(kept[-1]):  # a part of the message
                kept.pop()
        _trim(statement, bars, caught)
        if not _is_ignored(statement, bars, caught):
            kept.append(statement)
    return kept


def _trim(node: ast.AST, bars: frozenset[str], caught: bool) -> None:
    match node:
        case ast.Raise(ast.Call(error)):
            node.exc, node.cause = error, None
        case ast.Expr(ast.Call(ast.Attribute(_, "use_torch")) as call):
            call.args = []  # the reason that it logs
        case ast.AnnAssign():
            node.annotation = _if_acted_on(node.annotation) or ast.Constant(None)
        case ast.FunctionDef(args=given):
            node.returns = None
            for argument in ast.iter_child_nodes(given):
                if isinstance(argument, ast.arg):
                    argument.annotation = _if_acted_on(argument.annotation)
        case ast.With(items):
            for item in items:
                if dotted(item.context_expr) == ("progress",):
                    item.context_expr = ast.Name("progress")
                    bars |= set(dotted(item.optional_vars) if item.optional_vars else ())
    for field in "body", "orelse", "finalbody":
        if block := getattr(node, field, None):
            in_try = caught or (field == "body" and bool(getattr(node, "handlers", None)))
            setattr(node, field, without_ignored(block, bars, in_try))
    for branch in getattr(node, "handlers", []) + getattr(node, "cases", []):
        _trim(branch, bars, caught)


def _is_ignored(statement: ast.stmt, bars: frozenset[str], caught: bool) -> bool:
    match statement:
        case ast.Expr(ast.Call() as call) if name := dotted(call):
            is_check = not caught and bool(_CHECK.fullmatch(name[-1]))
            return is_check or name[0] in bars or bool(_MESSAGE.fullmatch(".".join(name)))
        case ast.If(test, [], []):
            return _only_asks(test)
        case ast.If(test, [ast.Raise(ast.Name("LeewayError"))], []) | ast.Assert(test):
            return not caught and _only_asks(test)
    return is_docstring(statement) or isinstance(statement, ast.Pass)


def _sets_a_name(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)


def _only_asks(condition: ast.expr) -> bool:
    for node in ast.walk(condition):
        match node:
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)) if name in _QUESTIONS:
                pass
            case ast.Call() | ast.NamedExpr():
                return False
    return True


def _if_acted_on(annotation: ast.expr | None) -> ast.expr | None:
    head = annotation.value if isinstance(annotation, ast.Subscript) else annotation
    return head if head and _ACTED_ON.intersection(dotted(head)) else None
