"""Settings of the training experiment, grouped by the stage that reads them."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    PlainSerializer,
    PlainValidator,
    field_validator,
    model_validator,
)

from leeway.config.base import (
    Count,
    Distinct,
    NonNegative,
    Positive,
    Real,
    Seeded,
    Settings,
    UserFunction,
    Whole,
    distinct,
)
from leeway.config.kinds import Entry, names_in
from leeway.config.user_code import Call
from leeway.training import metrics
from leeway.training.optimizers import checked_optimizer

Activation = Literal["relu", "tanh"]
Loss = Literal["squared_error", "cross_entropy"]
MAX_ROWS, MAX_COLUMNS, MAX_VALUES = 2**21, 4096, 2**27
MAX_OWN_VALUES = 2**29  # in the arrays for the user's own model
LARGE_MODEL = 2**19  # weights, above which the user's model has its checkpoints left on disk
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


def _named_or_own(names: Any) -> PlainValidator:
    def parse(value: object) -> object:
        if isinstance(value, str) and ":" not in value:
            if value not in get_args(names):
                raise ValueError(f"should be {', '.join(get_args(names))} or file.py:function")
            return value
        return Call.parse(value)

    return PlainValidator(parse)


_Named = Literal["constant", "cosine", "linear"]
Schedule = Annotated[_Named | Call, _named_or_own(_Named), PlainSerializer(str)]
AnyLoss = Annotated[Loss | Call, _named_or_own(Loss), PlainSerializer(str)]


class OwnCode(Settings):
    model: UserFunction | None = None
    """`file.py:function`, which returns [your own](models.md) torch module, for the perceptron."""
    loss: AnyLoss | None = None
    """`file.py:function` of outputs and targets. A function's data may also need `cross_entropy`
    for classes or `squared_error` for amounts, since whole numbers that repeat could be either."""


class Layers(Settings):
    hidden: Hidden = [32, 32]
    """Widths of the hidden layers. By default 5-5 for `piecewise` and 64-64 for `automaton`."""
    activation: Activation = "relu"
    """The hidden units' activation."""
    mesh: bool = False
    """Whether each unit of a hidden-to-hidden layer reads only its two neighbours."""
    initial_weights: Literal["he", "standard"] = "he"
    """N(0, 2 / inputs), or N(0, 1), which is the default for `piecewise`. Biases start at 0."""


class Architecture(Layers, OwnCode):
    arguments: dict[str, JsonValue] = {}
    """Keywords for `model`. Sweep one as `arguments.NAME`."""


class Regimen(Settings):
    dropout: Annotated[
        list[Annotated[Real, Field(ge=0, le=0.99)]], Field(min_length=1), Distinct
    ] = [0, 0.1]
    """Every seed is trained at each of these rates. By default your own model keeps its own."""
    learning_rate: Positive = 0.001
    """The optimizer's step size."""
    optimizer: Annotated[dict[str, Any], PlainValidator(checked_optimizer)] = {"name": "Adam"}
    """Any class of `torch.optim`, with its options, as in `{name: SGD, momentum: 0.9}`."""
    schedule: Schedule = "constant"
    """Or `cosine` or `linear`, down to 0; or `file.py:function`, from share done to factor."""
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    """The decay rates of Adam, and of other optimizers that have them."""
    batch_size: Annotated[Count, Field(le=2**16)] = 64
    """Rows a step. The last batch of a round takes what is left."""
    min_change: NonNegative = 0.001
    """A round counts as progress when its loss is more than this below the last that counted."""
    patience: Count = 40
    """A run has converged after this many rounds without progress."""
    max_rounds: Annotated[Count, Field(le=10**6)] = 2000
    """A run that gets this far without converging is stopped and flagged."""
    rounds: Annotated[Count, Field(le=10**6)] | None = None
    """Train for exactly this many rounds, in place of the three settings above."""

    @property
    def most_rounds(self) -> int:
        return self.rounds or self.max_rounds

    @property
    def is_plain_adam(self) -> bool:
        return self.optimizer["name"] == "Adam" and self.optimizer.keys() <= {"name", "lr"}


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
        "disagreement",
        "error_barrier",
    ]
    """The distances to measure. `file.py:function` adds one of your own. By default the last two
    are measured only where there are classes."""
    partners: Annotated[Whole | None, Field(ge=2, multiple_of=2)] = None
    """The most seeds that each is compared with. By default 30, or what makes about 2,000 pairs;
    for a large model of your own, 2."""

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
    late_orders: Annotated[list[Annotated[Real, Field(gt=0, lt=1)]], Distinct] = []
    """Shares of training at which further twins change to other shuffles."""
    nudge_size: Positive = 1e-6
    """Standard deviation of what a nudge adds to each weight. Biases are left alone."""

    @property
    def twin_kinds(self) -> list[tuple[str, float]]:
        """What differs in each twin, and from which share of training on."""
        return [
            *((str(name), 0.0) for name in self.twins),
            *(("nudge", share) for share in self.late_nudges if "nudge" in self.twins),
            *(("order", share) for share in self.late_orders),
        ]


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

    @property
    def regimen(self) -> Regimen:
        """With any `lr` among the optimizer's options as the learning rate."""
        rate = self.optimizer.get("lr", self.learning_rate)
        return self.only(Regimen).model_copy(update={"learning_rate": rate})

    @property
    def is_fused(self) -> bool:
        """Whether the fused kernels train it."""
        return self.model is None and not isinstance(self.loss, Call) and self.is_plain_adam

    @model_validator(mode="after")
    def _nothing_is_overruled(self) -> Self:
        """Of what the entry itself sets. What it only inherits may be meant for other entries."""
        overruled = {
            "model": Layers.model_fields if self.model else (),
            "rounds": ("min_change", "patience", "max_rounds") if self.rounds else (),
            "the optimizer's lr": ("learning_rate",) if "lr" in self.optimizer else (),
            "the optimizer's betas": ("betas",) if "betas" in self.optimizer else (),
        }
        for winner, losers in overruled.items():
            for key in (key for key in losers if key in self.model_fields_set):
                raise ValueError(f"{key} has no effect beside {winner}; remove one of them")
        return self

    def check(self) -> None:
        if self.schedule != "constant" and not self.rounds:
            raise ValueError("a schedule needs to know the length of training; set rounds")
        if self.arguments and not self.model:
            raise ValueError("arguments are for your own model; set model, or remove them")
        if isinstance(self.loss, str) and "loss" not in self.source_model.model_fields:
            raise ValueError(f"this kind's outputs decide its loss; remove `loss: {self.loss}`")
        if not isinstance(rate := self.optimizer.get("lr", 1), int | float) or not rate > 0:
            raise ValueError(f"the optimizer's lr should be a number above 0, not {rate!r}")
