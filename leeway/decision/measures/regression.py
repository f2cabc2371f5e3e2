"""What a choice rests on, by logistic regression: each frame, and the cued stream or the other."""

import numpy as np
from scipy.special import expit

from leeway.decision.measures.psychometrics import newton
from leeway.stats.correlation import correlation

_MOST_WEIGHTS = 100  # of a kernel. In longer trials, neighbouring frames share one.
# Wide Gaussian priors keep the weights finite where they separate the choices perfectly.
_FRAME_PRECISION, _SLOPE_PRECISION = 1e-2, 1e-4


def kernel_times(frames: int, frame_time: float) -> np.ndarray:
    """The middle of each frame, or group of frames, that has a weight."""
    edges = np.append(_firsts(frames), frames)
    return frame_time * (edges[:-1] + edges[1:]) / 2


def kernel(frames: np.ndarray, choices: np.ndarray) -> np.ndarray:
    """(cell, frame) weights, from (frame, trial) signs and (cell, trial) choices of +."""
    return _fitted(np.add.reduceat(frames, _firsts(len(frames))), choices, _FRAME_PRECISION)[0]


def evidence_age(
    weights: np.ndarray, ages: np.ndarray, frames: np.ndarray, choices: np.ndarray
) -> np.ndarray:
    """A kernel's centre of mass. NaN unless the frames' sum clearly bears on the choices."""
    clear = abs(correlation(frames.sum(0), choices.astype(float))) > 3 / np.sqrt(frames.shape[1])
    return (weights * ages).sum(-1) / np.where(clear, weights.sum(-1), np.nan)


def selectivity(
    cued: np.ndarray, distracting: np.ndarray, choices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's selectivity, and its two slopes, from each trial's two signed coherences."""
    slopes, errors = _fitted(np.stack([cued, distracting]), choices, _SLOPE_PRECISION)
    clear = abs(slopes[:, 0]) > 1.96 * errors[:, 0]
    return 1 - abs(slopes[:, 1] / np.where(clear, slopes[:, 0], np.nan)), slopes


def _firsts(frames: int) -> np.ndarray:
    return np.arange(0, frames, -(-frames // _MOST_WEIGHTS))


def _fitted(
    predictors: np.ndarray, choices: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """(cell, predictor) weights and their standard errors. A bias is fitted too."""
    ones = np.ones(predictors.shape[1])
    design, weights, errors = np.column_stack([*predictors, ones]), [], []
    for plus in choices:
        (found,) = newton(design, plus[None], ones, precision)
        chance = expit(design @ found)
        curvature = design.T * chance * (1 - chance) @ design + precision * np.eye(len(found))
        weights.append(found[:-1])
        errors.append(np.sqrt(np.linalg.inv(curvature).diagonal()[:-1]))
    return np.array(weights), np.array(errors)
