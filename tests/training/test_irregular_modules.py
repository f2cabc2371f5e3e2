"""Modules that do more than apply their layers in turn: aligned as far as is sound, or refused."""

from itertools import permutations

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, parametrize, prune

import leeway
from leeway.training.models.modules import UserNetwork, linears
from leeway.training.models.permuting import free_groups, with_order

X = torch.randn(50, 3, generator=torch.Generator().manual_seed(0))


class Residual(nn.Sequential):
    def forward(self, x):
        return super().forward(x) + x


class Ramp(nn.Sequential):
    def forward(self, x):
        return super().forward(x).cumsum(1)


class Triangular(nn.Module):
    def forward(self, weight):
        return weight.tril()


def around(width, *middle):
    return nn.Sequential(nn.Linear(3, width), nn.Tanh(), *middle, nn.Linear(width, 2))


def block(width):
    return Residual(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))


def skip(width):
    return around(width, Residual(nn.Linear(width, width), nn.ReLU()))


def blocks(width):
    return around(width, *(block(width) for _ in range(4)))


def skip_from_inputs(width):
    first = Residual(nn.Linear(3, width), nn.ReLU(), nn.Linear(width, 3))
    return nn.Sequential(first, nn.Linear(3, 2))


def shared_layer(width):
    return around(width, *[nn.Linear(width, width), nn.Tanh()] * 2)


def shared_matrix(width):
    network = around(width, nn.Linear(width, width), nn.Tanh(), nn.Linear(width, width))
    network[4].weight = network[2].weight
    return network


def hooked(width):
    network = around(width, nn.Linear(width, width))
    network[2].register_forward_hook(lambda layer, inputs, outputs: outputs * inputs[0])
    return network


def reparametrised(change):
    def make(width):
        network = around(width, nn.Linear(width, width), nn.ReLU())
        for layer in linears(network):
            change(layer)
        return network.eval()

    return make


GROUPS = {
    "skip": (skip, [(0, 1)]),
    "blocks": (blocks, [(0, 2, 4, 6, 8), (1,), (3,), (5,), (7,)]),
    "skip from inputs": (skip_from_inputs, [(0,)]),
    "shared layer": (shared_layer, [(0, 1, 2)]),
    "shared matrix": (shared_matrix, [(0, 1, 2)]),
    "hook": (hooked, [(0, 1)]),
} | {
    name: (reparametrised(change), [(0,), (1,)])
    for name, change in {
        "weight norm": parametrizations.weight_norm,
        "weight norm by input": lambda layer: parametrizations.weight_norm(layer, dim=1),
        "spectral norm": parametrizations.spectral_norm,
        "spectral norm by hook": nn.utils.spectral_norm,
        "pruned": lambda layer: prune.l1_unstructured(layer, "weight", 0.3),
        "pruned bias": lambda layer: prune.l1_unstructured(layer, "bias", 0.5),
    }.items()
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("width", [6, 24])
@pytest.mark.parametrize("kind", GROUPS)
def test_aligning_keeps_the_function_and_comes_closer(kind, width):
    make, groups = GROUPS[kind]
    a, b = make(width), make(width)
    assert free_groups(UserNetwork(b)) == groups
    aligned = leeway.align(a, b)
    torch.testing.assert_close(aligned(X), b(X), rtol=1e-5, atol=1e-5)
    assert leeway.distance(a, b) == pytest.approx(leeway.distance(a, aligned, "raw"))
    assert leeway.distance(a, b) < 0.99 * leeway.distance(a, b, "raw")
    assert leeway.distance(a, b, "function", X) == pytest.approx(
        (a(X) - b(X)).square().mean().sqrt().item(), rel=1e-4
    )


@pytest.mark.parametrize("kind", GROUPS)
def test_a_shuffled_copy_is_brought_all_the_way_back(kind):
    make, groups = GROUPS[kind]
    a, rng = make(24), np.random.default_rng(0)
    order = [np.arange(width) for width in UserNetwork(a).shape.hidden]
    for group in groups:
        units = rng.permutation(24)
        order = [units if at in group else own for at, own in enumerate(order)]
    b = with_order(a, order)
    assert leeway.distance(a, b, "raw") > 1
    for name, value in leeway.align(a, b).state_dict().items():
        assert torch.equal(value, a.state_dict()[name])


@pytest.mark.parametrize(("make", "layers"), [(skip, 2), (shared_layer, 3)])
def test_narrow_tied_layers_are_aligned_as_by_brute_force(make, layers):
    def gap(a, b):
        first, second = (nn.utils.parameters_to_vector(each.parameters()) for each in (a, b))
        return (first - second).norm().item()

    a, b = make(4), make(4)
    best = min(gap(a, with_order(b, [list(units)] * layers)) for units in permutations(range(4)))
    assert leeway.distance(a, b) == pytest.approx(best)
    assert leeway.distance(a, b, "raw") == pytest.approx(gap(a, b))


def test_what_no_order_preserves_is_refused_by_name():
    def triangular():
        network = around(6)
        parametrize.register_parametrization(network[0], "weight", Triangular())
        return network

    def ramp():
        return nn.Sequential(Ramp(nn.Linear(3, 6), nn.ReLU()), nn.Linear(6, 2))

    for make in triangular, ramp:
        with pytest.raises(leeway.LeewayError, match="cannot be aligned"):
            leeway.align(make(), make())


@pytest.mark.parametrize("metric", ["sorted", "hungarian", "relative", "cka", "barrier"])
def test_metrics_of_plain_layers_refuse_a_skip_connection(metric):
    with pytest.raises(leeway.LeewayError, match="skip connection"):
        leeway.distance(skip(6), skip(6), metric, X, X[:, :2])


def test_a_pruned_network_is_measured_by_the_weights_that_it_uses_now():
    a, b = around(6), around(6)
    prune.l1_unstructured(b[0], "weight", 0.5)
    b[0].weight_orig.data *= 3  # as a step of training leaves it, before the next forward pass
    measured = [leeway.distance(a, b, metric, X, X[:, :2]) for metric in ("raw", "cka", "barrier")]
    prune.remove(b[0], "weight")
    assert measured == pytest.approx(
        [leeway.distance(a, b, metric, X, X[:, :2]) for metric in ("raw", "cka", "barrier")],
        abs=1e-6,
    )


def test_the_users_modules_and_random_numbers_are_left_alone():
    a, b = (around(6, nn.Dropout(0.5), block(6)) for _ in range(2))
    before = torch.get_rng_state()
    aligned = leeway.align(a, b)
    assert torch.equal(torch.get_rng_state(), before)
    for module in b, aligned:
        assert module.training and module[0].weight.requires_grad
        assert module[0].weight.dtype == torch.float32
