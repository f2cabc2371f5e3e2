"""Turning a network's state into a number, whose sign is its choice."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from leeway.compute.groups import in_equal_groups
from leeway.compute.streams import Stream
from leeway.decision.engines.sums import READ_OUT
from leeway.decision.measures.trials import Trials, evenly
from leeway.decision.models.network import Linear, Network, own_readout
from leeway.decision.settings import Battery

Reader = Callable[[Tensor], Tensor]  # from a (cell, trial, unit) state to (cell, trial) numbers
_CALIBRATION_TIMES = 10


@dataclass(frozen=True)
class WeightedRates:
    weights: Tensor  # (cell, readable unit)
    offset: Tensor | float = 0

    def on(self, trials: Trials) -> Reader:
        """A trial keeps its readout noise in all runs that are compared."""
        read_out, cells = READ_OUT.on(trials.network.engine), len(self.weights)
        noise = _noise(trials, self.weights.shape[1]).repeat(cells, 1, 1)
        offsets = self.weights.new_zeros(cells, len(trials)) + self.offset
        offsets = read_out(torch.clone, noise, self.weights, offsets)
        return lambda state: read_out(trials.network.rates, state, self.weights, offsets)

    def among(self, cells: Tensor) -> "WeightedRates":
        return replace(self, weights=self.weights[cells])


@dataclass(frozen=True)
class AnyFunction:
    choice: Callable[[Tensor], Tensor]  # from (trial, unit) to (trial,)

    def on(self, trials: Trials) -> Reader:
        noise = _noise(trials, trials.network.units)
        return lambda state: torch.stack([self.choice(cell + noise) for cell in state])

    def among(self, cells: Tensor) -> "AnyFunction":
        return self


Readout = WeightedRates | AnyFunction


def readout_name(network: Network, battery: Battery) -> str:
    if battery.readout != "auto":
        return battery.readout
    return "fitted" if network.own_readout is None else "own"


def make_readout(name: str, bench: Trials, battery: Battery) -> Readout:
    network, cells = bench.network, bench.cells
    if name == "own":
        own = own_readout(network)
        if isinstance(own, Linear):
            return WeightedRates(own.weights.repeat(len(cells), 1), own.offset)
        return AnyFunction(own)
    size = network.rates(cells.gains.new_zeros(1, network.units)).shape[1]
    if name == "fitted":
        return WeightedRates(_fit(bench, battery, size))
    weights = Stream(bench.seed, "readout", cells.gains.device).normal(size)
    if name == "unit":
        weights = (weights == weights.max()).float()
    return WeightedRates(weights.repeat(len(cells), 1))


def _noise(trials: Trials, size: int) -> Tensor:
    draws = trials.stream("readout noise").normal(len(trials), size)
    return draws.mul_(trials.procedure.readout_noise)


def _fit(bench: Trials, battery: Battery, size: int) -> Tensor:
    """Ridge regression of signed coherence on rates, pooled over the course of the trials."""
    network, cells = bench.network, bench.cells
    gram = cells.gains.new_zeros((len(cells), size, size), dtype=torch.float64)
    moments, samples = torch.zeros_like(gram[:, 0]), 0
    # By the network's units, so that a readout of three units still gets enough trials.
    count = battery.calibration_trials_per_unit * network.units
    for trials in bench.in_parts("calibration", range(count)):
        signed = trials.signed_coherences
        state, inputs = trials.settled, trials.shown(signed, "frames")
        for _ in trials.run(state, inputs, "evidence", evenly(len(inputs), _CALIBRATION_TIMES)):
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
