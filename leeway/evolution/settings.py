"""Settings of the evolution experiment, grouped by the stage that reads them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from leeway.config.base import (
    Count,
    Name,
    NonNegative,
    Positive,
    Real,
    Seeded,
    Settings,
    Share,
    Whole,
)

MAX_SLOTS = 2**19  # in one job
MOST_COPIED_SLOTS = 300_000  # that the tests put on a GPU at once, unless one copy has more
FORK_SIZE = 16  # the fork takes dozens of copies of a world, so it takes the smallest
CLEAR_PREFERENCE = 0.1  # 55% of the bids for one colour
Energy = Annotated[Whole, Field(ge=0, le=10**6)]
Ticks = Annotated[Count, Field(le=10**8)]


class Habitat(Settings):
    """The world's laws. Energy is counted in whole units, so that its books balance exactly."""

    size: Literal[16, 32, 64, 128, 256] = 32
    """Squares along each side of the wrapped grid."""
    founders_per_cell: Annotated[Real, Field(ge=0.01, le=1)] = 0.25
    """Organisms at the start, for each square."""
    slots_per_cell: Annotated[Real, Field(ge=0.01, le=4)] = 1
    """Room in memory for organisms. It should never be reached, and the report says if it is."""
    growth: Share = 0.016
    """The chance in a tick that a bare square sprouts, in average soil, season and weather."""
    withering: Share = 0.01
    """The chance in a tick that a plant dies."""
    plant_energy: Annotated[Energy, Field(ge=1)] = 800
    """Energy in a plant of the better kind."""
    worse_plant: Annotated[Real, Field(ge=-10, le=1)] = -0.5
    """What the other kind is worth, as a share of that. Below 0 it is poison."""
    switch_ticks: Ticks | None = None
    """Green and purple plants swap their worth this often. By default green stays the better."""
    sight_ticks: Ticks = 1
    """Plants can be seen on one tick in this many. Above 1, memory pays."""
    year_ticks: Annotated[Ticks, Field(ge=2)] = 1000
    """The length of a year."""
    seasonality: Share = 0.3
    """How far growth rises in summer and falls in winter."""
    upkeep: Annotated[Energy, Field(ge=1)] = 10
    """Energy that living costs each tick."""
    winter_cost: Energy = 4
    """The further cost of a tick in midwinter."""
    storm_cost: Energy = 10
    """The further cost of a tick in the heart of a storm, without shelter. Rain doubles growth."""
    walk_cost: Energy = 4
    """The cost of a step. A sprint takes two steps and costs as much as three."""
    birth_energy: Annotated[Energy, Field(ge=1)] = 1500
    """What a parent pays its child. It must have twice as much."""
    lifespan: Ticks = 1000
    """The age at which an organism dies."""
    mutation_rate: Share = 0.005
    """The chance that each gene mutates at a birth."""
    mutation_size: Annotated[NonNegative, Field(le=4)] = 0.6
    """The standard deviation of a mutation."""
    plasticity: bool = True
    """Whether weights change within a lifetime."""


class Records(Settings):
    record_ticks: Ticks = 100
    """Ticks between censuses."""
    sample: Annotated[Whole, Field(ge=2, le=1024)] = 128
    """Genomes kept from the founders and from the last population, for the tests."""


class Tests(Settings):
    test_ticks: Annotated[Count, Field(le=10_000)] = 2000
    """How long two groups compete. Before that, the first lives alone for half as long."""
    replay_ticks: Annotated[Count, Field(le=10_000)] = 2000
    """How long a world and its nudged twin are followed."""
    fork_pairs: Annotated[Whole, Field(ge=0, le=64)] = 4
    """Pairs of copies in the double pass, for each seed and reason. 0 leaves it out."""
    fork_ticks: Annotated[Count, Field(le=10_000)] = 2000
    """How long each copy evolves after the fork."""
    nudge: Positive = 1e-6
    """Standard deviation of what is added to a twin's weights, in the replay and at the fork."""


class Inheritable(Tests, Records, Habitat, Seeded):
    """What can be set under `evolution`, or for one world."""

    ticks: Ticks = 60_000
    """The length of the main run. Raising it continues from where the run ended."""
    watch_ticks: Annotated[Count, Field(le=1000)] = 200
    """The length of the stretch that the watch page replays, as far as 20 MB allow."""
    seeds_per_job: Count | None = None
    """Worlds that one job steps. By default 32 on a GPU, and a few minutes' work on a CPU."""


_BUILT_IN: dict[str, dict[str, float]] = {
    "seasons": {},
    "nights": {
        "sight_ticks": 3,
        "plant_energy": 200,
        "growth": 0.08,
        "walk_cost": 1,
        "birth_energy": 600,
    },
    "switching": {"switch_ticks": 150},
}


def built_in_laws(name: object) -> dict[str, float]:
    """The settings that a world's name stands for."""
    return _BUILT_IN.get(str(name).lower(), {})


def built_in_habitats(size: int) -> dict[str, Habitat]:
    return {name: Habitat.model_validate(laws | {"size": size}) for name, laws in _BUILT_IN.items()}


class World(Inheritable):
    name: Name
    """Names the world's files. `nights` and `switching` also bring those worlds' settings."""

    @model_validator(mode="before")
    @classmethod
    def _with_built_in_laws(cls, entry: Any) -> Any:
        if isinstance(entry, Mapping):
            return built_in_laws(entry.get("name")) | dict(entry)
        return entry

    @property
    def slots_a_seed(self) -> float:
        """Its world evolves twice, with and without memory."""
        return 2 * self.size**2 * self.slots_per_cell

    def check(self) -> None:
        if self.slots_per_cell < self.founders_per_cell:
            raise ValueError("slots_per_cell leaves no room for the founders; raise it")
        slots = self.slots_a_seed * min(self.seeds_per_job or 1, len(self.seeds))
        if slots > MAX_SLOTS:
            raise ValueError(
                f"one job would hold {slots:.0f} slots, and the limit is {MAX_SLOTS}; lower"
                " seeds_per_job"
            )
        if self.ticks > 100_000 * self.record_ticks:
            raise ValueError("there would be over 100000 censuses; raise record_ticks")
