"""Whole jobs through Triton's interpreter, self-checks included, against the same through numba."""

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute import devices
from leeway.compute.streams import CPU

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="tests/gpu covers a real GPU")


@pytest.fixture
def both(monkeypatch):
    pytest.importorskip("triton")

    def both(call, subject, **settings):
        in_numba = call(subject, **settings)
        monkeypatch.setattr(devices, "choose_backend", lambda _: devices.Backend(CPU, "triton"))
        in_triton = call(subject, **settings)
        assert in_triton.attrs["engine"] == "triton", in_triton.attrs.get("fallback")
        return in_triton, in_numba

    return both


def test_training_in_triton(both):
    target = {"kind": "logistic", "rows": 70, "held_out_rows": 9, "hidden": [5]}
    settings = {"seeds": 2, "dropout": [0.1], "max_rounds": 3, "metrics": ["raw"], "masks": 0}
    ours, theirs = both(leeway.train, target, twins=["nudge"], **settings)
    names = ["rounds", "weights", "loss", "test_loss", "distance", "twin_distance"]
    xr.testing.assert_allclose(ours[names], theirs[names], rtol=1e-4, atol=1e-5)


def test_decisions_in_triton(both):
    settings = {
        "seeds": 1,
        "gains": [0.8],
        "noises": [0.2],
        "trials": 126,
        "max_lag": 1,
        "durations": [1],
    }
    settings |= {f"{name}_time": 1 for name in ("settle", "trial", "chaos", "spectrum")}
    network = {"kind": "trained", "units": 9, "updates": 2, "max_lessons": 1, "task": "context"}
    ours, theirs = both(leeway.decide, network, nudge_sizes=[0.1], **settings)
    xr.testing.assert_allclose(ours[["ftle", "spectrum"]], theirs[["ftle", "spectrum"]], atol=1e-3)
    np.testing.assert_allclose(ours["control"], theirs["control"], atol=0.02)
