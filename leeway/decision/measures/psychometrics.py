"""Psychometric curves: logistic fits of choice on signed coherence, and the ideal observer."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import bdtrc, expit, log_expit

# A wide Gaussian prior keeps the fit finite when choices separate perfectly, and otherwise moves
# it by far less than its error. Its standard deviation is 100, with coherences scaled to reach 1.
_PRIOR_PRECISION = 1e-4
MOST_LAPSES = 0.9


def fit_counts(
    coherences: np.ndarray, plus: np.ndarray, trials: np.ndarray, lapse: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """From (curve, level) counts of +: (slope, bias, lapse), and errors of the first two.

    The coherences should lie evenly about 0, as the prior assumes.
    """
    reach = np.abs(coherences).max()
    design = np.column_stack([coherences / reach, np.ones(len(coherences))])
    values = np.column_stack([newton(design, plus, trials, _PRIOR_PRECISION), np.zeros(len(plus))])
    if lapse:
        starts = np.add(values, [0, 0, 0.02])
        values = np.array(
            [
                descend(design, counts, trials, start, _PRIOR_PRECISION).x
                for counts, start in zip(plus, starts, strict=True)
            ]
        )
    variances = np.diagonal(covariance(design, trials, values, _PRIOR_PRECISION), axis1=1, axis2=2)
    return values / [reach, 1, 1], np.sqrt(variances[:, :2]) / [reach, 1]


def ideal_observer(coherences: np.ndarray, frames: int) -> np.ndarray:
    """P(choose +) for one who counts the frames, and tosses a coin on a tie."""
    chance = (1 + coherences) / 2
    return (bdtrc(frames // 2, frames, chance) + bdtrc((frames - 1) // 2, frames, chance)) / 2


def newton(
    design: np.ndarray, plus: np.ndarray, trials: np.ndarray, precision: float
) -> np.ndarray:
    """Each curve's coefficients without lapses, under a Gaussian prior of this precision."""

    def cost(values: np.ndarray) -> np.ndarray:
        odds = values @ design.T
        fit = plus * log_expit(odds) + (trials - plus) * log_expit(-odds)
        return precision / 2 * (values**2).sum(1) - fit.sum(1)

    values = np.zeros((len(plus), design.shape[1]))
    going = np.ones(len(plus), bool)
    for _ in range(200):
        chance = expit(np.einsum("ck,lk->cl", values, design))
        slope = np.einsum("cl,lk->ck", plus - trials * chance, design) - precision * values
        curvature = design.T @ ((trials * chance * (1 - chance))[..., None] * design)
        move = np.linalg.solve(curvature + precision * np.eye(design.shape[1]), slope[..., None])[
            ..., 0
        ]
        while (overshoots := cost(values + move) > cost(values) + 1e-6).any():
            move[overshoots] /= 2
        # A finished curve is left alone, so that its digits ignore the other curves.
        values[going] += move[going]
        going &= np.abs(move).max(1) > 1e-9
        if not going.any():
            break
    return values


def descend(
    design: np.ndarray,
    plus: np.ndarray,
    trials: np.ndarray,
    start: np.ndarray,
    precision: float,
    bounds: tuple = ((None, None), (None, None), (0, MOST_LAPSES)),
) -> OptimizeResult:
    """One curve's slope, bias and lapse rate, found by minimising its negative log posterior."""

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        (chance,), (change,) = _curve(design, values[None])
        prior = precision * values * [1, 1, 0]
        fit = plus @ np.log(chance) + (trials - plus) @ np.log1p(-chance)
        return prior @ values / 2 - fit, prior - (
            plus / chance - (trials - plus) / (1 - chance)
        ) @ change

    return minimize(cost, start, jac=True, bounds=bounds, options={"ftol": 1e-13})


def _curve(design: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(curve, level) chances of +, and their derivatives by the three parameters."""
    logistic, lapse = expit(np.einsum("ck,lk->cl", values[:, :2], design)), values[:, 2:]
    chance = np.clip(lapse / 2 + (1 - lapse) * logistic, 1e-12, 1 - 1e-12)
    steepness = (1 - lapse) * logistic * (1 - logistic)
    return chance, np.dstack([steepness[..., None] * design, 0.5 - logistic])


def covariance(
    design: np.ndarray, trials: np.ndarray, values: np.ndarray, precision: float
) -> np.ndarray:
    """(curve, 3, 3) covariances of the slope, the bias and the lapse rate."""
    chance, change = _curve(design, values)
    change[values[:, 2] == 0, :, 2] = 0  # a lapse rate at its bound is not free to vary
    information = np.einsum("cl,clj,clk->cjk", trials / (chance * (1 - chance)), change, change)
    return np.linalg.inv(information + precision * np.eye(3))
