"""Replaying a model's passes changes no bit, and those that may change are not replayed."""

import random
from unittest.mock import patch

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from xarray.testing import assert_equal

import leeway
from leeway.training.engines import eager
from leeway.training.engines.replay import Example, Replay, replay_of
from leeway.training.models.flat import FlatModule
from leeway.training.seeding import seeded
from tests.training.own_models import BRIEF, CNN, SGD, cnn


class Around(nn.Module):
    def __init__(self, middle):
        super().__init__()
        self.first, self.last, self.middle = nn.Linear(12, 6), nn.Linear(6, 3), middle
        self.unused, self.log = nn.Parameter(torch.zeros(2)), []
        self.register_buffer("count", torch.ones(()))

    def forward(self, x):
        return self.last(self.middle(self, self.first(x.flatten(1))))


def around(middle):
    return lambda: Around(middle)


def bounds_its_weights(module, x):
    module.last.weight.data.clamp_(-0.3, 0.3)
    return x


def replaces_its_weights(module, x):
    module.last.weight.data = module.last.weight.data.clamp(-0.5, 0.5)
    return x


def recovers(module, x):
    try:
        return x + torch.linalg.cholesky(torch.eye(2) * (x.mean() + 0.2)).sum()
    except RuntimeError:
        return x


def logs(module, x):
    module.log.append(len(x))
    return x


def replaces_a_buffer(module, x):
    if module.training:
        module.count = module.count + 1
    return x / module.count


def replaces_a_buffer_on_odd_batches(module, x):
    return replaces_a_buffer(module, x) if len(x) % 2 else x / module.count


NOT_REPLAYED = {
    "branches": lambda _, x: x if x.mean() > 0 else -x,
    "selects": lambda _, x: x - x[x > 0].mean(),
    "splits by values": lambda _, x: x * len(x.tensor_split((x > -9).sum().view(1) % 5)[0]),
    "reads a list": lambda _, x: x / max(1, (x > 2).sum().tolist()),
    "draws from random": lambda _, x: x if random.random() < 0.9 else -x,
    "draws from numpy": lambda _, x: x if np.random.rand() < 0.9 else -x,  # noqa: NPY002
    "rounds otherwise when recorded": lambda _, x: x * x.prod(1, keepdim=True).tanh(),
    "replaces its weights": replaces_its_weights,
    "logs": logs,
    "replaces a buffer": replaces_a_buffer,
}


@pytest.fixture
def replays(monkeypatch):
    """It gains an item for each replayed step, and for each check."""
    calls, call = [], Replay.__call__
    monkeypatch.setattr(Replay, "__call__", lambda *given: calls.append(1) or call(*given))
    return calls


def train(model, replayed_from=16, **changes):
    """Two seeds take 16 steps each, of which 12 have a full batch."""
    with patch.object(eager, "REPLAYED_FROM", replayed_from):
        results = leeway.train(CNN | {"model": model}, compare=False, **BRIEF | changes)
    return results[["weights", "round_loss"]]


def test_norms_and_dropout_are_replayed_at_each_rate(replays):
    settings = {"dropout": [0, 0.3], "optimizer": SGD | {"nesterov": True, "foreach": True}}
    assert_equal(train(cnn, **settings), train(cnn, replayed_from=17, **settings))
    assert len(replays) == 2 * (1 + 24)


def test_changes_to_weights_are_replayed(replays):
    model = around(bounds_its_weights)
    assert_equal(train(model), train(model, replayed_from=17))
    assert len(replays) == 1 + 24


@pytest.mark.parametrize("middle", [replaces_a_buffer_on_odd_batches, recovers])
def test_the_module_takes_over_where_a_replay_would_go_wrong(replays, middle):
    model = around(middle)
    assert_equal(train(model), train(model, replayed_from=17))
    assert 1 < len(replays) < 1 + 24


@pytest.mark.parametrize("name", NOT_REPLAYED)
def test_python_that_may_do_something_else_is_not_replayed(name):
    assert replay_for(Around(NOT_REPLAYED[name])) is None


def test_a_hook_on_gradients_is_not_replayed():
    module = Around(lambda _, x: x)
    assert replay_for(module)
    module.last.weight.register_hook(lambda g: g if random.random() < 0.9 else -g)
    assert replay_for(module) is None


def replay_for(module):
    def loss(x, y):
        return cross_entropy(module(x), y)

    def passes(x, y):
        module.zero_grad()
        (value := loss(x, y)).backward()
        return value

    flat = FlatModule(module)
    with seeded(0):
        examples = [
            Example(torch.randn(flat.size) / 4, torch.randn(9, 12), torch.arange(9) % 3)
            for _ in range(2)
        ]
        return replay_of(flat, loss, passes, *examples)
