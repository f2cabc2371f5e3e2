"""A contrast's table: one entry less another, seed by seed, in each cell that they share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from leeway.errors import LeewayError
from leeway.report.prose import listing
from leeway.stats.contrasts import pseudo_values, simultaneous_means
from leeway.sweeps.labels import SWEPT, agree
from leeway.sweeps.measures import Estimates, Measure, Measuring, in_order
from leeway.sweeps.stacking import points_in

STATISTICS = [
    "estimate",
    "low",
    "high",
    "p_corrected",
    "differs",
    "seeds",
    "left_out",
    "mean",
    "other_mean",
]
UNLIKE_READOUTS = "the two read their choices differently (give both the same `readout`)"


@dataclass(frozen=True)
class Contrast(Estimates):
    """Mean differences, with intervals that hold for all rows at once."""

    differences: np.ndarray  # (row, seed)

    @classmethod
    def of(cls, results: xr.Dataset, other: xr.Dataset, measuring: Measuring) -> "Contrast":
        """The two must share a point, a seed and a cell. Points are paired by the keys of both."""
        own_points, other_points = points_in(results), points_in(other)
        first = measuring(own_points[0][1])
        seeds = np.intersect1d(results["seed"], other["seed"])
        tables, differences, flags = [], [], []
        measures: dict[str, Measure] = {}
        for point, a in own_points:
            for other_point, b in other_points:
                if not agree(point, other_point):
                    continue
                # Measured on the shared cells alone, or a best gain would depend on the grid.
                shared = {dim: np.intersect1d(a[dim], b[dim]) for dim in first.typical}
                both = [measuring(each.sel(shared)).measures for each in (a, b)]
                labels = {**point, **{k: v for k, v in other_point.items() if k not in point}}
                place = {SWEPT + key: value for key, value in labels.items()}
                comparable, objections = _comparable(*both)
                flags += objections
                for name in comparable:
                    measures[name] = both[0][name]
                    table, by_seed = _paired(both[0][name].values, both[1][name].values, seeds)
                    tables.append(table.assign(quantity=name, **place))
                    differences.append(by_seed)

        if not differences:
            raise LeewayError(
                " ".join(["The two have nothing to subtract.", *dict.fromkeys(flags)])
            )
        by_seed = np.concatenate(differences)
        found = simultaneous_means(by_seed)
        table = pd.concat([pd.concat(tables, ignore_index=True), found], axis=1)
        for name, measure in measures.items():
            ends = table["quantity"] == name, ["low", "high"]
            table.loc[ends] = table.loc[ends].clip(*measure.possible_difference)
        table = in_order(table, ["quantity", *place, *first.typical, *STATISTICS])
        flags = list(dict.fromkeys(flags))
        return cls(table, list(place), measures, first.typical, first.experiment, flags, by_seed)

    def as_variables(self) -> xr.Dataset:
        """`contrast_NAME` for each measure, by its keys, its cells and `statistic`."""
        variables = {}
        for name, measure in self.measures.items():
            rows, axes = self.rows_of(name).set_index("quantity"), self.axes_of(name)
            columns = rows.set_index(axes, append=True)[STATISTICS].astype(float).to_xarray()
            values = columns.to_dataarray("statistic").isel(quantity=0, drop=True)
            variables[f"contrast_{name}"] = values.transpose(..., "statistic").assign_attrs(
                long_name=f"difference in {measure.name}", units=measure.units
            )
        return xr.Dataset(variables)


def _comparable(own: dict[str, Measure], other: dict[str, Measure]) -> tuple[list[str], list[str]]:
    """The measures that can be subtracted, and why the others cannot."""
    both = [name for name in own if name in other]
    alike = [name for name in both if own[name].readout == other[name].readout]
    comparable = [name for name in alike if own[name].units == other[name].units]
    reasons = {
        "only one of the two has them": [name for name in own | other if name not in both],
        UNLIKE_READOUTS: [name for name in both if name not in alike],
        "their units differ": [name for name in alike if name not in comparable],
    }
    named = other | own
    return comparable, [
        f"These are not compared, since {why}: {listing(named[name].name for name in names)}."
        for why, names in reasons.items()
        if names
    ]


def _paired(a: xr.DataArray, b: xr.DataArray, seeds: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each cell, and the (cell, seed) differences where both are finite."""
    members = None
    if "pair" in a.dims:
        a, b, members = _shared_pairs(a, b, seeds)
    else:
        a, b = (each.sel(seed=seeds).transpose(..., "seed") for each in (a, b))
    usable = xr.DataArray(np.isfinite(a.values) & np.isfinite(b.values), dims=a.dims)
    a, b = (each.astype(float).where(usable) for each in (a, b))
    means = xr.Dataset({"mean": a, "other_mean": b}).mean(a.dims[-1:])
    table = means.expand_dims("row").to_dataframe(["row", *a.dims[:-1]]).reset_index()
    differences = (a.values - b.values).reshape(len(table), -1)
    if members is not None:
        differences = pseudo_values(differences, members, len(seeds))
    left_out = np.isnan(differences).sum(-1)
    return table.drop(columns="row").assign(left_out=left_out), differences


def _shared_pairs(
    a: xr.DataArray, b: xr.DataArray, seeds: np.ndarray
) -> tuple[xr.DataArray, xr.DataArray, np.ndarray]:
    """Both over the pairs that both measured, and those pairs' (pair, 2) places among `seeds`."""

    def places(values: xr.DataArray) -> dict[tuple[int, ...], int]:
        pairs = zip(values["first_seed"].values, values["second_seed"].values, strict=True)
        return {tuple(sorted(pair)): place for place, pair in enumerate(pairs)}

    own, other = places(a), places(b)
    pairs = [pair for pair in own if pair in other]
    a, b = (
        values.isel(pair=[found[pair] for pair in pairs]).reset_coords(drop=True)
        for values, found in ((a, own), (b, other))
    )
    members = np.searchsorted(seeds, np.array(pairs, int).reshape(-1, 2))
    return a.transpose(..., "pair"), b.transpose(..., "pair"), members
