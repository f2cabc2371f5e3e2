"""Can the end of training be predicted from its first rounds?

Skill is 1 minus a predictor's squared error over that of guessing the other seeds' mean.
"""

import numpy as np
import xarray as xr

from leeway.store.datasets import quantity
from leeway.training.models.perceptron import Perceptron

PREDICTORS = ["still", "line", "ridge"]
_PENALTY = 1e-4  # relative to the mean variance of the features
_FEWEST_RUNS = 3


def shortcuts(network: Perceptron, runs: xr.Dataset, inputs: np.ndarray) -> xr.Dataset:
    rounds, tenths = runs["early_round"].values, runs["weights"].values
    skill = np.full(
        (runs.sizes["dropout"], 2, len(PREDICTORS), runs.sizes["seed"], len(rounds)), np.nan
    )
    for at, ends in enumerate(runs["rounds"].values):
        early = runs["early_weights"].values[at]
        course = np.concatenate([tenths[at, :, :1], early, tenths[at, :, -1:]], 1)
        outputs = network.answers(course, inputs).reshape(*course.shape[:2], -1)
        for kind, values in enumerate([course, outputs]):
            skill[at, kind] = skills(values, rounds, ends)
    dims = "dropout predicted predictor seed early_round"
    return xr.Dataset(
        {"shortcut_skill": quantity(dims, skill, "skill")},
        {
            "predicted": quantity("predicted", ["weights", "outputs"], "what is predicted"),
            "predictor": quantity("predictor", PREDICTORS, "predictor"),
        },
    )


def skills(course: np.ndarray, rounds: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """(predictor, seed, round) skills, from (seed, checkpoint, value) at 0, `rounds` and the end.

    Only runs that go on past a round count there: the others have nothing left to predict.
    """
    result = np.full((len(PREDICTORS), len(course), len(rounds)), np.nan)
    sound = np.isfinite(course[:, -1]).all(1)
    for at, now in enumerate(rounds):
        going = np.flatnonzero(sound & (ends > now))
        if len(going) < _FEWEST_RUNS:
            break
        seen = [*range(at + 2), -1]
        mean = sum(course[seed, seen].astype(np.float64) for seed in going) / len(going)
        errors = np.empty((len(PREDICTORS), len(going)))
        scatter = np.empty((len(going), len(seen), len(seen)))
        # A run's own length is part of its future, so the line runs to the others' mean length.
        typical = (ends[going].sum() - ends[going]) / (len(going) - 1)
        for index, seed in enumerate(going):
            *_, before, latest, final = own = course[seed, seen].astype(np.float64)
            ahead = (typical[index] - now) / (now - now // 2)
            line = latest + ahead * (latest - before)
            errors[:2, index] = np.square(latest - final).sum(), np.square(line - final).sum()
            scatter[index] = (own - mean) @ (own - mean).T
        errors[2], guessing = _ridge_errors(scatter)
        result[:, going, at] = 1 - errors / np.where(guessing > 0, guessing, np.nan)
    return result


def _ridge_errors(scatter: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each seed's error under a ridge fitted on the others, and under guessing their mean.

    Every weight or output is a sample, whose own earlier values are its features. Each seed's
    scatter about the mean of all is enough to leave that seed out exactly.
    """
    count, features = len(scatter), scatter.shape[1] - 1
    leave_out = count / (count - 1)
    others = scatter.sum(0) - leave_out * scatter
    gram = others[:, :-1, :-1]
    penalty = _PENALTY * np.trace(gram, axis1=1, axis2=2) / features + np.finfo(float).tiny
    fit = np.linalg.solve(gram + penalty[:, None, None] * np.eye(features), others[:, :-1, -1:])[
        ..., 0
    ]
    residual = np.column_stack([fit, -np.ones(count)])
    own = leave_out**2 * scatter
    return np.einsum("si,sij,sj->s", residual, own, residual), own[:, -1, -1]
