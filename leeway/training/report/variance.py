"""How much a run's held-out score varies, from what, and how many seeds that calls for."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtri, ndtri

_SOURCES = {"init": "start", "order": "order", "masks": "masks"}
_DIFFERENCES = {"accuracy": [0.001, 0.002, 0.005, 0.01, 0.02, 0.05], "loss": [0.02, 0.05, 0.1, 0.2]}
_LEVEL, _POWER = 0.05, 0.8


def by_source(results: xr.Dataset) -> pd.DataFrame:
    """The variance over seeds, and that from each source alone, with chi-squared intervals.

    A source's is half the mean squared change when only it is redrawn (Jansen 1999). That includes
    its interactions, so the shares need not add up to 1.
    """
    name, scores = _scores(results)
    squares = (scores - scores.mean("seed")) ** 2
    parts = {"all": (squares, squares.count("seed") - 1)}
    if f"twin_{name}_change" in results:
        changes = results[f"twin_{name}_change"].astype(float)
        halves = (changes**2 / 2).where(np.isfinite(changes) & scores.notnull())
        for twin in (twin for twin in _SOURCES if twin in results["twin"]):
            own = halves.sel(twin=twin, drop=True)
            parts[_SOURCES[twin]] = own, own.count("seed")
    tables = []
    for source, (own, count) in parts.items():
        total, freedom = own.sum("seed").values, count.where(count > 0).values
        columns = {"dropout": results["dropout"].values, "quantity": name, "source": source}
        columns |= {"estimate": total / freedom, "seeds": own.count("seed").values}
        columns |= {"low": total / chdtri(freedom, 0.025), "high": total / chdtri(freedom, 0.975)}
        tables.append(pd.DataFrame(columns))
    whole = tables[0]["estimate"]
    return pd.concat(
        each.assign(share=each["estimate"] / whole.where(whole > 0)) for each in tables
    )


def seeds_needed(results: xr.Dataset, variance: pd.DataFrame) -> pd.DataFrame:
    """On each side, for a difference in accuracy, or in loss as a share of its mean."""
    name, scores = _scores(results)
    unit = 1 if name == "accuracy" else abs(scores.mean("seed").values)
    total = variance[variance["source"] == "all"]
    return pd.concat(
        total[["dropout", "quantity"]].assign(
            difference=difference,
            **{
                column: seeds_for(total[column].to_numpy() / (difference * unit) ** 2)
                for column in ("estimate", "low", "high")
            },
        )
        for difference in _DIFFERENCES[name]
    )


def seeds_for(variance: np.ndarray) -> np.ndarray:
    """That a two-sided t-test of two groups needs, to find a difference of 1 (Guenther 1981)."""
    level, power = ndtri(1 - _LEVEL / 2), ndtri(_POWER)
    return np.ceil(2 * (level + power) ** 2 * variance + level**2 / 4).clip(min=2)


def _scores(results: xr.Dataset) -> tuple[str, xr.DataArray]:
    name = "accuracy" if "accuracy" in results else "loss"
    scores = (
        results[name] if name == "accuracy" else results["test_loss"].isel(progress=-1, drop=True)
    )
    return name, scores.astype(float).where(~results["blew_up"])
