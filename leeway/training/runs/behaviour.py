"""The job that asks what the trained networks do: fits, accuracy, variety and predictability."""

import numpy as np
import torch
import xarray as xr
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from leeway.store.datasets import join, merge, quantity
from leeway.training.measures.monte_carlo import monte_carlo
from leeway.training.measures.shortcuts import shortcuts
from leeway.training.models.perceptron import Perceptron, sample_rows
from leeway.training.targets.automaton import run_automaton

_EXAMPLES = 601
_GENERATIONS = 32
_MOST_CLUSTERED = 1024


def describe(data: xr.Dataset, blocks: list[xr.Dataset], masks: int) -> xr.Dataset:
    network = Perceptron.from_json(blocks[0].attrs["network"])
    runs = join([block[["weights", "early_weights", "rounds"]] for block in blocks], "seed")
    final = runs["weights"].values[:, :, -1]
    sample = data.isel(test_row=sample_rows(data.sizes["test_row"]))
    examples = _examples(data)

    parts = [
        _fits(network, final, examples),
        _merges(network, final[:, :_MOST_CLUSTERED], sample["test_inputs"].values),
        shortcuts(network, runs, sample["test_inputs"].values),
    ]
    if data.attrs["form"] in ("rings", "classes"):
        parts.append(_accuracy(network, final, data))
    if data.attrs["form"] == "rings":
        parts.append(_spacetime(network, final, data))
    if masks and runs["dropout"].any():
        parts.append(monte_carlo(network, runs, sample, examples, masks))
    return merge(*parts)


def _examples(data: xr.Dataset) -> xr.Dataset:
    """The held-out rows that figures show, in the order that they are drawn."""
    x = np.arange(data.sizes["test_row"]) + 1.0
    name = "held-out row"
    if data.attrs["form"] == "series":
        rows = np.arange(len(x))[:_EXAMPLES]
    else:
        if data.attrs["form"] == "values" and data.sizes["input"] == 1:
            x = (data["test_inputs"] * data["input_spread"] + data["input_centre"]).values[:, 0]
            name = data["input"].item()
        rows = np.argsort(x, kind="stable")[sample_rows(len(x), _EXAMPLES)]
    shown = slice(None) if data.attrs["form"] == "classes" else slice(4)
    return data.isel(test_row=rows, output=shown).assign_coords(
        x=quantity("test_row", x[rows], name)
    )


def _fits(network: Perceptron, final: np.ndarray, examples: xr.Dataset) -> xr.Dataset:
    outputs = network.answers(final, examples["test_inputs"].values, examples.sizes["output"])
    centre, spread = examples["output_centre"].values, examples["output_spread"].values
    targets = examples["test_outputs"].values
    return xr.Dataset(
        {
            "fit": quantity(
                "dropout seed example shown_output",
                (centre + spread * outputs).astype(np.float32),
                "output",
            ),
            "fit_target": quantity("example shown_output", centre + spread * targets, "target"),
        },
        {
            "x": quantity("example", examples["x"], examples["x"].attrs["long_name"]),
            "shown_output": quantity("shown_output", examples["output"], "output"),
        },
    )


def _merges(network: Perceptron, final: np.ndarray, inputs: np.ndarray) -> xr.Dataset:
    """The `function` distances at which complete linkage joins two clusters of seeds."""
    heights = np.full((len(final), final.shape[1] - 1), np.nan)
    for own, weights in zip(heights, final, strict=True):
        outputs = network.answers(weights, inputs).reshape(len(weights), -1).astype(np.float64)
        outputs = outputs[np.isfinite(outputs).all(1)]
        if len(outputs) > 1:
            outputs -= np.median(outputs, 0)
            products = outputs @ outputs.T / outputs.shape[1]
            squares = products.diagonal() + products.diagonal()[:, None] - 2 * products
            distances = squareform(np.sqrt(squares.clip(min=0)), checks=False)
            own[: len(outputs) - 1] = linkage(distances, "complete")[:, 2]
    name = "function distance at which two behaviours become one"
    return xr.Dataset({"merge_distance": quantity("dropout merge", heights, name)})


def _accuracy(network: Perceptron, final: np.ndarray, data: xr.Dataset) -> xr.Dataset:
    def labels(outputs: np.ndarray) -> np.ndarray:
        return outputs.argmax(-1) if network.classifies else outputs > 0.5

    inputs, truth = data["test_inputs"].values, labels(data["test_outputs"].values)
    accuracy = np.full(final.shape[:2], np.nan)
    for run in np.ndindex(accuracy.shape):
        if np.isfinite(outputs := network.answers(final[run], inputs)).all():
            accuracy[run] = (labels(outputs) == truth).mean()
    commonest = np.bincount(labels(data["outputs"].values).ravel()).argmax()
    return xr.Dataset(
        {
            "accuracy": quantity("dropout seed", accuracy, "held-out accuracy"),
            "majority_accuracy": quantity(
                "", (truth == commonest).mean(), "accuracy of the majority guess"
            ),
        }
    )


def _spacetime(network: Perceptron, final: np.ndarray, data: xr.Dataset) -> xr.Dataset:
    """The course of one held-out ring under the rule, and under each network's idea of it."""
    rule, steps = int(data.attrs["rule"]), int(data.attrs["steps"])
    truth = [data["test_inputs"].values[:1] > 0]
    for _ in range(_GENERATIONS - 1):
        truth.append(run_automaton(truth[-1], rule, steps) > 0)
    imitation = np.tile(np.concatenate(truth), (*final.shape[:2], 1, 1))
    for run in np.ndindex(final.shape[:2]):
        weights, rings = torch.tensor(final[run]), torch.from_numpy(imitation[run])
        for now in range(1, _GENERATIONS):
            rings[now] = network.outputs(weights, 2.0 * rings[None, now - 1] - 1)[0] > 0.5
    return xr.Dataset(
        {
            "spacetime": quantity(
                "dropout seed generation cell", imitation, "live cells, when fed its own output"
            ),
            "spacetime_target": quantity("generation cell", np.concatenate(truth), "live cells"),
        },
        {
            "generation": quantity(
                "generation", steps * np.arange(_GENERATIONS), "steps of the rule"
            )
        },
    )
