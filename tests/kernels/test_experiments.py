"""Whole experiments through Triton against the same through numba.

With a GPU these run there, and so also check every move of data between devices.
"""

from contextlib import contextmanager

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute.devices import Backend
from leeway.decision.models import rate
from leeway.decision.runs import over_grid, teaching
from leeway.training.runs import main_runs, trainer, twins

GPU = torch.cuda.is_available()
BRIEF = {
    "seeds": 2,
    "gains": [0.8],
    "noises": [0.2],
    "trials": 126,
    "settle_time": 1,
    "trial_time": 1,
    "chaos_time": 1,
    "max_lag": 1,
    "spectrum_time": 1,
    "nudge_sizes": [0.1],
}


@pytest.fixture
def both(monkeypatch):
    """Runs a call on the CPU, and then through Triton."""
    pytest.importorskip("triton")

    def interpret():
        from leeway.decision.engines import stretch_gpu
        from leeway.training.engines import round_gpu

        backend = contextmanager(lambda _: (yield Backend(torch.device("cpu"), "triton")))
        for module in over_grid, teaching, main_runs, twins:
            monkeypatch.setattr(module, "computing_on", backend)
        monkeypatch.setattr(trainer, "round_gpu", round_gpu, raising=False)
        for module, kernel in (trainer, round_gpu.train_round), (rate, stretch_gpu.advance):
            monkeypatch.setitem(module._KERNELS, "triton", kernel)

    def both(call, subject, **settings):
        on_cpu = call(subject, device="cpu", **settings)
        if not GPU:
            interpret()
        return call(subject, **settings), on_cpu

    return both


def test_training_in_triton(both):
    target = {"kind": "logistic", "rows": 70, "held_out_rows": 9, "hidden": [5]}
    ours, theirs = both(
        leeway.train,
        target,
        seeds=2,
        dropout=[0.1],
        max_rounds=3,
        twins=["nudge"],
        metrics=["raw"],
        masks=0,
    )
    assert ours.attrs["engine"] == "triton"
    names = ["rounds", "weights", "loss", "test_loss", "distance", "twin_distance"]
    xr.testing.assert_allclose(ours[names], theirs[names], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("kind", ["random", "trained", "file", "module"])
def test_decisions_in_triton(both, kind, pytestconfig):
    if not GPU and kind != "random":
        pytest.skip("without a GPU, the random network covers the kernel")
    network = {
        "random": {"units": 9},
        "trained": {"units": 9, "updates": 3},
        "file": {
            "path": pytestconfig.rootpath / "examples/ring.csv",
            "readout_units": ["M1", "M2"],
        },
        "module": {"call": f"{pytestconfig.rootpath}/examples/gru.py:make"},
    }[kind]
    ours, theirs = both(leeway.decide, {"kind": kind, **network}, **BRIEF)
    xr.testing.assert_allclose(ours[["ftle", "spectrum"]], theirs[["ftle", "spectrum"]], atol=1e-3)
    np.testing.assert_allclose(ours["control"], theirs["control"], atol=0.02)


@pytest.mark.skipif(not GPU, reason="too slow for the interpreter; test_parity covers the kernel")
def test_evolution_in_triton(both):
    settings = {
        "seeds": 3,
        "ticks": 300,
        "record_ticks": 10,
        "size": 16,
        "sample": 8,
        "test_ticks": 10,
        "replay_ticks": 10,
    }
    ours, theirs = both(leeway.evolve, {}, **settings)
    assert ours.attrs["engine"] == "triton"
    xr.testing.assert_equal(ours["eaten"][:, :3], theirs["eaten"][:, :3])
    assert (
        ours["energy"] == ours["energy"][:, 0] + ours["eaten"] - ours["poisoned"] - ours["spent"]
    ).all()
    assert (ours["inherited_learning"].fillna(0) == 0).all()
    xr.testing.assert_equal(ours, leeway.evolve({}, seeds_per_job=2, **settings))
