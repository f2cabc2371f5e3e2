"""Settings of the decision experiment, grouped by the stage that reads them."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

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
    Share,
    TextFormat,
    UserFunction,
    Whole,
)
from leeway.errors import LeewayError

MAX_UNITS = 8192
Axis = Annotated[list[NonNegative], Field(min_length=1, max_length=200), Distinct]
Duration = Annotated[Positive, Field(le=10_000)]
Cells = Annotated[list[Label], Field(min_length=1), Distinct]


class Grid(Settings):
    gains: Axis = [0.5, 0.7, 0.85, 0.95, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3]
    """Factors on the recurrent weights."""
    noises: Axis = [0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 1]
    """Standard deviations that noise alone would give a unit's state."""


class Task(Settings):
    """How trials run. Times are in membrane constants, or in steps where `dt` is 1."""

    dt: Annotated[Real, Field(ge=0.001, le=1)] = 0.1
    """The time that one step takes. Every duration must be a multiple of it."""
    settle_time: Annotated[NonNegative, Field(le=10_000)] = 50
    """Time without input before each trial."""
    trial_time: Duration = 20
    """Time for which evidence is shown."""
    frame_time: Duration = 0.5
    """Time for which each frame of evidence is held."""
    frame_size: NonNegative = 0.2
    """Each frame is plus or minus this."""
    coherences: Annotated[list[Share], Field(min_length=2, max_length=31), Distinct] = [
        0,
        0.032,
        0.064,
        0.128,
        0.256,
        0.512,
        1,
    ]
    """Chances that a frame shows the trial's true side instead of a coin's."""
    readout_noise: Positive = 0.01
    """Noise on each unit's rate when the choice is read. Without it rounding would decide."""


class Battery(Task):
    """What every simulation reads."""

    trials: Annotated[Whole, Field(ge=126, le=250_000, multiple_of=2)] = 2016
    """Trials a cell in each experiment. Multiples of 14 give the 7 coherences equal shares."""
    readout: Literal["fitted", "random", "unit"] = "fitted"
    """A ridge regression on calibration trials, random weights, or the sign of one unit."""
    calibration_trials_per_unit: Annotated[Count, Field(le=30)] = 8
    """Trials that the `fitted` readout learns from, for each unit of the network."""
    chaos_time: Duration = 100
    """Time over which the exponent and flips are measured."""
    nudge: Positive = 0.001
    """Standard deviation of the move given to each unit of a twin's state."""


class Probes(Settings):
    """What only the experiments on control and evidence read."""

    pulse_size: NonNegative = 0.5
    """The pulse is plus or minus this."""
    pulse_time: Duration = 1
    """How long the pulse lasts."""
    max_lag: Annotated[Count, Field(le=1000)] = 39
    """The choice is read at each whole lag from 0 to this after the pulse."""
    decision_coherence: Share = 0.256
    """The coherence at which decision time is taken, on `trials` trials of its own."""
    reversal_coherence: Share = 0.512
    """Coherence of the two halves of a trial that tests flexibility."""


class Noiseless(Settings):
    nudge_sizes: Annotated[list[Positive], Field(max_length=20), Distinct] = [1e-5, 1e-3, 1e-1]
    """Moves over which to trace flips at noise 0."""
    spectrum_time: Duration = 200
    """Time over which the Lyapunov spectrum is measured."""
    spectrum_size: Count = 256
    """The most exponents to measure, from the largest down."""


class Criteria(Settings):
    """How curves become single numbers. Changing these runs no simulation."""

    control_threshold: Share = 0.5
    """The horizon ends where control first falls below this."""
    decision_accuracy: Share = 0.75
    """The accuracy that counts as having decided."""
    lapse: bool = False
    """Whether psychometric fits allow for guesses that ignore the evidence."""


class Weights(Settings):
    horizon: NonNegative = 1
    mutual_information: NonNegative = 1
    slope: NonNegative = 1
    flexibility: NonNegative = 1
    ftle: Real = 0

    @model_validator(mode="after")
    def _something_counts(self) -> Self:
        if not any(self.model_dump().values()):
            raise ValueError("all weights are 0; raise at least one")
        return self


class Scoring(Settings):
    weights: Weights = Weights()
    """Weights in the score, on `horizon`, `mutual_information`, `slope`, `flexibility`, `ftle`."""
    windows: Annotated[list[NonNegative], Field(min_length=1), Distinct] = [1, 2, 5, 10, 20]
    """Decision windows for which to find the most chaos that control can bear."""


class Rate(Settings):
    input_scale: NonNegative = 1
    """A factor on the input weights. 0 cuts the network off from the evidence."""


class Random(Rate):
    kind: Literal["random"]
    units: Annotated[Whole, Field(ge=2, le=MAX_UNITS)] = 256
    """Units in the network."""


class Trained(Random):
    kind: Literal["trained"]  # type: ignore[assignment]
    units: Annotated[Whole, Field(ge=2, le=1024)] = 256
    """Units in the network."""
    updates: Annotated[Count, Field(le=100_000)] = 150
    """Steps of Adam, each on a fresh batch of trials."""
    batch_trials: Annotated[Count, Field(le=1024)] = 112
    """Trials in a batch."""
    learning_rate: Positive = 0.02
    """Adam's step size, relative to the spread of each kind of starting weight."""
    learning_noise: NonNegative = 0.2
    """Noise while the network learns. Its gain then is 1."""


class File(TextFormat, Rate):
    kind: Literal["file"]
    path: DataFile
    """A matrix (text or `.npy`) or an edge list."""
    layout: Literal["auto", "matrix", "edges"] = "auto"
    """Needed only for a file that could be either."""
    source: Literal["row", "column"] = "row"
    """Which index of a matrix is the cell that a connection comes from."""
    columns: Annotated[list[Label], Field(min_length=2, max_length=3), Distinct] | None = None
    """An edge list's source, target and perhaps weight columns, where the header leaves doubt."""
    inhibitory: Share | Cells = 0
    """Cells whose outgoing weights are made negative: a share drawn by each seed, or names."""
    input_units: Cells | None = None
    """Cells that receive the evidence. By default all do."""
    readout_units: Cells | None = None
    """Cells that the choice is read from. By default all are."""
    rewire: bool = False
    """Whether each seed shuffles the wiring, keeping every cell's degrees: the null model."""


def check_size(path: Path, cells: int) -> None:
    if not 2 <= cells <= MAX_UNITS:
        raise LeewayError(f"{path} has {cells} cells; a network may have 2 to {MAX_UNITS}.")


class Module(Settings):
    kind: Literal["module"]
    call: UserFunction
    """`file.py:function`, which takes a seed and returns a torch module with a `step`."""


class Evolved(Settings):
    kind: Literal["evolved"]
    world: Name | None = None
    """One of `evolution.worlds`, by default the first. Each seed tests one random controller."""
    path: DataFile | None = None
    """In place of `world`, a file from an earlier study's `evolution` folder."""
    group: Literal["descendants", "founders"] = "descendants"
    """Which controllers to test. With a network for each, the report compares the two."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.world and self.path:
            raise ValueError("set world or path, not both")
        return self


Source = Random | Trained | File | Module | Evolved


class Inheritable(Scoring, Criteria, Noiseless, Probes, Battery, Grid, Seeded):
    """What can be set under `decision`, or for one network."""

    spectrum_seeds: Annotated[Whole, Field(ge=0)] = 4
    """How many of the first seeds have their Lyapunov spectrum measured."""
    seeds_per_job: Count = 16
    """Seeds that one job simulates."""
    gains_per_job: Count = 12
    """Gains in one job's tile of the grid."""
    noises_per_job: Count = 8
    """Noises in one job's tile of the grid."""


class BaseNetwork(Inheritable):
    source_model: ClassVar[type[Source]]
    name: Name
    """Names the network's files."""

    def check(self) -> None:
        for key in ("settle", "trial", "frame", "chaos", "pulse", "spectrum"):
            _require_multiple(f"{key}_time", getattr(self, f"{key}_time"), "dt", self.dt)
        _require_multiple("the spacing of lags", 1, "dt", self.dt)
        _require_multiple("trial_time", self.trial_time, "frame_time", self.frame_time)
        # Euler's method turns the decay of a mode with eigenvalue -1 into growth past this step.
        limit = min(0.5, 1.9 / (1 + max(self.gains)))
        if isinstance(self, Rate) and self.dt > limit:
            raise ValueError(
                f"dt of {self.dt} is too large a step to be stable at gain {max(self.gains):g}; "
                f"set dt to at most {limit:.3g}"
            )


def _require_multiple(name: str, value: float, unit_name: str, unit: float) -> None:
    if abs(value / unit - round(value / unit)) > 1e-6:
        raise ValueError(
            f"{name} ({value:g}) is not a multiple of {unit_name} ({unit:g}); change one of them"
        )


class RandomNetwork(Random, BaseNetwork):
    source_model = Random


class TrainedNetwork(Trained, BaseNetwork):
    source_model = Trained


class FileNetwork(File, BaseNetwork):
    source_model = File


class ModuleNetwork(Module, BaseNetwork):
    source_model = Module
    not_inherited = {"dt", "frame_time"}
    dt: Annotated[Real, Field(ge=0.001, le=1)] = 1
    frame_time: Duration = 1


class EvolvedNetwork(Evolved, BaseNetwork):
    source_model = Evolved
    not_inherited = {"dt", "frame_time", "frame_size", "pulse_size"}
    dt: Annotated[Real, Field(ge=1, le=1)] = 1
    frame_time: Duration = 1
    frame_size: NonNegative = 1
    pulse_size: NonNegative = 1


Network = Annotated[
    RandomNetwork | TrainedNetwork | FileNetwork | ModuleNetwork | EvolvedNetwork,
    Field(discriminator="kind"),
]


class Decision(Inheritable):
    networks: Annotated[list[Network], NamedApart] = []
    """The networks to test. An empty list switches the experiment off."""
