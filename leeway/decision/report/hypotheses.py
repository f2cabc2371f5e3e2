"""The tests behind the verdicts. The known systems are rows of the same test as the cells."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.decision.measures.information import choice_tables, permutation_p
from leeway.report.prose import rows
from leeway.stats.contrasts import ERROR_RATE, simultaneous_means
from leeway.stats.intervals import holm, median_over_seeds
from leeway.stats.leeway_bounds import shows_leeway, testable, with_bounds

FEW_FLIPS = 0.05
# For each test, what is averaged over seeds and the level that it must exceed.
LEVELS = {"ftle": 0.0, "flips": FEW_FLIPS, "responsive": 0.5, "slope_gap": 0.0}
KIN = {
    "effect": ("descendants", "drift"),
    "since the founders": ("descendants", "founders"),
    "by mutation alone": ("drift", "founders"),
    "null": ("drift", "other drift"),
    "positive": ("drift", "drift without loops"),
}


def level_tests(results: xr.Dataset) -> pd.DataFrame:
    """Means with intervals that hold for all of a quantity's rows at once."""

    def tested(prefix: str) -> dict[str, xr.DataArray]:
        disagree = results[f"{prefix}open_at_tie"].sel(difference="nudge", drop=True) / 2
        found = {name: results[prefix + name] for name in ("ftle", "responsive")}
        if "cued_slope" in results:
            # Selectivity itself is defined only where the cued slope is large, which would bias it.
            cued, other = (results[f"{prefix}{each}_slope"] for each in ("cued", "distractor"))
            found["slope_gap"] = abs(cued) - abs(other)
        return found | {"flips": disagree}

    own, known = tested(""), tested("known_")
    tests = {name: above([own[name], known[name]], LEVELS[name]) for name in own}
    tests["ftle"]["shortfall"] = results["ftle_shortfall"].item()
    return pd.concat([tests[name].assign(quantity=name) for name in own], ignore_index=True)


def above(groups: list[xr.DataArray], level: float) -> pd.DataFrame:
    """Whether each cell's mean over seeds is `above` or `below` the level, or neither is shown."""
    by_seed = [
        each.transpose(..., "seed").values.reshape(-1, each.sizes["seed"]) for each in groups
    ]
    found = simultaneous_means(np.concatenate(by_seed).astype(float) - level)
    differs = found.pop("differs")
    found["above"], found["below"] = (differs & (sign * found["estimate"] > 0) for sign in (1, -1))
    found[["estimate", "low", "high"]] += level
    keys = pd.concat([_keys(each) for each in groups], ignore_index=True)
    return pd.concat([keys, found], axis=1)


def information_tests(results: xr.Dataset) -> pd.DataFrame:
    """Whether choices carry information, with sides shuffled within each seed."""
    trials, coherences = results["trial_count"].values, results["coherence"].values
    counts = np.concatenate(
        [
            choice_tables(right.values, trials, coherences).reshape(len(right), -1, 2, 2)
            for right in (results["right_count"], results["known_right_count"])
        ],
        axis=1,
    ).swapaxes(0, 1)
    permutations = max(1999, 50 * len(counts))  # enough for the corrected p to fall below 0.05
    rng = np.random.default_rng(0)
    p = np.array([permutation_p(tables, permutations, rng) for tables in counts])
    medians = [median_over_seeds(results[f"{each}mutual_information"]) for each in ("", "known_")]
    table = pd.concat(medians, ignore_index=True).assign(p=p, p_corrected=holm(p))
    return table.assign(above=table["p_corrected"] < ERROR_RATE)


def kin_tests(results: xr.Dataset) -> pd.DataFrame:
    """Differences in the exponent between groups of controllers, paired by seed."""
    first, second = (
        results["kin_ftle"].sel(kin=list(groups)).assign_coords(kin=list(KIN))
        for groups in zip(*KIN.values(), strict=True)
    )
    table = above([(first - second).rename(kin="comparison")], 0)
    table[["group", "less"]] = list(KIN.values())
    return table


def searched_leeway(leeway: pd.DataFrame) -> pd.DataFrame:
    """With bounds that hold for all cells of one difference at once, and whether it is `found`."""
    by_difference = leeway.groupby("difference", sort=False)
    cells = pd.concat(with_bounds(own, max(1, testable(own).sum())) for _, own in by_difference)
    return cells.assign(found=shows_leeway(cells))


def of_cells(table: pd.DataFrame, **values: object) -> pd.DataFrame:
    """The rows that are the network's own, and not a known system's."""
    return rows(table[table["system"].isna()], **values)


def _keys(values: xr.DataArray) -> pd.DataFrame:
    axes = {dim: values[dim].values for dim in values.dims if dim != "seed"}
    return pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
