"""Can the end of training be predicted from its first rounds?

Skill is 1 minus a predictor's squared error over that of guessing the other seeds' mean. Of the
weights, their change from the start is predicted, or skill would come from remembering the start.
"""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from leeway.compute.streams import Stream
from leeway.store.datasets import join, quantity
from leeway.training.models.learner import Network
from leeway.training.models.perceptron import sample_rows

PREDICTORS = ["still", "line", "ridge"]
CONTROLS = ["random walk", "linear network"]
_PENALTY = 1e-4  # relative to the mean variance of the features
_FEWEST_RUNS = 3
_MOST_WEIGHTS = 2**16  # of more, an evenly spaced sample is predicted
_CONTROL_WEIGHTS = 64
_SPEEDS = 30  # the linear network's fastest direction, over its slowest


def shortcuts(network: Network, blocks: list[xr.Dataset], inputs: np.ndarray) -> xr.Dataset:
    runs = join([block[["rounds"]] for block in blocks], "seed")
    rounds, seeds = blocks[0]["early_round"].values, runs["seed"].values.tolist()
    counted = sample_rows(network.parameter_count, _MOST_WEIGHTS)
    skill, control = np.full(
        (2, runs.sizes["dropout"], 2, len(PREDICTORS), len(seeds), len(rounds)), np.nan
    )
    for at, ends in enumerate(runs["rounds"].values):
        changes, outputs = [], []
        for course in _courses(blocks, at):
            changes.append(course[:, counted] - course[0, counted])
            outputs.append(network.answers(course, inputs).reshape(len(course), -1))
        skill[at] = [skills(np.stack(each), rounds, ends) for each in (changes, outputs)]
        control[at] = control_skills(seeds, rounds, int(np.median(ends)))
    dims = "predictor seed early_round"
    return xr.Dataset(
        {
            "shortcut_skill": quantity(f"dropout predicted {dims}", skill, "skill"),
            "control_skill": quantity(f"dropout control {dims}", control, "skill"),
        },
        {
            "predicted": quantity("predicted", ["weights", "outputs"], "what is predicted"),
            "control": quantity("control", CONTROLS, "control"),
            "predictor": quantity("predictor", PREDICTORS, "predictor"),
        },
    )


def _courses(blocks: list[xr.Dataset], dropout: int) -> Iterator[np.ndarray]:
    """Each run's (checkpoint, weight): its start, its early rounds and its end."""
    for block in blocks:
        tenths, early = block["weights"].variable[dropout], block["early_weights"].variable[dropout]
        for seed in range(block.sizes["seed"]):
            yield np.vstack([tenths[seed, 0].values, early[seed].values, tenths[seed, -1].values])


def control_skills(seeds: list[int], rounds: np.ndarray, length: int) -> list[np.ndarray]:
    """The skills on each of `CONTROLS`, for runs of this length."""
    moments = np.array([0, *rounds, length]).clip(max=length)
    starts = Stream(seeds, "linear network").normal(_CONTROL_WEIGHTS).double().numpy()
    steps = Stream(seeds, "random walk").normal(len(moments), _CONTROL_WEIGHTS).double().numpy()
    walk = (steps * np.sqrt(np.diff(moments, prepend=0))[:, None]).cumsum(1)
    descent = linear_descent(starts, linear_inputs(length), moments)
    ends = np.full(len(seeds), length)
    return [skills(course - course[:, :1], rounds, ends) for course in (walk, descent)]


def linear_inputs(length: int) -> np.ndarray:
    """Rows whose slowest direction takes all of a run's length to shrink by 1/e."""
    draws = Stream(0, "linear inputs").normal(_CONTROL_WEIGHTS, _CONTROL_WEIGHTS)
    mixing, _ = np.linalg.qr(draws.double().numpy())
    rates = -np.expm1(-np.geomspace(1, _SPEEDS, _CONTROL_WEIGHTS) / length)
    return np.sqrt(rates)[:, None] * mixing


def linear_descent(starts: np.ndarray, inputs: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(seed, moment, weight) after steps of 1 down half the sum of a linear network's squares."""
    step = np.eye(inputs.shape[1]) - inputs.T @ inputs
    return np.stack([starts @ np.linalg.matrix_power(step, count) for count in moments], 1)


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
