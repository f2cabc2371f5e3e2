"""The tables of sweeps and contrasts, from Python."""

import warnings
from collections.abc import Mapping
from functools import partial

import pandas as pd
import xarray as xr

from leeway.decision.report import main_measures as decision
from leeway.decision.settings import Scoring
from leeway.errors import LeewayError
from leeway.evolution.report import main_measures as evolution
from leeway.settings import CELLS
from leeway.sweeps.contrast import UNLIKE_READOUTS, Contrast
from leeway.sweeps.measures import Measuring
from leeway.sweeps.pairing import Extent, unshared
from leeway.sweeps.stacking import points_in
from leeway.sweeps.summary import Summary
from leeway.training.report import main_measures as training
from leeway.validation import read_study

Weights = Mapping[str, float] | None
_TELLTALES = {"training": "blew_up", "decision": "present", "evolution": "extinct"}


def summarise(results: xr.Dataset, *, weights: Weights = None) -> pd.DataFrame:
    """The main measures over seeds, at each point of a sweep, as in the workflow's `sweep` table.

    `weights` are those of the score by which a network's best gain is chosen.
    """
    measuring = measuring_of(results, weights)
    return Summary.of(points_in(results), measuring).table


def contrast(results: xr.Dataset, other: xr.Dataset, *, weights: Weights = None) -> pd.DataFrame:
    """The first less the second, paired by seed, as in the workflow's `contrast` table."""
    experiment = experiment_of(results)
    require_shared(extents_of(results, experiment), extents_of(other, experiment))
    return _contrast(results, other, weights).table


def with_contrast(results: xr.Dataset, other: xr.Dataset, weights: Weights) -> xr.Dataset:
    """The results, and their contrast as variables. It is NaN in cells that the other lacks."""
    variables = _contrast(results, other, weights).as_variables()
    return results.merge(variables, join="left", compat="override", combine_attrs="override")


def _contrast(results: xr.Dataset, other: xr.Dataset, weights: Weights) -> Contrast:
    found = Contrast.of(results, other, measuring_of(results, weights))
    for flag in map(str, found.flags):
        if UNLIKE_READOUTS in flag:  # there is no report to say so
            warnings.warn(flag, stacklevel=3)
    return found


def extents_of(results: xr.Dataset, experiment: str) -> list[Extent]:
    if (actual := experiment_of(results)) != experiment:
        raise LeewayError(
            f"A contrast takes two results of one experiment, not {experiment} and {actual}."
        )
    axes = {dim: results[dim].values.tolist() for dim in ("seed", *CELLS[experiment].values())}
    return [Extent(point, axes) for point, _ in points_in(results)]


def require_shared(own: list[Extent], other: list[Extent]) -> None:
    if missing := unshared(own, other):
        raise LeewayError(f"against: the two share no {missing}; give them one in common.")


def experiment_of(results: xr.Dataset) -> str:
    for experiment, variable in _TELLTALES.items():
        dims = {"seed", *CELLS[experiment].values()}
        if isinstance(results, xr.Dataset) and variable in results and dims <= set(results.dims):
            return experiment
    raise LeewayError(
        "Give a dataset from train, decide, evolve or load, with its seeds and cells as dimensions."
    )


def measuring_of(results: xr.Dataset, weights: Weights) -> Measuring:
    experiment = experiment_of(results)
    if experiment == "decision":
        return partial(decision.main_measures, scoring=scoring_by(weights))
    return {"training": training.main_measures, "evolution": evolution.main_measures}[experiment]


def scoring_by(weights: Weights) -> Scoring:
    return read_study({"decision": {"weights": weights or {}}}).decision.only(Scoring)
