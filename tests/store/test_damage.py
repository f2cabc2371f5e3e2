"""Damage to a dataset is always found, and nothing else is taken for it."""

import fcntl
import subprocess
import sys
from pathlib import Path

import netCDF4
import numpy as np
import pytest
import xarray as xr

from leeway import DamagedFile, LeewayError
from leeway.store.datasets import is_damaged, quantity, read_dataset, recorded_digest, write_dataset

DATASET = xr.Dataset(
    {
        "weights": quantity("seed weight", np.arange(1, 4001.0).reshape(500, 8), "weights"),
        "converged": quantity("seed", np.ones(500, bool), "converged"),
    },
    {
        "seed": quantity("seed", np.arange(1, 501), "seed"),
        "weight": quantity("weight", [f"weight {k} " * 80 for k in range(8)], "name"),
    },
    {"settings": "a long attribute " * 600, "digest": "0123456789abcdef"},
)


@pytest.fixture
def path(tmp_path):
    write_dataset(DATASET, tmp_path / "a.nc")
    return tmp_path / "a.nc"


def assert_damaged(path):
    assert is_damaged(path)
    with pytest.raises(DamagedFile, match=r"a\.nc is damaged") as caught:
        read_dataset(path)
    assert caught.value.path == path


def test_a_sealed_file_is_plain_netcdf(path):
    assert not is_damaged(path)
    xr.testing.assert_identical(read_dataset(path), DATASET)
    xr.testing.assert_identical(xr.load_dataset(path), DATASET)


def test_zeroing_4_kb_anywhere_is_found(path):
    whole = path.read_bytes()
    for start in [*range(0, len(whole), 257), *range(len(whole) - 200, len(whole), 7)]:
        longer = whole[:start] + bytes(4096) + whole[start + 4096 :]
        for zeroed in {longer, longer[: len(whole)]} - {whole}:
            path.write_bytes(zeroed)
            assert_damaged(path)


def test_one_flipped_bit_or_a_cut_is_found(path):
    whole = path.read_bytes()
    for at in [*np.random.default_rng(0).integers(len(whole), size=100), 0, len(whole) - 1]:
        for changed in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            path.write_bytes(changed)
            assert_damaged(path)


def test_what_a_user_saves_or_edits_is_not_damaged(path):
    edited = read_dataset(path).isel(seed=[3, 1])
    edited["weights"] *= 2
    for save in (
        lambda: edited.to_netcdf(path),
        lambda: path.write_bytes(edited.to_netcdf(engine="netcdf4")),
        lambda: edited.to_netcdf(path, format="NETCDF3_64BIT"),
    ):
        save()
        assert not is_damaged(path)
        xr.testing.assert_equal(read_dataset(path), edited)

    write_dataset(DATASET, path)
    xr.Dataset({"mine": 1}).to_netcdf(path, mode="a")
    assert read_dataset(path)["mine"] == 1

    write_dataset(DATASET, path)
    with netCDF4.Dataset(path, "r+") as file:
        file["weights"][0, 0] = 7
    assert read_dataset(path)["weights"][0, 0] == 7


def test_a_file_without_a_seal_is_damaged_if_netcdf_cannot_read_it(path):
    DATASET.to_netcdf(path)
    whole = path.read_bytes()
    for broken in whole[:-1], whole[:100] + bytes(100) + whole[200:]:
        path.write_bytes(broken)
        assert_damaged(path)


def test_a_missing_forbidden_or_foreign_file_is_not_damaged(path, monkeypatch):
    def forbidden(*arguments, **keywords):
        raise PermissionError(13, "Permission denied")

    def assert_refused(path, cause):
        assert not is_damaged(path)
        assert recorded_digest(path) is None
        with pytest.raises(LeewayError, match=cause) as caught:
            read_dataset(path)
        assert not isinstance(caught.value, DamagedFile)

    path.with_name("a.csv").write_text("x,y\n1,2\n")
    assert_refused(path.with_name("a.csv"), "not a netCDF file")
    assert_refused(path.with_name("b.nc"), "No such file")
    monkeypatch.setattr(Path, "open", forbidden)  # file modes would not stop root
    assert_refused(path, "Permission denied")


def test_reading_needs_no_lock(path):
    with path.open("rb") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        xr.testing.assert_identical(read_dataset(path), DATASET)


def test_the_digest_is_read_without_xarray(path):
    DATASET.to_netcdf(path.with_name("b.nc"))
    write_dataset(DATASET.drop_attrs(), path.with_name("c.nc"))
    program = (
        "import pathlib, sys; from leeway.store.netcdf import recorded_digest;"
        "print(*(recorded_digest(pathlib.Path(p)) for p in sys.argv[1:]), 'xarray' in sys.modules)"
    )
    paths = sorted(path.parent.glob("*.nc"))
    printed = subprocess.check_output([sys.executable, "-c", program, *paths], text=True)
    assert printed.split() == ["0123456789abcdef", "0123456789abcdef", "None", "False"]
