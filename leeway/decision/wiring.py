"""From a connectome to one seed's coupling: signs, the rewired null model, and scale."""

from collections.abc import Callable

import numpy as np

from leeway.decision.connectome import Connectome, spectral_radius
from leeway.decision.settings import File
from leeway.kernels.cpu import kernel
from leeway.streams import Stream

_SWAPS_AN_EDGE = 20


def seeded_coupling(connectome: Connectome, source: File) -> Callable[[int], np.ndarray]:
    """A function from seed to (target, source) weights of spectral radius 1."""

    def coupling(seed: int) -> np.ndarray:
        weights = rewired(connectome.weights, seed) if source.rewire else connectome.weights.copy()
        if isinstance(source.inhibitory, list):
            inhibitory = np.array(connectome.find(source.inhibitory))
        else:
            order = Stream(seed, "inhibitory").uniform(len(weights)).argsort(stable=True).numpy()
            inhibitory = order[: round(source.inhibitory * len(weights))]
        weights[:, inhibitory] = -np.abs(weights[:, inhibitory])
        return np.ascontiguousarray(weights / spectral_radius(weights, connectome.path))

    if source.rewire or (isinstance(source.inhibitory, float) and source.inhibitory > 0):
        return coupling
    same_for_all = coupling(0)
    return lambda seed: same_for_all


def rewired(weights: np.ndarray, seed: int) -> np.ndarray:
    """Pairs of edges swap targets (Maslov and Sneppen 2002).

    Every cell keeps its numbers of inputs and outputs, its outgoing weights and any self-loop.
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
