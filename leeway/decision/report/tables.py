"""The statistics of one network, as tables."""

import warnings

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import rankdata

from leeway.decision.combine import signed_counts
from leeway.decision.measures import mean_field
from leeway.decision.measures.psychometrics import ideal_observer
from leeway.decision.report.animals import animal_table
from leeway.decision.report.hypotheses import information_tests, kin_tests, level_tests
from leeway.decision.report.scores import at_middle_pulse, frames_of, score_table
from leeway.decision.settings import Scoring
from leeway.stats.correlation import correlation
from leeway.stats.intervals import median_over_seeds, resampled_seeds, share_of_seeds
from leeway.store.datasets import settings_of

_AS_THEY_ARE = [
    *("ftle", "flip_probability", "horizon", "slope", "bias", "lapse", "flexibility"),
    *("mutual_information", "decodable_information", "evidence_age", "bound"),
    *("selectivity", "cued_slope", "distractor_slope"),
]
POINT_KINDS = ["stable", "unstable", "slow"]


def tabulate(results: xr.Dataset, scoring: Scoring) -> dict[str, pd.DataFrame]:
    """`results` has its gains and noises in order."""
    tables = {
        "cells": cells(results),
        "tests": level_tests(results),
        "correlations": correlations(results),
        "flip_curves": flip_curves(results),
        "control": median_over_seeds(results[["control", "influence"]].to_dataarray("quantity")),
        "horizons": horizons(results),
        "windows": pd.concat(
            windows(results.sel(pulse=pulse), scoring.windows).assign(pulse=pulse)
            for pulse in results["pulse"].values
        ),
        "psychometric": psychometric(results),
        "reactions": reactions(results),
        "kernel": median_over_seeds(
            results["kernel"] / np.sqrt((results["kernel"] ** 2).sum("frame"))
        ),
        "information": information_tests(results),
        "score": score_table(results, scoring.weights),
    }
    if "spectrum" in results and results["spectrum"].notnull().any():
        tables["spectrum"] = spectra(results)
    if "point_state" in results and results["explained_variance"].notnull().any():
        tables["fixed_points"] = fixed_points(results)
    if "animal" in results.dims:
        tables["animals"] = animal_table(results)
    if "kin_ftle" in results:
        tables["kin"] = kin_tests(results)
    if settings_of(results)["kind"] == "random":
        tables["mean_field"] = theory(results)
    return tables


def cells(results: xr.Dataset) -> pd.DataFrame:
    """Medians. A run that never decides ranks last, and a median among such runs is infinite."""
    results = at_middle_pulse(results)
    strongest = results.sortby("coherence").isel(coherence=-1, drop=True)
    measures = results[[name for name in _AS_THEY_ARE if name in results]].assign(
        driven_ftle=results["driven_ftle"].sel(driving_coherence=1, drop=True),
        tied_ftle=results["driven_ftle"].sel(driving_coherence=0, drop=True),
        decision_time=results["decision_time"].fillna(np.inf),
        median_reaction_time=results["median_reaction_time"].fillna(np.inf),
        accuracy=results["accuracy_over_time"].isel(time=-1, drop=True),
        top_accuracy=strongest["accuracy"],
    )
    if "decodable_accuracy" in results:
        measures["decodable_accuracy"] = strongest["decodable_accuracy"]
    return median_over_seeds(measures.to_dataarray("quantity"))


def horizons(results: xr.Dataset) -> pd.DataFrame:
    shares = share_of_seeds(results[["responsive", "horizon_censored"]].to_dataarray("quantity"))
    return pd.concat([median_over_seeds(results[["horizon"]].to_dataarray("quantity")), shares])


def flip_curves(results: xr.Dataset) -> pd.DataFrame:
    """At the lowest noise. Sizes of nudge are tried only if that is 0."""
    quiet = results.isel(noise=0)
    curves = [median_over_seeds(quiet[name]) for name in ("flips_over_time", "flips_by_size")]
    table = pd.concat(curves).query("seeds > 0").assign(noise=quiet["noise"].item())
    return table[["gain", "noise", "flip_time", "nudge", "estimate", "low", "high", "seeds"]]


def reactions(results: xr.Dataset) -> pd.DataFrame:
    times, counts = results["reaction_time"], results["reaction_count"]
    reached = counts.sum("outcome")
    quantities = {
        f"time, {each}": times.sel(outcome=each, drop=True) for each in times["outcome"].values
    }
    quantities["accuracy at the bound"] = counts.sel(outcome="right", drop=True) / reached
    quantities["censored"] = 1 - reached / results["trial_count"].sum("side")
    return median_over_seeds(xr.Dataset(quantities).to_dataarray("quantity"))


def point_kinds(results: xr.Dataset) -> dict[str, xr.DataArray]:
    """Which of the points are of each kind."""
    fixed, stable = results["point_is_fixed"], results["point_unstable"] == 0
    among = (fixed == 1) & stable, (fixed == 1) & ~stable, fixed == 0
    return dict(zip(POINT_KINDS, among, strict=True))


def fixed_points(results: xr.Dataset) -> pd.DataFrame:
    """How many were found, for each seed, cell and cue."""
    table = xr.Dataset(point_kinds(results)).sum("point").to_dataframe().reset_index()
    table = table.rename(columns=lambda name: name.removeprefix("inspected_"))
    return table[table["seed"].isin(results["seed"].values)][
        ["seed", "gain", "noise", "cue", *POINT_KINDS]
    ]


def spectra(results: xr.Dataset) -> pd.DataFrame:
    """With `ftle` in the same few seeds, whose median may differ from that of all."""
    numbers = results[["dimension", "entropy_rate"]]
    if 0 in results["noise"]:
        measured = results["spectrum"].notnull().any("rank")
        numbers["ftle"] = results["ftle"].sel(noise=0, drop=True).where(measured)
    tables = [
        median_over_seeds(results["spectrum"]).assign(quantity="exponent"),
        median_over_seeds(numbers.to_dataarray("quantity")),
    ]
    return pd.concat(tables).query("seeds > 0")


def correlation_across_gains(results: xr.Dataset) -> xr.DataArray:
    """(seed, noise): of flips with the exponent, by rank."""
    ranks = (
        rankdata(results[name].transpose(..., "gain"), axis=-1)
        for name in ("ftle", "flip_probability")
    )
    return results["ftle"].isel(gain=0, drop=True).copy(data=correlation(*ranks))


def correlations(results: xr.Dataset) -> pd.DataFrame:
    """Of flips with the exponent: each seed's across gains, and across trials in a cell."""
    within = results["trial_correlation"]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        pooled = within.mean("gain")
    tables = [
        median_over_seeds(correlation_across_gains(results)).assign(across="gains"),
        median_over_seeds(pooled).assign(across="trials, averaged over gains"),
        median_over_seeds(within).assign(across="trials"),
    ]
    return pd.concat(tables)[["across", "gain", "noise", "estimate", "low", "high", "seeds"]]


def windows(results: xr.Dataset, lengths: list[float]) -> pd.DataFrame:
    """For each window, the largest median exponent of a cell whose median horizon covers it."""
    ftle, horizon = (
        results[name].values.reshape(results.sizes["seed"], -1) for name in ("ftle", "horizon")
    )

    def bearable(drawn: np.ndarray) -> np.ndarray:
        exponents, reach = (np.median(np.repeat(each, drawn, 0), 0) for each in (ftle, horizon))
        return np.where(reach >= np.array(lengths)[:, None], exponents, -np.inf)

    found = bearable(np.ones(len(ftle), int))
    resampled = [bearable(drawn).max(1) for batch in resampled_seeds(len(ftle)) for drawn in batch]
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0, method="nearest")
    gain, noise = np.unravel_index(found.argmax(1), results["ftle"].shape[1:])
    table = pd.DataFrame(
        {
            "estimate": found.max(1),
            "low": low,
            "high": high,
            "gain": results["gain"][gain],
            "noise": results["noise"][noise],
        }
    )
    table.loc[np.isinf(table["estimate"])] = np.nan
    if len(ftle) == 1:
        table[["low", "high"]] = np.nan
    table.insert(0, "window", lengths)
    return table


def psychometric(results: xr.Dataset) -> pd.DataFrame:
    levels, plus, trials = signed_counts(results)
    axes = {dim: results[dim].values for dim in ("seed", "gain", "noise")} | {
        "signed_coherence": levels
    }
    table = median_over_seeds(xr.DataArray(plus / trials, axes))
    return table.assign(
        ideal=ideal_observer(table["signed_coherence"].to_numpy(), frames_of(results))
    )


def theory(results: xr.Dataset) -> pd.DataFrame:
    """Mean-field values: the exponent at the lowest noise, and the onset of chaos at each."""
    gains, noises = results["gain"].values, results["noise"].values
    gains = np.unique([*gains, *np.linspace(gains[0], gains[-1], 11)])
    exponents = [mean_field.exponent(gain, noises[0]) for gain in gains]
    onsets = [mean_field.onset_of_chaos(noise) for noise in noises]
    return pd.concat(
        [
            pd.DataFrame(
                {"quantity": "exponent", "gain": gains, "noise": noises[0], "ftle": exponents}
            ),
            pd.DataFrame({"quantity": "onset", "gain": onsets, "noise": noises, "ftle": 0.0}),
        ]
    )
