"""The spectral radius of a connectome, by which it is scaled. Checks use it too, without torch."""

from pathlib import Path

import numpy as np
import xarray as xr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from leeway.errors import LeewayError


def coupling_as_read(edges: xr.Dataset) -> np.ndarray:
    """(target, source) weights."""
    weights = np.zeros((edges.sizes["unit"],) * 2)
    weights[edges["target"].values, edges["source"].values] = edges["weight"].values
    return weights


def spectral_radius(weights: np.ndarray, path: Path) -> float:
    radius = np.abs(np.linalg.eigvals(weights)).max()
    if radius <= 1e-5 * np.abs(weights).max():
        raise _no_radius(path)
    return radius


def check_radius(edges: xr.Dataset, path: Path) -> None:
    """Eigenvalues take long, so a large network is only checked for a loop."""
    units, sources, targets = edges.sizes["unit"], edges["source"].values, edges["target"].values
    links = coo_array((np.ones(len(sources)), (sources, targets)), (units, units))
    has_loop = connected_components(links, connection="strong")[0] < units
    if not (has_loop or (sources == targets).any()):
        raise _no_radius(path)
    if units <= 512:
        spectral_radius(coupling_as_read(edges), path)


def _no_radius(path: Path) -> LeewayError:
    return LeewayError(
        f"{path} has spectral radius 0, so it cannot be scaled to 1: it has no loops, or they "
        "cancel. If it lists each undirected edge once, set `undirected: true`."
    )
