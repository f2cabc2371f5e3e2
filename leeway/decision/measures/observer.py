"""The psychometric curve of the user's own trials, at levels of any size and offset."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, brentq
from scipy.special import expit, xlogy

from leeway.decision.measures.psychometrics import (
    MOST_LAPSES,
    covariance,
    descend,
    fit_counts,
    newton,
)
from leeway.errors import LeewayError
from leeway.readers.arrays import as_array, is_missing

_Z = 1.96
_FLAT = 1e-14  # a prior's precision that moves no estimate, but keeps matrices invertible
_UNBOUNDED = (-np.inf, np.inf)


@dataclass(frozen=True)
class Psychometric:
    """P(choose +) = lapse / 2 + (1 - lapse) / (1 + exp(-slope * coherence - bias)).

    If `separable`, no curve fits the choices better than a step does. Then the data bound the slope
    on one side at most, and `slope` is only a finite stand-in with which to draw the curve.
    """

    slope: float
    bias: float
    lapse: float
    slope_interval: tuple[float, float]
    bias_interval: tuple[float, float]
    separable: bool = False

    def __call__(self, coherence: ArrayLike) -> np.ndarray:
        logistic = expit(self.slope * as_array(coherence) + self.bias)
        return self.lapse / 2 + (1 - self.lapse) * logistic


class _Counts(NamedTuple):
    levels: np.ndarray  # in rising order
    plus: np.ndarray
    trials: np.ndarray

    def design(self, centre: float, scale: float) -> np.ndarray:
        return np.column_stack([(self.levels - centre) / scale, np.ones(len(self.levels))])


class _Step(NamedTuple):
    """An infinitely steep curve."""

    cost: float  # its negative log likelihood
    direction: int
    threshold: float
    lapse: float


def fit_psychometric(coherence: ArrayLike, choice: ArrayLike, lapse: bool = False) -> Psychometric:
    """Fit boolean choices of + to signed coherences by maximum likelihood, with 95% intervals."""
    counts = _counted(coherence, choice)
    plus, minus = counts.plus.sum(), (counts.trials - counts.plus).sum()
    if not plus or not minus:
        bias = float(np.log((plus + 0.5) / (minus + 0.5)))
        return Psychometric(0.0, bias, 0.0, _UNBOUNDED, _UNBOUNDED, separable=True)
    step = min((_best_step(counts, sign) for sign in (1, -1)), key=lambda each: each.cost)
    if step.lapse == 0:
        return _separated(counts, step, lapse)

    # Medians, so that a few distant levels leave the others well scaled.
    shown = np.repeat(counts.levels, counts.trials)
    centre = np.median(shown)
    scale = np.median(np.abs(shown - centre)[shown != centre])
    design = counts.design(centre, scale)
    values = np.append(newton(design, counts.plus[None], counts.trials, _FLAT)[0], 0)
    if lapse:
        steep = step.direction * np.array([1, (centre - step.threshold) / scale])
        starts = np.append(values[:2], 0.02), np.append(steep, step.lapse)
        fits = [descend(design, counts.plus, counts.trials, start, _FLAT) for start in starts]
        best = min(fits, key=lambda fit: fit.fun)
        if step.cost <= best.fun + 1e-6:
            return _separated(counts, step, lapse)
        values = best.x

    to_levels = np.array([[1 / scale, 0], [-centre / scale, 1]])
    spread = covariance(design, counts.trials, values[None], _FLAT)[0, :2, :2]
    slope, bias = (to_levels @ values[:2]).tolist()
    slope_margin, bias_margin = (_Z * np.sqrt(np.diag(to_levels @ spread @ to_levels.T))).tolist()
    return Psychometric(
        slope,
        bias,
        float(values[2]),
        (slope - slope_margin, slope + slope_margin),
        (bias - bias_margin, bias + bias_margin),
    )


def is_separable(levels: np.ndarray, plus: np.ndarray, trials: np.ndarray, fit: np.ndarray) -> bool:
    """Whether a step explains these counts as well as their fitted slope, bias and lapse rate do.

    The slope is then the prior's, and no estimate. So it is if the choice never varies.
    """
    slope, bias, lapse = fit
    plus_at, minus_at = levels[plus > 0], levels[plus < trials]
    if (plus_at[:, None] >= minus_at).all() or (plus_at[:, None] <= minus_at).all():
        return True
    if not lapse:
        return False
    chance = lapse / 2 + (1 - lapse) * expit(slope * levels + bias)
    cost = -(xlogy(plus, chance) + xlogy(trials - plus, 1 - chance)).sum()
    steps = (_best_step(_Counts(levels, plus, trials), sign) for sign in (1, -1))
    return any(step.cost <= cost + 1e-6 for step in steps)


def _counted(coherence: ArrayLike, choice: ArrayLike) -> _Counts:
    try:
        coherence, choice = as_array(coherence).astype(float), as_array(choice)
    except (TypeError, ValueError) as error:
        raise LeewayError(f"coherence must be numbers, and choice booleans: {error}") from error
    if coherence.ndim != 1 or coherence.shape != choice.shape:
        raise LeewayError("coherence and choice must be two lists of the same length.")
    for name, values in {"coherence": coherence, "choice": choice}.items():
        if (missing := np.flatnonzero(is_missing(values))).size:
            raise LeewayError(
                f"{name} is missing in {missing.size} of {len(values)} trials, first at index"
                f" {missing[0]}; leave those trials out."
            )
    if not ((choice == 0) | (choice == 1)).all():
        kinds = list(dict.fromkeys(choice.tolist()))
        if len(kinds) > 2:
            raise LeewayError(
                f"choice must be boolean, but takes {len(kinds)} values, such as {kinds[:3]};"
                " leave those trials out in which neither side was chosen."
            )
        raise LeewayError(
            f"choice must be boolean, or 0 and 1, but holds {kinds}; pass choice == the value that"
            " stands for +."
        )
    levels, level = np.unique(coherence, return_inverse=True)
    if len(levels) < 2 or not np.isfinite(levels).all():
        raise LeewayError("coherence must be finite, and take at least two values.")
    return _Counts(levels, np.bincount(level, choice.astype(float)), np.bincount(level))


def _best_step(counts: _Counts, direction: int) -> _Step:
    """The likeliest step up (1) or down (-1), with lapses. At its threshold any share may be +."""
    levels, plus, trials = counts
    high = plus if direction > 0 else trials - plus
    low = trials - high
    # Thresholds at each level and between each two, where there are no trials.
    thresholds = np.interp(np.arange(2 * len(levels) - 1) / 2, np.arange(len(levels)), levels)
    high, low = (np.insert(each, range(1, len(levels)), 0) for each in (high, low))

    wrong = (high.cumsum() - high) + (low.sum() - low.cumsum())
    elsewhere = trials.sum() - high - low
    rate = (wrong / elsewhere).clip(max=MOST_LAPSES / 2)
    share = (high / (high + low).clip(min=1)).clip(rate, 1 - rate)
    costs = -(
        xlogy(wrong, rate)
        + xlogy(elsewhere - wrong, 1 - rate)
        + xlogy(high, share)
        + xlogy(low, 1 - share)
    )
    # Of steps that fit alike, one between two levels is taken.
    best = np.lexsort([high + low, costs])[0]
    return _Step(costs[best], direction, thresholds[best], 2 * rate[best])


def _separated(counts: _Counts, step: _Step, lapse: bool) -> Psychometric:
    """The slope's one bound is where its profile likelihood falls to the 95% limit."""
    reach = np.abs(counts.levels - step.threshold).max()
    scale = step.direction * reach
    design = counts.design(step.threshold, scale)

    def at(slope: float) -> OptimizeResult:
        bounds = (slope, slope), (None, None), (0, MOST_LAPSES if lapse else 0)
        start = np.array([slope, 0, step.lapse])
        return descend(design, counts.plus, counts.trials, start, 0, bounds)

    def excess(stretched: float) -> float:
        return at(np.sinh(stretched)).fun - step.cost - _Z**2 / 2

    # Down from a slope that parts any two levels, in steps that are nearly factors of e.
    rejected = next((each for each in range(45, -46, -1) if excess(each) > 0), None)
    bound = -np.inf if rejected is None else np.sinh(brentq(excess, rejected, rejected + 1))
    stand_in = fit_counts(design[:, 0], counts.plus[None], counts.trials, lapse)[0][0, 0]
    steepness, offset, lapses = at(max(stand_in, bound)).x.tolist()
    low, high = sorted([float(bound / scale), step.direction * np.inf])
    slope = float(steepness / scale)
    bias = float(offset - slope * step.threshold)
    return Psychometric(slope, bias, lapses, (low, high), _UNBOUNDED, separable=True)
