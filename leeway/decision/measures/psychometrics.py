"""Psychometric curves: logistic fits of choice on signed coherence, and the ideal observer."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import bdtrc, expit, log_expit

from leeway.errors import LeewayError

# A wide Gaussian prior keeps the fit finite when choices separate perfectly, and otherwise moves
# it by far less than its error. Its standard deviation is 100, with coherences scaled to reach 1.
_PRIOR_PRECISION = 1e-4
_MOST_LAPSES = 0.9


@dataclass(frozen=True)
class Psychometric:
    """P(choose +) = lapse / 2 + (1 - lapse) / (1 + exp(-slope * coherence - bias))."""

    slope: float
    bias: float
    lapse: float
    slope_interval: tuple[float, float]
    bias_interval: tuple[float, float]

    def __call__(self, coherence: ArrayLike) -> np.ndarray:
        logistic = expit(self.slope * np.asarray(coherence) + self.bias)
        return self.lapse / 2 + (1 - self.lapse) * logistic


def fit_psychometric(coherence: ArrayLike, choice: ArrayLike, lapse: bool = False) -> Psychometric:
    """Fit boolean choices of + to signed coherences, with 95% Wald intervals."""
    try:
        coherence, choice = np.asarray(coherence, float), np.asarray(choice)
    except ValueError as error:
        raise LeewayError(f"coherence must be numbers: {error}") from error
    if coherence.ndim != 1 or coherence.shape != choice.shape:
        raise LeewayError("coherence and choice must be two lists of the same length.")
    if not np.isin(choice, [0, 1]).all():
        raise LeewayError(
            "choice must be boolean, or 0 and 1; for choices of 1 and 2, pass choice == 1."
        )
    levels, level = np.unique(coherence, return_inverse=True)
    if len(levels) < 2 or not np.isfinite(levels).all():
        raise LeewayError("coherence must be finite, and take at least two values.")
    plus = np.bincount(level, choice.astype(float))
    values, errors = (each[0] for each in fit_counts(levels, plus[None], np.bincount(level), lapse))
    slope, bias = (
        (float(v - 1.96 * e), float(v + 1.96 * e)) for v, e in zip(values[:2], errors, strict=True)
    )
    return Psychometric(float(values[0]), float(values[1]), float(values[2]), slope, bias)


def fit_counts(
    coherences: np.ndarray, plus: np.ndarray, trials: np.ndarray, lapse: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """From (curve, level) counts of +: (slope, bias, lapse), and errors of the first two."""
    reach = np.abs(coherences).max()
    design = np.column_stack([coherences / reach, np.ones(len(coherences))])
    values = np.column_stack([_newton(design, plus, trials), np.zeros(len(plus))])
    if lapse:
        values = np.array(
            [_with_lapse(design, k, trials, v) for k, v in zip(plus, values, strict=True)]
        )
    errors = _standard_errors(design, trials, values)
    return values / [reach, 1, 1], errors / [reach, 1]


def ideal_observer(coherences: np.ndarray, frames: int) -> np.ndarray:
    """P(choose +) for one who counts the frames, and tosses a coin on a tie."""
    chance = (1 + coherences) / 2
    return (bdtrc(frames // 2, frames, chance) + bdtrc((frames - 1) // 2, frames, chance)) / 2


def _newton(design: np.ndarray, plus: np.ndarray, trials: np.ndarray) -> np.ndarray:
    def cost(values: np.ndarray) -> np.ndarray:
        odds = values @ design.T
        fit = plus * log_expit(odds) + (trials - plus) * log_expit(-odds)
        return _PRIOR_PRECISION / 2 * (values**2).sum(1) - fit.sum(1)

    values = np.zeros((len(plus), 2))
    going = np.ones(len(plus), bool)
    for _ in range(200):
        chance = expit(np.einsum("ck,lk->cl", values, design))
        slope = np.einsum("cl,lk->ck", plus - trials * chance, design) - _PRIOR_PRECISION * values
        curvature = np.einsum("cl,lj,lk->cjk", trials * chance * (1 - chance), design, design)
        move = np.linalg.solve(curvature + _PRIOR_PRECISION * np.eye(2), slope[..., None])[..., 0]
        while (overshoots := cost(values + move) > cost(values) + 1e-6).any():
            move[overshoots] /= 2
        # A finished curve is left alone, so that its digits ignore the other curves.
        values[going] += move[going]
        going &= np.abs(move).max(1) > 1e-9
        if not going.any():
            break
    return values


def _with_lapse(
    design: np.ndarray, plus: np.ndarray, trials: np.ndarray, start: np.ndarray
) -> np.ndarray:
    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        (chance,), (change,) = _curve(design, values[None])
        prior = _PRIOR_PRECISION * values * [1, 1, 0]
        fit = plus @ np.log(chance) + (trials - plus) @ np.log1p(-chance)
        return prior @ values / 2 - fit, prior - (
            plus / chance - (trials - plus) / (1 - chance)
        ) @ change

    bounds = [(None, None), (None, None), (0, _MOST_LAPSES)]
    options = {"ftol": 1e-13}
    return minimize(cost, np.add(start, [0, 0, 0.02]), jac=True, bounds=bounds, options=options).x


def _curve(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(curve, level) chances of +, and their derivatives by the three parameters."""
    logistic, lapse = expit(np.einsum("ck,lk->cl", values[:, :2], design)), values[:, 2:]
    chance = np.clip(lapse / 2 + (1 - lapse) * logistic, 1e-12, 1 - 1e-12)
    steepness = (1 - lapse) * logistic * (1 - logistic)
    return chance, np.dstack([steepness[..., None] * design, 0.5 - logistic])


def _standard_errors(design: np.ndarray, trials: np.ndarray, values: np.ndarray) -> np.ndarray:
    chance, change = _curve(design, values)
    change[values[:, 2] == 0, :, 2] = 0  # a lapse rate at its bound is not free to vary
    information = np.einsum("cl,clj,clk->cjk", trials / (chance * (1 - chance)), change, change)
    covariance = np.linalg.inv(information + _PRIOR_PRECISION * np.eye(3))
    return np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)[:, :2])
