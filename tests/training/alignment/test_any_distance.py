"""`leeway.distance` between modules that are not perceptrons."""

import copy

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn.functional import cross_entropy, l1_loss
from torch.nn.utils import parameters_to_vector, prune

import leeway
from tests.training.alignment.zoo import Wired, around, inputs_for, made, skip, step

NORMED = "batch norm and flatten"
X = inputs_for("perceptron", 50)
INVARIANT = "aligned hungarian sorted relative function cka barrier disagreement error_barrier"


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize("name", [NORMED, "bidirectional LSTM", "transformer encoder", "pruned"])
def test_a_shuffled_copy_is_at_no_distance(name):
    a, b, x = made(name, 0), made(name, 1), inputs_for(name)
    b.load_state_dict(leeway.permutations(a, x).shuffled(a.state_dict()))
    assert leeway.distance(a, b, "raw") > 1
    for metric in INVARIANT.split():
        assert leeway.distance(a, b, metric, x, torch.arange(12) % 2, "cross_entropy") < 1e-6


def test_raw_counts_parameters_once_and_no_buffers():
    for name in NORMED, "shared matrix":
        a, b = made(name, 0), made(name, 1)
        first, second = (parameters_to_vector(each.parameters()) for each in (a, b))
        assert leeway.distance(a, b, "raw") == pytest.approx((first - second).norm().item())


@pytest.mark.parametrize("name", ["skip", "weight norm", "pruned", "GRU"])
def test_aligned_is_raw_after_aligning(name):
    a, b, x = made(name, 0), made(name, 1), inputs_for(name)
    after = leeway.distance(a, leeway.align(a, b, x), "raw")
    assert leeway.distance(a, b, "aligned", x) == pytest.approx(after)
    assert after < 0.99 * leeway.distance(a, b, "raw")
    wanted = (a(x) - b(x)).square().mean().sqrt().item()
    assert leeway.distance(a, b, "function", x) == pytest.approx(wanted, rel=1e-5)


def plain_barrier(a, b, x, score):
    far, between, curve = leeway.align(a, b, x), copy.deepcopy(a), []
    for share in np.linspace(0, 1, 9):
        for own, *ends in zip(*(each.parameters() for each in (between, a, far)), strict=True):
            own.copy_(torch.lerp(*ends, share))
        torch.optim.swa_utils.update_bn([x], between)
        curve.append(score(between(x)).item())
    return max(curve - np.linspace(curve[0], curve[-1], 9))


def trained(name, seed, x, loss):
    module = made(name, seed).train()
    optimizer = torch.optim.Adam(module.parameters(), 0.03)
    with torch.enable_grad():
        for _ in range(30):
            optimizer.zero_grad()
            loss(module(x)).backward()
            optimizer.step()
    return module.eval()


def test_classifiers_with_batch_norm_match_plain_code():
    x, labels = inputs_for(NORMED, 60), torch.arange(60) % 3
    scores = {
        "barrier": lambda outputs: cross_entropy(outputs, labels),
        "error_barrier": lambda outputs: (outputs.argmax(1) != labels).double().mean(),
    }
    a, b = (trained(NORMED, seed, x, scores["barrier"]) for seed in (0, 1))
    for metric, score in scores.items():
        wanted = plain_barrier(a, b, x, score)
        assert wanted > 0.05
        measured = leeway.distance(a, b, metric, x.numpy(), labels.tolist(), "cross_entropy")
        assert measured == pytest.approx(wanted, rel=1e-4)
    assert leeway.distance(a, b, "error_barrier", x, labels) == measured
    unseen = x.flip(2)
    differing = (a(unseen).argmax(1) != b(unseen).argmax(1)).double().mean().item()
    assert leeway.distance(a, b, "disagreement", unseen) == pytest.approx(differing) != 0


def test_the_targets_tell_where_a_sequences_classes_are():
    name = "attention packed by role"
    x = inputs_for(name)
    targets = x.roll(-1, 1).index_fill(1, torch.tensor(4), -100)

    def loss(outputs):
        return cross_entropy(outputs.mT, targets)

    a, b = (trained(name, seed, x, loss) for seed in (0, 1))
    measured = leeway.distance(a, b, "barrier", x, targets, "cross_entropy")
    assert measured == pytest.approx(plain_barrier(a, b, x, loss), rel=1e-4) != 0
    with pytest.raises(leeway.LeewayError, match="which dimension holds the classes"):
        leeway.distance(a, b, "disagreement", x)


def test_a_loss_of_ones_own():
    targets = (3 * X[:, :2]).sin()
    a, b = (trained("skip", seed, X, lambda outputs: l1_loss(outputs, targets)) for seed in (0, 1))
    wanted = plain_barrier(a, b, X, lambda outputs: l1_loss(outputs, targets))
    assert leeway.distance(a, b, "barrier", X, targets, l1_loss) == pytest.approx(wanted, 1e-4) != 0


def test_one_output_is_a_guess_only_when_told():
    a, b = (nn.Sequential(nn.Linear(3, 1), nn.Sigmoid()) for _ in range(2))
    wanted = ((a(X) > 0.5) != (b(X) > 0.5)).double().mean().item()
    assert leeway.distance(a, b, "disagreement", X, loss="squared_error") == wanted > 0
    with pytest.raises(leeway.LeewayError, match="Classes need an output each"):
        leeway.distance(a, b, "disagreement", X)


def test_a_pruned_network_is_measured_by_the_weights_that_it_uses_now():
    def measured(a, b):
        return [leeway.distance(a, b, m, X, X[:, :2]) for m in ("raw", "aligned", "cka", "barrier")]

    a, b = around(), around()
    prune.l1_unstructured(b[0], "weight", 0.5)
    b[0].weight_orig *= 3  # as a step of training leaves it, before the next forward pass
    pruned = measured(a, b), measured(b, a)
    prune.remove(b[0], "weight")
    np.testing.assert_allclose(pruned, (measured(a, b), measured(b, a)), atol=1e-6)


def test_perceptrons_may_differ_in_dropout_and_nesting():
    a = around()
    assert leeway.distance(a, nn.Sequential(a[:2], nn.Dropout(), a[2])) == 0


def test_modules_that_differ_in_more_than_their_state_are_refused():
    def make():
        projection = torch.randn(3, 3)
        return nn.Sequential(step(lambda x: x @ projection), skip(nn.Linear(3, 3)))

    with pytest.raises(leeway.LeewayError, match="not in their state_dict"):
        leeway.distance(make(), make(), "function", X)


def test_only_metrics_that_align_need_every_parameter_used():
    a, b = (Wired(lambda x, used, _: used(x), around(), nn.Linear(2, 2)) for _ in range(2))
    assert leeway.distance(a, b, "function", X) > 0
    with pytest.raises(leeway.LeewayError, match="do not depend on"):
        leeway.distance(a, b, "aligned", X)
    with pytest.raises(leeway.LeewayError, match="needs inputs="):
        leeway.distance(a, b, "aligned")


def normed():
    return nn.Sequential(
        *(nn.Conv1d(1, 4, 3), nn.BatchNorm1d(4), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(16, 7), nn.ReLU(), nn.Linear(7, 3)),
    )


@torch.enable_grad()
def test_the_study_measures_a_model_of_ones_own_as_the_call_does():
    x = np.random.default_rng(0).normal(size=(200, 1, 6)).astype(np.float32)
    labels = x[:, 0, :3].argmax(1)
    target = {"kind": "function", "call": lambda: (x[:120], labels[:120], x[120:], labels[120:])}
    settings = {"model": normed, "loss": "cross_entropy", "rounds": 15, "learning_rate": 0.03}
    metrics = ["raw", *INVARIANT.split()]
    results = leeway.train(target | settings, seeds=2, dropout=[0], metrics=metrics)
    study = results["distance"].isel(dropout=0, pair=0, progress=-1).to_series()
    a, b = (leeway.load_network(results, seed) for seed in (0, 1))
    assert (study > 0).all()
    for metric in metrics:
        measured = leeway.distance(a, b, metric, x[120:], labels[120:], training_inputs=x[:120])
        assert measured == pytest.approx(study[metric], rel=1e-4), metric


@pytest.mark.parametrize("metric", ["aligned", "cka"])
def test_inference_mode_changes_nothing(metric):
    a, b, x = made(NORMED, 0), made(NORMED, 1), inputs_for(NORMED)
    wanted = leeway.distance(a, b, metric, x)
    with torch.inference_mode():
        assert leeway.distance(made(NORMED, 0), b, metric, x.clone()) == wanted


@pytest.mark.parametrize(
    ("make", "arguments", "message"),
    [
        (around, ("function", X[0]), r"should be \(rows, 3\)"),
        (around, ("error_barrier", X, [True] * 49), "50 inputs but 49 targets"),
        (around, ("barrier", X, X[:, :2], nn.MSELoss(reduction="none")), "must give one number"),
        (around, ("barrier", X, X[:, :2], "hinge"), "or a function, not 'hinge'"),
        (lambda: nn.Linear(3, 2), ("cka", X), "no hidden layer"),
        (lambda: nn.Sequential(around(), step(torch.t)), ("function", X), "rows first"),
    ],
)
def test_bad_arguments_are_refused(make, arguments, message):
    with pytest.raises(leeway.LeewayError, match=message):
        leeway.distance(make(), make(), *arguments)
