"""What stays on disk is compressed where that pays, and loses nothing."""

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.store.datasets import quantity, read_dataset, write_dataset
from leeway.store.saves import Saves

KIN = np.tile(np.random.default_rng(0).normal(size=500).astype("f4"), (1000, 1))


def test_related_genomes_take_little_room_in_a_dataset(tmp_path):
    dataset, path = xr.Dataset({"genome": quantity("sample gene", KIN, "genes")}), tmp_path / "a.nc"
    write_dataset(dataset, path)
    xr.testing.assert_identical(read_dataset(path), dataset)
    assert path.stat().st_size < KIN.nbytes / 4


def test_so_do_they_in_the_state_that_ends_a_run(tmp_path):
    saves, backend = Saves(tmp_path / "state-0"), Backend(CPU, "numba")
    saves.save(backend, 1, torch.tensor(KIN), ends=True)
    np.testing.assert_array_equal(saves.restore(backend), KIN)
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < KIN.nbytes / 4
