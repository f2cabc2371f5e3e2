import pytest
import torch
from torch.testing import assert_close

from leeway.compute.groups import in_equal_groups
from leeway.decision.measures.lyapunov import by_cholesky, reorthonormalise, reorthonormalise_each


def bases(count):
    return torch.randn(count, 6, 9, generator=torch.Generator().manual_seed(0))


def test_cholesky_agrees_with_reflections_however_unequal_the_lengths():
    given = bases(3) * torch.logspace(-12, 12, 6)[:, None]
    turned, logs, sound = by_cholesky(given)
    assert sound.all()
    for cell, own in enumerate(given):
        wanted, stretches = reorthonormalise(own.double())
        assert_close(logs[cell], stretches.float())
        assert_close((turned[cell] @ wanted.float().T).abs(), torch.eye(6))


class OnGpu(torch.Tensor):
    is_cuda = True


@pytest.mark.parametrize("gap", [1e-6, 0, torch.nan])
def test_a_basis_that_is_nearly_dependent_is_left_to_reflections(gap):
    given = bases(3)
    given[1, 4] = given[1, 2] + gap * given[1, 4]
    assert by_cholesky(given)[2].tolist() == [True, False, True]
    turned = given.clone()
    logs = reorthonormalise_each(turned.as_subclass(OnGpu)).as_subclass(torch.Tensor)
    assert_close((turned[1], logs[1]), reorthonormalise(given[1]), rtol=0, atol=0, equal_nan=True)
    assert_close(logs[::2], by_cholesky(given)[1][::2])


@pytest.mark.parametrize("count", [1, 16, 35])
def test_groups_have_one_size_whatever_the_batch(count):
    sizes = set()

    def doubled(group):
        sizes.add(len(group))
        return (2 * group,)

    assert torch.equal(in_equal_groups(doubled, bases(count))[0], 2 * bases(count))
    assert sizes == {16}
