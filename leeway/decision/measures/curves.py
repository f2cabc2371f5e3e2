"""From curves over time to single numbers: the horizon and the decision time."""

import numpy as np

_POWERS = np.geomspace(0.25, 8, 21)
_CURVES_AT_ONCE = 4096


def horizon(control: np.ndarray, threshold: float) -> np.ndarray:
    """The last lag at which control reaches the threshold, whatever came before. 0 if none does."""
    return ((control >= threshold) * np.arange(control.shape[-1])).max(-1)


def decision_time(times: np.ndarray, accuracy: np.ndarray, threshold: float) -> np.ndarray:
    """When a saturating curve through (..., time) accuracies reaches the threshold.

    The curve is 1/2 + height (1 - exp(-time / scale))^power, fitted by least squares. It is not
    followed beyond the last time, and gives NaN if it is still below the threshold there.
    """
    scales, powers = (
        axis.ravel() for axis in np.meshgrid(np.geomspace(times[0] / 4, 8 * times[-1], 80), _POWERS)
    )
    shapes = (-np.expm1(-times / scales[:, None])) ** powers[:, None]
    lengths = np.linalg.norm(shapes, axis=1)

    def of_some(curves: np.ndarray) -> np.ndarray:
        along = (curves - 0.5) @ shapes.T / lengths
        best, needed = abs(along).argmax(1), max(0, threshold - 0.5)
        height = along[np.arange(len(best)), best] / lengths[best]
        with np.errstate(invalid="ignore", divide="ignore"):
            time = -scales[best] * np.log1p(-((needed / height) ** (1 / powers[best])))
        return np.where((height > 0) & (time <= times[-1]), np.maximum(time, times[0]), np.nan)

    curves = accuracy.reshape(-1, len(times))
    parts = np.split(curves, range(_CURVES_AT_ONCE, len(curves), _CURVES_AT_ONCE))
    return np.concatenate(list(map(of_some, parts))).reshape(accuracy.shape[:-1])
