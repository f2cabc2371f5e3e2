"""What the figures make of results that hold little: read back from the axes."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import leeway
from leeway.decision.report import figures as decision_figures
from leeway.decision.report import marks, questions
from leeway.decision.report.section import network_section
from leeway.decision.settings import Scoring
from leeway.report import style
from leeway.report.plan import figures_in
from leeway.report.prose import estimate
from leeway.report.settings import Figures
from leeway.training.report import figures as training_figures
from leeway.training.report.automata import automata_section
from leeway.training.report.causes import causes_section
from leeway.training.report.section import target_section
from tests.decision.built import BRIEF

TWINS = {
    "twins": ["masks", "nudge"],
    "max_rounds": 4,
    "masks": 2,
    "metrics": ["relative", "function"],
}


@pytest.fixture(scope="module")
def deaf():
    network = {"kind": "random", "units": 4, "input_scale": 0, "trial_time": 4}
    results = leeway.decide(network, **BRIEF | {"gains": [0.1, 0.2], "noises": [0.2]})
    return network_section(results, figures_in(decision_figures), Scoring())


def empty_panels(section):
    return [
        (name, ax.get_title())
        for name, figure in section.figures.items()
        for ax in figure.draw().axes
        if not np.isfinite(ax.dataLim.get_points()).all()
    ]


def test_maps_of_noise_keep_their_natural_scales_and_show_their_values(deaf):
    maps = {ax.get_title(): ax for ax in deaf.figures["maps"].draw().axes}
    mesh = maps["accuracy"].collections[0]
    assert mesh.get_clim() == pytest.approx((0.5, 1), abs=0.1)
    assert np.ptp(mesh.norm(mesh.get_array())) < 0.2
    assert maps["flexibility"].collections[0].get_clim() == (0, 1)
    assert [text.get_text() for text in maps["horizon (τ)"].texts] == ["0", "0"]
    assert deaf.figures["score"].draw().axes[0].collections[0].get_clim() == (0, 1)


def test_what_a_network_leaves_undefined_has_no_panel_and_no_claim(deaf):
    titles = [ax.get_title() for ax in deaf.figures["maps"].draw().axes]
    assert len(titles) == 8 and "decision time (τ)" not in titles
    assert "Decision time has no map" in deaf.figures["maps"].caption
    assert "Third" not in deaf.figures["flips"].caption
    assert len(deaf.figures["kernel"].draw().axes) == 1
    assert empty_panels(deaf) == []
    assert "no cell is shown to have more than 0.1" in deaf.answers[questions.LEEWAY][0]


def test_a_large_map_has_a_scale_and_dots_its_marked_cells():
    cells = pd.MultiIndex.from_product([range(13), range(8)], names=["gain", "noise"])
    cells = cells.to_frame(index=False).assign(quantity="ftle", estimate=0.3)
    figure, (ax,) = style.panels(1)
    marks.heatmap({"cells": cells}, ax, cells, "estimate", "flat", (0, 1))
    marks.outline(ax, cells.eval("found = (gain == 12) & (noise < 2)"), "found", "found")
    assert figure.axes[1].get_ylim() == (0, 1)
    assert ax.lines[0].get_xydata().tolist() == [[12.5, 0.5], [12.5, 1.5]]


def test_one_seed_draws_nothing_that_takes_two():
    results = leeway.train({"kind": "piecewise"}, seeds=1, **TWINS)
    section = target_section(results, figures_in(training_figures))
    assert set(section.figures) == {"fits", "loss", "rounds", "twins", "monte_carlo"}
    assert empty_panels(section) == []
    assert "stuck" not in section.figures["fits"].caption


def test_a_twin_that_was_not_run_differs_from_one_at_0():
    both = leeway.train({"name": "a", "kind": "piecewise"}, seeds=1, **TWINS)
    one = both.isel(dropout=[0]).assign_attrs(settings='{"name": "b"}')
    figure = causes_section([both, one]).figures["causes"].draw()
    without, _, with_dropout, _ = figure.axes
    (zeros,) = (line for line in without.lines if line.get_marker() == "<")
    assert (zeros.get_label(), zeros.get_ydata().round().tolist()) == ("masks", [0, 1])
    assert not without.texts
    assert [(text.get_text(), text.get_position()[1]) for text in with_dropout.texts] == [
        ("not run", 1)
    ]


def test_an_automaton_is_predicted_only_where_every_dropout_beats_the_guess():
    def target(steps, *accuracies):
        accuracy = np.add.outer(accuracies, np.linspace(-0.01, 0.01, 6))
        runs = ("dropout", "seed")
        return xr.Dataset(
            {
                "accuracy": (runs, accuracy),
                "test_loss": ((*runs, "progress"), 1 - accuracy[..., None]),
                "majority_accuracy": 0.6,
            }
            | dict.fromkeys(["stuck", "blew_up"], (runs, accuracy < 0)),
            {"dropout": [0, 0.1], "seed": range(6), "progress": [1]},
            {"settings": json.dumps({"name": str(steps), "rule": 110, "steps": steps})},
        )

    (answer,) = automata_section([target(1, 0.9, 0.9), target(4, 0.9, 0.6)]).answers.values()
    assert answer[0].endswith("for Rule 110, at 1, and not shown at 4.")


def test_a_panel_with_nothing_in_it_is_left_out():
    figure, (drawn, empty) = style.panels(2)
    drawn.plot([0, 1])
    style.guide(empty, 0)
    assert style.fitted(figure, Figures()).axes == [drawn]


def test_an_interval_over_few_pairs_says_so():
    row = pd.Series({"estimate": 2, "low": 1, "high": 3, "pairs": 3})
    assert estimate(row) == "2 [1, 3; only 3 pairs]"
