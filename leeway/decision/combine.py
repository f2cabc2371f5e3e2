"""One dataset a network: its tiles joined, and its curves turned into single numbers."""

from itertools import groupby

import numpy as np
import xarray as xr
from scipy.special import digamma

from leeway.decision.measures.curves import decision_time, horizon
from leeway.decision.measures.information import choice_tables, table_information
from leeway.decision.measures.psychometrics import fit_counts
from leeway.decision.settings import Battery, Criteria, Probes
from leeway.store import origins
from leeway.store.datasets import join, merge, quantity

_OF_CONTROLS = ["ftle", "open_at_tie", "responsive", "right_count", "mutual_information"]
_OF_CONTROLS += ["cued_slope", "distractor_slope"]


def combine(
    batteries: list[xr.Dataset],
    spectra: list[xr.Dataset],
    learned: list[xr.Dataset],
    studies: list[xr.Dataset],
    criteria: Criteria,
    battery: Battery,
    probes: Probes,
) -> xr.Dataset:
    from leeway.decision.runs.controls import simulate_controls  # the report does without torch

    tiles = _summed_up(_assemble(batteries, "seed", "gain", "noise"), criteria, battery)
    by_size = tiles["flips_by_size"].sortby("noise").isel(noise=0, drop=True)
    seeds, units = tiles["seed"].values.tolist(), int(tiles["state_size"].max())
    controls = _summed_up(simulate_controls(battery, probes, seeds, units), criteria, battery)
    tiles["ftle_shortfall"] = quantity(
        "",
        tangent_shortfall(units) / battery.chaos_time,
        "the most by which the mean exponent falls short",
        tiles["ftle"].attrs["units"],
    )
    parts = [controls[_OF_CONTROLS].rename({name: f"known_{name}" for name in _OF_CONTROLS})]
    if spectra:
        by_path = _assemble(spectra, "seed", "gain")["spectrum"]
        parts.append(_chaos(by_path).reindex(seed=tiles["seed"]))
    if learned:
        parts.append(join(learned, "seed").dropna("update", how="all", subset=["learning_loss"]))
    results = merge(tiles.assign(flips_by_size=by_size), *parts, *studies)
    if "animal" in results.dims:
        results = merge(results, _animals(results, criteria))

    # A seed whose world died out has no controller, and its simulation was of NaNs.
    present = tiles["ftle"].notnull().any(["gain", "noise"])
    for name, values in results.items():
        if "seed" in values.dims and not present.all():
            results[name] = values.where(
                present, np.nan if values.dtype.kind == "f" else values.dtype.type(0)
            )
    results["present"] = quantity("seed", present, "the seed has a network")
    by_default = "own" if "decodable_count" in results else "fitted"
    results.attrs["readout"] = by_default if battery.readout == "auto" else battery.readout
    stages = {"trials": batteries, "spectra": spectra, "teaching": learned}
    return origins.recorded(results, stages)


def tangent_shortfall(units: int) -> float:
    """Minus the mean log of a random unit vector's part along any one direction.

    That part grows at the full rate, so a tangent's mean log growth falls short by no more.
    """
    return (digamma(units / 2) - digamma(1 / 2)) / 2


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


def _summed_up(tiles: xr.Dataset, criteria: Criteria, battery: Battery) -> xr.Dataset:
    cell = " ".join(map(str, tiles["ftle"].dims))
    shown = tiles.sel(time=slice(battery.trial_time + battery.dt / 2))  # and not any delay
    return tiles.assign(_control(shown, criteria, cell) | _evidence(tiles, criteria, cell))


def _control(tiles: xr.Dataset, criteria: Criteria, cell: str) -> dict[str, xr.Variable]:
    control, unit, pulsed = tiles["control"].values, tiles["lag"].attrs["units"], f"{cell} pulse"
    reach = horizon(control, criteria.control_threshold).astype(float)
    outlasts = control[..., -1] >= criteria.control_threshold
    curves = tiles["accuracy_over_time"]
    time = decision_time(curves["time"].values, curves.values, criteria.decision_accuracy)
    covers = reach >= time[..., None]
    return {
        "horizon": quantity(pulsed, reach, "control horizon", unit),
        "horizon_censored": quantity(pulsed, outlasts, "control outlasted the last lag"),
        "decision_time": quantity(cell, time, "decision time", unit),
        "responsive": quantity(pulsed, covers, "the horizon covers the decision time"),
    }


def _evidence(tiles: xr.Dataset, criteria: Criteria, cell: str) -> dict[str, xr.Variable]:
    trials, coherences = tiles["trial_count"].values, tiles["coherence"].values
    levels, plus, shown = signed_counts(tiles)
    fits, errors = fit_counts(levels, plus.reshape(-1, len(levels)), shown, criteria.lapse)
    slope, bias, lapse = fits.T.reshape(3, *plus.shape[:-1])
    found = {
        "slope": quantity(cell, slope, "psychometric slope"),
        "slope_error": quantity(cell, errors[:, 0].reshape(slope.shape), "standard error of slope"),
        "bias": quantity(cell, bias, "psychometric bias"),
        "lapse": quantity(cell, lapse, "lapse rate"),
    }

    def accuracy(counts: str, long_name: str) -> xr.Variable:
        shares = tiles[counts].values.sum(-1) / trials.sum(-1)
        return quantity(f"{cell} coherence", shares, long_name)

    def information(counts: str, long_name: str) -> xr.Variable:
        bits = table_information(choice_tables(tiles[counts].values, trials, coherences))
        return quantity(cell, bits, long_name, "bit")

    found["accuracy"] = accuracy("right_count", "accuracy")
    found["mutual_information"] = information("right_count", "information in the choice")
    if "decodable_count" in tiles:
        found["decodable_accuracy"] = accuracy("decodable_count", "accuracy of a fitted readout")
        found["decodable_information"] = information("decodable_count", "decodable information")
    return found


def _animals(results: xr.Dataset, criteria: Criteria) -> xr.Dataset:
    """Each animal's accuracy and psychometric curve, as a cell's are found."""
    counts = results[["animal_right_count", "animal_trial_count"]].rename(
        animal_right_count="right_count",
        animal_trial_count="trial_count",
        animal_coherence="coherence",
    )
    with np.errstate(invalid="ignore"):  # an animal may lack a coherence
        fits = [
            xr.Dataset(_evidence(counts.sel(animal=name), criteria, ""))
            for name in counts["animal"]
        ]
    found = xr.concat(fits, "animal").drop_vars("mutual_information")
    return found.rename({name: f"animal_{name}" for name in [*found, "coherence"]})


def _chaos(spectrum: xr.DataArray) -> xr.Dataset:
    """Means over the paths, as `ftle` is a mean over trials."""
    values, dims = spectrum.values, "seed gain path"
    # The sum of positive exponents is known only if a negative one was reached.
    entropy = np.where(values[..., -1] < 0, values.clip(min=0).sum(-1), np.nan)
    rate = f"nat{spectrum.attrs['units'][1:]}"
    by_path = {
        "spectrum": spectrum,
        "dimension": quantity(dims, kaplan_yorke_dimension(values), "Kaplan-Yorke dimension"),
        "entropy_rate": quantity(dims, entropy, "entropy rate", rate),
    }
    return xr.Dataset(by_path).mean("path", skipna=False, keep_attrs=True)
