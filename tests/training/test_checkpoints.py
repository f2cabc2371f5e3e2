"""Weights that come from elsewhere, and weights that stay on disk."""

from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr
from safetensors.torch import save_file

import leeway
from leeway.report.plan import figures_in
from leeway.store.datasets import read_dataset
from leeway.training import costs
from leeway.training.report import figures
from leeway.training.report.section import target_section
from leeway.training.runs import blocks
from tests.training.own_models import BRIEF, CNN, Noisy, cnn, images, split_images


@pytest.fixture(scope="module")
def trained():
    return leeway.train(CNN, twins=["order", "none"], **BRIEF | {"seeds": 4})


def elsewhere(paths, call=split_images):
    return leeway.train(CNN | {"kind": "checkpoints", "paths": paths, "call": call}, masks=2)


def test_files_are_compared_as_the_runs_that_made_them(trained, tmp_path):
    states = [leeway.load_network(trained, seed).state_dict() for seed in range(4)]
    torch.save(states[0], tmp_path / "run2.pt")
    torch.save({"epoch": 4, "model": states[1]}, tmp_path / "run9.pt")
    torch.save({f"module.{key}": each for key, each in states[2].items()}, tmp_path / "run10.pt")
    save_file(states[3], tmp_path / "run11.safetensors")
    results = elsewhere(f"{tmp_path}/run*")
    for name in "weights", "accuracy", "test_loss", "distance", "path_error":
        wanted = (
            trained[name].sel(progress=[1]) if "progress" in trained[name].dims else trained[name]
        )
        xr.testing.assert_allclose(results[name], wanted)
    assert torch.equal(leeway.load_network(results, 3)[0].weight, states[3]["0.weight"])
    section = target_section(results, figures_in(figures))
    assert {"paths", "layers", "fits"} <= section.figures.keys()
    assert not {"loss", "rounds", "shortcuts"} & section.figures.keys()
    assert len(leeway.summarise(results)) == 2 + results.sizes["metric"]


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (cnn(), "a.pt holds more than tensors and plain values"),
        (cnn(width=5).state_dict(), "a.pt does not fit the model.*size mismatch for 0.weight"),
        ({"epoch": 3}, "a.pt holds no state dict"),
        (None, "no file matches"),
    ],
)
def test_a_file_that_does_not_fit_is_named(saved, words, tmp_path):
    if saved is not None:
        torch.save(saved, tmp_path / "a.pt")
    with pytest.raises(leeway.LeewayError, match=words):
        elsewhere(f"{tmp_path}/*.pt")


@pytest.mark.parametrize("call", [images, Noisy])
def test_rows_that_may_have_been_trained_on_are_not_held_out(call, tmp_path):
    torch.save(cnn().state_dict(), tmp_path / "a.pt")
    with pytest.raises(leeway.LeewayError, match=f"{call.__name__} holds out no rows"):
        elsewhere(tmp_path / "a.pt", call)


def test_a_setting_of_training_is_refused():
    with pytest.raises(leeway.LeewayError, match="rounds has no effect"):
        leeway.train(CNN | {"kind": "checkpoints", "paths": __file__, "rounds": 3})


def test_a_large_model_leaves_its_weights_on_disk_and_gives_the_same(trained, monkeypatch):
    for module in blocks, costs:
        monkeypatch.setattr(module, "LARGE_MODEL", 10)
    large = leeway.train(CNN, twins=["order", "none"], partners=4, **BRIEF | {"seeds": 4})
    kept = trained.drop_vars(["weights", "early_weights"])
    xr.testing.assert_equal(large.drop_vars("weights_file"), kept)
    for moment in {"progress": 0.5}, {"round": 2}:
        a, b = (leeway.load_network(each, 2, **moment) for each in (large, trained))
        torch.testing.assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0)

    path = Path(large["weights_file"].values[2])
    assert not isinstance(read_dataset(path)["weights"].variable._data, np.ndarray)
    path.write_bytes(path.read_bytes().replace(b"weights", b"Weights", 1))
    with pytest.raises(leeway.DamagedFile):
        leeway.load_network(large, 2)
