"""The settings of the whole study."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from leeway.config.base import Hardware, NamedApart, NonNegative, Seeded
from leeway.config.kinds import entry_of_any_kind
from leeway.decision import networks
from leeway.decision import settings as decision
from leeway.evolution import settings as evolution
from leeway.report.settings import Figures
from leeway.sweeps.settings import Compared
from leeway.training import settings as training
from leeway.training import targets

# Each experiment, and the key that lists what it studies.
SUBJECTS = {"training": "targets", "decision": "networks", "evolution": "worlds"}


class AnyTarget(training.Target, Compared):
    cell_dimensions = {"dropout": "dropout"}
    other_dimensions = {"metrics", "twins", "late_nudges", "late_orders", "strengths"}
    passed_on = {"arguments"}


class AnyNetwork(decision.Network, Compared):
    cell_dimensions = {"gains": "gain", "noises": "noise"}
    other_dimensions = {"coherences", "durations", "fixed_points", "nudge_sizes"}
    only_drawn = set(decision.Scoring.model_fields)


class World(evolution.World, Compared):
    pass


CELLS = {
    "training": AnyTarget.cell_dimensions,
    "decision": AnyNetwork.cell_dimensions,
    "evolution": World.cell_dimensions,
}

if TYPE_CHECKING:
    Target = AnyTarget
    Network = AnyNetwork
else:
    Target = entry_of_any_kind(targets, AnyTarget)
    Network = entry_of_any_kind(networks, AnyNetwork)


class Training(training.Inheritable):
    targets: Annotated[list[Target], NamedApart] = []
    """What the networks learn. An empty list switches the experiment off."""


class Decision(decision.Inheritable):
    networks: Annotated[list[Network], NamedApart] = []
    """The networks to test. An empty list switches the experiment off."""


class Evolution(evolution.Inheritable):
    worlds: Annotated[list[World], NamedApart] = []
    """The worlds to evolve in. An empty list switches the experiment off."""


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
    figures: Figures = Field(default_factory=Figures)
    training: Training = Field(default_factory=Training)
    decision: Decision = Field(default_factory=Decision)
    evolution: Evolution = Field(default_factory=Evolution)
