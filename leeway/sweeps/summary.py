"""A sweep's table: each main measure over the seeds, at each point and in each cell."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from leeway.report.flags import Flag, within
from leeway.stats.intervals import (
    mean_over_seeds,
    median_over_pairs,
    median_over_seeds,
    share_of_seeds,
)
from leeway.sweeps.labels import SWEPT, Point, in_words
from leeway.sweeps.measures import Estimates, Measure, Measuring, in_order


class Summary(Estimates):
    """Medians over seeds or pairs, and shares of seeds."""

    @classmethod
    def of(cls, points: Sequence[tuple[Point, xr.Dataset]], measuring: Measuring) -> "Summary":
        tables = []
        flags: list[Flag] = []
        measures: dict[str, Measure] = {}
        for point, results in points:
            measured = measuring(results)
            measures |= measured.measures
            place = {SWEPT + key: value for key, value in point.items()}
            tables += [
                _estimates(measure).assign(quantity=name, **place)
                for name, measure in measured.measures.items()
            ]
            flags += [within(flag, f"With {in_words(point)}", place) for flag in measured.flags]
        table = pd.concat(tables)
        counts = [name for name in ("seeds", "pairs") if name in table]
        table = table.astype(dict.fromkeys(counts, "Int64"))
        first = ["quantity", *place, *measured.typical, "estimate", "low", "high", *counts]
        table = in_order(table, first)
        return cls(table, list(place), measures, measured.typical, measured.experiment, flags)


def _estimates(measure: Measure) -> pd.DataFrame:
    if "pair" in measure.values.dims:
        table = median_over_pairs(measure.values).assign(statistic="median over pairs")
    elif measure.is_share:
        table = share_of_seeds(measure.values).assign(statistic="share")
    elif measure.by_mean:
        table = mean_over_seeds(measure.values).assign(statistic="mean")
        table[["low", "high"]] = table[["low", "high"]].clip(*measure.possible)
    else:
        table = median_over_seeds(measure.values).assign(statistic="median")
    return table if measure.baseline is None else table.assign(baseline=measure.baseline)
