"""Monte Carlo dropout: the spread of a network's answers when its dropout is left on."""

import numpy as np
import xarray as xr

from leeway.store.datasets import quantity
from leeway.training.models.learner import Network


def monte_carlo(
    network: Network,
    final: np.ndarray,
    runs: xr.Dataset,
    sample: xr.Dataset,
    examples: xr.Dataset | None,
    masks: int,
) -> xr.Dataset:
    """Statistics come from the rows in `sample`, and bands from `examples`. NaN at dropout 0."""
    inputs, targets = sample["test_inputs"].values, sample["test_outputs"].values
    within, between, coverage = np.full((3, *final.shape[:2]), np.nan)
    shown = (0, 0) if examples is None else examples["test_outputs"].shape
    bands = np.full((*final.shape[:2], 3, *shown), np.nan)
    for at, rate in enumerate(runs["dropout"].values.tolist()):
        means = {}
        for index, seed in enumerate(runs["seed"].values.tolist() if rate else []):
            if not np.isfinite(weights := final[at, index]).all():
                continue
            outputs = network.under_masks(weights, inputs, seed, rate, masks)
            if not np.isfinite(outputs).all():
                continue
            low, means[index], high = _band(outputs)
            within[at, index] = outputs.var(-1, ddof=1).mean()
            if examples is not None:
                if not network.classifies:  # no band of probabilities reaches 0 or 1
                    coverage[at, index] = ((low <= targets) & (targets <= high)).mean()
                drawn = network.under_masks(
                    weights, examples["test_inputs"].values, seed, rate, masks
                )
                bands[at, index] = _band(drawn[:, : shown[1]])
        if len(means) > 1:
            centres, used = np.stack(list(means.values())), list(means)
            squares = (
                np.square(centres - centres.mean(0)).mean((1, 2)) * len(used) / (len(used) - 1)
            )
            # A mean over finitely many masks carries some of the variance within its network.
            between[at, used] = squares - within[at, used] / masks

    found = xr.Dataset(
        {
            "variance_within": quantity("dropout seed", within, "variance over dropout masks"),
            "variance_between": quantity(
                "dropout seed", between, "variance between seeds, as this seed's term"
            ),
            "band_coverage": quantity("dropout seed", coverage, "targets inside the 90% band"),
        }
    )
    if examples is not None:
        bands = examples["output_centre"].values + examples["output_spread"].values * bands
        dims, edges = "dropout seed edge example shown_output", ["low", "mean", "high"]
        found["dropout_band"] = quantity(dims, bands.astype(np.float32), "output")
        found.coords["edge"] = quantity("edge", edges, "5th percentile, mean or 95th percentile")
    return found


def _band(outputs: np.ndarray) -> np.ndarray:
    ranked = np.sort(outputs)
    # A further draw falls below this rank with chance 5%.
    tail = max(0, round(0.05 * (ranked.shape[-1] + 1)) - 1)
    return np.stack([ranked[..., tail], outputs.mean(-1), ranked[..., -1 - tail]])
