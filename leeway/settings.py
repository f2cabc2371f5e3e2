"""The settings of the whole study."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from leeway.base_settings import Hardware, NonNegative, Seeded
from leeway.decision.settings import Decision
from leeway.evolution.settings import Evolution
from leeway.training.settings import Training


def _safe_folder(folder: str) -> str:
    # Snakemake reads braces as wildcards, and passes paths to Slurm through a shell.
    if odd := re.search(r"[^\w ./~+@,=()-]", folder):
        raise ValueError(f"cannot hold {odd[0]!r}; use letters, digits, spaces and . / _ - + @ ( )")
    path = Path(folder).expanduser()
    for place in path, *path.parents:
        if place.exists() and not place.is_dir():
            raise ValueError(f"{place} is a file; name a folder")
    return str(path)


class Study(Seeded, Hardware):
    results: Annotated[
        str, Field(min_length=1, coerce_numbers_to_str=True), AfterValidator(_safe_folder)
    ] = "results"
    """The folder that everything is written to."""
    save_seconds: NonNegative = 120
    """Time between saves of a long job's state, from which it resumes if it is killed."""
    training: Training = Field(default_factory=Training)
    decision: Decision = Field(default_factory=Decision)
    evolution: Evolution = Field(default_factory=Evolution)
