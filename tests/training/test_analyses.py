import numpy as np
import pytest
import torch
from scipy.cluster.hierarchy import fcluster, linkage

import leeway
from leeway.training.measures.shortcuts import control_skills, linear_descent, linear_inputs, skills
from leeway.training.report.tables import behaviours, growth_laws

ROUNDS = np.array([1, 2, 4, 8])


def test_a_straight_course_is_foreseen_and_a_random_one_is_not():
    rng = np.random.default_rng(0)
    start, speed = rng.normal(size=(2, 20, 1, 50))
    course = start + speed * np.array([0, *ROUNDS, 100])[:, None]
    still, line, ridge = skills(course, ROUNDS, np.full(20, 100))
    np.testing.assert_allclose(line, 1)
    assert ridge.min() > 0.999
    assert still[:, 0].mean() < 0.15
    assert abs(skills(rng.normal(size=course.shape), ROUNDS, np.full(20, 100))[2].mean()) < 0.02


def test_ridge_never_sees_the_seed_that_it_predicts():
    course = np.random.default_rng(1).normal(size=(6, 6, 9)).cumsum(1)
    mean = course[1:].mean(0)
    x, y = (
        (course[1:, :3] - mean[:3]).transpose(0, 2, 1).reshape(-1, 3),
        (course[1:, -1] - mean[-1]).ravel(),
    )
    fit = np.linalg.solve(x.T @ x + 1e-4 * np.trace(x.T @ x) / 3 * np.eye(3), x.T @ y)
    miss = course[0, -1] - mean[-1]
    wanted = 1 - np.square(miss - fit @ (course[0, :3] - mean[:3])).sum() / np.square(miss).sum()
    assert skills(course, ROUNDS, np.full(6, 100))[2, 0, 1] == pytest.approx(wanted)


def test_the_linear_control_is_full_batch_descent():
    inputs, start = linear_inputs(40), np.random.default_rng(0).normal(size=(1, 64))
    weights = torch.tensor(start[0], requires_grad=True)
    descent = torch.optim.SGD([weights], 1)
    for _ in range(40):
        descent.zero_grad()
        ((torch.tensor(inputs) @ weights).square().sum() / 2).backward()
        descent.step()
    np.testing.assert_allclose(linear_descent(start, inputs, [40])[0, 0], weights.detach())


def test_only_ridge_foresees_the_linear_control_and_nothing_the_walk():
    walk, linear = np.median(control_skills(list(range(32)), 2 ** np.arange(6), 200), 2)[..., -1]
    assert walk[0] == pytest.approx(32 / 200, abs=0.07)  # the share of it that was seen
    assert walk.max() < 0.3
    assert (linear > 0.9).tolist() == [False, False, True]


def test_remembering_the_start_is_no_skill():
    results = leeway.train(
        {"kind": "piecewise"}, seeds=8, dropout=[0], max_rounds=40, learning_rate=1e-5, metrics=[]
    )
    first = results["shortcut_skill"].sel(predicted="weights", predictor="still", early_round=1)
    assert first.median() < 0.3  # though the weights end almost where they began


def test_growth_laws_tell_a_power_from_an_exponential():
    rounds = 2 ** np.arange(7)
    brief = np.where(rounds < 5, rounds**3, np.nan)
    power, exponential, *unnamed = growth_laws(
        rounds, np.array([rounds**1.5, np.exp(0.1 * rounds), brief, rounds**0.5])
    )
    np.testing.assert_allclose(
        [power[0], power[2], exponential[1], exponential[2]], [1.5, 0, 0.1, 1]
    )
    assert np.isnan(unnamed).all()


@pytest.fixture(scope="module")
def results():
    target = {"kind": "logistic", "rows": 500, "held_out_rows": 60, "hidden": [8], "steps": 1}
    return leeway.train(
        target, seeds=6, dropout=[0.25], max_rounds=30, masks=4000, metrics=["function"]
    )


def test_behaviours_are_clusters_by_function_distance(results):
    tree = linkage(results["distance"][0, 0, :, -1], "complete")
    for _, row in behaviours(results).iterrows():
        assert fcluster(tree, row["threshold"] + 1e-6, "distance").max() == row["behaviours"]


def test_monte_carlo_dropout_matches_its_exact_moments(results):
    """With one hidden layer the mean is the plain output, and the variance is a sum over units."""
    x = torch.tensor(
        ((results["x"] - results["input_centre"]) / results["input_spread"]).values
    ).float()
    modules = [leeway.load_network(results, seed).requires_grad_(False) for seed in range(6)]
    within = [(net[:2](x) * net[2].weight).square().sum(1).mean() * 0.25 / 0.75 for net in modules]
    np.testing.assert_allclose(results["variance_within"][0], within, rtol=0.1)
    between = torch.stack([net(x) for net in modules]).var(0).mean()
    assert results["variance_between"].mean().item() == pytest.approx(between.item(), rel=0.1)
    band, target = results["dropout_band"][0], results["fit_target"]
    inside = (band.sel(edge="low") <= target) & (target <= band.sel(edge="high"))
    np.testing.assert_allclose(
        inside.mean(["example", "shown_output"]), results["band_coverage"][0], atol=0.02
    )
