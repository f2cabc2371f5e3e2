"""One dataset a network: its tiles joined, and its curves turned into single numbers."""

from itertools import groupby

import numpy as np
import xarray as xr

from leeway.decision.measures.information import choice_tables, table_information
from leeway.decision.measures.psychometrics import fit_counts
from leeway.decision.settings import Criteria
from leeway.store import origins
from leeway.store.datasets import join, merge, quantity

_CELL = "seed gain noise"


def combine(
    batteries: list[xr.Dataset],
    noiseless_runs: list[xr.Dataset],
    learned: list[xr.Dataset],
    criteria: Criteria,
) -> xr.Dataset:
    tiles = _assemble(batteries, "seed", "gain", "noise")
    noiseless = _assemble(noiseless_runs, "seed", "gain")
    derived = _control(tiles, criteria) | _evidence(tiles, criteria) | _chaos(noiseless["spectrum"])
    # A seed whose world died out has no controller, and its simulation was of NaNs.
    present = tiles["ftle"].notnull().any(["gain", "noise"])
    results = merge(tiles.assign(derived), noiseless)
    if learned:
        results = merge(results, join(learned, "seed"))
    for name, values in results.items():
        if "seed" in values.dims and not present.all():
            results[name] = values.where(
                present, np.nan if values.dtype.kind == "f" else values.dtype.type(0)
            )
    results["present"] = quantity("seed", present, "the seed has a network")
    stages = {"trials": batteries, "noiseless runs": noiseless_runs, origins.TEACHING: learned}
    return origins.recorded(results, stages)


def horizon(control: np.ndarray, threshold: float) -> np.ndarray:
    """The last lag before control first falls below the threshold; 0 if it starts below."""
    return np.maximum(np.logical_and.accumulate(control >= threshold, -1).sum(-1) - 1, 0)


def kaplan_yorke_dimension(spectrum: np.ndarray) -> np.ndarray:
    """How many dimensions a volume can have without shrinking. NaN if the exponents run out."""
    totals = np.cumsum(spectrum, -1)
    whole = np.minimum((totals >= 0).sum(-1, keepdims=True), spectrum.shape[-1] - 1)
    total, last = (np.take_along_axis(each, whole, -1)[..., 0] for each in (totals, spectrum))
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(total < 0, whole[..., 0] + (total - last) / -last, np.nan)


def signed_counts(dataset: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Signed coherences in order, with the choices of + and the trials at each."""
    right, trials = dataset["right_count"].values, dataset["trial_count"].values
    signed = np.outer(dataset["coherence"], dataset["side"]).ravel()
    plus = np.where(dataset["side"] > 0, right, trials - right).reshape(*right.shape[:-2], -1)
    levels = np.unique(signed) + 0.0
    same = (signed[:, None] == levels).astype(int)
    return levels, plus @ same, trials.ravel() @ same


def _assemble(shards: list[xr.Dataset], *dims: str) -> xr.Dataset:
    """Join shards that were planned in nested loops over the dimensions."""
    if not dims:
        return shards[0]
    groups = groupby(shards, lambda shard: shard[dims[0]].values[0])
    return join([_assemble(list(group), *dims[1:]) for _, group in groups], dims[0])


def _control(tiles: xr.Dataset, criteria: Criteria) -> dict[str, xr.Variable]:
    control, unit = tiles["control"].values, tiles["lag"].attrs["units"]
    reach = horizon(control, criteria.control_threshold).astype(float)
    outlasts = (control >= criteria.control_threshold).all(-1)
    accuracy = tiles["accuracy_over_time"].values
    decided = accuracy >= criteria.decision_accuracy
    time = np.where(decided.any(-1), tiles["time"].values[decided.argmax(-1)], np.nan)
    return {
        "horizon": quantity(_CELL, reach, "control horizon", unit),
        "horizon_censored": quantity(_CELL, outlasts, "control outlasted the last lag"),
        "decision_time": quantity(_CELL, time, "decision time", unit),
        "responsive": quantity(_CELL, reach >= time, "the horizon covers the decision time"),
    }


def _evidence(tiles: xr.Dataset, criteria: Criteria) -> dict[str, xr.Variable]:
    right, trials = tiles["right_count"].values, tiles["trial_count"].values
    levels, plus, shown = signed_counts(tiles)
    fits, errors = fit_counts(levels, plus.reshape(-1, len(levels)), shown, criteria.lapse)
    slope, bias, lapse = fits.T.reshape(3, *plus.shape[:-1])
    bits = table_information(choice_tables(right, trials, tiles["coherence"].values))
    return {
        "accuracy": quantity(f"{_CELL} coherence", right.sum(-1) / trials.sum(-1), "accuracy"),
        "slope": quantity(_CELL, slope, "psychometric slope"),
        "slope_error": quantity(
            _CELL, errors[:, 0].reshape(slope.shape), "standard error of slope"
        ),
        "bias": quantity(_CELL, bias, "psychometric bias"),
        "lapse": quantity(_CELL, lapse, "lapse rate"),
        "mutual_information": quantity(_CELL, bits, "information in the choice", "bit"),
    }


def _chaos(spectrum: xr.DataArray) -> dict[str, xr.Variable]:
    values = spectrum.values
    # The sum of positive exponents is known only if a negative one was reached.
    entropy = np.where(values[..., -1] < 0, values.clip(min=0).sum(-1), np.nan)
    return {
        "dimension": quantity(
            "seed gain", kaplan_yorke_dimension(values), "Kaplan-Yorke dimension"
        ),
        "entropy_rate": quantity(
            "seed gain", entropy, "entropy rate", f"nat{spectrum.attrs['units'][1:]}"
        ),
    }
