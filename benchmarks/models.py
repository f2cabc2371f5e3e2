"""Training and comparing users' models on the CPU, beside what researchers use for it."""

import copy
import math
from itertools import combinations

import numpy as np
import torch
from cka import compute_cka
from rebasin import PermutationCoordinateDescent
from torch import nn
from torch.utils.data import DataLoader

import leeway
from benchmarks import mnist_1d
from benchmarks.resnet import resnet20
from benchmarks.timing import Part, Race, Run, rates
from leeway.training.alignment.cka import hidden_cka_gaps
from leeway.training.alignment.model import Model


def print_table(repeats: int) -> None:
    print("\n| Work | Leeway, s | Peer | Peer, s | Ratio |\n" + "|---" * 5 + "|")
    training = mnist_1d.race("MLP", mnist_1d.MLP), mnist_1d.race("CNN", mnist_1d.cnn)
    for race in alignment_race(), cka_race(), *training:
        (_, own), (peer, other) = rates(race, repeats).items()
        ratios = own / other
        print(
            f"| {race.name} | {1 / np.median(own):.3g} | `{peer}` | {1 / np.median(other):.3g}"
            f" | {np.median(ratios):.1f} ({ratios.min():.1f} to {ratios.max():.1f}) |",
            flush=True,
        )


def alignment_race() -> Race:
    """Each finds the groups from the same images, and gives an aligned copy."""
    (a, b), images = _resnets(2), torch.randn(8, 3, 32, 32)

    def rebasin() -> None:
        PermutationCoordinateDescent(a, copy.deepcopy(b), images).rebasin()

    runs: dict[str, Run | Part] = {"leeway": lambda: leeway.align(a, b, images), "rebasin": rebasin}
    return Race("find a ResNet-20's groups, and align", "runs", 1, math.inf, lambda: runs)


def cka_race() -> Race:
    """Each measures the same layers on the same images, which are one batch for the peer."""
    models, images = _resnets(8), torch.randn(128, 3, 32, 32)
    pairs = list(combinations(range(len(models)), 2))
    layers = [name for name, part in models[0].named_modules() if _gives_a_hidden_layer(name, part)]

    def own() -> np.ndarray:
        states = [model.state_dict() for model in models]
        return hidden_cka_gaps(Model(models[0]), states, np.array(pairs), images)

    few = pairs[:4]  # every pair costs the peer the same

    def peer() -> None:
        rows = DataLoader(torch.utils.data.TensorDataset(images), batch_size=len(images))
        for a, b in few:
            compute_cka(models[a], models[b], rows, layers=layers, device="cpu", progress=False)

    runs: dict[str, Run | Part] = {"leeway": own, "pytorch-cka": (peer, len(few) / len(pairs))}
    return Race("CKA of all pairs of 8 ResNet-20s", "runs", 1, math.inf, lambda: runs)


def _resnets(count: int) -> list[nn.Sequential]:
    torch.manual_seed(0)
    return [resnet20().eval() for _ in range(count)]


def _gives_a_hidden_layer(name: str, part: nn.Module) -> bool:
    """The ReLUs, each block but the last, and the pooled features: Leeway's 19 layers."""
    return isinstance(part, nn.ReLU | nn.Flatten) or name in map(str, range(2, 10))
