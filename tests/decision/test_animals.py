"""Tables of real trials beside a network's, and the figures of everything optional."""

import numpy as np
import pandas as pd
import pytest

import leeway
from leeway.decision.animals import Animals, prepare
from leeway.decision.report import animals, figures
from leeway.decision.report.section import network_section
from leeway.decision.settings import Scoring
from leeway.report.plan import figures_in
from tests.decision.built import BRIEF, Integrator, decide


def test_the_monkeys_have_their_published_accuracies_and_times(outside_data):
    columns = {"coherence": "coh", "choice": "trgchoice", "plus": 1, "correct": "correct"}
    table = {"path": outside_data / "roitman_rts.csv", "reaction_time": "rt", "animal": "monkey"}
    results = decide(Integrator(), animals=table | columns)
    both, first = results.isel(animal=0), results.sel(animal="1")
    np.testing.assert_allclose(
        both["animal_accuracy"], [0.5, 0.642, 0.777, 0.941, 0.995, 1], atol=6e-4
    )
    times = 1000 * both["animal_reaction_time"].sel(outcome="right")
    np.testing.assert_allclose(times, [828, 806, 758, 675, 542, 423], atol=0.6)
    assert first["animal_slope"] == pytest.approx(18.84, abs=0.01)
    assert first["animal_bias"] == pytest.approx(-0.075, abs=0.001)


def test_a_networks_own_trials_as_a_table_give_back_its_fit_and_a_known_clock(tmp_path):
    entry = {"kind": "module", "call": lambda seed: Integrator(), "task": "context"}
    settings = BRIEF | {"keep_trials": 504, "fixed_points": [{"gain": 1}]}
    kept = leeway.decide(entry, **settings).squeeze()
    trials = {"coherence": 100 * kept["trial_coherence"].astype(float).round(4)}
    trials["choice"] = np.where(kept["trial_choice"] > 0, "R", "L")
    pd.DataFrame(trials | {"rt": 300 + 20 * kept["trial_reaction_time"]}).to_csv(tmp_path / "a.csv")
    table = {"path": tmp_path / "a.csv", "percent": True, "plus": "R", "reaction_time": "rt"}
    results = leeway.decide(entry, animals=table, **settings)
    np.testing.assert_allclose(results["animal_slope"], kept["slope"], rtol=1e-5)
    np.testing.assert_allclose(results["animal_accuracy"][0], kept["accuracy"])

    section = network_section(results, figures_in(figures), Scoring())
    np.testing.assert_allclose(animals.clock(section.tables), [20, 300], rtol=0.2)
    drawn = {name: figure.draw() for name, figure in section.figures.items()}
    assert {"animals", "fixed_points", "single_trials", "selectivity", "kernel"} <= {*drawn}
    network, theirs = drawn["animals"].axes[0].lines
    np.testing.assert_allclose(network.get_xydata(), theirs.get_xydata())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0.5,1\n0.2,0\n", "true sides are unknown"),
        ("50,1\n-20,0\n", "percent: true"),
        ("0.5,1\n-0.2,2\n", "set `plus`"),
        ("0.5,1\n-0.2,-1\n0.1,0\n", "should take two values"),
    ],
)
def test_a_table_that_would_be_misread_is_refused(rows, message, tmp_path):
    (tmp_path / "a.csv").write_text("coherence,choice\n" + rows)
    with pytest.raises(leeway.LeewayError, match=message):
        prepare(Animals(path=tmp_path / "a.csv"))


def test_a_plus_that_the_column_of_right_choices_contradicts_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("coherence,choice,ok\n0.5,R,1\n-0.5,L,1\n-0.5,R,0\n")
    table = {"path": tmp_path / "a.csv", "correct": "ok"}
    assert prepare(Animals(plus="R", **table))["animal_right_count"].sum() == 2
    with pytest.raises(leeway.LeewayError, match="set `plus`"):
        prepare(Animals(plus="L", **table))


def test_choices_may_be_saved_with_a_decimal_comma(tmp_path):
    (tmp_path / "a.csv").write_text("coherence;choice\n0,5;1,0\n-0,5;0,0\n-0,5;1,0\n")
    found = prepare(Animals(path=tmp_path / "a.csv")).squeeze()
    assert found["animal_right_count"].values.tolist() == [1, 1]


def test_rows_without_a_choice_are_counted_and_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("coherence,choice\n0.5,1\n-0.5,\n-0.5,1\n-0.5,0\n")
    found = prepare(Animals(path=tmp_path / "a.csv")).squeeze()
    assert found["animal_rows_left_out"] == 1
    assert found["animal_trial_count"].values.tolist() == [1, 2]
    assert found["animal_right_count"].values.tolist() == [1, 1]
