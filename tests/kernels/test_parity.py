"""Every fused kernel against its plain torch definition."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from leeway.compute.controller import HIDDEN, RATE
from leeway.compute.kernels import arithmetic, draws_torch
from leeway.compute.streams import shuffles, stream_keys, uniform
from leeway.decision.engines import stretch, stretch_torch, sums
from leeway.decision.engines.evolved_torch import HiddenLayer
from leeway.decision.engines.unrolled import LAST_STATE
from leeway.decision.models.network import Cells
from leeway.evolution.engines import ticks, ticks_torch
from leeway.evolution.worlds.state import YOKED, State
from leeway.training.engines import round_torch
from tests.kernels import cases


def kernel(stem, backend):
    return import_module(f"leeway.{stem}_{'cpu' if backend.engine == 'numba' else 'gpu'}")


@pytest.mark.parametrize(
    ("widths", "rows", "batch_size", "network"),
    [
        ((1, 5, 5, 1), 145, 64, {}),
        ((32, 64, 64, 32), 100, 64, {}),
        ((3, 7, 48, 2), 100, 40, {"activation": "tanh"}),
        ((2, 9, 1), 150, 100, {}),
        ((4, 6, 6, 3, 5, 1), 10, 64, {"mesh": True}),
        ((5, 17, 3), 65, 64, {"classifies": True}),
        ((2, 3, 3), 40, 16, {"classifies": True, "activation": "tanh"}),
        ((33, 64, 40, 16), 100, 32, {}),
        ((33, 40, 5), 30, 7, {}),
        ((2, 4, 4, 1), 70, 64, {"mesh": True}),
        ((13, 12, 37, 2), 70, 64, {}),
        ((70, 130, 66, 80), 170, 150, {"classifies": True, "mesh": True}),
    ],
)
def test_a_round_of_training(fused, widths, rows, batch_size, network):
    problem = cases.problem(widths, rows, batch_size, fused.device, **network)
    plain, fast = problem.first_runs([3]), problem.first_runs([3])
    for runs in plain, fast:
        runs.rounds[1] = 5000  # past the end of Adam's schedule, and on other masks
    for _ in range(2):
        order = shuffles(plain.order_keys, plain.rounds, rows)
        losses = kernel("training.engines.round", fused).train_round(problem, fast, order)
        assert_close(losses, round_torch.train_round(problem, plain, order), rtol=1e-4, atol=0)
        for runs in plain, fast:
            runs.rounds.add_(1)
    # Adam turns the rounding of a gradient near 0 into a visible step, so a few weights may stray.
    close = torch.isclose(fast.state, plain.state, rtol=1e-4, atol=1e-5)
    assert close.float().mean() > 0.999
    assert (fast.weights - problem.first_runs([3]).weights).abs().max() > 0.004


@pytest.mark.parametrize("silent", [0.3, 0.9, 1])
def test_a_round_in_which_many_units_never_fire(fused, silent):
    problem = cases.problem((16, 35, 64, 9), 128, device=fused.device)
    plain = problem.first_runs([3])
    for _, bias in problem.network.layers(plain.weights)[:-1]:
        # Some never fire, and some on so few rows that they come and go between batches.
        draws = torch.rand(bias.shape, generator=torch.Generator().manual_seed(0))
        bias -= torch.where(draws < silent, 100, 3 * (draws > 0.95)).to(fused.device)
    fast, order = plain.select(np.arange(2)), shuffles(plain.order_keys, plain.rounds, 128)
    losses = kernel("training.engines.round", fused).train_round(problem, fast, order)
    assert_close(losses, round_torch.train_round(problem, plain, order), rtol=1e-4, atol=0)
    assert_close(fast.state[:, 1], plain.state[:, 1], rtol=1e-3, atol=1e-6)
    assert torch.equal(fast.state[:, 1] == 0, plain.state[:, 1] == 0)


@pytest.mark.parametrize("scale", [0.1, 3, 30, 1e4])
def test_classes_whose_logits_lie_far_apart(fused, scale):
    problem = cases.problem((3, 7, 40), 50, device=fused.device, dropout=[0], classifies=True)
    plain = problem.first_runs([0, 1])
    problem.network.layers(plain.weights)[-1][0].mul_(scale)
    fast, order = plain.select(np.arange(2)), shuffles(plain.order_keys, plain.rounds, 50)
    losses = kernel("training.engines.round", fused).train_round(problem, fast, order)
    assert_close(losses, round_torch.train_round(problem, plain, order), rtol=2e-6, atol=0)
    assert_close(fast.state[:, 1], plain.state[:, 1], rtol=1e-4, atol=1e-7 * scale)


def test_rows_may_be_stored_column_by_column(fused):
    problem = cases.problem((32, 8, 16), 64, device=fused.device)
    turned = {name: getattr(problem, name).T.contiguous().T for name in ("inputs", "targets")}
    runs = problem.first_runs([0])
    order, train = (
        shuffles(runs.order_keys, runs.rounds, 64),
        kernel("training.engines.round", fused).train_round,
    )
    assert torch.equal(
        train(replace(problem, **turned), problem.first_runs([0]), order),
        train(problem, runs, order),
    )


@pytest.mark.parametrize("activation", ["relu", "tanh"])
def test_a_weight_that_is_not_a_number_shows_in_the_loss(fused, activation):
    problem = cases.problem((3, 7, 2), 64, device=fused.device, dropout=[0], activation=activation)
    runs = problem.first_runs([0, 1])
    runs.weights[1, 0] = torch.nan
    order = shuffles(runs.order_keys, runs.rounds, 64)
    losses = kernel("training.engines.round", fused).train_round(problem, runs, order)
    assert losses.isnan().tolist() == [False, True]


@pytest.mark.parametrize("widths", [(3, 7, 2), (3, 70, 2)])
@pytest.mark.parametrize("classifies", [False, True])
def test_a_round_that_only_measures_the_loss(fused, classifies, widths):
    problem = cases.problem(widths, 145, device=fused.device, dropout=[0], classifies=classifies)
    problem, runs = replace(problem, learns=False), problem.first_runs([0, 1])
    wanted = problem.network.loss(runs.weights, problem.inputs, problem.targets)
    for engine in kernel("training.engines.round", fused), round_torch:
        assert_close(
            engine.train_round(problem, runs, shuffles(runs.order_keys, runs.rounds, 145)), wanted
        )
        assert torch.equal(runs.state, problem.first_runs([0, 1]).state)


@pytest.mark.parametrize("tangent", [False, True])
@pytest.mark.parametrize(
    ("units", "trials", "steps"), [(5, 3, 2), (100, 70, 3), (256, 9, 3), (300, 130, 1), (300, 5, 2)]
)
def test_a_stretch_of_steps(fused, units, trials, steps, tangent):
    circuit, cells, *arrays = cases.stretch(
        units, trials, steps, tangent, fused.device, 1 + units % 3
    )
    exact = [each if each is None else each.double() for each in arrays]
    precise = stretch_torch.Circuit(circuit.coupling.double(), circuit.input_weights.double(), 0.1)
    stretch_torch.advance(precise, Cells(cells.gains.double(), cells.noises.double()), *exact)
    kernel("decision.engines.stretch", fused).advance(circuit, cells, *arrays)
    for got, wanted in zip(arrays, exact, strict=True):
        assert_close(got, wanted, rtol=0, atol=4e-6, check_dtype=False)


@pytest.mark.parametrize("units", [9, 130])
def test_a_seed_in_each_cell_gets_the_bits_that_it_would_alone(fused, units):
    one, cells, state, evidence, noise, _ = cases.stretch(units, 5, 3, False, fused.device, 2)
    other = stretch_torch.Circuit(-40 * one.coupling.T, 2 * one.input_weights, one.dt)
    both = stretch_torch.Circuit(
        torch.stack([one.coupling, other.coupling]),
        torch.stack([one.input_weights, other.input_weights]),
        one.dt,
    )
    cells = Cells(cells.gains, cells.noises + 0.1)
    for advance, allowed in (stretch.RATE.on(fused.engine), 0), (stretch.RATE.definition, 1e-3):
        together, apart = state.clone(), [own.clone() for own in state.split(1)]
        advance(both, cells, together, evidence, torch.stack([noise, -noise], 1), None)
        advance(one, cells.split(1)[0], apart[0], evidence, noise, None)
        advance(other, cells.split(1)[1], apart[1], evidence, -noise, None)
        assert_close(together, torch.cat(apart), rtol=0, atol=allowed)


@pytest.mark.parametrize("engine", ["torch", "numba"])
@pytest.mark.parametrize(("units", "trials"), [(5, 3), (70, 67)])
def test_many_steps_at_once_have_the_values_and_gradients_of_single_steps(engine, units, trials):
    generator = torch.Generator().manual_seed(0)
    shapes = [(2, units, units), (2, 6, units), (2, trials, units)]
    coupling, inputs, x, evidence, noise = (
        torch.randn(shape, generator=generator)
        for shape in [*shapes, (4, 2, trials, 6), (4, 2, trials, units)]
    )
    weights = (coupling / units**0.5).requires_grad_(), inputs.requires_grad_()
    at_once = LAST_STATE.on(engine)(stretch_torch.Circuit(*weights, 0.1), x, evidence, noise)
    precise = stretch_torch.Circuit(*(each.double() for each in weights), 0.1)
    for shown, draw in zip(evidence.double(), noise, strict=True):
        x = precise.step(x.double(), 1, shown, draw)
    assert_close(at_once, x.float())
    gradients = (torch.autograd.grad(end.square().mean(), weights) for end in (at_once, x))
    assert_close(*gradients, rtol=1e-5, atol=1e-7)


def test_rates_in_numba():
    state = torch.linspace(-12, 12, 2 * 7 * 33).view(2, 7, 33).mT
    assert_close(stretch.TANH.on("numba")(state), state.tanh(), rtol=4e-7, atol=0)


@pytest.mark.parametrize("tangent", [False, True])
@pytest.mark.parametrize("trials", [1, 70])
def test_an_evolved_networks_steps(fused, trials, tangent):
    circuit, cells, *arrays = cases.stretch(HIDDEN, trials, 3, tangent, fused.device, 3)
    parts = circuit.coupling, circuit.input_weights, circuit.coupling[0], cells.noises[0]
    exact = [each if each is None else each.double() for each in arrays]
    precise = Cells(cells.gains.double(), cells.noises.double())
    stretch.EVOLVED.definition(HiddenLayer(*(part.double() for part in parts)), precise, *exact)
    stretch.EVOLVED.on(fused.engine)(HiddenLayer(*parts), cells, *arrays)
    for got, wanted in zip(arrays, exact, strict=True):
        assert_close(got, wanted, rtol=0, atol=1e-5, check_dtype=False)


@pytest.mark.parametrize("units", [1, 21, 300])
def test_sums_over_units_in_triton(triton_device, units):
    state = cases.stretch(units + 1, 19, 1, False, triton_device)[2][..., 1:].contiguous()
    weights, offsets = state[:, 0].cos(), state[:, :, 0].sin()
    wanted = offsets + (state.double().tanh() * weights[:, None]).sum(-1)
    for engine in "triton", "torch":
        read_out, lengths = sums.READ_OUT.on(engine), sums.LENGTHS.on(engine)
        read = read_out(torch.tanh, state, weights, offsets)
        assert_close(read, wanted.float())
        assert_close(lengths(state), state.double().square().sum(-1).sqrt().float())
        alone = [each[1:].clone() for each in (state, weights, offsets)]
        assert torch.equal(read_out(torch.tanh, *alone), read[1:])
        assert torch.equal(lengths(alone[0]), lengths(state)[1:])


@pytest.mark.parametrize("changes", [{}, {"breeds": 2}])
def test_a_stretch_of_ticks(fused, changes):
    habitat = {"worse_plant": -2, "switch_ticks": 2, "sight_ticks": 2, "lifespan": 8}
    crowded = "breeds" in changes
    plain = cases.worlds(
        (0,) if crowded else (0, 1), 80 if crowded else 24, fused.device, **habitat
    )
    plain.laws = plain.laws._replace(**changes)
    plain["energy"][plain.alive] = 3400
    plain["age"][:, :4] = 7
    plain["genome"][..., RATE] = 0.8
    plain["genome"][:, ::5, RATE] = 0
    if crowded:
        plain["lesion"][:] = torch.arange(plain.laws.slots) % (YOKED + 1)
        plain["hidden"][:], plain["senses"][:] = 0.3, 0.2
    fast = plain.copies()
    ticks_torch.advance(plain.state, plain.laws, range(40, 43))
    kernel("evolution.engines.ticks", fused).advance(fast.state, fast.laws, range(40, 43))

    for name in set(State._fields) - {"gene_low", "gene_high"}:
        assert_close(
            fast[name], plain[name], rtol=0, atol=2e-5, msg=lambda text, n=name: f"{n}: {text}"
        )
    for total in "births", "eaten", "poisoned", *["refused"] * crowded:
        assert plain[total].any()


@pytest.mark.parametrize(("size", "slots"), [(16, 384), (32, 1024)])
def test_births_in_a_world_that_triton_takes_in_several_chunks(triton_device, size, slots):
    plain = cases.worlds([0], slots, triton_device, size=size, slots_per_cell=slots / size**2)
    plain.laws = plain.laws._replace(breeds=2)
    plain["energy"][:] = 0
    plain["energy"][:, 3 :: slots // 6] = 3400
    fast = plain.copies()
    ticks_torch.advance(plain.state, plain.laws, range(40, 42))
    ticks.TICKS.triton(fast.state, fast.laws, range(40, 42))
    assert plain["births"].sum() >= 6
    assert_close(fast.state, plain.state, rtol=0, atol=2e-5)


@pytest.mark.parametrize("count", [300, 6001])
def test_draws(fused, count):
    keys, draws = stream_keys([0, 1], "test"), torch.tensor([0, 2**31 - 9])
    there = keys.to(fused.device), draws.to(fused.device)
    key = arithmetic.draw_key(keys[:, :1], keys[:, 1:], draws[:, None])
    out = torch.empty(2, count, device=fused.device)
    kernel("compute.kernels.draws", fused).fill_uniform(out, *there, 7)
    assert torch.equal(out.cpu(), arithmetic.random_ticks(*key, 7 + torch.arange(count)) / 2**24)
    assert torch.equal(out.cpu(), uniform(keys, draws, count, skip=7))
    draws_torch.fill_uniform(plain := torch.empty_like(out), *there, 7)
    assert torch.equal(plain, out)

    blocks, bits = max(16, -(-count // 64)), 6
    order = torch.arange(count).expand(2, -1)
    order = arithmetic.scramble(*key, order, blocks, bits)
    while (order >= count).any():
        order = torch.where(order >= count, arithmetic.scramble(*key, order, blocks, bits), order)
    kernel("compute.kernels.draws", fused).fill_shuffles(out := out.int(), *there, blocks, bits)
    assert torch.equal(out.cpu().long(), order)
    draws_torch.fill_shuffles(plain := torch.empty_like(out), *there, blocks, bits)
    assert torch.equal(plain, out)


def test_tanh_is_accurate_to_a_few_rounding_steps():
    x = np.r_[np.linspace(-9, 9, 200_000), np.geomspace(1e-30, 1, 10_000)].astype(np.float32)
    np.testing.assert_allclose(arithmetic.tanh_up_to_nine(x), np.tanh(x.astype(float)), rtol=4e-7)
