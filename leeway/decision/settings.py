"""Settings of the decision experiment, grouped by the stage that reads them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from leeway.config.base import (
    Count,
    Distinct,
    NonNegative,
    Positive,
    Real,
    Seeded,
    Settings,
    Share,
    Whole,
)
from leeway.config.kinds import Entry
from leeway.decision.animals import Animals
from leeway.decision.tasks.task import Chosen
from leeway.jobs.code import Code

Axis = Annotated[list[NonNegative], Field(min_length=1, max_length=200), Distinct]
Duration = Annotated[Positive, Field(le=10_000)]
_FEWEST_TRIALS = 126


class Grid(Settings):
    gains: Axis = [0.5, 0.7, 0.85, 0.95, 1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3, 4]
    """Factors on the recurrent weights."""
    noises: Axis = [0, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 1]
    """Standard deviations that noise alone would give a unit's state."""


class Procedure(Settings):
    """How trials run. Times are in membrane constants, or in steps where `dt` is 1."""

    task: Chosen = Field(default="evidence")  # type: ignore[assignment]
    """`evidence`, `context`, `delay`, `senses`, or your own as `file.py:function`."""
    dt: Annotated[Real, Field(ge=0.001, le=1)] = 0.1
    """The time that one step takes. Every duration must be a multiple of it."""
    settle_time: Annotated[NonNegative, Field(le=10_000)] = 50
    """Time without input before each trial."""
    trial_time: Duration = 20
    """Time for which evidence is shown."""
    delay_time: Duration = 10
    """The silence that follows it in the `delay` task."""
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


class Battery(Procedure):
    """What every simulation reads."""

    trials: Annotated[Whole, Field(ge=_FEWEST_TRIALS, le=250_000, multiple_of=2)] = 2016
    """Trials a cell for the psychometric curve. Other experiments take fixed shares of this."""
    readout: Literal["auto", "own", "fitted", "random", "unit"] = "auto"
    """Where the choice comes from. `auto` is `own` if the network has one, and else `fitted`."""
    calibration_trials_per_unit: Annotated[Count, Field(le=30)] = 8
    """Trials that the `fitted` readout learns from, for each unit of the network."""
    chaos_time: Duration = 100
    """Time over which the exponent and flips are measured."""
    nudge: Positive = 0.001
    """Standard deviation of the move given to each unit of a twin's state."""

    def settled_states(self) -> int:
        """How many states a cell settles. Beyond this, seeds differ more than samples do."""
        return max(_FEWEST_TRIALS, self.trials // 8)


class Probes(Settings):
    """What only some of the experiments read."""

    durations: Annotated[list[Duration], Field(min_length=1, max_length=20), Distinct] = [
        20,
        50,
        100,
    ]
    """Times with evidence after which the double pass reads its copies' choices."""
    nudge_sizes: Annotated[list[Positive], Field(max_length=20), Distinct] = [1e-5, 1e-3, 1e-1]
    """Moves over which to trace flips, in the cells that have noise 0."""
    pulse_size: Positive = 0.5
    """The middle pulse is plus or minus this. The others are a quarter and four times as large."""
    pulse_time: Duration = 1
    """How long the pulse lasts."""
    max_lag: Annotated[Count, Field(le=1000)] = 39
    """The choice is read at each whole lag from 0 to this after the pulse."""
    decision_coherence: Share = 0.256
    """The coherence at which decision time is taken, on `trials` trials of its own."""
    reversal_coherence: Share = 0.512
    """Coherence of the two halves of a trial that tests flexibility."""

    bound: Positive | None = None
    """The size of readout that counts as a reaction. By default, its median peak at coherence 0."""
    keep_trials: Annotated[Whole, Field(ge=0)] = 0
    """How many of each cell's `trials` to store whole, with their inputs and readouts."""

    def pulse_sizes(self) -> list[float]:
        return [self.pulse_size * factor for factor in (0.25, 1, 4)]


class Spectrum(Settings):
    spectrum_time: Duration = 100
    """Time over which the Lyapunov spectrum is measured. `chaos_time` is its match for `ftle`."""
    spectrum_size: Count = 256
    """The most exponents to measure, from the largest down."""


class Cell(Settings):
    gain: NonNegative
    noise: NonNegative = 0


class Criteria(Settings):
    """How curves become single numbers. Changing these runs no simulation."""

    control_threshold: Share = 0.5
    """The horizon is the last lag at which control reaches this."""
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


class Inheritable(Scoring, Criteria, Spectrum, Probes, Battery, Grid, Seeded):
    """What can be set under `decision`, or for one network."""

    spectrum_seeds: Annotated[Whole, Field(ge=0)] = 4
    """How many of the first seeds have their Lyapunov spectrum measured."""
    fixed_points: Annotated[list[Cell], Field(max_length=6), Distinct] = []
    """Cells in which to find fixed and slow points, such as `[{gain: 1, noise: 0.2}]`."""
    fixed_point_seeds: Count = 4
    """How many of the first seeds to find them in."""
    animals: Animals | None = None
    """A table of real trials to set beside the network's."""
    seeds_per_job: Count | None = None
    """Seeds that one job simulates. By default 16 on a GPU, and a few minutes' work on a CPU."""
    gains_per_job: Count | None = None
    """Gains in one job's tile of the grid. By default 16, or fewer on a CPU."""
    noises_per_job: Count | None = None
    """Noises in one job's tile of the grid. By default 8, or fewer on a CPU."""


class Network(Inheritable, Entry):
    """An entry of `decision.networks`, which also has the settings of its kind."""

    def check(self) -> None:
        for key in ("settle", "trial", "delay", "frame", "chaos", "pulse", "spectrum"):
            _require_multiple(f"{key}_time", getattr(self, f"{key}_time"), "dt", self.dt)
        for duration in self.durations:
            _require_multiple("one of the durations", duration, "dt", self.dt)
        _require_multiple("the spacing of lags", 1, "dt", self.dt)
        _require_multiple("trial_time", self.trial_time, "frame_time", self.frame_time)
        if self.readout == "own" and (reason := self.of_kind.lacks_a_readout()):
            raise ValueError(f"readout is own, but {reason}; set readout to auto or fitted")
        if self.keep_trials > self.trials:
            raise ValueError(f"keep_trials is above trials ({self.trials}); change one of them")
        self.of_kind.check_entry(self)
        if all(isinstance(task, Code) for task in self.of_kind.tasks(self)):  # else its tryout does
            self.of_kind.check_tasks(self)


def _require_multiple(name: str, value: float, unit_name: str, unit: float) -> None:
    if abs(value / unit - round(value / unit)) > 1e-6:
        raise ValueError(
            f"{name} ({value:g}) is not a multiple of {unit_name} ({unit:g}); change one of them"
        )
