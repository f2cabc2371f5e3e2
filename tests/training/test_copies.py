"""The double pass in training."""

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.training.engines.problem import Problem
from leeway.training.measures import probing
from leeway.training.report.flags import comparison_flags
from leeway.training.runs.trainer import Trainer
from tests.kernels import cases

POINTS = np.random.default_rng(0).normal(size=(150, 12))
QUICK = {"seeds": 6, "dropout": [0], "metrics": [], "masks": 0, "learning_rate": 0.02}
QUICK |= {"max_rounds": 60, "patience": 60, "strengths": [0.25]}


def test_every_probe_gets_every_reason_over_three_seeds():
    reason = probing.reasons([0, 1, 2**62 + 1], 6)
    assert (np.sort(reason, 0).T == [-1, 0, 1]).all()
    assert (np.sort(reason, 1) == [-1, -1, 0, 0, 1, 1]).all()


def test_a_run_with_rows_of_its_own_learns_as_if_they_were_all(fused):
    whole = cases.problem((2, 5, 1), 80, 64, fused.device, dropout=[0.2])
    usual = Problem(whole.network, whole.regimen, whole.inputs[:70], whole.targets[:70])
    own = torch.tensor([[0, 1, 0, 1], [7, 9, 9, 9]])
    taught = usual.teaching(whole.inputs[70:], whole.targets[70:], own)
    together = taught.first_runs([4, 5])
    Trainer(taught, fused).advance(together)

    rows = [*range(70), 77, 79, 79, 79]
    plain = Problem(
        whole.network, whole.regimen, whole.inputs[rows].cpu(), whole.targets[rows].cpu()
    )
    alone = plain.first_runs([5])
    Trainer(plain, Backend(CPU, "torch")).advance(alone)
    torch.testing.assert_close(together.weights[1].cpu(), alone.weights[0])


@pytest.mark.parametrize("outputs", [POINTS[:, :2], np.array(list("abc"))[POINTS[:, :3].argmax(1)]])
def test_copies_answer_to_what_they_are_taught_and_only_noise_parts_them(outputs):
    target = {"kind": "function", "call": lambda: (POINTS, outputs), "activation": "tanh"}
    results = leeway.train(target, **QUICK)
    assert results["leeway"].dims == ("dropout", "seed", "difference", "strength")
    assert results["taught_share"].item() == 40 / 160
    assert (results["pairs_per_reason"] == 4 * outputs.ndim).all()
    assert results["reason_response"].mean() > 0.9
    assert (results["open_at_tie"].sel(difference="nudge") == 0).all()
    if outputs.ndim > 1:  # a clear class stays ahead whatever the order
        assert results["open_at_tie"].sel(difference="noise").mean() > 0.05
    alone = leeway.train(target, **QUICK | {"seeds": [4]})
    xr.testing.assert_equal(alone["open_at_tie"], results["open_at_tie"].sel(seed=[4]))


def test_what_cannot_be_run_is_undefined_and_not_zero():
    target = {"kind": "function", "call": lambda: (POINTS, POINTS[:, 0])}
    results = leeway.train(target, **QUICK | {"strengths": [0.25, 0.01], "max_rounds": 2})
    assert results["leeway"].notnull().all(["dropout", "seed", "difference"]).values.tolist() == [
        1,
        0,
    ]
    assert "not run at strength 0.01" in comparison_flags(results)[0]
    blown = leeway.train(target, **QUICK | {"learning_rate": 1e20})
    assert blown["leeway"].isnull().all()
