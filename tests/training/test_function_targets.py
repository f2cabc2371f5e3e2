"""A function's outputs: of any scale, and as classes or amounts."""

import numpy as np
import pandas as pd
import pytest
import torch

import leeway
from leeway.training.runs.prepare import prepare
from leeway.training.targets.function import Function

X = np.linspace(-1, 1, 300)
THIRDS = np.digitize(X, [-0.4, 0.3])
WORDS = np.array(["low", "middle", "high"])[THIRDS]
ONE_RUN = {"seeds": 1, "dropout": [0], "metrics": [], "masks": 0}


def prepared(outputs, **settings):
    return prepare(Function(kind="function", call=lambda: (X, outputs), **settings))


def unexplained(outputs):
    """The rounds taken, and each output's share of variance that the loaded network misses."""
    results = leeway.train({"kind": "function", "call": lambda: (X, outputs)}, **ONE_RUN)
    answers = leeway.load_network(results, 0)(torch.tensor(X[:, None]).float()).detach().numpy()
    answers = results["output_centre"].values + results["output_spread"].values * answers
    truth = outputs.reshape(answers.shape)
    return results["rounds"].item(), np.square(answers - truth).mean(0) / truth.var(0)


@pytest.mark.parametrize(("scale", "offset"), [(0.01, 0), (1000, 0), (1, 1000), (1e-12, 0)])
def test_convergence_ignores_the_outputs_scale(scale, offset):
    rounds, share = unexplained(np.sin(4 * X))
    other_rounds, other_share = unexplained(offset + scale * np.sin(4 * X))
    assert share < 0.01
    assert other_rounds == rounds
    assert other_share == pytest.approx(share, rel=0.01)


def test_a_small_output_is_fitted_beside_a_large_one():
    assert (unexplained(np.column_stack([1e-3 * np.sin(4 * X), 1e3 * X**2]))[1] < 0.01).all()


def test_text_is_classified():
    results = leeway.train({"kind": "function", "call": lambda: (X, list(WORDS))}, **ONE_RUN)
    assert results["accuracy"].item() > 0.95
    logits = leeway.load_network(results, 0)(torch.tensor([[-0.9], [0], [0.9]]))
    assert results["output"].values[logits.argmax(1)].tolist() == ["low", "middle", "high"]


@pytest.mark.parametrize(
    ("outputs", "names"),
    [
        (pd.Series(WORDS), ["high", "low", "middle"]),
        (WORDS.astype(bytes), ["high", "low", "middle"]),
        (THIRDS.astype(str), ["0", "1", "2"]),
        (pd.Categorical(5 * THIRDS), ["0", "5", "10"]),
        (X > 0, ["False", "True"]),
        (pd.array(X > 0, "boolean"), ["False", "True"]),
    ],
)
def test_what_can_only_be_labels_needs_no_setting(outputs, names):
    data = prepared(outputs)
    assert (data.attrs["form"], data["output"].values.tolist()) == ("classes", names)
    assert (data["outputs"].sum("output") == 1).all()


@pytest.mark.parametrize(
    "outputs",
    [THIRDS, 1.0 * THIRDS, torch.tensor(THIRDS), pd.array(THIRDS, "Int64"), np.eye(3)[THIRDS]],
)
def test_whole_numbers_ask_for_the_loss_and_either_answer_works(outputs):
    with pytest.raises(leeway.LeewayError, match=r"loss: cross_entropy.*loss: squared_error"):
        prepared(outputs)
    classes = prepared(outputs, loss="cross_entropy")
    assert classes["output"].values.tolist() == ["0", "1", "2"]
    np.testing.assert_array_equal(
        classes["outputs"].argmax("output"), np.digitize(classes["inputs"][:, 0], [-0.4, 0.3])
    )
    amounts = prepared(outputs, loss="squared_error")
    assert amounts.attrs["form"] == "values"
    np.testing.assert_allclose(amounts["outputs"].std("row"), 1, rtol=1e-5)


@pytest.mark.parametrize("outputs", [np.arange(300), (1e3 * X**3).round(), THIRDS / 2])
def test_what_cannot_be_labels_is_fitted_as_amounts(outputs):
    assert prepared(outputs).attrs["form"] == "values"


@pytest.mark.parametrize(
    ("outputs", "loss", "message"),
    [
        (X, "cross_entropy", "cannot be classified"),
        (np.arange(300), "cross_entropy", "300 classes"),
        (WORDS, "squared_error", "not an array of numbers"),
        (X.round(1).astype(str), None, "numbers written as text"),
        ([*WORDS[:-1], np.nan], None, r"nan at \[299, 0\]"),
        ([None, *WORDS[1:]], None, r"nan at \[0, 0\]"),
        (["same"] * 300, None, "nothing to learn"),
    ],
)
def test_outputs_that_do_not_suit_the_loss_are_refused(outputs, loss, message):
    with pytest.raises(leeway.LeewayError, match=message):
        prepared(outputs, loss=loss)
