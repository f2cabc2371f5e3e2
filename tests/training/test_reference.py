"""Results against those of independent prototypes, within sampling error."""

import numpy as np
import pytest

import leeway

METRICS = ["raw", "sorted", "aligned", "function"]


@pytest.fixture(scope="module")
def piecewise():
    return leeway.train(
        {"kind": "piecewise"},
        seeds=128,
        metrics=METRICS,
        partners=16,
        masks=0,
        twins=["order", "nudge"],
    )


def test_piecewise_rounds_and_losses(piecewise):
    rounds = piecewise["rounds"].sel(dropout=0).quantile([0.05, 0.5, 0.95])
    np.testing.assert_allclose(rounds, [100, 213, 353], rtol=0.22)
    loss, with_dropout = piecewise["loss"].sel(progress=1)
    # Losses cluster near 0.025 and 0.04, and the median of 128 seeds falls on either.
    assert loss.quantile(0.35) <= 0.026 <= loss.quantile(0.65)
    assert 0.82 <= (loss < 0.05).mean() <= 0.97
    assert 1 <= (loss > 0.1).sum() <= 20
    assert 1.5 <= with_dropout.median() / loss.median() <= 2.6


def test_piecewise_distances(piecewise):
    medians = piecewise["distance"].sel(dropout=0).median("pair")
    np.testing.assert_allclose(medians.sel(progress=0), [8.3, 3.3, 5.7, 4.0], rtol=0.07)
    np.testing.assert_allclose(medians.sel(progress=1), [13.3, 6.2, 9.5, 0.15], rtol=0.15)


def test_piecewise_twins(piecewise):
    final = piecewise["twin_distance"].sel(dropout=0, progress=1)
    np.testing.assert_allclose(
        final.sel(twin="order").median("seed"), [0.12, 0.11, 0.12, 0.027], rtol=0.2
    )
    # A nudge's effect spreads over four orders of magnitude, so its median is only loosely known.
    ratios = final.sel(twin="nudge").median("seed") / [1.5e-4, 1.4e-4, 1.5e-4, 1e-6]
    assert abs(np.log(ratios)).max() < np.log(3)


@pytest.mark.parametrize(("steps", "accuracy"), [(1, 1.0), (2, 0.99), (4, 0.81), (8, 0.54)])
def test_rule_110_is_learned_for_a_few_steps_only(steps, accuracy):
    results = leeway.train(
        {"kind": "automaton", "steps": steps}, seeds=2, dropout=[0], metrics=[], masks=0
    )
    assert results["accuracy"].mean() == pytest.approx(accuracy, abs=0.025)


def test_on_rule_110_a_nudge_grows_to_the_size_of_the_weights():
    settings = {
        "seeds": 1,
        "dropout": [0],
        "metrics": ["raw"],
        "masks": 0,
        "patience": 600,
        "max_rounds": 600,
    }
    results = leeway.train({"kind": "automaton", "steps": 2}, twins=["nudge"], **settings)
    assert results["twin_distance"][..., -1].item() == pytest.approx(43, rel=0.25)
