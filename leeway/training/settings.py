"""Settings of the training experiment, grouped by the stage that reads them."""

from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
)

from leeway.config.base import (
    Count,
    Distinct,
    NonNegative,
    Positive,
    Real,
    Seeded,
    Settings,
    Whole,
    distinct,
)
from leeway.config.kinds import Entry, names_in
from leeway.config.user_code import Call
from leeway.training import metrics

Activation = Literal["relu", "tanh"]
Loss = Literal["squared_error", "cross_entropy"]
MAX_ROWS, MAX_COLUMNS, MAX_VALUES = 2**21, 4096, 2**27
Twin = Literal["init", "order", "masks", "nudge", "none"]
Hidden = Annotated[list[Annotated[Count, Field(le=2048)]], Field(min_length=1, max_length=8)]
Beta = Annotated[Real, Field(ge=0, le=0.99999)]


def _metric(value: object) -> str | Call:
    if isinstance(value, str) and ":" not in value:
        if value not in names_in(metrics):
            choices = ", ".join(names_in(metrics))
            raise ValueError(f"should be one of {choices}, or your own, such as mine.py:distance")
        return value
    return Call.parse(value)


Metric = Annotated[str | Call, PlainValidator(_metric), PlainSerializer(str)]


class Architecture(Settings):
    hidden: Hidden = [32, 32]
    """Widths of the hidden layers. By default 5-5 for `piecewise` and 64-64 for `automaton`."""
    activation: Activation = "relu"
    """The hidden units' activation."""
    mesh: bool = False
    """Whether each unit of a hidden-to-hidden layer reads only its two neighbours."""
    initial_weights: Literal["he", "standard"] = "he"
    """N(0, 2 / inputs), or N(0, 1), which is the default for `piecewise`. Biases start at 0."""


class Regimen(Settings):
    dropout: Annotated[
        list[Annotated[Real, Field(ge=0, le=0.99)]], Field(min_length=1), Distinct
    ] = [0, 0.1]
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
    metrics: list[Metric] = [
        "raw",
        "sorted",
        "hungarian",
        "aligned",
        "relative",
        "function",
        "cka",
        "barrier",
    ]
    """The distances to measure. `file.py:function` adds one of your own."""
    partners: Annotated[Whole | None, Field(ge=2, multiple_of=2)] = None
    """The most seeds that each is compared with. By default 30, or what makes about 2,000 pairs."""

    @field_validator("metrics")
    @classmethod
    def _named_apart(cls, metrics: list[Metric]) -> list[Metric]:
        distinct([metric if isinstance(metric, str) else metric.name for metric in metrics])
        return metrics


class Twins(Settings):
    twins: Annotated[list[Twin], Distinct] = ["init", "order", "masks", "nudge", "none"]
    """Extra runs, each unlike its seed's main run in one thing."""
    late_nudges: Annotated[list[Annotated[Real, Field(gt=0, lt=1)]], Distinct] = [0.1, 0.3, 0.5]
    """Shares of training at which further twins are nudged, if `twins` has `nudge`."""
    nudge_size: Positive = 1e-6
    """Standard deviation of what a nudge adds to each weight. Biases are left alone."""


class Passes(Settings):
    strengths: Annotated[list[Annotated[Real, Field(gt=0, le=0.5)]], Distinct] = [0.1, 0.01]
    """The double pass is run with its taught rows as each of these shares of the data."""
    probes: Annotated[Count, Field(le=3000, multiple_of=3)] = 12
    """Held-out rows that the double pass teaches and asks. Some kinds have their own default."""


def _not_one(masks: int) -> int:
    if masks == 1:
        raise ValueError("one mask has no spread; use 0, or at least 2")
    return masks


class Inheritable(Passes, Twins, Comparison, Regimen, Architecture, Seeded):
    """What can be set under `training`, or for one target."""

    masks: Annotated[Whole, Field(ge=0, le=10_000), AfterValidator(_not_one)] = 100
    """Masks a network for Monte Carlo dropout, or 0 for none."""
    seeds_per_job: Count | None = None
    """Seeds that one job trains. By default 32 on a GPU, and a few minutes' work on a CPU."""


class Target(Inheritable, Entry):
    """An entry of `training.targets`, which also has the settings of its kind."""
