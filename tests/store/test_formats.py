"""Datasets of every released format open whole, and can still be used."""

from pathlib import Path

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.store.datasets import is_damaged, recorded_digest
from leeway.store.origins import notes
from leeway.validation import SUBJECTS

FORMAT_1 = Path(__file__).with_name("format-1")
BRIEF = {"gains": [1], "noises": [0], "trials": 126, "settle_time": 2, "chaos_time": 2}
BRIEF |= {"durations": [2]}


@pytest.mark.parametrize("experiment", SUBJECTS)
def test_the_first_format_opens_whole(experiment):
    path = FORMAT_1 / f"{experiment}.nc"
    plain = xr.load_dataset(path, decode_timedelta=False)
    assert plain.attrs["format_version"] == 1
    loaded = leeway.load(str(path))
    renamed = {name: name.removesuffix("_v1") for name in loaded.variables if name.endswith("_v1")}
    assert not set(renamed.values()) & set(loaded.variables)
    added = {"readout": "fitted"} if experiment == "decision" else {}
    xr.testing.assert_identical(
        loaded.rename(renamed),
        plain.assign_attrs(format_version=leeway.FORMAT_VERSION, origins="[]", **added),
    )
    assert not is_damaged(path)
    assert recorded_digest(path) == plain.attrs["digest"]
    assert notes(leeway.load(path)) == []


@pytest.mark.parametrize("experiment", SUBJECTS)
def test_the_first_formats_unchanged_measures_are_summarised(experiment):
    table = leeway.summarise(leeway.load(FORMAT_1 / f"{experiment}.nc"))
    assert table.groupby("quantity")["estimate"].count().gt(0).sum() >= 3


def test_a_fitted_readout_of_the_first_format_is_not_subtracted_from_a_networks_own():
    old = leeway.load(FORMAT_1 / "decision.nc")
    assert not {"spectrum", "dimension", "entropy_rate"} & set(old)
    entry = {"kind": "trained", "units": 6, "updates": 2, "max_lessons": 1, "trial_time": 2}
    settings = BRIEF | {"seeds": 2, "gains": [0.5], "spectrum_seeds": 0}
    with pytest.warns(UserWarning, match="same `readout`.*psychometric slope"):
        table = leeway.contrast(leeway.decide(entry, **settings), old)
    assert set(table["quantity"]) == {"ftle"}
    table = leeway.contrast(leeway.decide(entry, readout="fitted", **settings), old)
    assert {"ftle", "slope", "flip_probability"} <= set(table["quantity"])


def test_an_evolved_networks_measures_of_the_first_format_match_only_their_like(tmp_path):
    plain = xr.load_dataset(FORMAT_1 / "decision.nc", decode_timedelta=False)
    plain.attrs["settings"] = plain.attrs["settings"].replace('"trained"', '"evolved"')
    plain.to_netcdf(tmp_path / "evolved.nc")
    old = leeway.load(tmp_path / "evolved.nc")
    assert not {"ftle", "accuracy", "slope", "control", "right_count"} & set(old)
    for table in leeway.summarise(old), leeway.contrast(old, old):
        assert "ftle_v1" in set(table["quantity"]) and table["quantity"].str.endswith("_v1").all()
    with pytest.raises(leeway.LeewayError, match="nothing to subtract"):
        leeway.contrast(old, leeway.load(FORMAT_1 / "decision.nc"))


def test_a_network_of_the_first_format_gives_its_stored_fit():
    results = leeway.load(FORMAT_1 / "training.nc")
    network = leeway.load_network(FORMAT_1 / "training.nc", seed=2, dropout=0.1)
    x = (results["x"] - results["input_centre"]) / results["input_spread"]
    outputs = network(torch.tensor(x.values, dtype=torch.float32)).detach()
    np.testing.assert_allclose(outputs, results["fit"].sel(seed=2, dropout=0.1), atol=1e-5)


def test_a_controller_of_the_first_format_is_put_to_decisions(tmp_path):
    leeway.load(FORMAT_1 / "evolution.nc").sel(seed=[1]).to_netcdf(tmp_path / "selected.nc")
    old, selected = (
        leeway.decide({"kind": "evolved", "path": path}, seeds=[1], spectrum_time=2, **BRIEF)
        for path in (FORMAT_1 / "evolution.nc", tmp_path / "selected.nc")
    )
    assert np.isfinite(old["ftle"]).all()
    xr.testing.assert_equal(old, selected)


@pytest.mark.parametrize(
    ("attrs", "message"),
    [
        ({}, "not one of Leeway's datasets"),
        ({"format_version": "1.0"}, "not one of Leeway's datasets"),
        ({"format_version": 0}, "not one of Leeway's datasets"),
        ({"format_version": leeway.FORMAT_VERSION + 1}, "Upgrade Leeway"),
    ],
)
def test_a_foreign_or_newer_file_is_refused(attrs, message, tmp_path):
    xr.Dataset({"a": 1}, attrs=attrs).to_netcdf(tmp_path / "a.nc")
    for call in leeway.load, lambda path: leeway.load_network(path, 0):
        with pytest.raises(leeway.LeewayError, match=message) as caught:
            call(tmp_path / "a.nc")
        assert not isinstance(caught.value, leeway.DamagedFile)
