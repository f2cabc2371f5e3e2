"""The report's answers on training: right where the truth is built in, and seldom wrongly yes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.stats import binom, ttest_ind

import leeway
from leeway.report.plan import figures_in
from leeway.stats.intervals import median_over_pairs
from leeway.training.pairing import pairs_of
from leeway.training.report import figures, tables, variance
from leeway.training.report.answers import divergence, paths
from leeway.training.report.answers.causes import dominant_cause
from leeway.training.report.answers.shortcuts import reaches_skill
from leeway.training.report.answers.target import at_each_dropout
from leeway.training.report.section import target_section

STUDIES = 200
MOST_YESES = binom.ppf(0.99, STUDIES, 0.05)


@pytest.fixture(scope="module")
def results():
    settings = {"seeds": 8, "max_rounds": 40, "strengths": [0.1], "masks": 20}
    return leeway.train({"kind": "piecewise"}, twins=["init", "order", "nudge"], **settings)


@pytest.fixture(scope="module")
def section(results):
    return target_section(results, figures_in(figures))


def test_the_verdicts_pass_their_controls_and_find_what_is_known(section):
    headlines = {question.split()[-1]: lines[0] for question, lines in section.answers.items()}
    assert headlines["differ?"].startswith("Yes")
    assert headlines["from?"].startswith("The start: it alone")
    assert headlines["from?"].endswith("That holds at dropouts 0 and 0.1.")
    controls = [line for lines in section.answers.values() for line in lines if "control," in line]
    assert len(controls) >= 6
    assert all("control, passed" in line for line in controls)


def test_growing_weights_alone_move_no_seeds_apart(section):
    controls = section.tables["distance_controls"].set_index("control")
    assert controls.loc["from halved to start", "high"] == pytest.approx(0, abs=1e-9)
    assert controls.loc["shuffled", "high"] < 1e-6
    assert controls.loc["moved", "estimate"] == pytest.approx(0.25 * 2**0.5, rel=0.35)


def test_the_figure_of_leeway_draws_its_table(section):
    nudge, _ = section.figures["leeway"].draw().axes[2].lines
    wanted = section.tables["leeway"].query("difference == 'nudge'")["reason_response"]
    np.testing.assert_array_equal(nudge.get_xdata(), wanted)


@pytest.mark.parametrize(
    ("answer", "centre"), [(divergence.differ, 0.1), (divergence.move_apart, 0)]
)
def test_no_divergence_is_seldom_found(answer, centre, results, section):
    """Each pair's value lies about the threshold, and depends on both its seeds."""
    rng, members = np.random.default_rng(0), pairs_of(8, 8)
    own = rng.normal(size=(STUDIES, 8))[:, members].sum(-1)
    values = centre + 0.01 * (own + rng.normal(size=own.shape))
    pairs = {"first_seed": ("pair", members[:, 0]), "second_seed": ("pair", members[:, 1])}
    found = median_over_pairs(xr.DataArray(values, pairs, ["study", "pair"]))
    found = found.assign(metric="relative", layer="whole", runs="all", progress=1, start=1, end=1)
    real = results.isel(dropout=0)
    yeses = sum(
        answer(real, section.tables | {"distance": one, "growth": one})[0].startswith("Yes")
        for _, one in found.groupby("study")
    )
    assert yeses <= MOST_YESES


@pytest.mark.parametrize("seeds", [6, 32])
def test_no_shortcut_is_seldom_found_among_all_predictors(seeds):
    skills = np.random.default_rng(0).normal(0.9, 0.02, (STUDIES, 3, seeds))
    studies = xr.DataArray(skills, dims=["study", "predictor", "seed"])
    assert sum(reaches_skill(each, searched=3) for each in studies) <= MOST_YESES
    assert reaches_skill(studies[0] + 0.08, searched=3)


@pytest.mark.parametrize(
    ("shares", "words"),
    [
        ({"init": 1, "order": 0.9, "nudge": 0.8}, "Amplified nudges"),
        ({"init": 1, "order": 0.9, "nudge": 0.1}, "The start and the order of the rows: each"),
        ({"init": 1, "order": 0.45}, "So may the order of the rows."),
        ({"nudge": 0.1}, "Another start was not tried."),
    ],
)
def test_the_dominant_cause_is_the_least_that_suffices(shares, words):
    table = pd.DataFrame({"twin": list(shares), "low": np.array([*shares.values()]) - 0.1})
    assert words in dominant_cause(table.assign(high=table["low"] + 0.2))


def test_variance_is_split_among_sources_that_add():
    rng, sizes = np.random.default_rng(0), np.array([0.03, 0.02, 0])[:, None]
    own, redrawn = sizes * rng.normal(size=(2, 3, 4000))
    results = xr.Dataset(
        {
            "accuracy": ("seed", own.sum(0)),
            "blew_up": ("seed", np.zeros(4000, bool)),
            "twin_accuracy_change": (("twin", "seed"), redrawn - own),
        },
        {"twin": ["init", "order", "masks"]},
    ).expand_dims(dropout=[0.0])
    table = variance.by_source(results).set_index("source")
    np.testing.assert_allclose(table["share"], [1, 9 / 13, 4 / 13, 0], atol=0.04)
    assert table.loc["start", "low"] < 0.03**2 < table.loc["start", "high"]


@pytest.mark.parametrize("spread", [0.6, 1, 2])
def test_the_seeds_needed_find_a_difference_four_times_in_five(spread):
    def power(seeds):
        a, b = np.random.default_rng(0).normal(0, spread, (2, seeds, 20_000))
        return (ttest_ind(a + 1, b).pvalue < 0.05).mean()

    seeds = int(variance.seeds_for(np.array(spread**2)))
    assert power(seeds - 2) < 0.8 < power(seeds) + 0.01


def test_a_run_is_stable_from_where_the_barrier_stays_low():
    heights = {"order": 0.3, "order_10": 0.01, "order_20": 0.05, "order_50": 0.01, "order_70": 0}
    bump = xr.DataArray([0, 1, 0], dims="along")
    curves = 0.1 + xr.DataArray([*heights.values()], {"twin": [*heights]}) * bump
    parted = ("twin", [0, 1, 2, 5, 7])
    results = xr.Dataset({"twin_path_error": curves, "twin_round": parted, "rounds": 10})
    results = results.expand_dims(dropout=[0.0], seed=6)
    answer = paths.about_stability(results, {"stability": tables.paths.stability(results)})
    assert answer[0].startswith("From 50% of training")

    found = {"stability": tables.paths.stability(results.isel(seed=range(5)))}
    assert paths.about_stability(results, found)[0] == "Cannot tell: it takes 6 seeds."
    flat = results.assign(path_error=0).assign_coords(alignment=["none"])
    barriers = pd.DataFrame({"quantity": ["error"], "alignment": "none", "low": 0.001})
    found = {"stability": tables.paths.stability(results), "barriers": barriers}
    assert paths.about_stability(flat, found)[0].startswith("Cannot tell: even between seeds")


def test_an_answer_says_where_it_does_not_hold(results):
    def answer(own, _):
        return ["Yes." if own["dropout"] else "No.", f"{own['dropout'].item()}", "Shared"]

    assert at_each_dropout(answer, results, {}) == [
        *("At dropout 0: No. At dropout 0.1: Yes.", "Dropout 0. 0.0. Dropout 0.1. 0.1.", "Shared")
    ]


@pytest.mark.parametrize("settings", [{"seeds": 1}, {"seeds": 3, "learning_rate": 1e20}])
def test_too_little_evidence_gives_no_verdict(settings):
    few = {"max_rounds": 4, "twins": ["nudge"], "strengths": [0.1], "masks": 2}
    results = leeway.train({"kind": "piecewise"}, **few | settings)
    section = target_section(results, figures_in(figures))
    assert ("twins" in section.figures) == (not results["blew_up"].all())
    answers = section.answers
    assert not [lines for lines in answers.values() if lines[0].startswith(("Yes", "No:"))]
    assert tables.causes(results)["seeds"].eq(0).all()
