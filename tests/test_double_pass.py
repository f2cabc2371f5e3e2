"""The double pass against closed forms, and its verdict against systems with known leeway."""

import numpy as np
import pandas as pd
import pytest
import torch
import xarray as xr
from scipy.special import ndtr
from scipy.stats import binom

import leeway
from leeway.report.overall.section import overall_section
from leeway.report.section import Section
from leeway.report.verdict import Finding, verdict
from leeway.stats.double_pass import DIFFERENCES, count_passes
from leeway.stats.leeway_bounds import pooled_passes, with_bounds
from leeway.stats.reference_systems import HAS_LEEWAY, SYSTEMS, reference_passes


@pytest.mark.parametrize(("drift", "shared", "private"), [(1, 1, 1), (2, 0.5, 1), (0.5, 2, 0.3)])
def test_drift_and_diffusion_gives_its_closed_form(drift, shared, private):
    rng = np.random.default_rng(0)
    reason = rng.integers(-1, 2, 600_000)
    seen = drift * reason + rng.normal(0, shared, len(reason))
    found = leeway.double_pass(reason, *(seen + rng.normal(0, private, (2, len(reason))) > 0))
    variance = shared**2 + private**2
    assert found.open_at_tie == pytest.approx(
        2 / np.pi * np.arccos(shared**2 / variance), abs=0.008
    )
    assert found.reason_response == pytest.approx(2 * ndtr(drift / variance**0.5) - 1, abs=0.006)
    assert found.leeway == min(found.reason_response, found.open_at_tie - found.open_with_reasons)


def test_each_side_weighs_alike_however_many_trials_it_has():
    reason = [-1, 0, 0, 1, 1, 1, 1]
    found = leeway.double_pass(pd.Series(reason), [1, 1, 0, 1, 1, 1, 1], torch.tensor(reason) > 0)
    assert (found.open_at_tie, found.open_with_reasons, found.reason_response) == (1, 1, 0.5)
    assert (found.leeway, found.pairs) == (0, 1)


@pytest.mark.parametrize(
    ("reason", "first", "message"),
    [
        ([-1, 0, 0.5], [1, 1, 1], "reason holds 0.5"),
        ([-1, 0, 1], [-1, 1, 1], "first holds -1.*choice > 0"),
        ([-1, 0, 1], ["left", "right", "left"], "first holds 'left'"),
        ([-1, 0, 1], [1, np.nan, 1], "missing"),
        ([-1, 1, 1], [1, 1, 1], "No trial has reason 0"),
        ([-1, 0, 1], [1, 1], "3, 2 and 3"),
        ([[-1, 0, 1]], [1, 1, 1], r"shape \(1, 3\)"),
    ],
)
def test_bad_trials_are_refused(reason, first, message):
    with pytest.raises(leeway.LeewayError, match=message):
        leeway.double_pass(reason, first, [True, False, True])


def test_only_the_comparators_have_leeway_and_each_from_its_own_difference():
    table = with_bounds(pooled_passes(reference_passes(32, 2000)), searched=14)
    for each in table.itertuples():
        if each.system == HAS_LEEWAY[each.difference]:
            assert each.estimate == pytest.approx(0.995, abs=0.02)
        else:
            assert each.low < 0 < each.high < 0.03, each
    noisy = table[table["difference"] == "noise"].set_index("system")
    assert noisy["open_at_tie"].round(1).tolist() == [1, 0.6, 0, 0.6, 0, 1, 0]
    assert noisy["reason_response"].round(1).tolist() == [0, 0, 1, 0.7, 0, 1, 1]


@pytest.mark.parametrize(("seeds", "pairs"), [(6, 1), (6, 16), (32, 1), (32, 4), (12, 128)])
def test_a_search_of_cells_without_leeway_seldom_finds_any(seeds, pairs):
    """The cells are at the verdict's very threshold, and have the two sides' worst pairing."""
    studies, cells = 400, 10
    rng = np.random.default_rng(seeds + pairs)
    reason = np.tile([-1, 0, 1], pairs)
    tosses = rng.random((studies, cells, seeds, len(reason))) < 0.1 * (reason == 0)
    first, second = np.where(tosses, rng.random((2, *tosses.shape)) < 0.5, reason > 0)
    passes = xr.Dataset(count_passes(reason, first, second).variables("study cell seed"))
    table = with_bounds(pooled_passes(passes), cells)
    assert table["estimate"].mean() == pytest.approx(0.1, abs=0.01)
    for wrong in table["low"] > 0.1, table["high"] < 0.1:
        assert wrong.groupby(table["study"]).any().sum() <= binom.ppf(0.99, studies, 0.05)


def section_of(experiment, name, systems, seeds=8, pairs=64):
    """A section whose cells are known systems."""
    passes = reference_passes(seeds, pairs, draw=1).sel(system=systems)
    results = passes.assign_attrs(settings=f'{{"name": "{name}"}}')
    return vars(Section.about(experiment, results, {}, []))


def test_the_study_is_answered_by_experiment_and_difference():
    section = overall_section(
        [
            section_of("Training", "stirred", ["boulder", "chaotic comparator"]),
            section_of("Training", "still", ["thermostat"]),
            section_of("Decision", "noisy", ["noisy comparator"], seeds=5),
            section_of("Evolution", "sparse", ["thermostat"], seeds=32, pairs=1),
        ]
    )
    assert [answer[0] for answer in section.answers.values()] == [
        "Yes: stirred has leeway, shown in 1 of 2 cells.",
        "No: leeway is below 0.1 in every cell.",
        *2 * ["Cannot tell: it takes 6 seeds, and 5 can be used."],
        *2 * ["Cannot tell: the interval allows both no effect and one that matters."],
    ]
    assert "for stirred, at system chaotic comparator" in next(iter(section.answers.values()))[1]
    assert set(section.tables["cells"].query("experiment == 'Training'")["searched"]) == {3}

    figure = section.figures["leeway"].draw()
    names = {tick.get_position()[1]: tick.get_text() for tick in figure.axes[0].get_yticklabels()}
    assert set(SYSTEMS) < set(names.values())
    for ax, difference, others in zip(figure.axes, DIFFERENCES, [{"stirred"}, set()], strict=True):
        points = [line for line in ax.lines if line.get_marker() == "o"]
        filled = {names[p.get_ydata()[0]] for p in points if p.get_markerfacecolor() != "white"}
        assert filled == {HAS_LEEWAY[difference], *others}


def test_the_first_sentences_say_what_is_only_decoded_and_what_was_not_run():
    decoded = section_of("Decision", "random (decoded)", ["chaotic comparator"])
    summary = overall_section(
        [section_of("Training", "a", ["chaotic comparator"]), decoded]
    ).summary
    assert "yes for training; yes for deciding, but only as a fitted readout decodes it." in summary
    assert summary.endswith("Not run: evolving.")


@pytest.mark.parametrize(
    ("effect", "null", "positive", "answer"),
    [
        (True, False, True, "Yes"),
        (True, False, False, "Yes"),
        (True, True, True, "Cannot tell"),
        (False, False, True, "No"),
        (False, False, False, "Cannot tell"),
    ],
)
def test_a_verdict_rests_on_its_controls(effect, null, positive, answer):
    findings = (Finding(found, "") for found in (effect, null, positive))
    assert verdict("it is", "it is not", *findings, seeds=6)[0].split(":")[0] == answer
