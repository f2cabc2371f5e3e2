"""What blocks of runs hold, whether they were trained here or elsewhere."""

import zlib

import numpy as np
import xarray as xr

from leeway.store.on_disk import LEFT_ON_DISK
from leeway.training.models.learner import Network
from leeway.training.models.own import OwnNetwork
from leeway.training.settings import LARGE_MODEL


def storage_of(network: Network, *variables: str) -> dict[str, str]:
    """The attributes of a shard whose variables hold this network's weights."""
    is_large = isinstance(network, OwnNetwork) and network.size > LARGE_MODEL
    return {LEFT_ON_DISK: " ".join(variables)} if is_large else {}


def weights_at(blocks: list[xr.Dataset], dropout: int | slice, checkpoint: int) -> np.ndarray:
    """(..., seed, weight) of all blocks. No other checkpoint is read, and one block at a time."""
    parts = [block["weights"].variable[dropout, :, checkpoint] for block in blocks]
    ends = np.cumsum([part.sizes["seed"] for part in parts])
    weights = np.empty((*parts[0].shape[:-2], ends[-1], parts[0].shape[-1]), np.float32)
    for part, end in zip(parts, ends, strict=True):
        weights[..., end - part.sizes["seed"] : end, :] = part.values
    return weights


def final_weights(*blocks: xr.Dataset) -> np.ndarray:
    """(dropout, seed, weight)"""
    return weights_at(list(blocks), slice(None), -1)


def checksum(block: xr.Dataset) -> str:
    """It tells these main runs from the same ones made again, with other rounding."""
    return f"{zlib.crc32(final_weights(block).data):x}"


def lengths(vectors: np.ndarray) -> np.ndarray:
    """Euclidean, along the last axis, summed in float64 without a copy."""
    return np.sqrt(np.einsum("...w,...w", vectors, vectors, dtype=float))
