import numpy as np
import pytest
import torch

import leeway
from leeway.decision.models.rate import random_coupling
from tests.decision.built import BRIEF, Integrator, decide


def visited(step, start, steps):
    states = [torch.tensor(start, dtype=torch.float64)]
    for _ in range(steps):
        states.append(step(states[-1]))
    return torch.stack(states)


def test_a_double_well_has_two_stable_points_and_a_saddle():
    def step(v):
        return v + 0.1 * torch.stack([v[0] - v[0] ** 3, -v[1]])

    states = torch.stack([visited(step, start, 100) for start in ([1.5, 1], [-0.7, -1])])
    found = leeway.fixed_points(step, states)
    np.testing.assert_allclose(found.points, [[-1, 0], [0, 0], [1, 0]], atol=1e-9)
    assert found.unstable.tolist() == [0, 1, 0]
    assert found.slow.points.shape == (0, 2)


def test_the_lorenz_system_has_its_three_points():
    def step(v):
        x, y, z = v
        return v + 0.01 * torch.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z])

    found, wing = leeway.fixed_points(step, visited(step, [1, 1, 20], 2000)[500:].numpy()), 72**0.5
    np.testing.assert_allclose(
        found.points, [[-wing, -wing, 27], [0, 0, 0], [wing, wing, 27]], atol=1e-7
    )
    assert found.unstable.tolist() == [2, 1, 2]


def test_the_ghost_of_a_fixed_point_is_slow_and_not_fixed():
    found = leeway.fixed_points(lambda x: x + 0.1 * (x**2 + 0.01), np.linspace(-1, 1, 50)[:, None])
    assert found.points.shape == (0, 1)
    np.testing.assert_allclose(found.slow.points, [[0]], atol=2e-3)
    np.testing.assert_allclose(found.slow.speeds, [0.001], rtol=1e-3)


@pytest.mark.parametrize("states", [[1.0, 2.0], [[np.nan]], [["a"]]])
def test_states_that_are_no_table_of_numbers_are_refused(states):
    with pytest.raises(leeway.LeewayError, match=r"\(state, unit\)"):
        leeway.fixed_points(torch.tanh, states)


def test_a_networks_points_are_found_for_each_cue():
    class Well(Integrator):
        def step(self, state, inputs, gain):
            """It is bistable under the first cue alone."""
            return state + 0.2 * ((2 * inputs[:, 2:3] - 1) * state - state**3 + inputs[:, :1])

    results = decide(Well(), task="context", trials=126, fixed_points=[{"gain": 1}])
    np.testing.assert_allclose(results["point_state"], [[-1, 0, 1], [0, np.nan, np.nan]], atol=1e-4)
    np.testing.assert_equal(results["point_unstable"].values, [[0, 1, 0], [0, np.nan, np.nan]])
    gaps = results["point_components"].sel(cue=1)[:, 0].diff("point")
    np.testing.assert_allclose(gaps, 1, atol=1e-4)


def test_a_random_networks_origin_has_the_unstable_directions_of_its_matrix():
    cells = [{"gain": 0.5}, {"gain": 1.5, "noise": 0.2}]
    results = leeway.decide({"kind": "random", "units": 12}, fixed_points=cells, **BRIEF).squeeze()
    at_origin = abs(results["point_state"]).max("point_unit") < 1e-3
    assert at_origin.sum("point").values.tolist() == [1, 1]
    modes = np.linalg.eigvals(random_coupling(0, 12))
    wanted = [(abs(0.9 + 0.1 * cell["gain"] * modes) > 1).sum() for cell in cells]
    assert results["point_unstable"].values[at_origin].tolist() == wanted
