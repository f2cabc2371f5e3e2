"""What the trained networks do: the examples that figures show, and accuracy on automata."""

import numpy as np
import torch
import xarray as xr

from leeway.results import quantity
from leeway.training.model import Perceptron
from leeway.training.settings import Automaton, Source
from leeway.training.targets import Data, run_automaton

_CURVE_POINTS = 601
_GENERATIONS = 32


def describe(network: Perceptron, final: np.ndarray, source: Source, data: Data) -> xr.Dataset:
    """`final` holds (dropout, seed, weight) at the end of training."""

    def answers(inputs: np.ndarray) -> np.ndarray:
        """(dropout, seed, row, output), for rows that all runs share or that each has its own."""
        inputs = np.broadcast_to(inputs, (*final.shape[:2], *inputs.shape[-2:]))
        outputs = np.empty((*inputs.shape[:-1], network.widths[-1]), np.float32)
        for run in np.ndindex(final.shape[:2]):
            x = torch.tensor(inputs[run], dtype=torch.float32)
            outputs[run] = network.outputs(torch.tensor(final[run]), x).numpy()
        return outputs

    if not isinstance(source, Automaton):
        x = data.original_test_inputs[:, 0]
        shown = np.argsort(x)[np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).astype(int))]
        fits = answers(data.test_inputs[shown])[..., 0]
        return xr.Dataset(
            {
                "fit": quantity("dropout seed x", fits, "output"),
                "fit_target": quantity("x", data.test_outputs[shown, 0], "target"),
            },
            {"x": quantity("x", x[shown], "input")},
        )

    finite = np.isfinite(final).all(-1)
    right = np.zeros(final.shape[:2])
    for at in range(0, len(data.test_inputs), 1024):
        guesses = answers(data.test_inputs[at : at + 1024]) > 0.5
        right += (guesses == data.test_outputs[at : at + 1024]).sum((2, 3))

    truth = [data.test_inputs[:1] > 0]
    imitation = [np.broadcast_to(truth[0], (*final.shape[:2], *truth[0].shape))]
    for _ in range(_GENERATIONS - 1):
        truth.append(run_automaton(truth[-1], source.rule, source.steps) > 0)
        imitation.append(answers(2.0 * imitation[-1] - 1) > 0.5)

    majority = (data.test_outputs == (data.outputs.mean() > 0.5)).mean()
    accuracy = np.where(finite, right / data.test_outputs.size, np.nan)
    return xr.Dataset(
        {
            "accuracy": quantity("dropout seed", accuracy, "held-out cells predicted right"),
            "majority_accuracy": quantity("", majority, "accuracy of guessing the commoner state"),
            "spacetime": quantity(
                "dropout seed generation cell",
                np.concatenate(imitation, 2),
                "live cells when the network is fed its own output",
            ),
            "spacetime_target": quantity("generation cell", np.concatenate(truth), "live cells"),
        },
        {
            "generation": quantity(
                "generation", source.steps * np.arange(_GENERATIONS), "steps of the rule"
            )
        },
    )
