"""Settings of the training experiment, grouped by the stage that reads them."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from leeway.base_settings import (
    Count,
    Distinct,
    Name,
    NamedApart,
    NonNegative,
    Positive,
    Real,
    Seeded,
    Settings,
    Whole,
)

Activation = Literal["relu", "tanh"]
Metric = Literal["raw", "sorted", "hungarian", "aligned", "function"]
Hidden = Annotated[list[Annotated[Count, Field(le=2048)]], Field(min_length=1, max_length=8)]
Rows = Annotated[Count, Field(le=2**22)]
Beta = Annotated[Real, Field(ge=0, le=0.99999)]


class Architecture(Settings):
    hidden: Hidden = [32, 32]
    """Widths of the hidden layers. By default 5-5 for `piecewise` and 64-64 for `automaton`."""
    activation: Activation = "relu"
    """The hidden units' activation."""
    mesh: bool = False
    """Whether each unit of a hidden-to-hidden layer reads only its two neighbours."""
    initial_weights: Literal["he", "standard"] = "he"
    """N(0, 2 / inputs), or N(0, 1), which is the default for `piecewise`. Biases start at 0."""


class Protocol(Settings):
    dropout: Annotated[list[Annotated[Real, Field(ge=0, le=0.99)]], Field(min_length=1), Distinct] = [0, 0.1]
    """Every seed is trained at each of these rates."""
    learning_rate: Positive = 0.001
    """Adam's step size."""
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    """Adam's decay rates."""
    batch_size: Annotated[Count, Field(le=2**16)] = 64
    """Rows a step. The last batch of a round takes what is left."""
    min_change: NonNegative = 0.001
    """A round counts as progress when its loss is more than this below the last that counted."""
    patience: Count = 40
    """A run has converged after this many rounds without progress."""
    max_rounds: Annotated[Count, Field(le=10**6)] = 2000
    """A run that gets this far without converging is stopped and flagged."""


class Comparison(Settings):
    metrics: Annotated[list[Metric], Distinct] = ["raw", "sorted", "hungarian", "aligned", "function"]
    """The distances to measure between seeds."""
    partners: Annotated[Whole, Field(ge=2, multiple_of=2)] = 128
    """The most other seeds that a seed is compared with. Up to this many, all pairs are used."""


class Piecewise(Settings):
    kind: Literal["piecewise"]


class Sampled(Settings):
    rows: Annotated[Rows, Field(ge=2)] = 16_384
    """Training rows."""
    held_out_rows: Rows = 4096
    """Rows that training never sees."""


class Automaton(Sampled):
    kind: Literal["automaton"]
    rule: Annotated[Whole, Field(ge=0, le=255)] = 110
    """The elementary rule, by Wolfram's numbering."""
    steps: Annotated[Count, Field(le=1024)] = 1
    """How many steps ahead the network predicts."""
    cells: Annotated[Whole, Field(ge=8, le=256)] = 32
    """Cells in the ring."""

    @model_validator(mode="after")
    def _enough_rings(self) -> Self:
        if self.rows + self.held_out_rows > 2 ** (self.cells - 1):
            raise ValueError(
                f"{self.cells} cells allow {2 ** (self.cells - 1)} rows and held_out_rows in all; "
                "lower those or raise cells"
            )
        return self


class Logistic(Sampled):
    kind: Literal["logistic"]
    steps: Annotated[Count, Field(le=20)] = 3
    """How many times the map is applied."""


Source = Piecewise | Automaton | Logistic


class Inheritable(Comparison, Protocol, Architecture, Seeded):
    """What can be set under `training`, or for one target."""

    seeds_per_job: Count = 32
    """Seeds that one job trains, at every dropout."""


class BaseTarget(Inheritable):
    source: ClassVar[type[Source]]
    name: Name
    """Names the target's files."""


class PiecewiseTarget(Piecewise, BaseTarget):
    source = Piecewise
    hidden: Hidden = [5, 5]
    initial_weights: Literal["he", "standard"] = "standard"


class AutomatonTarget(Automaton, BaseTarget):
    source = Automaton
    hidden: Hidden = [64, 64]


class LogisticTarget(Logistic, BaseTarget):
    source = Logistic


Target = Annotated[PiecewiseTarget | AutomatonTarget | LogisticTarget, Field(discriminator="kind")]


class Training(Inheritable):
    targets: Annotated[list[Target], NamedApart] = []
    """What the networks learn. An empty list switches the experiment off."""
