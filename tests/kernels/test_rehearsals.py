"""A job's check of its kernels: no false alarm from rounding, no missed fault, and little work."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml

from leeway.compute import devices
from leeway.compute.devices import Backend
from leeway.compute.dispatch import Kernel
from leeway.compute.rehearsal import Rehearsal
from leeway.compute.streams import CPU
from leeway.decision.engines import stretch
from leeway.errors import LeewayError
from leeway.evolution.engines import ticks
from leeway.evolution.measures.laboratory import Laboratory
from leeway.evolution.runs.assays import sorts_of_laws
from leeway.evolution.settings import Habitat, built_in_habitats
from leeway.evolution.worlds.state import Laws
from leeway.training.engines import round as training
from leeway.validation import read_study
from tests.kernels import cases


def faults(rehearsals, engine):
    return [fault for each in rehearsals if (fault := each.fault(engine))]


def in_float64(problem, runs, order):
    """The definition with other rounding than its own, as a sound kernel has."""
    precise = replace(runs, state=runs.state.double())
    rows = {name: getattr(problem, name).double() for name in ("inputs", "targets")}
    losses = training.ROUND.definition(replace(problem, **rows), precise, order)
    runs.state.copy_(precise.state)
    return losses


def with_form(rehearsals, kernel, form):
    """The kernel's rehearsals, with `form` in the place of its numba form."""
    other = replace(kernel, numba=form)
    return [replace(each, kernel=other) for each in rehearsals if each.kernel is kernel]


@pytest.mark.parametrize("seed", range(40))
def test_rounding_raises_no_alarm_at_any_shape_of_training(seed):
    rng = np.random.default_rng(seed)
    widths = np.exp(rng.uniform(0, 5, rng.integers(3, 8))).astype(int).tolist()
    network = {"activation": ["relu", "relu", "tanh"][seed % 3], "mesh": seed % 4 == 0}
    network["classifies"] = widths[-1] > 1 and seed % 5 < 2
    problem = cases.problem(tuple(widths), 300, int(np.exp(rng.uniform(0, 5.6))), **network)
    rehearsals = with_form(training.rehearsals(problem), training.ROUND, in_float64)
    assert not faults([replace(each, tolerance=each.tolerance / 5) for each in rehearsals], "numba")


@pytest.mark.parametrize(
    "slip",
    [
        lambda problem, runs: (problem, replace(runs, dropout=0 * runs.dropout)),
        lambda problem, runs: (problem, replace(runs, mask_keys=runs.mask_keys.flip(0))),
        lambda problem, runs: (problem, replace(runs, rounds=runs.rounds + 1)),
        lambda problem, runs: (replace(problem, inputs=problem.inputs.flip(1)), runs),
        lambda problem, runs: (replace(problem, targets=problem.targets.roll(1, 0)), runs),
        lambda problem, runs: (replace(problem, learns=False), runs),
        lambda problem, runs: (
            replace(problem, regimen=problem.regimen.model_copy(update={"betas": (0.8, 0.98)})),
            runs,
        ),
    ],
)
def test_a_slip_in_training_is_caught(slip):
    def slipping(problem, runs, order):
        return training.ROUND.definition(*slip(problem, runs), order)

    rehearsals = training.rehearsals(cases.problem((32, 64, 64, 32), 100))
    assert faults(with_form(rehearsals, training.ROUND, slipping), "numba")


def test_products_in_plain_tf32_are_caught():
    def rounded(circuit, *rest):
        coupling = (circuit.coupling.view(torch.int32) & -(2**13)).view(torch.float32)
        stretch.RATE.definition(replace(circuit, coupling=coupling), *rest)

    rehearsals = stretch.rate_rehearsals(256, 126, 0.1, CPU)
    assert len(faults(with_form(rehearsals, stretch.RATE, rounded), "numba")) == 2


@pytest.mark.parametrize(
    "habitat",
    [
        {},
        {"mutation_rate": 1, "mutation_size": 4, "worse_plant": -10, "switch_ticks": 1},
        {"lifespan": 1, "plasticity": False, "birth_energy": 1},
    ],
)
def test_no_action_in_a_rehearsed_world_is_near_its_threshold(habitat):
    laws = Laws.of(Habitat(size=16, **habitat))
    (rehearsal,) = ticks.rehearsals([laws], CPU)
    outputs = rehearsal.perform(ticks.TICKS.definition)["`outputs`"]
    assert outputs[outputs != 0].abs().min() > 0.35
    assert rehearsal.fault("numba") is None


def test_a_rehearsed_world_has_every_sort_of_event():
    (rehearsal,) = ticks.rehearsals([Laws.of(Habitat(size=16))], CPU)
    after = rehearsal.perform(ticks.TICKS.definition)
    for name in "births", "refused", "eaten", "outbid", "scent":
        assert after[f"`{name}`"].any(), name


def test_the_check_is_a_sliver_of_each_job_in_the_full_study(pytestconfig):
    """Work in the kernel's own unit, against the least that a job of one seed does."""
    study = read_study(yaml.safe_load((pytestconfig.rootpath / "config.yaml").read_text()))

    def work(rehearsals, kernel, measure):
        calls = []

        def counting(*args):
            calls.append(measure(*args))
            return torch.zeros(())

        for each in rehearsals:
            if each.kernel is kernel:
                each.perform(counting)
        return 2 * sum(calls)  # the kernel and its definition

    def rows(problem, runs, order):
        return 16 * order.shape[1]  # the definition pads the runs to 16

    target = study.training.targets[0]
    checked = work(training.rehearsals(cases.problem((1, 5, 5, 1), 6001)), training.ROUND, rows)
    warm_up = checked / 4
    assert checked + warm_up < 0.05 * 6001 * target.patience * len(target.dropout)

    def trial_steps(circuit, cells, state, evidence, *rest):
        return len(cells) * evidence.numel()

    own = study.decision.networks[0]
    checked = work(stretch.rate_rehearsals(2, own.trials, own.dt, CPU), stretch.RATE, trial_steps)
    assert checked < 0.005 * len(own.gains) * own.trials * own.settle_time / own.dt

    world = study.evolution.worlds[0]
    laboratory = Laboratory(world, [0], Backend(CPU, "numba"))
    rehearsals = ticks.rehearsals(sorts_of_laws(laboratory, built_in_habitats(world.size)), CPU)
    checked = work(rehearsals, ticks.TICKS, lambda s, laws, span: len(s.energy) * len(span))
    assert checked < 0.005 * laboratory.laws.slots * 2 * world.replay_ticks


def failing(error):
    def form():
        raise error

    return Rehearsal(Kernel("tests", dict, None, lambda: form), "any", lambda form: form())


def test_running_out_of_memory_is_not_blamed_on_a_kernel():
    with pytest.raises(torch.OutOfMemoryError):
        Backend(CPU, "triton").vet([failing(torch.OutOfMemoryError())])


def test_a_kernel_that_ruins_the_device_stops_the_job_and_names_the_way_out(monkeypatch):
    monkeypatch.setattr(devices, "gpu_fault", lambda: "It refuses all work.")
    with pytest.raises(LeewayError, match=r"kernel for tests.*illegal memory.*`engine: torch`"):
        Backend(torch.device("cuda"), "triton").vet(
            [failing(RuntimeError("illegal memory access"))]
        )
