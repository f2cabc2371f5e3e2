"""Turning a network's state into a choice."""

from dataclasses import dataclass

import torch
from torch import Tensor

from leeway.compute.streams import Stream
from leeway.decision.measures.trials import Trials, evenly, in_parts
from leeway.decision.models.network import Cells, Network
from leeway.decision.settings import Battery

_CALIBRATION_TIMES = 10


def readout_weights(network: Network, battery: Battery, cells: Cells, seed: int) -> Tensor:
    """(cell, readable unit) weights."""
    size = network.rates(cells.gains.new_zeros(1, network.units)).shape[1]
    if battery.readout == "fitted":
        return _fit(network, battery, cells, seed, size)
    weights = Stream(seed, "readout", cells.gains.device).normal(size)
    if battery.readout == "unit":
        weights = (weights == weights.max()).float()
    return weights.repeat(len(cells), 1)


def _fit(network: Network, battery: Battery, cells: Cells, seed: int, size: int) -> Tensor:
    """Ridge regression of signed coherence on rates, pooled over the course of the trials."""
    gram = cells.gains.new_zeros((len(cells), size, size), dtype=torch.float64)
    moments, samples = torch.zeros_like(gram[:, 0]), 0
    # By the network's units, so that a readout of three cells still gets enough trials.
    count = battery.calibration_trials_per_unit * network.units
    for trials in in_parts(network, battery, cells, seed, "calibration", count):
        signed = trials.sides * trials.coherences
        state, evidence = trials.settled, trials.evidence(signed, "frames")
        for _ in trials.run(state, evidence, "evidence", evenly(len(evidence), _CALIBRATION_TIMES)):
            samples += len(trials)
            for cell in range(len(cells)):
                rates = network.rates(state[cell]).double()
                gram[cell].addmm_(rates.T, rates)
                moments[cell].addmv_(rates.T, signed.double())
    gram.diagonal(dim1=1, dim2=2).add_(samples * battery.readout_noise**2)
    return torch.stack(
        [torch.linalg.solve(*one) for one in zip(gram, moments, strict=True)]
    ).float()


@dataclass(frozen=True)
class Chooser:
    """The readout on some trials. A trial keeps its readout noise in all runs that are compared."""

    network: Network
    weights: list[Tensor]
    offsets: list[Tensor]

    @classmethod
    def on(cls, trials: Trials, weights: Tensor) -> "Chooser":
        draws = trials.stream("readout noise").normal(len(trials), weights.shape[1])
        rows = [row.clone() for row in weights]
        return cls(
            trials.network, rows, [trials.task.readout_noise * (draws @ row) for row in rows]
        )

    def __call__(self, state: Tensor) -> Tensor:
        """(cell, trial): whether the choice is +."""
        parts = zip(state, self.weights, self.offsets, strict=True)
        return torch.stack([torch.addmv(e, self.network.rates(x), w) for x, w, e in parts]) > 0
