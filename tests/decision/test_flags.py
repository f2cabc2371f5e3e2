import numpy as np
import pytest
import xarray as xr

import leeway
from leeway.decision.measures.observer import is_separable
from leeway.decision.measures.psychometrics import fit_counts
from leeway.decision.report.flags import cell_flags

LEVELS = np.array([-0.5, -0.1, 0, 0.1, 0.5])


@pytest.mark.parametrize("lapse", [False, True])
@pytest.mark.parametrize(
    ("plus", "alone", "with_lapses"),
    [
        ([0, 0, 20, 40, 40], True, True),
        ([40, 40, 40, 0, 0], True, True),
        ([40, 40, 40, 40, 40], True, True),
        ([4, 3, 20, 37, 36], False, True),
        ([0, 1, 20, 39, 40], False, False),
        ([3, 14, 20, 27, 37], False, False),
    ],
)
def test_counts_are_separable_where_their_trials_are(plus, alone, with_lapses, lapse):
    plus, trials = np.array(plus), np.full(5, 40)
    (fit,), _ = fit_counts(LEVELS, plus[None], trials, lapse)
    expected = with_lapses if lapse else alone
    assert is_separable(LEVELS, plus, trials, fit) == expected
    choices = (np.arange(40) < plus[:, None]).ravel()
    assert leeway.fit_psychometric(LEVELS.repeat(40), choices, lapse).separable == expected


def test_the_report_counts_the_cells_whose_slope_is_the_priors():
    cells = ("seed", "gain", "noise")
    right = np.array([[[5, 5], [10, 10]], [[5, 5], [9, 8]], [[0, 10], [0, 10]]])
    results = xr.Dataset(
        {
            "right_count": ((*cells, "coherence", "side"), right[None, :, None]),
            "trial_count": (("coherence", "side"), np.full((2, 2), 10)),
        }
        | dict.fromkeys(
            ["slope", "bias", "lapse"],
            (cells, np.zeros((1, 3, 1))),
        ),
        {"seed": [7], "gain": [1, 2, 3], "noise": [0], "coherence": [0, 0.5], "side": [-1, 1]},
    )
    (flag,) = cell_flags(results)
    assert str(flag).startswith("2 of 3 runs chose as a step would")
    assert ": seed 7 at gain 1 and 3 with noise 0. Raise trials" in str(flag)
    assert cell_flags(results.isel(gain=[1])) == []
