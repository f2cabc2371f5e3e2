"""The groups that a recorded pass gives, and matching by them."""

import pytest
import torch

from leeway.training.alignment.groups import groups_in
from leeway.training.alignment.model import Model, relative_change
from leeway.training.alignment.symmetry import Symmetry
from leeway.training.alignment.tracing import trace
from tests.training.alignment.zoo import ZOO, inputs_for, made


@pytest.mark.parametrize("name", ZOO)
def test_the_rules_alone_propose_the_right_groups(name):
    proposed = groups_in(trace(made(name, 0), inputs_for(name), []).axes)
    assert sorted(group.size for heads in proposed for group in heads) == sorted(ZOO[name][2])


@pytest.mark.parametrize("name", ZOO)
def test_a_shuffled_copy_comes_all_the_way_back(name):
    a, b, x = made(name, 0), made(name, 1), inputs_for(name)
    symmetry = Symmetry(Model(b), x)
    assert sorted(symmetry.sizes) == sorted(ZOO[name][2])
    b.load_state_dict(symmetry.shuffled(a.state_dict()))
    assert not all(map(torch.equal, a.parameters(), b.parameters()))
    with torch.no_grad():
        outputs = [(torch.manual_seed(0), each(x))[1] for each in (a, b)]
    assert relative_change(outputs[:1], outputs[1:]) < 1e-5
    back = symmetry.align(a.state_dict(), b.state_dict())
    torch.testing.assert_close(back, dict(a.state_dict()), rtol=0, atol=0)
