"""The job that asks what the trained networks do: fits, variety and predictability."""

import numpy as np
import xarray as xr
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from leeway.store.datasets import join, merge, quantity
from leeway.training.measures.monte_carlo import monte_carlo
from leeway.training.measures.shortcuts import shortcuts
from leeway.training.models.learner import Learner, Network
from leeway.training.models.perceptron import sample_rows
from leeway.training.runs.blocks import final_weights
from leeway.training.settings import Architecture
from leeway.training.targets.automaton import run_automaton

_EXAMPLES = 601
_GENERATIONS = 32
_MOST_CLUSTERED = 1024
_MOST_ANSWERS = 2**18  # of one network, for the measures that hold those of all


def describe(
    data: xr.Dataset,
    blocks: list[xr.Dataset],
    architecture: Architecture,
    masks: int,
    most_rows: int,
) -> xr.Dataset:
    learner = Learner.of(data, architecture)
    network, final, form = learner.network, final_weights(*blocks), data.attrs["form"]
    most_rows = min(most_rows, max(8, _MOST_ANSWERS // network.width))
    sample = data.isel(test_row=sample_rows(data.sizes["test_row"], most_rows))
    examples = None
    if learner.predicts_targets and form != "sequences":
        examples = _examples(data, min(_EXAMPLES, most_rows))

    parts = [_merges(network, final[:, :_MOST_CLUSTERED], sample["test_inputs"].values)]
    if examples is not None:
        parts.append(_fits(network, final, examples))
    if "rounds" in blocks[0]:
        parts.append(shortcuts(network, blocks, sample["test_inputs"].values))
    if learner.criterion.has_classes:
        parts.append(_majority_accuracy(data))
    if form == "rings":
        parts.append(_spacetime(network, final, data))
    if masks and blocks[0]["dropout"].any():
        runs = join([block[["loss"]] for block in blocks], "seed")
        parts.append(monte_carlo(network, final, runs, sample, examples, masks))
    return merge(*parts)


def _examples(data: xr.Dataset, most: int) -> xr.Dataset:
    """The held-out rows that figures show, in the order that they are drawn."""
    x = np.arange(data.sizes["test_row"]) + 1.0
    name = "held-out row"
    if data.attrs["form"] == "series":
        rows = np.arange(len(x))[:most]
    else:
        if data.attrs["form"] == "values" and data.sizes["input"] == 1:
            x = (data["test_inputs"] * data["input_spread"] + data["input_centre"]).values[:, 0]
            name = data["input"].item()
        rows = np.argsort(x, kind="stable")[sample_rows(len(x), most)]
    shown = slice(None) if data.attrs["form"] == "classes" else slice(4)
    return data.isel(test_row=rows, output=shown).assign_coords(
        x=quantity("test_row", x[rows], name)
    )


def _fits(network: Network, final: np.ndarray, examples: xr.Dataset) -> xr.Dataset:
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


def _merges(network: Network, final: np.ndarray, inputs: np.ndarray) -> xr.Dataset:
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


def _majority_accuracy(data: xr.Dataset) -> xr.Dataset:
    def labels(outputs: xr.DataArray) -> np.ndarray:
        values = outputs.values.argmax(-1) if data.attrs["form"] == "classes" else outputs.values
        return values[values >= 0].astype(int)

    commonest = np.bincount(labels(data["outputs"])).argmax()
    accuracy = (labels(data["test_outputs"]) == commonest).mean()
    return xr.Dataset(
        {"majority_accuracy": quantity("", accuracy, "accuracy of the majority guess")}
    )


def _spacetime(network: Network, final: np.ndarray, data: xr.Dataset) -> xr.Dataset:
    """The course of one held-out ring under the rule, and under each network's idea of it."""
    rule, steps = int(data.attrs["rule"]), int(data.attrs["steps"])
    truth = [data["test_inputs"].values[:1] > 0]
    for _ in range(_GENERATIONS - 1):
        truth.append(run_automaton(truth[-1], rule, steps) > 0)
    imitation = np.tile(np.concatenate(truth), (*final.shape[:2], 1, 1))
    for run in np.ndindex(final.shape[:2]):
        weights, rings = final[run], imitation[run]
        for now in range(1, _GENERATIONS):
            rings[now] = network.answers(weights, np.float32(2) * rings[None, now - 1] - 1)[0] > 0.5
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
