"""torch's own recurrent networks, without a wrapper."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

import leeway
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.config.base import Hardware
from leeway.decision.models.module import module_network
from leeway.decision.models.network import Cells
from leeway.decision.networks.kind import Block
from leeway.decision.networks.random import Random
from leeway.validation import read_study
from tests.decision.built import BRIEF, Integrator, decide


class Model(nn.Module):
    def __init__(self, rnn, outputs=2, between=lambda h: h):
        super().__init__()
        self.rnn, self.head, self.between = rnn, nn.Linear(rnn.hidden_size, outputs), between

    def forward(self, inputs):
        return self.head(self.between(self.rnn(inputs)[0]))


MAKERS = [
    lambda size: nn.RNN(3, size, 2),
    lambda size: nn.RNN(3, size, nonlinearity="relu", bias=False),
    lambda size: nn.GRU(3, size, 2, batch_first=True),
    lambda size: nn.LSTM(3, size, 2),
]


@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize(
    ("size", "trials", "followed"), [(5, 3, True), (70, 37, True), (9, 5, False)]
)
def test_the_kernel_has_the_states_and_tangents_of_torch(make, size, trials, followed):
    found, cells = {}, Cells(*torch.tensor([[0.5, 3], [0.3, 0]]))
    for engine in "torch", "numba":
        network = module_network(lambda seed: make(size), 0, 0.5, 3, Backend(CPU, engine))
        draw = partial(torch.randn, generator=torch.Generator().manual_seed(0))
        state, tangent, *noise = draw(6, 2, trials, network.units)
        inputs, noise = draw(4, trials, 3), torch.stack(noise)[:, 0].contiguous()
        network.advance(cells, state, inputs, noise, tangent if followed else None)
        found[network.engine] = state, tangent
    torch.testing.assert_close(found["numba"], found["torch"], rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("make", MAKERS)
@torch.no_grad()
def test_steps_and_choices_are_torchs_own_and_gain_scales_the_loops(make):
    network = module_network(lambda seed: Model(make(5)), 0, 1, 3, Backend(CPU, "torch"))
    inputs, rnn = (
        torch.randn(9, 4, 3, generator=torch.Generator().manual_seed(0)),
        network.module.rnn,
    )
    state = network.start.repeat(1, 4, 1)
    cell = Cells(torch.tensor([2.0]), torch.zeros(1))
    network.advance(cell, state, inputs, torch.zeros(9, 4, network.units), torch.ones_like(state))
    for layer in rnn.all_weights:
        layer[1] *= 2
    last = rnn(inputs.transpose(0, 1))[0][:, -1] if rnn.batch_first else rnn(inputs)[0][-1]
    torch.testing.assert_close(
        network.own_readout(state[0]), network.module.head(last).diff()[:, 0]
    )


def test_the_forecast_follows_a_modules_size(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gru.py").write_text("import torch\ndef make(seed): return torch.nn.GRU(1, 256)")
    network = {"name": "a", "kind": "module", "call": "gru.py:make", "seeds": 1}
    (own,) = read_study({"decision": {"networks": [network]}}).decision.networks
    size = Block(own, own.seeds, Hardware()).size
    assert size.units == 256
    assert size.step_seconds > Random(kind="random", units=256).rough_size().step_seconds * 3


def test_a_pair_has_its_own_readout_and_a_bare_network_has_none():
    assert decide((nn.LSTM(1, 3), nn.Linear(3, 1)), trials=126).attrs["readout"] == "own"
    assert decide(nn.GRU(1, 3), trials=126).attrs["readout"] == "fitted"


class WrongChoice(Integrator):
    def choice(self, state):
        return state.repeat(1, 3)


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.GRU(4, 3), r"takes \(trial, 4\) inputs, but the task gives \(trial, 1\)"),
        (nn.GRU(1, 3, bidirectional=True), "bidirectional"),
        (Model(nn.GRU(1, 3), outputs=3), r"\(trial, 3\) into \(trial, 3\)"),
        (Model(nn.GRU(1, 3), between=lambda h: 2 * h), "forward does not give"),
        ((nn.Linear(1, 3), nn.GRU(3, 3), nn.Linear(3, 1)), "weights besides"),
        ((nn.GRU(1, 3), nn.ReLU(), nn.Linear(3, 1)), "layers besides"),
        (Integrator(hears=nn.Linear(4, 1)), r"\(7, 1\) state and the task's \(7, 1\) inputs"),
        (Integrator(hears=lambda inputs: inputs[:, 0]), r"into \(7, 7\)"),
        (WrongChoice(), r"choice turned a \(7, 1\) state into \(7, 3\)"),
    ],
)
def test_a_module_that_would_be_misread_is_refused(module, message):
    with pytest.raises(leeway.LeewayError, match=message):
        decide(module)


def test_the_examples_gru_heeds_its_cue(pytestconfig):
    entry = {"kind": "module", "call": f"{pytestconfig.rootpath}/examples/gru.py:trained"}
    results = leeway.decide(entry, task="context", **BRIEF | {"trials": 1008}).squeeze()
    assert results["accuracy"].sel(coherence=1) > 0.95
    assert results["selectivity"] > 0.8


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"step": lambda self, x, inputs: x}, r"should take \(state, inputs, gain\)"),
        ({"step": lambda self, x, inputs, gain: x + torch.randn_like(x)}, "another state each"),
        ({"choice": lambda self, x: x[:, 0].sigmoid()}, "gives probabilities"),
        ({"choice": lambda self, x: x[:, 0].numpy()}, "Return a tensor"),
        ({"choice": lambda self, x: x @ torch.ones(5)}, r"choice failed on a \(7, 3\) state"),
        ({"rates": lambda self, x: x @ torch.ones(5, 2)}, r"rates failed on a \(7, 3\) state"),
        ({"start": np.ones(2)}, r"start is \(2,\), not \(3,\)"),
    ],
)
def test_a_module_that_would_fail_or_mislead_is_refused(members, message):
    sound = {"units": 3, "step": lambda self, x, inputs, gain: torch.tanh(gain * x + inputs)}
    with pytest.raises(leeway.LeewayError, match=message):
        decide(type("Mine", (torch.nn.Module,), sound | members)())


def test_a_call_that_takes_no_seed_is_refused():
    with pytest.raises(leeway.LeewayError, match=r"should take \(seed\)"):
        leeway.decide({"kind": "module", "call": lambda: torch.nn.GRU(1, 2)}, seeds=1)
