"""Monte Carlo dropout: the spread of a network's answers when its dropout is left on."""

import numpy as np
import torch
import xarray as xr

from leeway.compute.streams import Stream
from leeway.store.datasets import quantity
from leeway.training.models.perceptron import Perceptron


def monte_carlo(
    network: Perceptron, runs: xr.Dataset, sample: xr.Dataset, examples: xr.Dataset, masks: int
) -> xr.Dataset:
    """Statistics come from the rows in `sample`, and bands from `examples`. NaN at dropout 0."""
    final, targets = runs["weights"].values[:, :, -1], sample["test_outputs"].values
    within, between, coverage = np.full((3, *final.shape[:2]), np.nan)
    shown = examples.sizes["output"]
    bands = np.full((*final.shape[:2], 3, examples.sizes["test_row"], shown), np.nan)
    for at, rate in enumerate(runs["dropout"].values.tolist()):
        means = {}
        for index, seed in enumerate(runs["seed"].values.tolist() if rate else []):
            draws = Stream(seed, "monte carlo").uniform(masks, 1, sum(network.hidden))
            factors = network.dropout_factors(draws, rate)
            outputs = _answers(network, final[at, index], sample, factors)
            if np.isfinite(outputs).all():
                low, means[index], high = _band(outputs)
                within[at, index] = outputs.var(-1, ddof=1).mean()
                if not network.classifies:  # no band of probabilities reaches 0 or 1
                    coverage[at, index] = ((low <= targets) & (targets <= high)).mean()
                bands[at, index] = _band(
                    _answers(network, final[at, index], examples, factors)[:, :shown]
                )
        if len(means) > 1:
            centres, used = np.stack(list(means.values())), list(means)
            squares = (
                np.square(centres - centres.mean(0)).mean((1, 2)) * len(used) / (len(used) - 1)
            )
            # A mean over finitely many masks carries some of the variance within its network.
            between[at, used] = squares - within[at, used] / masks

    bands = examples["output_centre"].values + examples["output_spread"].values * bands
    return xr.Dataset(
        {
            "variance_within": quantity("dropout seed", within, "variance over dropout masks"),
            "variance_between": quantity(
                "dropout seed", between, "variance between seeds, as this seed's term"
            ),
            "band_coverage": quantity("dropout seed", coverage, "targets inside the 90% band"),
            "dropout_band": quantity(
                "dropout seed edge example shown_output", bands.astype(np.float32), "output"
            ),
        },
        {
            "edge": quantity(
                "edge", ["low", "mean", "high"], "5th percentile, mean or 95th percentile"
            )
        },
    )


def _answers(
    network: Perceptron, weights: np.ndarray, rows: xr.Dataset, factors: tuple[torch.Tensor, ...]
) -> np.ndarray:
    """(row, output, mask) answers. A mask is the same for every row, so it draws a function."""
    inputs, vector = torch.tensor(rows["test_inputs"].values), torch.tensor(weights)
    size = max(1, network.rows_at_once(inputs.device) // len(inputs))
    groups = zip(*(layer.split(size) for layer in factors), strict=True)
    outputs = torch.cat([network.outputs(vector, inputs, group) for group in groups])
    return outputs.permute(1, 2, 0).contiguous().numpy()


def _band(outputs: np.ndarray) -> np.ndarray:
    ranked = np.sort(outputs)
    # A further draw falls below this rank with chance 5%.
    tail = max(0, round(0.05 * (ranked.shape[-1] + 1)) - 1)
    return np.stack([ranked[..., tail], outputs.mean(-1), ranked[..., -1 - tail]])
