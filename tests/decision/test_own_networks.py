import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.decision.models.rate import random_coupling, random_input_weights
from leeway.decision.models.wiring import rewired, seeded_coupling
from leeway.decision.networks.file import File, prepare
from leeway.readers.graphs import read_graph

BRIEF = {
    "nudge_sizes": [],
    "spectrum_seeds": 0,
    "trials": 126,
    "settle_time": 5,
    "chaos_time": 4,
    "max_lag": 3,
    "durations": [2],
}
EDGES = "a,b,1.5\nb,c,2\nc,d,3\nd,a,4\nd,c,5\n"


@pytest.fixture
def source(tmp_path):
    def source(content, **settings):
        path = tmp_path / "mine.txt"
        path.write_text(content)
        return File(kind="file", path=path, **settings)

    return source


def test_inhibitory_cells_send_negative_weights_and_the_radius_is_one(source):
    for inhibitory, count in (["D"], 1), (0.5, 2):
        own = source(EDGES, inhibitory=inhibitory)
        coupling = seeded_coupling(prepare(own), own)(0)
        assert (coupling < 0).any(0).sum() == count
        assert not ((coupling < 0).any(0) & (coupling > 0).any(0)).any()
        assert np.abs(np.linalg.eigvals(coupling)).max() == pytest.approx(1)


def test_rewiring_keeps_degrees_and_outgoing_weights():
    rng = np.random.default_rng(0)
    weights = rng.random((60, 60)) * (rng.random((60, 60)) < 0.1)
    shuffled = rewired(weights, 0)
    np.testing.assert_array_equal(np.sort(shuffled, 0), np.sort(weights, 0))
    np.testing.assert_array_equal((shuffled > 0).sum(1), (weights > 0).sum(1))
    np.testing.assert_array_equal(shuffled.diagonal(), weights.diagonal())
    assert ((shuffled > 0) & (weights > 0)).sum() < 0.25 * (weights > 0).sum()
    assert not np.array_equal(shuffled, rewired(weights, 1))


def test_evidence_travels_from_source_to_target_only(source):
    path = source("in,out,1\nin,in,0.5\n").path

    def influence(receives, is_read):
        network = {
            "kind": "file",
            "path": path,
            "input_units": [receives],
            "readout_units": [is_read],
        }
        return leeway.decide(network, seeds=1, gains=[0.9], noises=[0], **BRIEF)["influence"].max()

    assert influence("in", "out") > 0.3
    assert influence("out", "in") == 0


def test_the_worm_is_chaotic_only_with_inhibition(outside_data):
    worm = {"kind": "file", "path": outside_data / "herm_full_edgelist.csv"}
    assert len(read_graph(File(**worm)).names) == 448
    settings = BRIEF | {"settle_time": 50, "chaos_time": 100, "readout": "random", "noises": [0]}
    assert leeway.decide(worm, seeds=1, gains=[1.5, 3], **settings)["ftle"].max() < 0
    signed = leeway.decide(worm | {"inhibitory": 0.5}, seeds=5, gains=[2, 16], **settings)
    np.testing.assert_allclose(signed["ftle"].median("seed")[:, 0], [-0.17, 0.08], atol=0.06)


class RateModule(torch.nn.Module):
    def __init__(self, seed):
        super().__init__()
        self.units = 12
        self.register_buffer("coupling", random_coupling(seed, 12))
        self.register_buffer("input_weights", random_input_weights(seed, 12))

    def step(self, state, evidence, gain):
        return state + 0.1 * (
            gain * state.tanh() @ self.coupling.T + evidence * self.input_weights - state
        )

    def rates(self, state):
        return state.tanh()


def test_the_rate_network_as_a_users_module_gives_the_same_results():
    settings = BRIEF | {"seeds": 2, "gains": [0.8], "noises": [0.2]}
    own = leeway.decide(
        {"kind": "module", "call": RateModule, "dt": 0.1, "frame_time": 0.5}, **settings
    )
    xr.testing.assert_allclose(
        own, leeway.decide({"kind": "random", "units": 12}, **settings), atol=1e-5
    )


def test_the_example_gru_grows_chaotic_with_gain_and_is_seeded(pytestconfig):
    gru = {"kind": "module", "call": f"{pytestconfig.rootpath}/examples/gru.py:make"}
    settings = BRIEF | {"gains": [0.5, 10], "noises": [0], "chaos_time": 40}
    results = leeway.decide(gru, seeds=2, **settings)
    assert (results["ftle"][:, 0] < 0).all()
    assert (results["ftle"][:, 1] > 0).all()
    assert (results["slope"][:, 0] > 2).all()
    np.testing.assert_array_equal(
        leeway.decide(gru, seeds=[1], **settings)["ftle"], results["ftle"][1:]
    )


def test_a_module_without_the_interface_is_refused():
    with pytest.raises(leeway.LeewayError, match="integer `units` and a method"):
        leeway.decide({"kind": "module", "call": lambda seed: torch.nn.GRUCell(1, 4)}, seeds=1)


def test_a_module_whose_step_has_no_gradient_is_refused():
    class Detached(RateModule):
        step = torch.no_grad()(RateModule.step)

    with pytest.raises(leeway.LeewayError, match="no gradient by its state"):
        leeway.decide({"kind": "module", "call": Detached}, seeds=1)


def test_a_module_that_ignores_the_evidence_is_not_credited_with_what_it_holds():
    class Ignoring(RateModule):
        def choice(self, state):
            return torch.stack([state[:, 0] * 0, state[:, 0] * 0 + 1], 1)

    entry = {"kind": "module", "call": Ignoring, "dt": 0.1, "frame_time": 0.5}
    settings = BRIEF | {"seeds": 1, "gains": [0.8], "noises": [0]}
    results = leeway.decide(entry, **settings).sel(coherence=1)
    assert (results["accuracy"], results["decodable_accuracy"]) == (0.5, 1)
    assert (results["right_count"].sel(side=-1) == 0).all()
    assert leeway.decide(entry, readout="fitted", **settings)["accuracy"].sel(coherence=1) == 1


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"kind": "random"}, "no output of its own"),
        ({"kind": "module", "call": RateModule}, "`choice"),
    ],
)
def test_an_own_readout_that_is_not_there_is_refused(entry, message):
    with pytest.raises(leeway.LeewayError, match=message):
        leeway.decide(entry, seeds=1, readout="own")


def test_teaching_improves_the_use_of_evidence():
    settings = BRIEF | {
        "seeds": 2,
        "gains": [1],
        "noises": [0.2],
        "trials": 2016,
        "settle_time": 20,
    }
    taught = leeway.decide({"kind": "trained", "units": 32, "updates": 80}, **settings)
    assert taught.attrs["readout"] == "own"
    assert (taught["accuracy"].sel(coherence=1) > 0.95).all()
    untaught = leeway.decide({"kind": "random", "units": 32}, **settings)
    assert (taught["learning_loss"][:, -10:].mean("update") < 0.55).all()
    assert taught["slope"].mean() > 1.1 * untaught["slope"].mean()
