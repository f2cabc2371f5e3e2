"""Paths, CKA and rescaling for any module, against plain code."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from leeway.training.alignment import cka
from leeway.training.alignment.barrier import barrier
from leeway.training.alignment.model import Model
from leeway.training.alignment.path import along_path
from leeway.training.alignment.symmetry import Symmetry
from tests.training.alignment.zoo import Wired, inputs_for, made

NORMED = "batch norm and flatten"
ALL_PAIRS = np.array([[0, 1], [0, 2], [1, 2], [2, 2]])


def wrong(outputs, labels):
    return (outputs.argmax(1) != labels).double().mean()


@torch.no_grad()
def test_each_point_of_a_path_has_its_own_batch_statistics():
    a, b, x = made(NORMED, 0), made(NORMED, 1), inputs_for(NORMED, 60)
    seen, labels = 3 * x.flip(2) + 1, torch.arange(60) % 3
    wanted, between = [], copy.deepcopy(a)
    for share in 0, 0.25, 0.5, 0.75, 1:
        for own, first, last in zip(*(each.parameters() for each in (between, a, b)), strict=True):
            own.copy_((1 - share) * first + share * last)
        torch.optim.swa_utils.update_bn([seen], between)
        wanted.append([cross_entropy(between(x), labels), wrong(between(x), labels)])
    ends = Model(a), a.state_dict(), b.state_dict()
    path = along_path(*ends, x, labels, cross_entropy, wrong, statistics_from=seen, points=5)
    np.testing.assert_allclose(path, np.transpose(wanted), rtol=1e-5)


def test_statistics_do_not_depend_on_rows_being_sorted():
    norm, x = nn.BatchNorm1d(1), torch.linspace(0, 1, 5000)[:, None]
    ends = Model(norm), norm.state_dict(), norm.state_dict()
    path = along_path(*ends, x, torch.zeros_like(x), nn.functional.mse_loss, points=3)
    assert path.loss == pytest.approx(1, abs=0.01)
    assert barrier(path.loss) == 0
    assert np.isnan(path.error).all()


def test_a_barrier_is_the_rise_above_the_line_between_the_ends():
    assert barrier(np.array([[1, 5, 3], [1, 0, 3]])).tolist() == [3, 0]


def plain_gap(a, b):
    centring = torch.eye(len(a)).double() - 1 / len(a)
    k, m = (centring @ each @ each.T @ centring for each in (a.double(), b.double()))
    return 1 - ((k * m).sum() / k.norm() / m.norm()).item()


@pytest.mark.parametrize("units", [3, 200])
def test_cka_of_narrow_and_wide_layers(units):
    layers = [1000 + torch.randn(50, units, generator=torch.manual_seed(s)) for s in range(3)]
    gaps = cka.cka_gaps(layers, ALL_PAIRS)
    assert gaps == pytest.approx([plain_gap(layers[a], layers[b]) for a, b in ALL_PAIRS], abs=1e-6)
    assert gaps[-1] == 0
    dead = [layers[0], torch.full((50, units), 0.1), torch.zeros(50, units)]
    assert cka.cka_gaps(dead, ALL_PAIRS).tolist() == [1, 1, 0, 0]
    assert np.isnan(cka.cka_gaps([layers[0], layers[1] / 0], ALL_PAIRS[:1]))


class Counted(list):
    reads = 0

    def __getitem__(self, index):
        self.reads += 1
        return super().__getitem__(index)


@torch.no_grad()
@pytest.mark.parametrize(("budget", "turns"), [(2**29, 1), (1, 3)])
def test_hidden_layers_are_what_layers_of_weights_are_given(budget, turns, monkeypatch):
    monkeypatch.setattr(cka, "_MOST_NUMBERS_HELD", budget)
    modules, x = [made(NORMED, seed) for seed in range(3)], inputs_for(NORMED, 700)
    states = Counted(each.state_dict() for each in modules)
    gaps = cka.hidden_cka_gaps(Model(modules[0]), states, ALL_PAIRS, x)
    wanted = [plain_gap(*(each[:end](x).flatten(1) for each in modules[:2])) for end in (4, 8, 11)]
    assert gaps[0] == pytest.approx(wanted, abs=1e-5)
    assert states.reads == 1 + 3 * turns


@torch.no_grad()
def test_cka_finds_the_rows_where_time_comes_first():
    def make(seed):
        torch.manual_seed(seed)
        parts = nn.GRU(3, 4), nn.Linear(4, 2)
        return Wired(lambda x, rnn, head: head(rnn(x.transpose(0, 1))[0]).mean(0), *parts)

    modules, x = [make(0), make(1)], inputs_for("GRU", 5)
    states = [each.state_dict() for each in modules]
    hidden = [each.parts[0](x.transpose(0, 1))[0].transpose(0, 1).flatten(1) for each in modules]
    gaps = cka.hidden_cka_gaps(Model(modules[0]), states, ALL_PAIRS[:1], x)
    assert gaps.tolist() == [[pytest.approx(plain_gap(*hidden), abs=1e-5)]]


@torch.no_grad()
def test_balancing_undoes_the_rescaling_of_channels():
    a, x = made("three convolutions", 0), inputs_for("three convolutions")
    b, factors = copy.deepcopy(a), torch.logspace(-1, 1, 6)
    b[2].weight *= factors[:, None, None, None]
    b[2].bias *= factors
    b[4].weight /= factors[:, None, None]
    symmetry = Symmetry(Model(a), x)
    balanced = symmetry.balanced(b.state_dict())
    torch.testing.assert_close(balanced, symmetry.balanced(a.state_dict()))
    torch.testing.assert_close(Model(a).outputs(balanced, x), a(x))
    into = balanced["0.weight"].square().sum((1, 2, 3)) + balanced["0.bias"].square()
    torch.testing.assert_close(into, balanced["2.weight"].square().sum((0, 2, 3)))


@pytest.mark.parametrize("name", [NORMED, "GRU", "weight norm", "transformer encoder"])
def test_balancing_keeps_the_outputs_of_any_module(name):
    module, x = made(name, 0), inputs_for(name)
    model, state = Model(module), module.state_dict()
    balanced = Symmetry(model, x).balanced(state)
    torch.testing.assert_close(model.outputs(balanced, x), model.outputs(state, x))
