import copy
from itertools import pairwise, permutations, product

import numpy as np
import pytest
import torch
from torch import nn

import leeway
from leeway.training.pairing import pairs_of

X = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))


def network(hidden, seed, activation=nn.ReLU, **options):
    torch.manual_seed(seed)
    steps = [
        step
        for a, b in pairwise([3, *hidden, 2])
        for step in (nn.Linear(a, b, **options), activation())
    ]
    return nn.Sequential(*steps[:-1]).requires_grad_(False)


def with_order(module, order):
    module = copy.deepcopy(module)
    for (into, out_of), units in zip(pairwise(module[::2]), order, strict=True):
        into.weight[:], into.bias[:] = into.weight[units], into.bias[units]
        out_of.weight[:] = out_of.weight[:, units]
    return module


def flat(module):
    return nn.utils.parameters_to_vector(module.parameters()).double()


@pytest.mark.parametrize(("width", "depth"), list(product([5, 512], [1, 2, 3, 4])))
def test_a_shuffled_copy_is_the_same_network(width, depth):
    a, rng = network([width] * depth, 0), np.random.default_rng(0)
    b = with_order(a, [rng.permutation(width) for _ in range(depth)])
    untouched = flat(b)
    assert leeway.distance(a, b, "raw") > 0.1
    for metric in "aligned", "hungarian", "sorted":
        assert leeway.distance(a, b, metric) == 0
    for metric in "relative", "function", "cka", "barrier":
        assert leeway.distance(a, b, metric, inputs=X, targets=X[:, :2]) < 1e-6
    assert torch.equal(leeway.align(a, b)(X), a(X))
    assert torch.equal(flat(b), untouched)


@pytest.mark.parametrize("hidden", [[4], [3, 4], [3, 2, 3], [1, 3], [2, 1, 3, 3], [6]])
def test_aligned_equals_brute_force(hidden):
    for seed in range(3):
        a, b = network(hidden, seed), network(hidden, seed + 10)
        orders = product(*(map(list, permutations(range(width))) for width in hidden))
        best = min((flat(a) - flat(with_order(b, order))).norm() for order in orders)
        assert leeway.distance(a, b) == pytest.approx(best.item())


@pytest.mark.parametrize("hidden", [[5, 5], [9, 7, 8], [40, 40]])
def test_aligned_is_never_more_than_raw_or_hungarian(hidden):
    for seed in range(8):
        a, b = network(hidden, seed, nn.GELU), network(hidden, seed + 10, nn.GELU)
        raw, hungarian, aligned = (
            leeway.distance(a, b, m) for m in ("raw", "hungarian", "aligned")
        )
        assert aligned <= min(raw, hungarian) + 1e-12
        assert raw == pytest.approx((flat(a) - flat(b)).norm().item())
        assert aligned == pytest.approx(leeway.distance(a, leeway.align(a, b), "raw"))
        torch.testing.assert_close(leeway.align(a, b)(X), b(X))


def test_relative_ignores_the_scale_of_units_and_of_the_whole():
    a, b = network([6, 6], 0), network([6, 6], 1)
    rescaled, factors = copy.deepcopy(a), torch.logspace(-1, 1, 6)
    rescaled[2].weight *= factors[:, None]
    rescaled[2].bias *= factors
    rescaled[4].weight /= factors
    assert leeway.distance(a, rescaled, "aligned") > 1
    assert leeway.distance(a, rescaled, "relative") < 1e-6
    before = leeway.distance(a, b, "relative")
    for parameter in [*a.parameters(), *b.parameters()]:
        parameter *= 3
    assert leeway.distance(a, b, "relative") == pytest.approx(before, rel=1e-5)


@pytest.mark.parametrize(
    ("hidden", "activation", "rescaled"), [(1, nn.ReLU, True), (4, nn.ReLU6, False)]
)
def test_relative_rescales_just_the_units_that_allow_it(hidden, activation, rescaled):
    a = network([hidden], 0, activation)
    b = copy.deepcopy(a)
    b[0].weight *= 2
    b[0].bias *= 2
    b[2].weight /= 2
    assert (leeway.distance(a, b, "relative", X / 10) < 1e-6) == rescaled


def test_metrics_on_behaviour_match_plain_code():
    a, b = (network([8], seed, nn.Tanh, bias=False).append(nn.Sigmoid()) for seed in (0, 1))
    assert leeway.distance(a, b, "function", X) == pytest.approx(
        (a(X) - b(X)).square().mean().sqrt().item(), rel=1e-5
    )

    centring = torch.eye(len(X)) - 1 / len(X)
    k, m = (centring @ net[:2](X) @ net[:2](X).T @ centring for net in (a, b))
    assert leeway.distance(a, b, "cka", X) == pytest.approx(
        1 - ((k * m).sum() / k.norm() / m.norm()).item(), rel=1e-4
    )

    far, between, losses = leeway.align(a, b), copy.deepcopy(a), []
    targets = (a(X) + b(X) + torch.sign(b(X) + a(X) - 1)) / 2
    for along in np.linspace(0, 1, 9):
        nn.utils.vector_to_parameters(
            torch.lerp(flat(a), flat(far), along).float(), between.parameters()
        )
        losses.append((between(X) - targets).square().mean().item())
    rise = max(losses - np.linspace(losses[0], losses[-1], 9))
    assert rise > 1e-4
    assert leeway.distance(a, b, "barrier", X, targets) == pytest.approx(rise, rel=1e-3)


def test_cka_of_dead_layers():
    alive, dead = network([4], 0), network([4], 1)
    dead[0].bias -= 100
    assert leeway.distance(alive, dead, "cka", X) == 1
    assert leeway.distance(dead, dead, "cka", X) == 0


@pytest.mark.parametrize("metric", ["function", "cka", "barrier"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_rows_that_are_not_finite_are_refused(metric, bad):
    a, spoiled = network([4], 0), X.clone()
    spoiled[3, 1] = bad
    with pytest.raises(leeway.LeewayError, match=f"inputs holds {bad} in row 3"):
        leeway.distance(a, a, metric, spoiled, X[:, :2])
    with pytest.raises(leeway.LeewayError, match=f"targets holds {bad} in row 3"):
        leeway.distance(a, a, "barrier", X, spoiled[:, :2])


@pytest.mark.parametrize("rows", [1, 2])
def test_cka_needs_three_rows(rows):
    with pytest.raises(leeway.LeewayError, match="at least 3 rows"):
        leeway.distance(network([4], 0), network([4], 1), "cka", X[:rows])


def test_a_loaded_classifier_is_measured_as_the_study_measures_it():
    x = np.random.default_rng(0).normal(size=(300, 3))
    labels = np.array([3, 7, 12])[x.argmax(1)]
    target = {"kind": "function", "call": lambda: (x[:200], labels[:200], x[200:], labels[200:])}
    settings = {"dropout": [0], "hidden": [3, 3], "learning_rate": 0.03, "max_rounds": 30}
    results = leeway.train(target | {"loss": "cross_entropy"}, seeds=2, **settings)
    study = results["distance"].isel(dropout=0, pair=0, progress=-1).to_series()
    a, b = (leeway.load_network(results, seed) for seed in (0, 1))
    assert study["barrier"] > 0.01
    for metric, wanted in study.items():
        measured = leeway.distance(a, b, metric, x[200:], labels[200:])
        assert measured == pytest.approx(wanted, rel=1e-4)
    for targets in x[200:].argmax(1), np.eye(3)[x[200:].argmax(1)]:
        measured = leeway.distance(leeway.align(b, a), b, "barrier", x[200:], targets)
        assert measured == pytest.approx(study["barrier"], rel=1e-4)
    with pytest.raises(leeway.LeewayError, match="the classes are"):
        leeway.distance(a, b, "barrier", x[200:], labels[200:] + 1)


@pytest.mark.parametrize(
    ("ending", "loss"),
    [([], "cross_entropy"), ([nn.Softmax(1)], None), ([nn.LogSoftmax(-1)], None)],
)
def test_a_users_classifier_is_compared_by_probabilities_and_cross_entropy(ending, loss):
    # Two ways to give the first input's sign, and halfway between them no way at all.
    a, b = network([1], 0, nn.Tanh, bias=False), network([1], 0, nn.Tanh, bias=False)
    a[0].weight[:], a[2].weight[:] = torch.tensor([2, 0, 0]), torch.tensor([[-1], [1]])
    b[0].weight[:], b[2].weight[:] = torch.tensor([-3, 0, 1]), torch.tensor([[4], [-1]])
    labels = (X[:, 0] > 0).long()
    between, losses = copy.deepcopy(a), []
    for along in np.linspace(0, 1, 9):
        weights = torch.lerp(flat(a), flat(leeway.align(a, b)), along)
        nn.utils.vector_to_parameters(weights.float(), between.parameters())
        losses.append(nn.functional.cross_entropy(between(X), labels).item())
    wanted = {
        "function": (a(X).softmax(1) - b(X).softmax(1)).square().mean().sqrt().item(),
        "barrier": max(losses - np.linspace(losses[0], losses[-1], 9)),
    }
    assert wanted["barrier"] > 0.3
    for metric, value in wanted.items():
        ended = (nn.Sequential(*each, *ending) for each in (a, b))
        assert leeway.distance(*ended, metric, X, labels, loss) == pytest.approx(value, rel=1e-3)
    with pytest.raises(leeway.LeewayError, match='pass loss="cross_entropy"'):
        leeway.distance(a, b, "barrier", X, labels)


@pytest.mark.parametrize(
    ("other", "metric", "message"),
    [
        (network([5], 0), "raw", "differ in their widths"),
        (network([4], 0, nn.Tanh), "raw", "differ in their activations"),
        (network([4], 0, lambda: nn.BatchNorm1d(4)), "raw", "1.weight is absent in the first"),
        (network([4], 0), "function", "needs inputs="),
        (network([4], 0), "cosine", "no metric 'cosine'"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, metric, message):
    with pytest.raises(leeway.LeewayError, match=message):
        leeway.distance(network([4], 1), other, metric)


def test_the_study_measures_what_the_python_call_does(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def widest(a, b, inputs):\n    return (a(inputs) - b(inputs)).abs().max()\n"
    )
    metrics = ["raw", "sorted", "hungarian", "aligned", "relative", "function", "cka"]
    results = leeway.train(
        {"kind": "piecewise"},
        seeds=[4, 2, 9],
        dropout=[0],
        max_rounds=10,
        metrics=[*metrics, f"{tmp_path}/mine.py:widest"],
    )
    pair, x = (
        results.isel(pair=1, progress=-1, dropout=0),
        (torch.arange(-3000, 3001) / 1000)[:, None],
    )
    a, b = (
        leeway.load_network(results, pair[seed].item()) for seed in ("first_seed", "second_seed")
    )
    wanted = [
        *(leeway.distance(a, b, metric, x) for metric in metrics),
        (a(x) - b(x)).abs().max().item(),
    ]
    np.testing.assert_allclose(pair["distance"], wanted, rtol=1e-4)
    by_layer = np.linalg.norm(pair["layer_distance"][:4], axis=-1)
    np.testing.assert_allclose(by_layer, pair["distance"][:4], rtol=1e-6)


def test_many_seeds_get_a_balanced_sample_of_pairs():
    assert len(pairs_of(65, 64)) == 65 * 32
    sample = pairs_of(320, 64)
    assert len(np.unique(sample, axis=0)) == len(sample)
    assert (np.bincount(sample.ravel()) == 64).all()


def test_by_default_pairs_grow_no_faster_than_seeds():
    def pairs(seeds):
        settings = {"dropout": [0], "max_rounds": 1, "metrics": ["raw"], "seeds_per_job": 320}
        return leeway.train(
            {"kind": "logistic", "rows": 64, "held_out_rows": 8}, seeds=seeds, **settings
        ).sizes["pair"]

    assert pairs(65) == 65 * 64 / 2
    assert pairs(320) <= 10 * pairs(32)
