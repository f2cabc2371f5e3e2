"""The settings that ask for a sweep or a contrast, which any entry may have."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from leeway.config.base import Hardware, Name, Settings, distinct

MAX_KEYS = 2
Values = dict[str, Annotated[list[Any], Field(min_length=1, max_length=100)]]


class Compared(Settings):
    """Neither is recorded with one value's results, which are the same with or without them."""

    # The lists of settings that are dimensions of the main measures, with those dimensions.
    cell_dimensions: ClassVar[dict[str, str]] = {}
    other_dimensions: ClassVar[set[str]] = set()  # those that are dimensions of other results
    only_drawn: ClassVar[set[str]] = set()  # settings that no dataset depends on
    passed_on: ClassVar[set[str]] = set()  # settings whose own keys can be swept, as SETTING.KEY

    sweep: Values = Field(default={}, exclude=True)
    """One or two of the entry's settings, each with a list of values. Every combination is run."""
    against: Name | None = Field(default=None, exclude=True)
    """The name of another entry, to contrast this one with, seed by seed."""

    @property
    def point(self) -> dict[str, Any]:
        """Its value of each swept key. A study that has been read has an entry for each point."""
        return {key: values[0] for key, values in self.sweep.items()}

    @model_validator(mode="before")
    @classmethod
    def _at_first_values(cls, given: Any) -> Any:
        """So that a swept key need not be set as well, even one that has no default."""
        if not isinstance(given, Mapping) or "sweep" not in given:
            return given
        try:
            sweep = TypeAdapter(Values).validate_python(given["sweep"])
        except ValidationError:
            return given  # the field's own check says what is wrong
        first = {key: values[0] for key, values in sweep.items() if not cls._objection_to(key)}
        settings = {**given, "sweep": sweep}
        for key, value in first.items():
            setting, _, inner = key.partition(".")
            if not inner:
                settings[key] = value
            elif isinstance(others := settings.get(setting, {}), Mapping):
                settings[setting] = {**others, inner: value}
        return settings

    def with_plain_point(self) -> Self:
        """Its swept values as the settings' own types, so that 1 and 1.0 are one point.

        A key inside a setting is known by its own name from here on.
        """
        plain = self.model_dump(mode="json", include={key.partition(".")[0] for key in self.sweep})
        sweep = {}
        for setting, _, inner in (key.partition(".") for key in self.sweep):
            sweep[inner or setting] = [plain[setting][inner] if inner else plain[setting]]
        return self.model_copy(update={"sweep": sweep})

    @field_validator("sweep")
    @classmethod
    def _can_be_swept(cls, sweep: Values) -> Values:
        for key in sweep:
            if objection := cls._objection_to(key):
                raise ValueError(objection)
        distinct([key.rpartition(".")[2] for key in sweep])
        if len(sweep) > MAX_KEYS:
            raise ValueError(f"takes one or two keys, not {len(sweep)}; use an entry for each")
        return sweep

    @classmethod
    def _objection_to(cls, key: str) -> str | None:
        if key in {"seeds", *cls.cell_dimensions, *cls.other_dimensions}:
            return f"{key} is a dimension of the results already; list its values under `{key}`"
        setting, _, inner = key.partition(".")
        if setting in cls.passed_on and inner.isidentifier():
            return None
        if key in ("name", "kind", "sweep", "against"):
            return f"{key} cannot be swept; write an entry for each, and compare them by `against`"
        if key in Hardware.model_fields:
            return f"{key} is set for the whole study, so it cannot be swept"
        if key not in cls.model_fields:
            near = get_close_matches(key.lower(), cls.model_fields, 1)
            advice = f"did you mean {near[0]}?" if near else "docs/settings.md lists them"
            advice += "".join(
                f" (for one of its {own}, write {own}.{key})" for own in cls.passed_on
            )
            return f"this entry has no setting {key}; {advice}"
        if key.endswith("_per_job") or key in cls.only_drawn:
            return f"{key} changes no stored result, so there is nothing to sweep; set one value"
        return None


def by_name(entries: Iterable[Any]) -> dict[str, list[Any]]:
    """The points of each entry, from a study that has been read."""
    points: dict[str, list[Any]] = {}
    for entry in entries:
        points.setdefault(entry.name, []).append(entry)
    return points
