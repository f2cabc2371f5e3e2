"""Networks that the user trained elsewhere. Each file stands for a seed."""

import glob
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from leeway.config.base import MAX_SEEDS, DataFile, Distinct, UserFunction
from leeway.errors import LeewayError
from leeway.training.settings import Passes, Regimen, Twins
from leeway.training.targets.function import FromCall

_OF_TRAINING = {*Regimen.model_fields, *Twins.model_fields, *Passes.model_fields} - {"batch_size"}


def _matching(patterns: Any) -> list[str]:
    """Each pattern's files, with the numbers in their names in order."""
    found = []
    for pattern in patterns if isinstance(patterns, list | tuple) else [patterns]:
        path = Path(str(pattern)).expanduser()
        names = [str(path)] if path.is_file() else glob.glob(str(path), recursive=True)  # noqa: PTH207
        if not names:
            raise ValueError(f"no file matches {pattern} (paths start from {Path.cwd()})")
        found += sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    return found


class Checkpoints(FromCall):
    kind: Literal["checkpoints"]
    not_inherited = {"seeds"}
    model: UserFunction
    """`file.py:function`, which returns a module of the checkpoints' shape."""
    paths: Annotated[
        list[DataFile],
        Field(min_length=1, max_length=MAX_SEEDS),
        BeforeValidator(_matching),
        Distinct,
    ]
    """State dicts or safetensors files, as a pattern such as `runs/*.pt`, or a list of those."""

    @model_validator(mode="before")
    @classmethod
    def _a_seed_for_each_file(cls, given: Any) -> Any:
        if isinstance(given, Mapping) and "seeds" in cls.model_fields and "paths" in given:
            if "seeds" in given:
                raise ValueError("has a seed for each of its paths; remove `seeds`")
            for key in sorted(_OF_TRAINING.intersection(given)):
                raise ValueError(f"was trained elsewhere, so {key} has no effect; remove it")
            with suppress(ValueError):  # the field's own check says what is wrong
                return {**given, "seeds": len(_matching(given["paths"]))}
        return given

    def trained_elsewhere(self) -> list[Path]:
        return self.paths

    def _before_splitting(self) -> None:
        raise LeewayError(
            f"{self.call} holds out no rows, and any that Leeway chose may have been trained on."
            " Return the training and the held-out rows, as four arrays or two Datasets."
        )
