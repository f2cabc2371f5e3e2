"""What the sections on sweeps and contrasts draw and say, read back from made-up results."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from leeway.report.plan import figures_in
from leeway.report.prose import rows
from leeway.report.settings import Figures
from leeway.sweeps import figures
from leeway.sweeps.measures import SHARE, Measure, Measured
from leeway.sweeps.sections import contrast_section, sweep_section
from leeway.sweeps.stacking import stack

SPREAD = np.array([-3, -2, -1, -0.5, 0.5, 1, 2, 3]) / 10  # over eight seeds, about 0


class MainMeasures:
    @staticmethod
    def load():
        return lambda results: Measured(
            "Decision", {"time": Measure(results["time"], "time", infinite="never")}, {"gain": 1}
        )


def results(*at_each_gain, name="a", device="CPU"):
    seeds = range(len(at_each_gain[0]))
    time = xr.DataArray(np.array(at_each_gain), {"gain": [1.0, 2.0], "seed": seeds})
    return xr.Dataset(
        {"time": time}, attrs={"settings": json.dumps({"name": name}), "device": device}
    )


def swept(points, **labels):
    return sweep_section(stack(points, list(labels.items())), figures_in(figures), MainMeasures)


def line(ax, label):
    return next(each for each in ax.lines if each.get_label() == label)


def ticks(axis):
    return [text.get_text() for text in axis.get_ticklabels()]


def test_a_sweep_draws_medians_and_intervals_in_order_of_the_key():
    never = np.r_[[1, 1, 1], [np.inf] * 5]
    points = [results(30 + SPREAD, never), results(10 + SPREAD, 20 + SPREAD)]
    section = swept(points, units=[256, 64])
    assert list(section.figures) == ["sweep"]
    figure = section.figures["sweep"].draw()
    (ax,) = figure.axes
    assert (ticks(ax.xaxis), ax.get_xlabel(), ax.get_ylabel()) == (["64", "256"], "units", "time")
    assert line(ax, "gain 1").get_ydata().tolist() == [10, 30]
    assert line(ax, "gain 2").get_ydata().tolist() == [20, np.inf]
    bars = [[segment[:, 1] for segment in each.get_segments()] for each in ax.collections]
    top = ax.get_ylim()[1]
    np.testing.assert_allclose(bars, [[[9.7, 10.3], [29.7, 30.3]], [[19.7, 20.3], [1, top]]])
    (arrow,) = (each for each in ax.lines if each.get_marker() == "^")
    assert (round(arrow.get_xdata()[0]), arrow.get_ydata()[0]) == (1, top)
    assert [text.get_text() for text in figure.legends[0].texts] == ["gain 1", "gain 2", "never"]
    assert section.answers["What changes with units?"] == [
        "Some points have intervals that lie apart in time, at gain 1.",
        "median time: 30 [29.7, 30.3] at units 256; 10 [9.7, 10.3] at units 64",
    ]


def test_a_sweep_of_few_seeds_claims_no_difference():
    section = swept([results([1, 1], [1, 1]), results([2, 2], [2, 2])], units=[1, 2])
    assert section.answers["What changes with units?"][0].startswith("It takes 6 seeds")


def test_two_keys_draw_a_heatmap_at_the_typical_cell():
    points = [results(value + SPREAD, SPREAD) for value in (1, 2, 3, 4, np.nan, np.inf)]
    section = swept(points, hidden=["8-8", "4-4", "$a$"], rate=[0.1, 0.01])
    (ax,) = section.figures["sweep_map"].draw().axes
    assert (ticks(ax.xaxis), ticks(ax.yaxis)) == (["8-8", "4-4", r"\$a\$"], ["0.01", "0.1"])
    assert ax.images[0].get_array().tolist() == [[2, 4, None], [1, 3, None]]
    written = {text.get_position(): text.get_text() for text in ax.texts}
    assert written == {(0, 0): "2", (1, 0): "4", (2, 0): "∞", (0, 1): "1", (1, 1): "3"}
    assert ax.get_title() == "time\ngain 1"
    assert ax.images[0].get_clim() == (0, 4)


def test_a_contrast_fills_the_points_that_differ_and_says_so():
    own, other = results(SPREAD, 5 + 2 * SPREAD), results(0 * SPREAD, SPREAD, name="b")
    section = contrast_section(own, other, figures_in(figures), MainMeasures)
    (ax,) = section.figures["contrast"].draw().axes
    hollow, filled = ax.lines[:2]
    assert hollow.get_markerfacecolor() == "white"
    np.testing.assert_allclose(hollow.get_xydata(), [[0, 0], [1, 5]], atol=1e-12)
    np.testing.assert_allclose(filled.get_xydata(), [[1, 5]])
    table = section.tables["contrast"]
    bars = [segment[:, 1] for segment in ax.collections[0].get_segments()]
    np.testing.assert_allclose(bars, table[["low", "high"]])
    assert rows(table, gain=2)[["mean", "other_mean"]].values[0] == pytest.approx([5, 0])
    verdict, count, null, positive, detail = section.answers["Does a differ from b?"]
    assert verdict == "Yes: it differs in time."
    assert count.startswith("1 of 2 comparisons differ")
    assert null.startswith("Null control, passed")
    assert positive.startswith("Positive control, failed")  # eight seeds are too few for it
    assert "at gain 2, a difference of 5 [" in detail
    assert detail.endswith("higher in 1 and lower in 0 of 2 cells")


@pytest.mark.parametrize(
    ("seeds", "shift", "answer"),
    [(6, 1.2, "Cannot"), (6, 0, "Cannot"), (32, 1.2, "Yes"), (32, 0, "No")],
)
def test_a_contrast_says_no_only_where_it_could_have_said_yes(seeds, shift, answer):
    spread = np.linspace(-1, 1, seeds) / np.linspace(-1, 1, seeds).std()
    own, other = results(0 * spread, shift + spread), results(0 * spread, 0 * spread, name="b")
    lines = contrast_section(own, other, [], MainMeasures).answers["Does a differ from b?"]
    assert lines[0].startswith(answer)
    assert lines[3].startswith("Positive control, passed") == (seeds == 32)


class BoundedMeasures:
    @staticmethod
    def load():
        def measuring(results):
            share = Measure(results["time"], "share", by_mean=True, limits=SHARE)
            measures = {"share": share, "lost": Measure(np.nan * results["time"], "lost")}
            return Measured("Decision", measures, {"gain": 1})

        return measuring


def open_ends(ax):
    heads = [each for each in ax.lines if each.get_marker() in ("v", "^")]
    return [(each.get_marker(), y) for each in heads for y in each.get_ydata()]


def test_an_interval_ends_open_at_what_is_possible_and_no_panel_is_empty():
    coarse, fine = np.r_[np.zeros(5), 1], 0.5 + SPREAD[:6] / 100
    own, other = results(coarse, fine), results(0 * fine, 0 * fine, name="b")
    contrast = contrast_section(own, other, figures_in(figures), BoundedMeasures)
    points = stack([own, results(fine, fine)], [["units", [1, 2]]])
    sweep = sweep_section(points, figures_in(figures), BoundedMeasures)
    for section, name, end in (contrast, "contrast", ("^", 1)), (sweep, "sweep", ("v", 0)):
        (ax,) = section.figures[name].draw().axes
        assert open_ends(ax) == [end]
        assert section.tables[name][["low", "high"]].abs().max(axis=None) <= 1
        assert "not drawn: lost." in section.figures[name].caption


def test_a_contrast_names_the_seeds_that_it_leaves_out():
    own = results(SPREAD, np.where(SPREAD < -0.05, np.inf, SPREAD))
    section = contrast_section(own, results(SPREAD, SPREAD, name="b"), [], MainMeasures)
    assert str(section.flags[0]).endswith("difference in time: seeds 0 to 2 at gain 2.")
    assert section.tables["flags"].to_numpy().tolist() == [["left out of time", 2, 3, "0 1 2"]]


def test_a_contrast_without_results_has_a_flag_and_no_figure():
    gone = results(np.nan * SPREAD, np.nan * SPREAD)
    other = results(SPREAD, SPREAD, name="b", device="GPU")
    section = contrast_section(gone, other, figures_in(figures), MainMeasures)
    assert not section.figures
    assert section.answers["Does a differ from b?"][0].startswith("Cannot tell")
    assert str(section.flags[0]) == (
        "16 of 16 runs are left out of the difference in time: every seed in every cell."
    )
    assert "different devices: CPU; GPU" in section.flags[2]


def test_a_label_is_no_formula_in_a_spreadsheet_and_mixed_devices_are_flagged(tmp_path):
    points = [results(SPREAD - 1, SPREAD, device=device) for device in ("CPU", "GPU")]
    section = swept(points, column=["=1+1", "plain"])
    assert "different devices: CPU; GPU" in section.flags[0]
    section.figures.clear()
    (path,) = section.write(tmp_path, "decision/a", Figures())["products"]
    table = pd.read_csv(tmp_path / path)
    assert table["swept_column"].unique().tolist() == ["'=1+1", "plain"]
    assert table["estimate"][0] == -1
