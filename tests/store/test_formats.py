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
    xr.testing.assert_identical(
        loaded.rename(renamed),
        plain.assign_attrs(format_version=leeway.FORMAT_VERSION, origins="[]"),
    )
    assert not is_damaged(path)
    assert recorded_digest(path) == plain.attrs["digest"]
    assert notes(leeway.load(path)) == []


@pytest.mark.parametrize("experiment", SUBJECTS)
def test_the_first_formats_unchanged_measures_are_summarised(experiment):
    table = leeway.summarise(leeway.load(FORMAT_1 / f"{experiment}.nc"))
    assert table.groupby("quantity")["estimate"].count().gt(0).sum() >= 3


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
