"""The `optimizer` setting. It is checked against torch's source, which planning does not import."""

import ast
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

_UNSUITED = {
    "LBFGS": "its line search is not a step for each batch",
    "SparseAdam": "it takes only sparse gradients",
}


def checked_optimizer(given: Any) -> dict[str, Any]:
    """The name of a class of `torch.optim`, and options that it takes."""
    given = {"name": given} if isinstance(given, str) else given
    if not isinstance(given, dict) or not isinstance(name := given.get("name"), str):
        raise ValueError("should name a class of torch.optim, as in {name: SGD, momentum: 0.9}")
    if given == {"name": "Adam"}:
        return given
    if name in _UNSUITED:
        raise ValueError(f"cannot be {name}, since {_UNSUITED[name]}; choose another")
    if name not in _options():
        choices = ", ".join(sorted(_options().keys() - _UNSUITED.keys()))
        raise ValueError(f"torch.optim has no {name}; choose from {choices}")
    for key in given.keys() - {"name", *_options()[name]}:
        raise ValueError(f"{name} has no option {key}; it has {', '.join(_options()[name])}")
    return {key: _as_number(value) for key, value in given.items()}


def _as_number(value: Any) -> Any:
    """YAML reads 5e-4 as text."""
    with suppress(ValueError):
        return float(value) if isinstance(value, str) else value
    return value


@cache
def _options() -> dict[str, list[str]]:
    found, package = {}, find_spec("torch")
    assert package and package.origin
    for path in Path(package.origin).with_name("optim").glob("*.py"):
        classes = [node for node in ast.parse(path.read_bytes()).body if type(node) is ast.ClassDef]
        for own, method in ((each, method) for each in classes for method in each.body):
            if isinstance(method, ast.FunctionDef) and method.name == "__init__":
                names = [each.arg for each in method.args.args + method.args.kwonlyargs]
                if names[1:3] == ["params", "lr"]:
                    found[own.name] = names[2:]
    return found
