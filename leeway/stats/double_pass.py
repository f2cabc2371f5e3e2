"""The double pass: whether two copies of a system part when reasons tie, and only then."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from leeway.store.datasets import quantity

DIFFERENCES = ["nudge", "noise"]  # all that sets one copy apart from the other


@dataclass(frozen=True)
class DoublePass:
    """Each is NaN where a reason that it needs has no pair."""

    open_at_tie: np.ndarray  # twice the share of pairs that disagree, so a fair coin has 1
    open_with_reasons: np.ndarray
    reason_response: np.ndarray
    pairs: np.ndarray  # of the reason that has fewest

    @property
    def leeway(self) -> np.ndarray:
        return np.minimum(self.reason_response, self.open_at_tie - self.open_with_reasons)

    def variables(self, dims: str) -> dict[str, xr.Variable]:
        """For a dataset. The dimensions include `seed` and `difference`."""
        return {
            "leeway": quantity(dims, self.leeway, "leeway"),
            "open_at_tie": quantity(dims, self.open_at_tie, "openness when reasons tie"),
            "open_with_reasons": quantity(dims, self.open_with_reasons, "openness with reasons"),
            "reason_response": quantity(dims, self.reason_response, "response to reasons"),
            "pairs_per_reason": quantity(dims, self.pairs, "pairs of copies for each reason"),
        }


def count_passes(
    reason: np.ndarray, first: np.ndarray, second: np.ndarray, counts: np.ndarray | bool = True
) -> DoublePass:
    """From (..., trial) reasons of -1, 0 or 1, and whether each copy chose +. They broadcast.

    A trial that `counts` marks false is left out. Both sides weigh alike, however many trials
    each has.
    """
    reason, first, second, counts = np.broadcast_arrays(reason, first, second, counts)
    against, tied, favoured = ((reason == each) & counts for each in (-1, 0, 1))

    def share(holds: np.ndarray, among: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return (holds & among).sum(-1) / among.sum(-1)

    def chose_plus(among: np.ndarray) -> np.ndarray:
        return (share(first, among) + share(second, among)) / 2

    disagree = first != second
    return DoublePass(
        open_at_tie=2 * share(disagree, tied),
        open_with_reasons=share(disagree, against) + share(disagree, favoured),
        reason_response=chose_plus(favoured) - chose_plus(against),
        pairs=np.min([among.sum(-1) for among in (against, tied, favoured)], 0),
    )
