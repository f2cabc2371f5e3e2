"""Sweeps and contrasts of small runs, from Python."""

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.decision.report.main_measures import best_gain
from leeway.report.prose import row, rows
from leeway.store.datasets import write_dataset
from leeway.sweeps.stacking import stack

TARGET = {"kind": "logistic", "rows": 64, "held_out_rows": 16}
TRAINING = {"seeds": 6, "dropout": [0], "metrics": ["raw"], "max_rounds": 3, "device": "cpu"}
NETWORK = {"kind": "random", "units": 8}
DECISION = {
    "seeds": 8,
    "gains": [0.5, 1],
    "noises": [0.1],
    "trials": 126,
    "settle_time": 2,
    "chaos_time": 2,
    "max_lag": 4,
    "durations": [2],
    "spectrum_seeds": 1,
    "spectrum_time": 2,
    "device": "cpu",
}
EVOLUTION = {
    "seeds": 2,
    "ticks": 300,
    "size": 16,
    "sample": 2,
    "test_ticks": 5,
    "replay_ticks": 5,
    "fork_pairs": 1,
    "fork_ticks": 5,
    "watch_ticks": 2,
    "device": "cpu",
}


@pytest.fixture(scope="module")
def widths():
    return leeway.train(TARGET, sweep={"hidden": [[3], [4, 4]], "max_rounds": [2, 3]}, **TRAINING)


@pytest.fixture(scope="module")
def hearing():
    return leeway.decide(NETWORK, **DECISION)


def assert_same(found, expected):
    """In all but the digest, which names the file that a dataset is for."""
    xr.testing.assert_identical(found.assign_attrs(digest=""), expected.assign_attrs(digest=""))
    assert {k: v.dtype for k, v in found.items()} == {k: v.dtype for k, v in expected.items()}


def test_each_point_comes_back_from_the_file_as_if_it_had_run_alone(widths, tmp_path):
    assert widths["swept_hidden"].values.tolist() == ["3", "4-4"]
    assert widths["rounds"].dims == ("swept_hidden", "swept_max_rounds", "dropout", "seed")
    write_dataset(widths, tmp_path / "widths.nc")
    stored = leeway.load(tmp_path / "widths.nc")
    for hidden, rounds in ([3], 3), ([4, 4], 2):
        alone = leeway.train(TARGET, **TRAINING | {"hidden": hidden, "max_rounds": rounds})
        assert_same(leeway.at_point(stored, hidden=hidden, max_rounds=rounds), alone)
        chosen = stored.sel(swept_hidden="-".join(map(str, hidden)), swept_max_rounds=rounds)
        x = torch.linspace(0, 1, 5)[:, None]
        assert torch.equal(leeway.load_network(chosen, 1)(x), leeway.load_network(alone, 1)(x))
    with pytest.raises(leeway.LeewayError, match=r"results.sel\(swept_hidden='3', swept_max"):
        leeway.load_network(stored, seed=1)


def test_stacking_keeps_unlike_labels_types_and_variables_that_one_point_lacks():
    points = [
        xr.Dataset({"n": ("tick", [1, 2]), "ok": ("tick", [True, False])}, {"tick": [0, 10]}),
        xr.Dataset({"n": ("tick", [3, 4, 5]), "word": ("k", ["a"])}, {"tick": [0, 5, 10]}),
    ]
    stacked = stack(points, [("every", [10, 5])])
    np.testing.assert_array_equal(stacked["n"], [[1, 2, np.nan], [3, 4, 5]])
    np.testing.assert_array_equal(stacked["tick_label"], [[0, 10, np.nan], [0, 5, 10]])
    for every, point in zip([10, 5], points, strict=True):
        assert_same(leeway.at_point(stacked, every=every), point)


def test_the_table_has_each_points_median(widths):
    table = rows(leeway.summarise(widths), swept_hidden="4-4", swept_max_rounds=2)
    own = widths.sel(swept_hidden="4-4", swept_max_rounds=2, progress=1)
    for quantity, values in {
        "raw_distance": own["distance"],
        "test_loss": own["test_loss"],
    }.items():
        assert row(table, quantity=quantity)["estimate"] == pytest.approx(np.median(values))


def test_swept_entries_are_paired_on_the_keys_that_both_sweep(widths):
    other = leeway.train(TARGET, **TRAINING | {"seeds": [5, 3, 1, 9]}, sweep={"max_rounds": [3, 4]})
    table = leeway.contrast(widths, other)
    assert set(zip(table["swept_hidden"], table["swept_max_rounds"], strict=True)) == {
        ("3", 3),
        ("4-4", 3),
    }

    def mean_distance(results):
        shared = results["first_seed"].isin([1, 3, 5]) & results["second_seed"].isin([1, 3, 5])
        return results["distance"].sel(swept_max_rounds=3, progress=1).where(shared).mean().item()

    found = row(table, quantity="raw_distance", swept_hidden="3")
    expected = mean_distance(widths.sel(swept_hidden="3")) - mean_distance(other)
    assert (found["estimate"], found["seeds"]) == (pytest.approx(expected), 3)
    assert table["p_corrected"].isna().all()


def test_a_run_that_blew_up_ranks_last_and_is_left_out_of_differences(widths):
    sound = leeway.at_point(widths, hidden=[3], max_rounds=3)
    broken = sound.assign(blew_up=sound["blew_up"] | (sound["seed"] < 4))
    assert row(leeway.summarise(broken), quantity="test_loss")["estimate"] == np.inf
    assert row(leeway.summarise(broken), quantity="raw_distance")["pairs"] == 1
    assert row(leeway.contrast(broken, sound), quantity="test_loss")["left_out"] == 4


def test_a_deaf_network_is_found_to_differ_and_never_deciding_is_counted(hearing):
    deaf = leeway.decide(NETWORK | {"input_scale": 0}, against=hearing, **DECISION)
    information = deaf["contrast_mutual_information"].sel(gain=1, noise=0.1).to_series()
    differences = (deaf - hearing[["mutual_information"]])["mutual_information"]
    assert information["estimate"] == pytest.approx(differences.sel(gain=1).mean().item())
    assert information["differs"]
    assert information["high"] < 0
    assert (deaf["contrast_decision_time"].sel(statistic="left_out") == 8).all()
    decided = hearing["decision_time"].notnull().mean("seed")
    np.testing.assert_allclose(deaf["contrast_decides"].sel(statistic="estimate"), -decided)
    assert (rows(leeway.summarise(deaf), quantity="decision_time")["estimate"] == np.inf).all()


def test_against_an_entry_covers_the_shared_cells_and_chooses_best_gains_among_them():
    twin = NETWORK | {"gains": [3, 1, 0.5]}
    found = leeway.decide(NETWORK | {"gains": [0.5, 0.9, 1], "against": twin}, **DECISION)
    estimates = found.sel(statistic="estimate", noise=0.1)
    np.testing.assert_array_equal(estimates["contrast_slope"], [0, np.nan, 0])
    assert estimates["contrast_best_gain"] == 0


def test_measures_in_unlike_units_are_not_subtracted(hearing):
    in_ticks = hearing.assign(horizon=hearing["horizon"].assign_attrs(units="tick"))
    assert "horizon" not in set(leeway.contrast(hearing, in_ticks)["quantity"])


def test_python_refuses_a_contrast_before_it_computes(hearing, widths, monkeypatch):
    monkeypatch.setattr("leeway.api._compute", lambda job: pytest.fail("it ran"))
    for against, message in [
        (hearing.sel(gain=[0.5]), "share no gain"),
        (NETWORK | {"seeds": [99]}, "share no seed"),
        (widths, "not decision and training"),
        ("other", "another entry or a dataset"),
    ]:
        with pytest.raises(leeway.LeewayError, match=message):
            leeway.decide(NETWORK | {"gains": [1]}, against=against, **DECISION)


def test_the_best_gain_is_undefined_where_all_tie():
    score = xr.DataArray([[1, 3, 2], [3, 3, 1], [1, 1, 1]], {"seed": [0, 1, 2], "gain": [1, 2, 4]})
    np.testing.assert_array_equal(best_gain(score), [2, 1.5, np.nan])


def test_worlds_that_die_out_count_against_survival_and_have_no_intake(tmp_path):
    worlds = leeway.evolve({"sweep": {"upkeep": [1, 5000]}}, **EVOLUTION)
    table = leeway.summarise(worlds)
    assert rows(table, quantity="survived")["estimate"].tolist() == [1, 0]
    assert rows(table, quantity="intake")["seeds"].tolist() == [2, 0]
    assert_same(leeway.at_point(worlds, upkeep=1), leeway.evolve({"upkeep": 1}, **EVOLUTION))
    against = rows(leeway.contrast(worlds, leeway.at_point(worlds, upkeep=1)), swept_upkeep=5000)
    assert row(against, quantity="survived")["estimate"] == -1
    assert row(against, quantity="intake")["left_out"] == 2

    write_dataset(worlds, tmp_path / "worlds.nc")
    with pytest.raises(leeway.LeewayError, match="is a sweep; give the file of one of its points"):
        leeway.decide({"kind": "evolved", "path": tmp_path / "worlds.nc"}, **DECISION)
