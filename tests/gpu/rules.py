"""What only the stand-in can tell. `test_stand_in.py` runs this file after `experiments.py`."""

import numpy as np
import pytest
import torch

import leeway
from leeway.compute.kernels import draws_cpu, draws_gpu
from leeway.config.base import Hardware
from leeway.decision.engines import stretch_gpu
from leeway.training.engines import round_gpu
from leeway.workflow.examination import examine
from tests.gpu import counts, launches
from tests.kernels import cases

GPU = torch.device("cuda")


def test_the_experiments_launched_every_kernel_and_only_variants_that_they_had_rehearsed():
    assert launches.compiled == {
        *("train_resident", "train_blocked", "_uniform", "_shuffles"),
        *("_resident", "_tiled", "_evolved", "_row_sums", "_each", "think", "_finish_tick"),
    }
    assert not launches.unrehearsed


def gradient_of(values):
    values = values.clone().requires_grad_()
    return torch.autograd.grad(values.sum(), values)[0]


def fill(out, keys, draws):
    draws_gpu.fill_uniform(out, keys, draws, 0)


FAULTS = {
    "a sum across devices": lambda gpu, cpu: gpu + cpu,
    "joining across devices": lambda gpu, cpu: torch.cat([gpu, cpu]),
    "an indexed write across devices": lambda gpu, cpu: gpu.index_put_((cpu[0].long(),), cpu),
    "indexing the CPU from the GPU": lambda gpu, cpu: cpu[gpu[0].long()],
    "adding into a scalar on the CPU": lambda gpu, cpu: cpu.sum().add_(gpu.sum()),
    "an array from a view": lambda gpu, cpu: (2 * gpu)[0].numpy(),
    "an array by numpy": lambda gpu, cpu: np.asarray(gpu),
    "an array from a gradient": lambda gpu, cpu: gradient_of(gpu).numpy(),
    "numba": lambda gpu, cpu: draws_cpu.fill_uniform(gpu, gpu.long(), gpu[0].long(), 0),
    "the CPU's generator": lambda gpu, cpu: torch.rand(2, device=GPU, generator=torch.Generator()),
    "a product of integers": lambda gpu, cpu: gpu.long() @ gpu.long(),
    "unsigned arithmetic": lambda gpu, cpu: gpu.to(torch.uint32) * 2,
    "a sum in any order": lambda gpu, cpu: gpu.index_add(0, gpu[0].long(), gpu),
    "a pointer to the CPU": lambda gpu, cpu: fill(gpu, gpu.long(), cpu[0].long()),
    "a pointer with gaps": lambda gpu, cpu: fill(gpu, gpu.long().T, gpu[0].long()),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_stand_in_refuses(fault):
    with pytest.raises((RuntimeError, TypeError, ValueError), match=r"GPU|CUDA|CPU|gaps"):
        FAULTS[fault](torch.ones(2, 2, device=GPU), torch.ones(2, 2))


@pytest.mark.parametrize(
    ("widths", "batch_size", "network"),
    [
        ((2, 16, 2), 64, {"activation": "tanh", "classifies": True}),  # tempts Triton to plain TF32
        ((1, 32, 32, 1), 64, {}),
        ((32, 200, 200, 130), 150, {"classifies": True}),
        ((3, 7, 20, 3), 40, {"activation": "tanh", "mesh": True, "classifies": True}),
    ],
)
def test_other_shapes_of_training_compile_and_fit_on_the_chip(
    widths, batch_size, network, monkeypatch
):
    if max(widths) > 64:  # several blocks a layer take more registers than the study's shapes do
        monkeypatch.setattr(launches, "SPILLED_BYTES", 1100)
    problem = cases.problem(widths, 150, batch_size, GPU, **network)
    order = torch.zeros(2, 150, dtype=torch.int32, device=GPU)
    launches.compiled.clear()
    round_gpu.train_round(problem, problem.first_runs([0]), order)
    assert len(launches.compiled) == 1


@pytest.mark.parametrize("tangent", [False, True])
@pytest.mark.parametrize("units", [128, 448])
def test_other_sizes_of_network_compile_and_fit_on_the_chip(units, tangent):
    launches.compiled.clear()
    stretch_gpu.advance(*cases.stretch(units, 130, 1, tangent, GPU))
    assert len(launches.compiled) == 1


def test_the_examination_passes_at_the_studys_own_shapes():
    findings = examine(Hardware(), needs_gpu=True)
    assert [finding.text for finding in findings if not finding.ok] == []
    assert sum("definitions in triton" in finding.text for finding in findings) == 4


def test_counts_of_operators_and_launches(monkeypatch):
    """Each bound is about a tenth above today's count. Work on each cell or seed would break it."""
    grid = {"gains": np.linspace(0.5, 2, 8).tolist(), "noises": [0, 0.2], "trials": 126}
    times = {f"{name}_time": 2 for name in ("settle", "trial", "chaos", "spectrum")}
    network = {"kind": "trained", "units": 9, "updates": 3, "max_lessons": 1}
    spent = counts.by_job(
        leeway.decide, network, seeds=2, max_lag=9, durations=[2], **grid, **times
    )
    world = {"size": 16, "sample": 4, "test_ticks": 20, "replay_ticks": 20, "watch_ticks": 1}
    world |= {"fork_pairs": 2, "fork_ticks": 20}
    spent |= counts.by_job(leeway.evolve, {}, seeds=4, ticks=200, **world)
    target = {"kind": "logistic", "hidden": [5], "rows": 70}
    spent |= counts.by_job(leeway.train, target, seeds=4, max_rounds=20, compare=False)
    totals = {name: int(own.work.sum()) for name, own in spent.items()}
    bounds = {"teach": 1700, "simulate_tile": 3300, "simulate_spectrum": 1500}
    bounds |= {"evolve_block": 2050, "run_tests": 3400, "train_block": 360}
    assert totals.keys() == bounds.keys()
    assert {name: total for name, total in totals.items() if total > bounds[name]} == {}
