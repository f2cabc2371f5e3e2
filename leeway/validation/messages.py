"""Saying in plain words which key is wrong and how to fix it."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic_core import ErrorDetails

from leeway.config.base import Settings
from leeway.errors import LeewayError
from leeway.settings import SUBJECTS, Study


def refusal(problems: list[str]) -> LeewayError:
    return LeewayError(
        "\n  ".join(["The settings need fixing:", *list(dict.fromkeys(problems))[:20]])
    )


def explain(error: ErrorDetails, config: Mapping[str, Any]) -> str:
    key, model = _locate(error["loc"])
    key = _under_sweep(key, error["loc"], config)
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    context, given = error.get("ctx", {}), error["input"]
    match error["type"]:
        case "extra_forbidden" | "invalid_key":
            return f"{key}: unknown key; {_suggest(str(error['loc'][-1]), model)}"
        case "missing":
            return f"{key}: is missing; add it"
        case "union_tag_invalid":
            return (
                f"{key}.kind: should be one of {context['expected_tags']}, not {context['tag']!r}"
            )
        case "union_tag_not_found":
            return f"{key}.kind: is missing; add it, as in config.yaml"
        case "list_type" if ".sweep." in key and "sweep" not in error["loc"]:
            return f"{key}: is a list at each point, so write a list of lists"
        case "list_type" if given is not None and not isinstance(given, dict):
            return f"{key}: should be a list, such as [{given}]"
        case "list_type":
            return f"{key}: should be a list; write [] for an empty one"
        case "dict_type" | "model_type" | "model_attributes_type":
            return f"{key}: should hold `key: value` settings, not {given!r}"
    return f"{key}: {message}" + ("" if isinstance(given, dict | list) else f" (it is {given!r})")


def _locate(location: tuple[int | str, ...]) -> tuple[str, type[Settings]]:
    """A key as the user would write it, and the model that holds it."""
    key, holder, models = "", Study, [Study]
    for part in location:
        kinds = [
            m
            for m in models
            if "kind" in m.model_fields and part in get_args(m.model_fields["kind"].annotation)
        ]
        if isinstance(part, int):
            key += f"[{part}]"
        elif kinds and len(models) > 1:
            models = kinds
        elif models:
            key, holder = f"{key}.{part}", models[0]
            field = holder.model_fields.get(part)
            models = list(models_in(field.annotation)) if field else []
        elif key.endswith(".sweep"):
            key += f".{part}"
    return key.lstrip("."), holder


def _under_sweep(key: str, location: tuple[int | str, ...], config: Any) -> str:
    """The key of an entry's setting, moved under `sweep` if that is where its value came from."""
    entry, _, setting = key.partition("].")
    try:
        experiment, entries, index = location[:3]
        is_swept = re.split(r"[.[]", setting)[0] in config[experiment][entries][index]["sweep"]
    except (LookupError, TypeError, ValueError):  # no entry, or none that has a sweep
        return key
    return f"{entry}].sweep.{setting}" if is_swept else key


def models_in(annotation: Any) -> Iterator[Any]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def _suggest(key: str, model: type[Settings]) -> str:
    if key in ("sweep", "against"):
        return "it belongs in one entry of targets, networks or worlds"
    for name in SUBJECTS:
        (experiment,) = models_in(Study.model_fields[name].annotation)
        if key in experiment.model_fields and model is Study:
            return f"it belongs under `{name}`"
    keys = sorted(field.alias or name for name, field in model.model_fields.items())
    near = get_close_matches(key.lower(), keys, 1)
    return f"did you mean {near[0]}?" if near else f"the keys here are {', '.join(keys)}"
