"""Checking settings, and saying in plain words which key is wrong and how to fix it."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from leeway.config.base import Settings
from leeway.decision.networks.evolved import Evolved
from leeway.errors import LeewayError
from leeway.evolution.settings import World
from leeway.settings import Study

# Each experiment, and the key that lists what it studies.
SUBJECTS = {"training": "targets", "decision": "networks", "evolution": "worlds"}


def read_study(config: Mapping[str, Any]) -> Study:
    """Valid settings, in which every target and network holds all that it inherits."""
    try:
        study = Study.model_validate(config)
    except ValidationError as error:
        raise _refusal([_explain(each) for each in error.errors()]) from None

    resolved, problems = {}, []
    for name, key in SUBJECTS.items():
        experiment = getattr(study, name).under(study)
        resolved[name] = [subject.under(experiment) for subject in getattr(experiment, key)]
    for name, key in SUBJECTS.items():
        for index, subject in enumerate(resolved[name]):
            try:
                subject.check()
                if isinstance(subject, Evolved) and not subject.path:
                    own_seeds = "seeds" in study.decision.networks[index].model_fields_set
                    resolved[name][index] = _with_world(subject, resolved["evolution"], own_seeds)
            except ValueError as error:
                problems.append(f"{name}.{key}[{index}] ({subject.name}): {error}")
    if problems:
        raise _refusal(problems)
    return study.model_copy(
        update={
            name: getattr(study, name).model_copy(update={key: list(filter(None, resolved[name]))})
            for name, key in SUBJECTS.items()
        }
    )


def _with_world(network: Any, worlds: list[World], own_seeds: bool) -> Any:
    """The network tied to its world and that world's seeds. None if evolution is switched off."""
    world = next((world for world in worlds if network.world in (None, world.name)), None)
    if world is None:
        if network.world:
            raise ValueError(
                f"evolution.worlds has no {network.world}; add it, or name another world"
            )
        return None
    evolved = set(world.seeds)
    seeds = [seed for seed in network.seeds if seed in evolved]
    if own_seeds and seeds != network.seeds:
        raise ValueError(f"{world.name} does not evolve all of these seeds; use the world's seeds")
    return network.model_copy(update={"world": world.name, "seeds": seeds or world.seeds})


def _refusal(problems: list[str]) -> LeewayError:
    return LeewayError(
        "\n  ".join(["The settings need fixing:", *list(dict.fromkeys(problems))[:20]])
    )


def _explain(error: ErrorDetails) -> str:
    key, model = _locate(error["loc"])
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
        case "list_type" if given is not None and not isinstance(given, dict):
            return f"{key}: should be a list, such as [{given}]"
        case "list_type":
            return f"{key}: should be a list; write [] for an empty one"
        case "model_type" | "model_attributes_type":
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
    return key.lstrip("."), holder


def models_in(annotation: Any) -> Iterator[Any]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def _suggest(key: str, model: type[Settings]) -> str:
    for name in SUBJECTS:
        (experiment,) = models_in(Study.model_fields[name].annotation)
        if key in experiment.model_fields and model is Study:
            return f"it belongs under `{name}`"
    near = get_close_matches(key.lower(), model.model_fields, 1)
    return (
        f"did you mean {near[0]}?"
        if near
        else f"the keys here are {', '.join(sorted(model.model_fields))}"
    )
