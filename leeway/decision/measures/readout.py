"""Turning a network's state into a choice."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from leeway.compute.groups import in_equal_groups
from leeway.compute.streams import Stream
from leeway.decision.engines.sums import READ_OUT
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
    # By the network's units, so that a readout of three units still gets enough trials.
    count = battery.calibration_trials_per_unit * network.units
    for trials in in_parts(network, battery, cells, seed, "calibration", count):
        signed = trials.sides * trials.coherences
        state, evidence = trials.settled, trials.evidence(signed, "frames")
        for _ in trials.run(state, evidence, "evidence", evenly(len(evidence), _CALIBRATION_TIMES)):
            samples += len(trials)
            _add_products(gram, moments, network, state, signed.double())
    gram.diagonal(dim1=1, dim2=2).add_(samples * battery.readout_noise**2)
    return torch.stack(
        [torch.linalg.solve(*one) for one in zip(gram, moments, strict=True)]
    ).float()


def _add_products(
    gram: Tensor, moments: Tensor, network: Network, state: Tensor, signed: Tensor
) -> None:
    if state.is_cuda:
        products = in_equal_groups(partial(_products, signed), network.rates(state))
        gram += products[0]
        moments += products[1]
        return
    for cell, own in enumerate(state):
        rates = network.rates(own).double()
        gram[cell].addmm_(rates.T, rates)
        moments[cell].addmv_(rates.T, signed)


def _products(signed: Tensor, rates: Tensor) -> tuple[Tensor, Tensor]:
    rates = rates.double()
    return rates.mT @ rates, signed @ rates


@dataclass(frozen=True)
class Chooser:
    """The readout on some trials. A trial keeps its readout noise in all runs that are compared."""

    network: Network
    weights: Tensor  # (cell, unit)
    offsets: Tensor  # (cell, trial)

    @classmethod
    def on(cls, trials: Trials, weights: Tensor) -> "Chooser":
        draws = trials.stream("readout noise").normal(len(trials), weights.shape[1])
        noise = torch.stack([draws @ row.clone() for row in weights])
        return cls(trials.network, weights, trials.task.readout_noise * noise)

    def __call__(self, state: Tensor) -> Tensor:
        """(cell, trial): whether the choice is +."""
        read_out = READ_OUT.on(self.network.engine)
        return read_out(self.network.rates, state, self.weights, self.offsets) > 0
