import numpy as np
import pytest

from leeway.compute.streams import Stream
from leeway.training.runs.prepare import prepare
from leeway.training.targets.automaton import Automaton, run_automaton
from leeway.training.targets.logistic import Logistic
from leeway.training.targets.piecewise import Piecewise


def test_rule_110_from_one_cell_matches_oeis_a071049():
    ring = np.arange(256) == 200
    counts = [run_automaton(ring, 110, steps).sum() for steps in [*range(17), 100]]
    assert counts == [1, 2, 3, 3, 5, 3, 5, 6, 8, 5, 6, 8, 8, 8, 11, 11, 13, 52]


def test_the_background_of_rule_110_returns_after_seven_steps():
    ring = np.array(list("00010011011111"), int)
    assert [steps for steps in range(1, 8) if (run_automaton(ring, 110, steps) == ring).all()] == [
        7
    ]


def test_every_rule_follows_its_digits():
    ring = np.array([0, 0, 0, 1, 0, 1, 1, 1])  # holds every pattern of three
    for rule in range(256):
        wanted = [
            f"{rule:08b}"[7 - int(f"{ring[k - 1]}{ring[k]}{ring[(k + 1) % 8]}", 2)]
            for k in range(8)
        ]
        assert run_automaton(ring, rule, 1).tolist() == list(map(int, wanted))


def test_piecewise_is_zero_on_its_edges():
    y = prepare(Piecewise(kind="piecewise"))["outputs"].values[:, 0]
    assert y[[1000, 1001, 1999, 2000, 5000, 5001]].tolist() == [0, 1, 1, 0, 0, 1]
    assert (len(y), y.sum()) == (6001, 1999)


@pytest.mark.parametrize("source", [{}, {"cells": 8, "rows": 100, "held_out_rows": 28}])
def test_no_held_out_ring_is_trained_on(source):
    source = Automaton(kind="automaton", steps=2, **source)
    data = prepare(source)
    rings = np.concatenate([data["inputs"], data["test_inputs"]])
    assert len(np.unique(rings, axis=0)) == source.rows + source.held_out_rows
    assert (data["test_outputs"] == run_automaton(data["test_inputs"].values > 0, 110, 2)).all()


def test_logistic_is_the_iterated_map_of_standardised_inputs():
    data = prepare(Logistic(kind="logistic", steps=3))
    x = (data["inputs"] * data["input_spread"] + data["input_centre"]).values
    np.testing.assert_allclose(
        data["outputs"], np.sin(8 * np.arcsin(np.sqrt(x.clip(0, 1)))) ** 2, atol=1e-4
    )
    np.testing.assert_allclose([data["inputs"].mean(), data["inputs"].std()], [0, 1], atol=1e-5)


def test_the_rows_come_from_the_same_stream_as_all_other_draws():
    data = prepare(Logistic(kind="logistic", rows=70_000))
    starts = (data["inputs"] * data["input_spread"] + data["input_centre"]).values
    np.testing.assert_allclose(starts, Stream(0, "starts").uniform(70_000, 1), atol=1e-7)
