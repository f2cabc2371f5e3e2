"""Evolved controllers in the decision experiments."""

from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute import controller
from leeway.compute.controller import ACTION_NAMES, GENE_NAMES, SENSE_NAMES
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.decision.models.evolved import EvolvedNetwork
from leeway.decision.models.network import Cells
from leeway.decision.report import figures
from leeway.decision.report.section import network_section
from leeway.decision.settings import Scoring
from leeway.evolution.worlds.genomes import founder_genomes
from leeway.report.plan import figures_in

FORMAT_1 = Path(__file__).parents[1] / "store" / "format-1" / "evolution.nc"
BRIEF = {"seeds": 1, "gains": [1], "noises": [0], "trials": 126, "max_lag": 2, "durations": [5]}
BRIEF |= {"settle_time": 10, "chaos_time": 10, "spectrum_seeds": 0, "nudge_sizes": []}
SIDES = [SENSE_NAMES.index(f"green 1 {side}") for side in ("right", "left")]


def genome(**genes):
    return np.array([genes.get(name, 0) for name in GENE_NAMES], np.float32)


def world(path, descendant, drift=None, energy=0.0):
    usual = [energy * (name == "energy") for name in SENSE_NAMES]
    groups = {"genome": descendant, "founder_genome": genome(leak=0.2)}
    groups["drift_genome"] = descendant if drift is None else drift
    variables = {name: (("seed", "sample", "gene"), [[own] * 2]) for name, own in groups.items()}
    variables["usual_senses"] = ("seed", "sense"), [usual]
    xr.Dataset(variables, {"seed": [0]}, {"format_version": leeway.FORMAT_VERSION}).to_netcdf(path)
    return {"kind": "evolved", "path": path}


def test_a_step_and_its_choice_are_the_controllers_own_at_the_usual_senses():
    generator = torch.Generator().manual_seed(0)
    genes = 0.3 * torch.randn(controller.GENES, generator=generator)
    genes[controller.LEAK] = 0.4
    usual, hidden = torch.rand(53, generator=generator), torch.randn(50, 24, generator=generator)
    network = EvolvedNetwork.of(
        genes, ["green 1 right", "green 1 left"], usual.numpy(), Backend(CPU, "torch")
    )
    state, cell = hidden[None].clone(), Cells(torch.ones(1), torch.zeros(1))
    network.advance(cell, state, torch.eye(2)[0].repeat(1, 50, 1), torch.zeros(1, 50, 24), None)

    usual[SIDES] = torch.tensor([1.0, 0.0])
    wanted = controller.next_hidden(genes, genes[controller.LEAK], usual[None], hidden)
    torch.testing.assert_close(state[0], wanted)
    acts = dict(zip(ACTION_NAMES, controller.outputs(genes, wanted).T, strict=True))
    lean = state[0] @ network.own_readout.weights + network.own_readout.offset
    assert torch.equal(lean > 0, acts["turn right"] > acts["turn left"])


def test_the_tangent_follows_a_small_difference():
    genes = founder_genomes(0, 1)[0].double()
    network = EvolvedNetwork.of(genes, ["energy"], None, Backend(CPU, "torch"))
    cells = Cells(torch.tensor([2.0]), torch.tensor([0.1]))
    draws = torch.randn(7, 1, 3, 24, generator=torch.Generator().manual_seed(0)).double()
    state, tangent, *noise = draws
    moved, inputs = state + 1e-7 * tangent, (draws.new_ones(5, 3, 1), torch.cat(noise))
    network.advance(cells, state, *inputs, tangent)
    network.advance(cells, moved, *inputs, None)
    torch.testing.assert_close((moved - state) / 1e-7, tangent, rtol=0, atol=1e-5)


SEES = {"leak": 0.8, "green 1 right > h0": 1, "green 1 left > h0": -1}


@pytest.mark.parametrize(
    ("genes", "energy", "accuracy"),
    [
        ({"h0 > turn right": 1}, 0, 1),
        ({"h0 > turn left": 1}, 0, 0),
        ({"bias > turn left": 1}, 0, 0.5),
        ({"h0 > turn right": 1, "energy > h1": 2, "h1 > turn left": 3}, 0.8, 0.5),
    ],
)
def test_what_it_decides_is_told_from_what_can_be_decoded(genes, energy, accuracy, tmp_path):
    results = leeway.decide(
        world(tmp_path / "w.nc", genome(**SEES | genes), energy=energy), **BRIEF
    )
    assert results.attrs["readout"] == "own"
    assert results["accuracy"].sel(coherence=1) == accuracy
    assert results["decodable_accuracy"].sel(coherence=1) == 1


def test_each_group_has_its_own_exponent(tmp_path):
    looped = genome(leak=0.5, **{f"h{unit} > h{unit}": 0.2 for unit in range(24)})
    entry = world(tmp_path / "w.nc", genome(leak=0.9), drift=looped)
    found = leeway.decide(entry, **BRIEF)["kin_ftle"].squeeze().to_series()
    wanted = {"founders": 0.2, "drift": 0.6, "descendants": 0.9, "drift without loops": 0.5}
    np.testing.assert_allclose(np.exp(found[list(wanted)]), list(wanted.values()), rtol=1e-3)
    drift = leeway.decide(entry | {"group": "drift"}, **BRIEF)
    assert drift["ftle"].item() == pytest.approx(np.log(0.6), abs=1e-3)


def test_the_spectrum_agrees_with_the_exponent_where_attractors_differ(tmp_path):
    """A unit that excites itself, and has a bias, is far more stable on one side."""
    bistable = genome(leak=0.1, **{"h0 > h0": 3, "bias > h0": 1})
    settings = BRIEF | {"spectrum_seeds": 1, "spectrum_time": 100, "chaos_time": 100}
    results = leeway.decide(world(tmp_path / "w.nc", bistable), **settings)
    assert -2.2 < results["ftle"].item() < -1.3  # between the two attractors' -2.27 and -1.05
    assert results["spectrum"].max() == pytest.approx(results["ftle"].item(), abs=0.25)


def test_a_seed_whose_world_died_out_is_flagged_and_the_others_are_drawn(tmp_path):
    alive = xr.load_dataset(world(tmp_path / "w.nc", genome(**SEES))["path"])
    alive.reindex(seed=[1, 0]).to_netcdf(tmp_path / "half.nc")
    entry = {"kind": "evolved", "path": tmp_path / "half.nc", "fixed_points": [{"gain": 1}]}
    results = leeway.decide(entry, keep_trials=4, **BRIEF | {"seeds": [1, 0]})
    assert results["present"].values.tolist() == [False, True]
    section = network_section(results, figures_in(figures), Scoring())
    assert str(section.flags[0]) == "1 of 2 worlds died out, and left nothing to test: seed 1."
    assert section.tables["fixed_points"][["seed", "stable"]].to_numpy().tolist() == [[0, 1]]
    assert "seed 0" in section.figures["fixed_points"].caption


def test_a_world_of_the_first_format_is_decoded_and_has_no_drift():
    entry, settings = {"kind": "evolved", "path": FORMAT_1}, BRIEF | {"seeds": [1]}
    results = leeway.decide(entry, **settings)
    assert results.attrs["readout"] == "fitted"
    assert "kin_ftle" not in results
    with pytest.raises(leeway.LeewayError, match="did not record the usual senses"):
        leeway.decide(entry, readout="own", **settings)
    with pytest.raises(leeway.LeewayError, match="no genomes of the drift group"):
        leeway.decide(entry | {"group": "drift"}, **settings)
