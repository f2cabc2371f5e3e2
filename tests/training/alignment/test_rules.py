"""Random programs: whatever the rules propose must hold, before any check can drop it."""

import random

import pytest
import torch
from torch import nn
from torch.nn import functional

from leeway.training.alignment.groups import groups_in, merged, order_after, reordered
from leeway.training.alignment.model import Model
from leeway.training.alignment.tracing import trace
from tests.training.alignment.zoo import Wired


def overwritten(x, y):
    x = x.clone()
    x[:, 2:5] += y[:, 7:10]
    return x


def into_zeros(x, y):
    zeros = torch.zeros(len(x), 2, 6, dtype=x.dtype)
    zeros[:, 0], zeros[:, 1] = x[:, :6], y[:, 6:]
    return zeros.flatten(1)


def cube(x, *shape):
    return x.unflatten(1, shape or (3, 4))


# Each turns two (row, 12) tensors into one.
STEPS = [
    torch.add,
    torch.maximum,
    overwritten,
    into_zeros,
    lambda x, y: x.softmax(1) * y.mean(1, keepdim=True),
    lambda x, y: x * y.max(1, keepdim=True).values,
    lambda x, y: x + y.max(1, keepdim=True).indices,
    lambda x, y: x.sort().values,
    lambda x, y: torch.bmm(cube(x), cube(y).mT @ cube(y), out=torch.empty_like(cube(x))).flatten(1),
    lambda x, y: x.roll(1, 1),
    lambda x, y: cube(x).flip(1).flatten(1),
    lambda x, y: cube(x).cumsum(2).flatten(1),
    lambda x, y: cube(x).mT.flatten(1),
    lambda x, y: cube(x, 2, 6).mT.flatten(1),
    lambda x, y: cube(x, 2, 3, 2).permute(0, 3, 1, 2).flatten(1),
    lambda x, y: (cube(x) * cube(y)[:, :1]).flatten(1),
    lambda x, y: (cube(x) @ cube(y).mT @ cube(x)).flatten(1).tanh(),
    lambda x, y: (x[:, :3, None] * y[:, None, 8:]).flatten(1),
    lambda x, y: torch.cat([x[:, 5:], y[:, :5]], 1),
    lambda x, y: torch.cat([x[:, ::2], y[:, 1::2]], 1),
    lambda x, y: torch.stack([x[:, :6], y[:, 6:]], 2).flatten(1),
    lambda x, y: torch.stack([x, y])[1],
    lambda x, y: torch.cat([x, y]).view(2, -1, 12).sum(0),
    lambda x, y: x[:, 4:8].repeat(1, 3),
    lambda x, y: x[:, :4].repeat_interleave(3, 1),
    lambda x, y: x.unfold(1, 4, 3).flatten(1),
    lambda x, y: x[:, [1, 0, *range(2, 12)]],
    lambda x, y: cube(x)[:, [2, 2, 0]].flatten(1),
    lambda x, y: cube(x)[:, :, [3, 2, 0, 0]].flatten(1),
    lambda x, y: cube(x).index_select(1, torch.tensor([1, 2, 0])).flatten(1),
    lambda x, y: cube(x).gather(2, torch.tensor([1, 0, 3, 3]).expand(len(x), 3, 4)).flatten(1),
    lambda x, y: x * torch.tensor([1, 1, 2]).repeat_interleave(4),
    lambda x, y: (cube(x) * torch.tensor([[1], [2], [3]]).repeat(1, 4)).flatten(1),
    lambda x, y: functional.pad(x[:, :7], (2, 3), value=0.5),
    lambda x, y: functional.pad(x, (-2, 2)),
    lambda x, y: functional.glu(torch.cat([x, y], 1)),
    lambda x, y: functional.group_norm(x, 3),
    lambda x, y: functional.layer_norm(cube(x), [4]).flatten(1),
    lambda x, y: functional.max_pool1d(cube(x), 3, 1, 1).flatten(1),
    lambda x, y: functional.pad(cube(x)[..., :3], (1, 0), "reflect").flatten(1),
    lambda x, y: functional.interpolate(cube(x)[..., :2], scale_factor=2).flatten(1),
    lambda x, y: functional.conv1d(x[..., None], y[0].view(12, 1, 1), groups=12)[..., 0],
]


def program(seed):
    choose = random.Random(seed)
    steps = [STEPS[seed % len(STEPS)], *choose.choices(STEPS, k=seed // len(STEPS))]
    others = [choose.randrange(at + 2) for at in range(len(steps))]

    def wiring(x, first, second, last):
        values = [first(x), second(x)]
        for step, other in zip(steps, others, strict=True):
            values.append(step(values[-1], values[other]))
        return last(values[-1].sin()) + values[0].sin().sum() + values[1].sin().sum()

    torch.manual_seed(seed)
    return Wired(wiring, nn.Linear(3, 12), nn.Linear(3, 12), nn.Linear(12, 2)).double()


@pytest.mark.parametrize("length", [1, 2, 3, 4])
def test_every_proposed_group_keeps_the_outputs(length):
    broken, proposed = [], 0
    for seed in range((length - 1) * len(STEPS), length * len(STEPS)):
        module, x = program(seed), torch.randn(4, 3).double()
        model, state = Model(module), module.state_dict()
        lengths = {(name, d): n for name, each in state.items() for d, n in enumerate(each.shape)}
        for group in map(merged, groups_in(trace(module, x, []).axes)):
            order = order_after([(group, torch.arange(group.size).roll(1).numpy())], lengths)
            proposed += 1
            if model.change(state, reordered(state, order), x) > 1e-12:
                broken.append(seed)
    assert broken == []
    assert proposed > len(STEPS)
