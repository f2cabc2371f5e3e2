"""Replaying a model's passes changes no bit, and those that may change are not replayed."""

import random

import numpy as np
import pytest
import torch
from torch import nn

import leeway
from leeway.training.engines import eager
from leeway.training.engines.replay import Replay
from tests.training.own_models import BRIEF, CNN, SGD


class Around(nn.Module):
    def __init__(self, middle):
        super().__init__()
        self.first, self.last, self.middle = nn.Linear(12, 6), nn.Linear(6, 3), middle
        self.unused, self.log = nn.Parameter(torch.zeros(2)), []
        self.register_buffer("count", torch.ones(()))

    def forward(self, x):
        return self.last(self.middle(self, self.first(x.flatten(1))))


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


def hooked():
    module = Around(lambda _, x: x)
    module.last.weight.register_hook(lambda g: g if random.random() < 0.9 else -g)
    return module


NOT_REPLAYED = {
    "branches": lambda _, x: x if x.mean() > 0 else -x,
    "selects": lambda _, x: x - x[x > 0].mean(),
    "reads a list": lambda _, x: x / max(1, (x > 2).sum().tolist()),
    "draws from random": lambda _, x: x if random.random() < 0.9 else -x,
    "draws from numpy": lambda _, x: x if np.random.rand() < 0.9 else -x,  # noqa: NPY002
    "rounds otherwise when recorded": lambda _, x: x * x.prod(1, keepdim=True).tanh(),
    "replaces its weights": replaces_its_weights,
    "logs": logs,
    "replaces a buffer": replaces_a_buffer,
}


@pytest.fixture
def replayed_steps(monkeypatch):
    """Trains with and without replays, which must agree, and counts them."""
    calls, call = [], Replay.__call__
    monkeypatch.setattr(Replay, "__call__", lambda *given: calls.append(1) or call(*given))

    def count(model, **changes):
        def train(steps):
            monkeypatch.setattr(eager, "REPLAYED_FROM", steps)
            return leeway.train(CNN | {"model": model}, compare=False, **BRIEF | changes)

        plain = train(17)
        assert not calls
        replayed = train(16)
        for name in "weights", "round_loss":
            np.testing.assert_array_equal(replayed[name], plain[name])
        return len(calls)

    return count


@pytest.mark.parametrize("optimizer", [SGD | {"nesterov": True, "foreach": True}, {"name": "Adam"}])
def test_norms_and_dropout_are_replayed(replayed_steps, optimizer):
    # At each rate, one check and every full batch of two seeds' four rounds.
    assert replayed_steps(CNN["model"], optimizer=optimizer, dropout=[0, 0.3]) == 2 * (1 + 24)


@pytest.mark.parametrize("middle", [replaces_a_buffer_on_odd_batches, recovers])
def test_the_module_takes_over_where_a_replay_would_go_wrong(replayed_steps, middle):
    assert 1 < replayed_steps(lambda: Around(middle)) < 1 + 24


def test_changes_to_weights_are_replayed(replayed_steps):
    assert replayed_steps(lambda: Around(bounds_its_weights)) == 1 + 24


@pytest.mark.parametrize("name", NOT_REPLAYED)
def test_python_that_may_do_something_else_is_run_each_time(replayed_steps, name):
    assert replayed_steps(lambda: Around(NOT_REPLAYED[name])) <= 1  # the check


def test_a_hook_on_gradients_is_run_each_time(replayed_steps):
    assert replayed_steps(hooked) == 0
