"""Settings of the training experiment, grouped by the stage that reads them."""

from typing import Annotated, ClassVar, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from leeway.base_settings import (
    Count,
    DataFile,
    Distinct,
    Label,
    Name,
    NamedApart,
    NonNegative,
    Positive,
    Real,
    Seeded,
    Settings,
    TextFormat,
    UserFunction,
    Whole,
    distinct,
)
from leeway.user_code import Call

Activation = Literal["relu", "tanh"]
BUILT_IN_METRICS = [
    "raw",
    "sorted",
    "hungarian",
    "aligned",
    "relative",
    "function",
    "cka",
    "barrier",
]
MAX_ROWS, MAX_COLUMNS, MAX_VALUES = 2**21, 4096, 2**27
Twin = Literal["init", "order", "masks", "nudge", "none"]
Columns = Annotated[list[Label], Distinct]
Hidden = Annotated[list[Annotated[Count, Field(le=2048)]], Field(min_length=1, max_length=8)]
Rows = Annotated[Count, Field(le=MAX_ROWS)]
Beta = Annotated[Real, Field(ge=0, le=0.99999)]


def _metric(value: object) -> str | Call:
    if isinstance(value, str) and ":" not in value:
        if value not in BUILT_IN_METRICS:
            choices = ", ".join(BUILT_IN_METRICS)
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


class Protocol(Settings):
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
    metrics: list[Metric] = [*BUILT_IN_METRICS]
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


class Table(TextFormat):
    kind: Literal["table"]
    path: DataFile
    """A CSV, TSV or whitespace-separated file with a header, in UTF-8."""
    outputs: Annotated[Columns, Field(min_length=1)]
    """Columns to predict. One column of text is classified."""
    inputs: Columns = []
    """Columns to predict from. Text becomes one input for each category."""
    lags: Annotated[Whole, Field(ge=0, le=MAX_COLUMNS)] = 0
    """Adds this many earlier values of the outputs as inputs, and holds out the last rows."""
    time: Label | None = None
    """A column of numbers or dates to put the rows in order by. The last rows are held out."""
    split: Label | None = None
    """A column that says `train` or `test` for each row."""
    group: Label | None = None
    """A column whose groups are held out whole. Lags never reach across groups."""
    categorical: Columns = []
    """Columns of numbers that stand for categories."""

    @model_validator(mode="after")
    def _has_inputs(self) -> Self:
        if not self.inputs and not self.lags:
            raise ValueError("has nothing to predict from; set inputs, or lags for a time series")
        inputs, outputs = set(self.inputs), set(self.outputs)
        for name in inputs & outputs:
            raise ValueError(
                f"{name} is both an input and an output; use lags for its earlier values"
            )
        for name in self.categorical:
            if name.casefold() not in map(str.casefold, inputs | outputs):
                raise ValueError(
                    f"categorical names {name}, which is neither an input nor an output"
                )
        return self


class Function(Settings):
    kind: Literal["function"]
    call: UserFunction
    """`file.py:function`, which returns inputs and outputs, and perhaps held-out ones."""


Source = Piecewise | Automaton | Logistic | Table | Function


def _not_one(masks: int) -> int:
    if masks == 1:
        raise ValueError("one mask has no spread; use 0, or at least 2")
    return masks


class Inheritable(Twins, Comparison, Protocol, Architecture, Seeded):
    """What can be set under `training`, or for one target."""

    masks: Annotated[Whole, Field(ge=0, le=10_000), AfterValidator(_not_one)] = 100
    """Masks a network for Monte Carlo dropout, or 0 for none."""
    seeds_per_job: Count = 32
    """Seeds that one job trains, at every dropout."""


class BaseTarget(Inheritable):
    source_model: ClassVar[type[Source]]
    name: Name
    """Names the target's files."""


class PiecewiseTarget(Piecewise, BaseTarget):
    source_model = Piecewise
    hidden: Hidden = [5, 5]
    initial_weights: Literal["he", "standard"] = "standard"


class AutomatonTarget(Automaton, BaseTarget):
    source_model = Automaton
    hidden: Hidden = [64, 64]


class LogisticTarget(Logistic, BaseTarget):
    source_model = Logistic


class TableTarget(Table, BaseTarget):
    source_model = Table


class FunctionTarget(Function, BaseTarget):
    source_model = Function


Target = Annotated[
    PiecewiseTarget | AutomatonTarget | LogisticTarget | TableTarget | FunctionTarget,
    Field(discriminator="kind"),
]


class Training(Inheritable):
    targets: Annotated[list[Target], NamedApart] = []
    """What the networks learn. An empty list switches the experiment off."""
