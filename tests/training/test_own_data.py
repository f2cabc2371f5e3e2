import numpy as np
import pytest

import leeway
from leeway.jobs.job import Job
from leeway.jobs.tryouts.data import content_of
from leeway.training.runs.prepare import prepare
from leeway.training.targets.function import Function


def test_a_text_output_is_classified(tmp_path):
    points = np.random.default_rng(0).normal(size=(400, 2))
    lines = [f"{a},{b},{'abc'[np.argmax([a, b, -a - b])]}" for a, b in points]
    (tmp_path / "points.csv").write_text("\n".join(["a,b,kind", *lines]))
    target = {
        "kind": "table",
        "path": tmp_path / "points.csv",
        "inputs": ["a", "b"],
        "outputs": ["kind"],
    }
    results = leeway.train(target, seeds=2, dropout=[0])
    assert results["accuracy"].min() > 0.93 > 0.5 > results["majority_accuracy"]
    np.testing.assert_allclose(results["fit"].sum("shown_output"), 1, rtol=1e-5)


def test_sunspots_are_predicted_better_than_by_their_mean(pytestconfig):
    path = pytestconfig.rootpath / "examples" / "sunspots.csv"
    results = leeway.train(
        {"kind": "table", "path": path, "outputs": ["SUNACTIVITY"], "lags": 8}, seeds=3, metrics=[]
    )
    assert (
        np.square(results["fit"] - results["fit_target"]).mean() < 0.4 * results["fit_target"].var()
    )


def test_a_function_target_is_learned():
    x = np.linspace(-1, 1, 500)
    results = leeway.train(
        {"kind": "function", "call": lambda: (x, np.abs(x))}, seeds=1, dropout=[0]
    )
    assert results["test_loss"][0, 0, -1] < 1e-3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: np.ones(9), "must return"),
        (lambda: (np.ones(9), np.ones(8)), "do not match"),
        (lambda: (np.r_[np.ones(8), np.inf], np.arange(9)), r"hold inf at \[8, 0\]"),
        (lambda: (np.random.default_rng().random(9), np.arange(9)), "other numbers each time"),
    ],
)
def test_a_bad_function_is_refused(make, message):
    with pytest.raises(leeway.LeewayError, match=message):
        source = Function(kind="function", call=make)
        content_of(Job("prepare", "", "leeway.training.runs.prepare:prepare", {"source": source}))


def test_a_function_may_bring_its_own_held_out_rows():
    data = prepare(Function(kind="function", call=lambda: (range(9), range(9), [20, 30], [2, 3])))
    assert data["test_inputs"].values.tolist() == [[20], [30]]
