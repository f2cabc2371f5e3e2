"""How an experiment declares its main measures, which sweeps and contrasts are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from leeway.report import style
from leeway.report.flags import Flag
from leeway.sweeps.labels import SWEPT

Limits = tuple[float, float]
UNBOUNDED, SHARE, LEEWAY = (-np.inf, np.inf), (0, 1), (-2, 1)


@dataclass(frozen=True)
class Measure:
    """A number for each `seed`, or each `pair` of seeds, in each cell. NaN where undefined."""

    values: xr.DataArray
    name: str
    units: str = "1"
    is_share: bool = False  # whether it is 0 or 1, and so is summed up by the share of seeds
    by_mean: bool = False  # for values so coarse that their median would mislead
    limits: Limits = UNBOUNDED  # the least and the most that it can be
    infinite: str = "infinite"  # what an infinite value means. It ranks last.
    baseline: float | None = None  # of an accuracy: that of the majority guess
    readout: str | None = None  # of a measure of choices: where they were read from

    @property
    def possible(self) -> Limits:
        return SHARE if self.is_share else self.limits

    @property
    def possible_difference(self) -> Limits:
        least, most = self.possible
        return least - most, most - least

    @property
    def label(self) -> str:
        return style.label(xr.DataArray(attrs={"long_name": self.name, "units": self.units}))


@dataclass(frozen=True)
class Measured:
    """The main measures of a dataset that is not swept."""

    experiment: str
    measures: dict[str, Measure]
    # The dimensions of its cells, each with the value to be near where only one can be shown.
    typical: dict[str, float] = field(default_factory=dict)
    flags: Sequence[Flag] = field(default_factory=list)


Measuring = Callable[[xr.Dataset], Measured]


@dataclass(frozen=True)
class Estimates:
    """A row for each `quantity`, point and cell, with what it takes to describe them."""

    table: pd.DataFrame
    keys: list[str]  # the table's columns of swept values
    measures: dict[str, Measure]
    typical: dict[str, float]
    experiment: str
    flags: Sequence[Flag]

    @property
    def swept(self) -> str:
        return " and ".join(key.removeprefix(SWEPT) for key in self.keys)

    @property
    def note_on_means(self) -> str:
        """A sentence to follow one that speaks of medians, if some measures are not."""
        means = [measure.name for measure in self.defined.values() if measure.by_mean]
        return f" These are means: {'; '.join(means)}." if means else ""

    @property
    def defined(self) -> dict[str, Measure]:
        """The measures that have any estimate."""
        names = set(self.table.dropna(subset="estimate")["quantity"])
        return {name: measure for name, measure in self.measures.items() if name in names}

    def rows_of(self, quantity: str) -> pd.DataFrame:
        return self.table[self.table["quantity"] == quantity]

    def axes_of(self, quantity: str) -> list[str]:
        """The columns that tell a measure's rows apart: the keys, and then its cells'."""
        return [*self.keys, *(d for d in self.typical if d in self.measures[quantity].values.dims)]

    def typical_of(self, rows: pd.DataFrame, axes: list[str]) -> dict[str, object]:
        """For each axis, its value among the rows that is nearest the typical, or the first."""
        return {
            axis: (
                min(sorted(set(rows[axis])), key=lambda value: abs(value - self.typical[axis]))
                if axis in self.typical
                else rows[axis].iloc[0]
            )
            for axis in axes
        }

    def typical_defined(self, quantity: str, axes: list[str]) -> dict[str, object]:
        """The most typical cell in which a measure has an estimate."""
        own, cell = self.rows_of(quantity).dropna(subset="estimate"), dict[str, object]()
        for axis in axes:
            cell |= self.typical_of(own, [axis])
            own = own[own[axis] == cell[axis]]
        return cell


def in_order(table: pd.DataFrame, first: list[str]) -> pd.DataFrame:
    return table[[*first, *table.columns.drop(first)]].reset_index(drop=True)
