"""Modules of many kinds, each with the shape of a row and the sizes of its groups."""

from functools import partial

import torch
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations, prune

from benchmarks.resnet import resnet20


class Wired(nn.Module):
    """Parts, and a function of the inputs and those parts."""

    def __init__(self, wiring, *parts):
        super().__init__()
        self.wiring, self.parts = wiring, nn.ModuleList(parts)

    def forward(self, x):
        return self.wiring(x, *self.parts)


def step(function):
    return Wired(lambda x: function(x))


def skip(*parts):
    return Wired(lambda x, branch: x + branch(x), nn.Sequential(*parts))


def around(*middle, width=8):
    return nn.Sequential(nn.Linear(3, width), nn.Tanh(), *middle, nn.Linear(width, 2))


def shared_matrix():
    module = around(nn.Linear(8, 8), nn.Tanh(), nn.Linear(8, 8))
    module[4].weight = module[2].weight
    return module


def hooked():
    module = around(nn.Linear(8, 8))
    module[2].register_forward_hook(lambda layer, inputs, outputs: outputs * inputs[0])
    return module


def reparametrised(change):
    module = around(nn.Linear(8, 8), nn.ReLU())
    for layer in module[::2]:
        change(layer)
    return module


def images(*middle, width=8):
    ending = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(width, 3)
    return nn.Sequential(nn.Conv2d(3, 8, 3), nn.ReLU(), *middle, *ending)


def batch_norm_and_flatten():
    return nn.Sequential(
        *(nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.ReLU(inplace=True), nn.MaxPool2d(2, 1)),
        *(nn.Conv2d(6, 7, 3), nn.BatchNorm2d(7), nn.ReLU(), nn.Flatten()),
        *(nn.Linear(63, 9), nn.Dropout(), nn.ReLU(), nn.Linear(9, 3)),
    )


def dense():
    def grow(inputs, outputs):
        return Wired(lambda x, f: torch.cat([x, f(x).relu()], 1), nn.Conv2d(inputs, outputs, 1))

    return images(grow(8, 4), nn.BatchNorm2d(12), grow(12, 5), width=17)


def padded_shortcut():
    def block(x, branch):
        return branch(x) + functional.pad(x[:, :, ::2, ::2], (0, 0, 0, 0, 2, 3))

    return images(nn.Conv2d(8, 8, 2), Wired(block, nn.Conv2d(8, 13, 3, 2, 1)), width=13)


def squeeze_and_excite():
    gate = nn.Sequential(nn.Linear(8, 4), nn.SiLU(), nn.Linear(4, 8), nn.Hardsigmoid())
    scaled = Wired(lambda x, gate: x * gate(x.mean((2, 3)))[..., None, None], gate)
    return images(nn.Conv2d(8, 8, 3, groups=8), nn.PReLU(8), scaled)


def recurrent(kind, read, width=8, **options):
    layers = kind(3, 8, 2, batch_first=True, **options)
    return Wired(lambda x, rnn, head: head(read(*rnn(x))), layers, nn.Linear(width, 2))


def last_step(outputs, _):
    return outputs[:, -1]


def cells():
    def unrolled(x, first, second, head):
        lower = upper = x.new_zeros(len(x), 8)
        outputs = torch.zeros(*x.shape[:2], 8, dtype=x.dtype)
        for time, frame in enumerate(x.unbind(1)):
            lower = first(frame, lower)
            outputs[:, time] = upper = second(lower, upper)
        return head(outputs)

    return Wired(unrolled, nn.GRUCell(3, 8), nn.RNNCell(8, 8), nn.Linear(8, 2))


def encoder():
    layers = [nn.TransformerEncoderLayer(24, 4, 20, batch_first=True) for _ in range(2)]
    return nn.Sequential(nn.Linear(3, 24), *layers, step(lambda x: x.mean(1)), nn.Linear(24, 2))


def packed_attention(unpack, width=36):
    def attend(x, packed, out):
        mixed = functional.scaled_dot_product_attention(
            *unpack(packed(x)), is_causal=True, enable_gqa=True
        )
        return out(mixed.transpose(1, 2).flatten(2))

    return skip(nn.RMSNorm(10), Wired(attend, nn.Linear(10, width), nn.Linear(12, 10)))


def language_model(unpack, width=36):
    blocks = packed_attention(unpack, width), skip(nn.Linear(10, 14), nn.GLU(), nn.Linear(7, 10))
    module = nn.Sequential(nn.Embedding(11, 10), *blocks, nn.LayerNorm(10), nn.Linear(10, 11))
    module[-1].weight = module[0].weight
    return module


def role_first(packed):
    return packed.unflatten(-1, (3, 3, 4)).permute(2, 0, 3, 1, 4).unbind()


def head_first(packed):
    return packed.unflatten(-1, (3, 12)).transpose(1, 2).chunk(3, -1)


def grouped_queries(packed):
    return (each.unflatten(-1, (-1, 3)).transpose(1, 2) for each in packed.split([12, 6, 6], -1))


def between_layers(function):
    return around(step(function), nn.Linear(8, 5), nn.Tanh(), nn.Linear(5, 8), nn.Tanh())


VECTOR, IMAGE, SEQUENCE, TOKENS = (3,), (3, 8, 8), (5, 3), None
ZOO = {
    "perceptron": (lambda: around(nn.Linear(8, 8), nn.ReLU()), VECTOR, [8, 8]),
    "skip": (lambda: around(skip(nn.Linear(8, 8), nn.ReLU())), VECTOR, [8]),
    "skip from the inputs": (
        lambda: skip(nn.Linear(3, 7), nn.ReLU(), nn.Linear(7, 3)),
        VECTOR,
        [7],
    ),
    "shared layer": (lambda: around(*[nn.Linear(8, 8), nn.Tanh()] * 2), VECTOR, [8]),
    "shared matrix": (shared_matrix, VECTOR, [8]),
    "hook": (hooked, VECTOR, [8]),
    "three convolutions": (
        lambda: images(nn.Conv2d(8, 6, 3), nn.ReLU(), nn.Conv2d(6, 7, 3), nn.ReLU(), width=7),
        IMAGE,
        [8, 6, 7],
    ),
    "batch norm and flatten": (batch_norm_and_flatten, IMAGE, [6, 7, 9]),
    "ResNet-20": (resnet20, IMAGE, [16, 32, 64] * 4),
    "concatenation": (dense, IMAGE, [8, 4, 5]),
    "padded shortcut": (padded_shortcut, IMAGE, [8, 8, 2, 3]),
    "depthwise and gated": (squeeze_and_excite, IMAGE, [8, 4]),
    "grouped convolution": (
        lambda: images(nn.Conv2d(8, 6, 3, groups=2), nn.ReLU(), width=6),
        IMAGE,
        [2, 4, 3, 3],
    ),
    "transposed convolution": (
        lambda: images(nn.Upsample(scale_factor=2), nn.ConvTranspose2d(8, 5, 2), width=5),
        IMAGE,
        [8, 5],
    ),
    "group norm": (lambda: images(nn.GroupNorm(2, 8), nn.ReLU()), IMAGE, [2, 4, 4]),
    "instance norm": (lambda: images(nn.InstanceNorm2d(8, affine=True), nn.ReLU()), IMAGE, [8]),
    "channels last": (
        lambda: nn.Sequential(
            nn.Conv2d(3, 5, 7), step(lambda x: x.permute(0, 2, 3, 1).flatten(1)), nn.Linear(20, 2)
        ),
        IMAGE,
        [5],
    ),
    "RNN": (partial(recurrent, nn.RNN, last_step), SEQUENCE, [8, 8]),
    "GRU": (partial(recurrent, nn.GRU, last_step), SEQUENCE, [8, 8]),
    "GRU read by its state": (partial(recurrent, nn.GRU, lambda _, h: h[-1]), SEQUENCE, [8, 8]),
    "bidirectional LSTM": (
        partial(recurrent, nn.LSTM, last_step, 16, bidirectional=True),
        SEQUENCE,
        [8] * 4,
    ),
    "cells from one zero state": (cells, SEQUENCE, [8, 8]),
    "transformer encoder": (encoder, SEQUENCE, [24, *[20, 4, *[6] * 8] * 2]),
    "attention packed by role": (partial(language_model, role_first), TOKENS, [10, 7, 3, *[4] * 6]),
    "attention packed by head": (partial(language_model, head_first), TOKENS, [10, 7, 3, *[4] * 6]),
    "grouped queries": (
        partial(language_model, grouped_queries, 24),
        TOKENS,
        [10, 7, 2, 2, 2, *[3] * 4],
    ),
    "cumulative sum": (partial(between_layers, lambda x: x.cumsum(1)), VECTOR, [5, 8]),
    "neighbours": (
        partial(between_layers, lambda x: functional.pad(x[:, 1:] * x[:, :-1], (0, 1))),
        VECTOR,
        [5, 8],
    ),
    "constant": (partial(between_layers, lambda x: x * torch.arange(8)), VECTOR, [5, 8]),
    "numpy": (
        partial(between_layers, lambda x: x + torch.from_numpy(x.detach().numpy().cumsum(1))),
        VECTOR,
        [5, 8],
    ),
    "unknown": (partial(between_layers, lambda x: torch.fft.fft(x).abs()), VECTOR, [5, 8]),
    "random": (partial(between_layers, functional.dropout), VECTOR, [5, 8]),
} | {
    name: (partial(reparametrised, change), VECTOR, [8, 8])
    for name, change in {
        "weight norm": parametrizations.weight_norm,
        "weight norm by input": partial(parametrizations.weight_norm, dim=1),
        "spectral norm": parametrizations.spectral_norm,
        "spectral norm by hook": nn.utils.spectral_norm,
        "pruned": partial(prune.l1_unstructured, name="weight", amount=0.3),
        "pruned bias": partial(prune.l1_unstructured, name="bias", amount=0.5),
    }.items()
}


@torch.no_grad()
def made(name, seed):
    """In eval mode, with norms' gains and statistics as uneven as training leaves them."""
    torch.manual_seed(seed)
    module = ZOO[name][0]().eval()
    for key, tensor in module.state_dict().items():
        if tensor.ndim == 1 and tensor.std() == 0 and "mask" not in key:
            tensor += 0.2 * torch.rand_like(tensor)
    return module


def inputs_for(name, rows=12):
    shape, random = ZOO[name][1], torch.Generator().manual_seed(0)
    if shape is TOKENS:
        return torch.randint(11, (rows, 5), generator=random)
    return torch.randn(rows, *shape, generator=random)
