"""A flag names its seeds and cells in a short sentence, and its table holds them all."""

import numpy as np
import pytest
import xarray as xr

from leeway.report.flags import flag_tables, flagged, within

GRID = {"seed": range(32), "gain": np.arange(1, 14) / 2, "noise": np.arange(8) / 10}


def sentence(*places):
    holds = xr.DataArray(np.zeros((32, 13, 8), bool), GRID)
    for place in places:
        holds[place] = True
    (flag,) = flagged("odd", holds, "runs are odd")
    return str(flag)


@pytest.mark.parametrize(
    ("places", "words"),
    [
        ([np.s_[:]], "every seed in every cell"),
        ([np.s_[3:9, 2:5], np.s_[20, 2:5]], "seeds 3 to 8, 20 at gain 1.5 to 2.5"),
        ([np.s_[5, [0, 2], 1]], "seed 5 at gain 0.5 and 1.5 with noise 0.1"),
        (
            [np.s_[1, 0, 0], np.s_[2, 1, 1]],
            "seed 1 at gain 0.5 with noise 0; seed 2 at gain 1 with noise 0.1",
        ),
    ],
)
def test_a_flag_names_just_the_runs_that_it_holds_of(places, words):
    assert sentence(*places).endswith(f" of 3,328 runs are odd: {words}.")


def test_scattered_runs_are_counted_in_the_sentence_and_listed_in_the_table():
    holds = xr.DataArray(np.random.default_rng(0).random((32, 13, 8)) < 0.3, GRID)
    holds[:, 10:] = True
    (flag,) = flagged("odd", holds, "runs are odd")
    assert "; every seed at gain 5.5 to 6.5; and " in str(flag)
    assert len(str(flag)) < 250

    table = flag_tables(["A note.", within(flag, "With units 8", {"swept_units": 8})])["flags"]
    assert list(table) == ["flag", "gain", "noise", "swept_units", "seeds", "which"]
    listed = xr.zeros_like(holds)
    for cell in table.itertuples():
        listed.loc[list(map(int, cell.which.split())), cell.gain, cell.noise] = True
    assert listed.equals(holds)
    assert table["seeds"].sum() == holds.sum()


def test_what_never_holds_gives_no_flag_and_no_table():
    assert flag_tables(flagged("odd", xr.DataArray([False], {"seed": [0]}), "runs are odd")) == {}
