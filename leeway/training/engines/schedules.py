"""How the learning rate changes over a run."""

import numpy as np

from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.tryouts.running import blaming
from leeway.training.settings import Schedule


def rate_factors(schedule: Schedule, steps: int) -> np.ndarray:
    """What each step multiplies the learning rate by. Later steps take the last."""
    if schedule == "constant":
        return np.ones(1)
    done = np.arange(steps) / steps
    if not isinstance(schedule, Call):
        return 1 - done if schedule == "linear" else (1 + np.cos(np.pi * done)) / 2
    with blaming([schedule]):
        factor = schedule.load()
        factors = np.array([float(factor(share)) for share in done.tolist()])
    for step in np.flatnonzero(~(np.isfinite(factors) & (factors >= 0)))[:1]:
        raise LeewayError(
            f"{schedule} returns {factors[step]} at {done[step]:g} of training. It should return"
            " what the learning rate is multiplied by, which is 0 or more."
        )
    return factors
