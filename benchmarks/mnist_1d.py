"""Training seeds of MNIST-1D's models (Greydanus and Kobak 2024), beside a loop over seeds."""

import math
from collections.abc import Callable
from functools import cache, partial

import torch
from mnist1d.data import get_dataset_args, make_dataset
from torch import Tensor, nn

import leeway
from benchmarks.timing import Part, Race, Run

_SEEDS, _BATCH, _RATE = 8, 100, 0.01


@cache
def data() -> tuple[Tensor, ...]:
    made = make_dataset(get_dataset_args())
    arrays = [torch.tensor(made[name]) for name in ("x", "y", "x_test", "y_test")]
    return tuple(each.float() if each.is_floating_point() else each for each in arrays)


class MLP(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second, self.last = (
            nn.Linear(40, 100),
            nn.Linear(100, 100),
            nn.Linear(100, 10),
        )

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.first(x).relu()
        return self.last(hidden + self.second(hidden).relu())


def cnn() -> nn.Module:
    steps: list[nn.Module] = [nn.Unflatten(1, (1, 40))]
    for inputs, size in (1, 5), (25, 3), (25, 3):
        steps += [nn.Conv1d(inputs, 25, size, stride=2, padding=1), nn.ReLU()]
    return nn.Sequential(*steps, nn.Flatten(), nn.Linear(125, 10))


def race(name: str, model: Callable[[], nn.Module], rounds: int = 150) -> Race:
    """The loop keeps no checkpoints and measures nothing. Every seed costs it the same."""
    x, y, *_ = data()

    def loop() -> None:
        torch.manual_seed(0)
        module = model()
        adam = torch.optim.Adam(module.parameters(), _RATE)
        for _ in range(rounds):
            for rows in torch.randperm(len(x)).split(_BATCH):
                adam.zero_grad()
                nn.functional.cross_entropy(module(x[rows]), y[rows]).backward()
                adam.step()

    target = {"kind": "function", "call": data, "model": model, "loss": "cross_entropy"}
    settings = {"rounds": rounds, "batch_size": _BATCH, "learning_rate": _RATE, "device": "cpu"}
    own = partial(leeway.train, target, seeds=_SEEDS, compare=False, **settings)
    runs: dict[str, Run | Part] = {"leeway": own, "torch.optim": (loop, 1 / _SEEDS)}
    title = f"train {_SEEDS} seeds of MNIST-1D's {name}, {rounds} rounds"
    return Race(title, "runs", 1, math.inf, lambda: runs, warm_up=partial(own, rounds=1))
