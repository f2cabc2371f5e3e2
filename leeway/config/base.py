"""The building blocks of every experiment's settings."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, cast

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
)

from leeway.config.user_code import Call

MAX_SEEDS = 10_000
Model = TypeVar("Model", bound="Settings")
Items = TypeVar("Items", bound=Sequence[Hashable])


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        validate_default=True,
        defer_build=True,
    )
    not_inherited: ClassVar[set[str]] = set()

    def only(self, part: type[Model]) -> Model:
        """The part of these settings that one stage reads."""
        values = {name: getattr(self, name) for name in part.model_fields}
        return cast(Model, part.model_construct(**values))

    def check(self) -> None:
        """Raise ValueError for settings that clash once the inherited ones are in place."""

    def under(self, parent: "Settings") -> Self:
        """These settings, with whatever they leave unset taken from the level above."""
        unset = type(self).model_fields.keys() - self.model_fields_set - self.not_inherited
        return self.model_copy(
            update={name: getattr(parent, name) for name in unset & parent.model_fields_set}
        )


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    return value


def distinct(values: Items) -> Items:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"lists {value} more than once; remove the repeat")
    return values


def _safe_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", name):
        raise ValueError(
            "becomes part of file names, so use up to 64 letters, digits, '-', '_' or '.', "
            "starting with a letter or digit"
        )
    return name


def _count_as_list(seeds: Any) -> Any:
    if isinstance(seeds, list | tuple | range) or getattr(seeds, "ndim", 0) == 1:
        return seeds
    if isinstance(seeds, bool) or not hasattr(seeds, "__index__") or not 0 < seeds <= MAX_SEEDS:
        raise ValueError(f"should be a count from 1 to {MAX_SEEDS}, or a list of seeds")
    return range(seeds)


def _named_apart(subjects: list[Any]) -> list[Any]:
    # Some file systems ignore letter case.
    for name, count in Counter(subject.name.lower() for subject in subjects).items():
        if count > 1:
            raise ValueError(f"{count} entries are named {name}; give each a name of its own")
    return subjects


def _existing(path: Path) -> Path:
    if not path.expanduser().is_file():
        raise ValueError(f"there is no file {path} (paths start from {Path.cwd()})")
    return path.expanduser()


Distinct = AfterValidator(distinct)
NamedApart = AfterValidator(_named_apart)
Whole = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Count = Annotated[Whole, Field(ge=1)]
Positive = Annotated[Real, Field(gt=0)]
NonNegative = Annotated[Real, Field(ge=0)]
Share = Annotated[Real, Field(ge=0, le=1)]
Name = Annotated[str, Field(coerce_numbers_to_str=True), AfterValidator(_safe_name)]
Label = Annotated[str, Field(coerce_numbers_to_str=True, min_length=1)]
DataFile = Annotated[Path, AfterValidator(_existing)]
UserFunction = Annotated[Call, PlainValidator(Call.parse), PlainSerializer(str)]
Seeds = Annotated[
    list[Annotated[Whole, Field(ge=0, lt=2**63)]],
    Field(min_length=1, max_length=MAX_SEEDS),
    BeforeValidator(_count_as_list),
    Distinct,
]


class Seeded(Settings):
    seeds: Seeds = Field(default=32)  # type: ignore[arg-type]
    """A count, for seeds 0, 1, 2 and so on, or a list."""


class Hardware(Settings):
    device: Literal["auto", "cpu", "cuda"] = "auto"
    """`auto` takes a GPU where torch sees one."""
    engine: Literal["auto", "torch"] = "auto"
    """`auto` uses the fused kernels; `torch` uses the plain definitions, which are slower."""
