"""From a connectome to one seed's coupling: signs, the rewired null model, and scale."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import Backend
from leeway.compute.kernels.cpu import kernel
from leeway.compute.streams import Stream
from leeway.decision.models.radius import coupling_as_read, spectral_radius
from leeway.decision.models.rate import RateNetwork, random_input_weights

_SWAPS_AN_EDGE = 20


def wired_networks(
    source: Any, edges: xr.Dataset, dt: float, channels: int, backend: Backend
) -> Callable[[int], RateNetwork]:
    coupling_of, units = seeded_coupling(edges, source), edges.sizes["unit"]
    receives = torch.zeros(units)
    receives[edges["input_units"].values.tolist()] = source.input_scale
    readout = edges["readout_units"].values.tolist() if source.readout_units else None

    def network(seed: int) -> RateNetwork:
        inputs = receives * random_input_weights(seed, units, channels)
        return RateNetwork.on(backend, torch.from_numpy(coupling_of(seed)), inputs, dt, readout)

    return network


def seeded_coupling(edges: xr.Dataset, source: Any) -> Callable[[int], np.ndarray]:
    """A function from seed to (target, source) weights of spectral radius 1."""
    as_read = coupling_as_read(edges)

    def coupling(seed: int) -> np.ndarray:
        weights = rewired(as_read, seed) if source.rewire else as_read.copy()
        if isinstance(source.inhibitory, list):
            inhibitory = edges["inhibitory_units"].values
        else:
            order = Stream(seed, "inhibitory").uniform(len(weights)).argsort(stable=True).numpy()
            inhibitory = order[: round(source.inhibitory * len(weights))]
        weights[:, inhibitory] = -np.abs(weights[:, inhibitory])
        return np.ascontiguousarray(weights / spectral_radius(weights, source.path))

    if source.rewire or (isinstance(source.inhibitory, float) and source.inhibitory > 0):
        return coupling
    same_for_all = coupling(0)
    return lambda seed: same_for_all


def rewired(weights: np.ndarray, seed: int) -> np.ndarray:
    """Pairs of edges swap targets (Maslov and Sneppen 2002).

    Every unit keeps its numbers of inputs and outputs, its outgoing weights and any self-loop.
    """
    weights = weights.copy(order="C")
    edges = np.argwhere(weights.astype(bool) & ~np.eye(len(weights), dtype=bool)).copy(order="C")
    for sweep in range(_SWAPS_AN_EDGE):
        draws = Stream(seed, f"rewiring {sweep}").uniform(len(edges)).double().numpy()
        _swap(weights, edges, (draws * len(edges)).astype(np.int64))
    return weights


@kernel
def _swap(weights: np.ndarray, edges: np.ndarray, partners: np.ndarray) -> None:
    for one, other in enumerate(partners):
        (a, from_a), (b, from_b) = edges[one], edges[other]
        if a != from_b and b != from_a and weights[b, from_a] == 0 and weights[a, from_b] == 0:
            weights[b, from_a], weights[a, from_a] = weights[a, from_a], 0
            weights[a, from_b], weights[b, from_b] = weights[b, from_b], 0
            edges[one, 0], edges[other, 0] = b, a
