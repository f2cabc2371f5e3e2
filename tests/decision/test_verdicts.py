"""Each verdict says yes when its effect is there, and at most once in twenty when it is not."""

import numpy as np
import pytest
import xarray as xr
from scipy.stats import binom

import leeway
from leeway.decision.report import hypotheses, questions, verdicts
from leeway.decision.report.section import network_section
from leeway.decision.settings import Scoring
from leeway.report.prose import rows

SEEDS, RUNS = 12, 100
MOST_FALSE = binom.ppf(0.99, RUNS, 0.05)


@pytest.fixture(scope="module")
def deaf():
    """A stable network that is cut off from the evidence, with its real controls."""
    network = {"kind": "random", "units": 4, "input_scale": 0, "task": "context"}
    times = {"settle_time": 5, "chaos_time": 5, "trial_time": 10, "max_lag": 10, "durations": [30]}
    grid = {"seeds": SEEDS, "gains": [0.1, 0.2, 0.3], "noises": [0.1, 0.2], "trials": 504}
    return leeway.decide(network, spectrum_seeds=0, **grid, **times)


def drawn(results, name, draw):
    return results[name].copy(data=draw(results[name].shape))


def answers(results):
    tests = verdicts.with_chaos(hypotheses.level_tests(results))
    cells = results[["flip_probability"]].median("seed").to_dataframe().reset_index()
    cells = cells.assign(quantity="flip_probability", estimate=0.0, low=np.nan, high=np.nan)
    found = {
        "chaotic": verdicts.chaotic(rows(tests, quantity="ftle")),
        "flips": verdicts.flips(results, {"cells": cells}, rows(tests, quantity="flips")),
        "responsive": verdicts.responsive(rows(tests, quantity="responsive")),
    }
    return {name: lines[0].partition(":")[0] for name, lines in found.items()}


def test_the_known_systems_come_out_as_they_were_built(deaf):
    known = deaf.mean("seed")
    exponents = known["known_ftle"]
    assert -0.005 - known["ftle_shortfall"] < exponents.sel(system="integrator") < -0.005
    # One direction grows, so a tangent loses all that it can.
    assert exponents.sel(system="deaf chaotic map") + known["ftle_shortfall"] == pytest.approx(
        0.5, abs=0.04
    )
    assert abs(known["known_mutual_information"].sel(system="deaf chaotic map")) < 0.003


def test_a_deaf_stable_network_gets_no_on_every_question_and_its_controls_pass(deaf):
    found = network_section(deaf, [], Scoring()).answers
    for question in questions.CHAOTIC, questions.FLIPS, questions.INFORMED, questions.RESPONSIVE:
        answer, _, null, positive, *_ = found[question]
        assert answer.startswith("No: "), question
        assert null.startswith("Null control, passed")
        assert positive.startswith("Positive control, passed")


def test_a_cue_that_is_heeded_is_told_from_one_that_is_not(deaf):
    def answer(results):
        return network_section(results, [], Scoring()).answers[questions.SELECTIVE]

    verdict, _, null, positive = answer(deaf)
    assert not verdict.startswith("Yes")
    assert "control, passed" in null and "control, passed" in positive
    assert answer(deaf.assign(cued_slope=deaf["cued_slope"] + 3))[0].startswith("Yes")


def test_a_span_too_short_to_show_chaos_fails_the_control_and_cannot_tell():
    times = {"settle_time": 5, "chaos_time": 2, "trial_time": 2, "max_lag": 2, "durations": [2]}
    grid = {"seeds": 8, "gains": [3], "noises": [0], "trials": 126, "spectrum_seeds": 0}
    chaotic = leeway.decide({"kind": "random", "units": 128}, readout="random", **grid, **times)
    assert (chaotic["ftle"] < 0).all()
    assert set(answers(chaotic).values()) == {"Cannot tell"}
    lines = verdicts.chaotic(
        rows(verdicts.with_chaos(hypotheses.level_tests(chaotic)), quantity="ftle")
    )
    assert lines[3].startswith("Positive control, failed") and "chaos_time" in lines[4]


def test_an_exponent_within_its_shortfall_of_0_rules_out_no_chaos(deaf):
    """Here the control passes, since its own chaos is strong."""

    def answer(exponent):
        rng = np.random.default_rng(4)
        ftle = drawn(deaf, "ftle", lambda shape: rng.normal(exponent, 0.01, shape))
        return answers(deaf.assign(ftle=ftle))["chaotic"]

    shortfall = deaf["ftle_shortfall"].item()
    assert (answer(-0.8 * shortfall), answer(-1.2 * shortfall)) == ("Cannot tell", "No")


def test_five_seeds_cannot_tell(deaf):
    assert set(answers(deaf.isel(seed=range(5))).values()) == {"Cannot tell"}


def test_planted_chaos_flips_and_responsiveness_are_found_only_together(deaf):
    rng, planted = np.random.default_rng(0), deaf.copy(deep=True)
    planted["open_at_tie"][:, 0] = drawn(deaf, "open_at_tie", rng.random)[:, 0] / 5 + 0.5
    planted["responsive"][:, 0] = True
    planted["ftle"][:, 1] = rng.normal(0.1, 0.02, (SEEDS, 2))
    assert answers(planted) == {"chaotic": "Yes", "flips": "No", "responsive": "No"}
    planted["ftle"][:, 0] = planted["ftle"][:, 1].values
    assert set(answers(planted).values()) == {"Yes"}


def test_levels_that_are_just_reached_are_seldom_called_exceeded(deaf):
    """Every cell sits at its test's level. Chaos is not asked for too, which could only help."""
    rng, false = np.random.default_rng(1), dict.fromkeys(hypotheses.LEVELS, 0)
    for _ in range(RUNS):
        at_level = deaf.assign(
            ftle=drawn(deaf, "ftle", lambda shape: 0.03 * rng.standard_t(5, shape)),
            open_at_tie=drawn(deaf, "open_at_tie", lambda s: rng.binomial(84, 0.05, s) / 42),
            responsive=drawn(deaf, "responsive", rng.random) < 0.5,
            cued_slope=drawn(deaf, "cued_slope", lambda shape: rng.normal(1, 0.5, shape)),
            distractor_slope=drawn(deaf, "cued_slope", lambda shape: rng.normal(1, 0.5, shape)),
        )
        tests = hypotheses.of_cells(hypotheses.level_tests(at_level))
        for name in false:
            false[name] += rows(tests, quantity=name)["above"].any()
    assert max(false.values()) <= MOST_FALSE


def test_choices_that_ignore_the_evidence_are_seldom_called_informed(deaf):
    rng, few = np.random.default_rng(2), deaf.isel(seed=range(6), gain=[0])
    false, trials = 0, few["trial_count"].values
    for _ in range(RUNS):
        lean = rng.uniform(0.2, 0.8, (6, 1, 2, 1, 1))
        right = rng.binomial(trials, np.where([True, False], lean, 1 - lean))
        tests = hypotheses.information_tests(
            few.assign(right_count=few["right_count"].copy(data=right))
        )
        false += hypotheses.of_cells(tests)["above"].any()
    assert false <= MOST_FALSE


def test_a_rise_that_mutation_alone_gives_is_not_put_down_to_selection():
    rng = np.random.default_rng(3)
    groups = ["founders", "drift", "descendants", "other drift", "drift without loops"]

    def answer(descendants):
        exponents = rng.normal([-0.4, -0.2, descendants, -0.2, -0.8], 0.05, (SEEDS, 5))
        results = xr.Dataset({"kin_ftle": (("seed", "kin"), exponents)}, {"kin": groups})
        return verdicts.selection(hypotheses.kin_tests(results))[0]

    assert sum(answer(-0.2).startswith("Yes") for _ in range(RUNS)) <= MOST_FALSE
    assert answer(0).startswith("Yes")
    assert answer(-0.4).startswith("No")
