"""Training ensembles. The peers neither stop nor keep checkpoints, and JAX does not shuffle."""

from functools import partial
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

import leeway
from benchmarks import limits
from benchmarks.timing import Part, Race, Run
from leeway.compute.streams import stream_keys
from leeway.training.models.perceptron import Perceptron
from leeway.training.runs.prepare import prepare
from leeway.training.targets.automaton import Automaton
from leeway.training.targets.piecewise import Piecewise


def race(hidden: list[int], members: int, rounds: int, batch: int, device: torch.device) -> Race:
    """Hidden layers of 8 or fewer learn `piecewise`, and wider ones Rule 110."""
    target: dict[str, Any] = {"kind": "piecewise" if max(hidden) <= 8 else "automaton"}
    data = prepare(Piecewise(**target)) if max(hidden) <= 8 else prepare(Automaton(**target))
    x, y = data["inputs"].values, data["outputs"].values
    network = Perceptron((x.shape[1], *hidden, y.shape[1]))
    products = [a * b for a, b in pairwise(network.widths)]

    def contenders() -> dict[str, Run | Part]:
        few = max(1, rounds // 20)  # the peers have no fixed costs, so a few rounds give their rate
        settings = {
            "max_rounds": rounds,
            "patience": rounds,
            "seeds_per_job": members,
            "batch_size": batch,
            "device": device.type,
        }
        return {
            "leeway": partial(
                leeway.train,
                target | {"hidden": hidden},
                seeds=members,
                dropout=[0],
                compare=False,
                **settings,
            ),
            "jax": (_jax(network, x, y, members, 3 * few, batch), 3 * few / rounds),
            "torch": (_torch(network, x, y, members, few, batch, device), few / rounds),
        }

    name = f"train {'-'.join(map(str, network.widths))}, {members} seeds, {rounds} rounds"
    if batch != 64:
        name += f", batch {batch}"
    # Those of dense products, though on a CPU Leeway leaves out units that never fire.
    flops = 2 * batch * (3 * sum(products) - products[0])
    steps = members * rounds * (len(x) // batch)
    return Race(name, "member-steps", steps, limits.peak_flops(device) / flops, contenders)


def _torch(
    network: Perceptron,
    x: np.ndarray,
    y: np.ndarray,
    members: int,
    rounds: int,
    batch: int,
    device: torch.device,
) -> Run:
    inputs, outputs = torch.tensor(x, device=device), torch.tensor(y, device=device)
    start = network.random_weights(stream_keys(range(members), "init", device), he=True)
    layers = [
        (m.mT.contiguous().requires_grad_(), b[:, None].clone().requires_grad_())
        for m, b in network.layers(start)
    ]
    adam = torch.optim.Adam([each for layer in layers for each in layer], fused=True)

    def run() -> None:
        torch.set_flush_denormal(True)  # as Leeway's kernels and JAX do
        for _ in range(rounds):
            order = torch.rand(members, len(x), device=device).argsort(1)
            for rows in order.split(batch, 1)[: len(x) // batch]:
                values = inputs[rows]
                for depth, (matrix, bias) in enumerate(layers):
                    values = torch.baddbmm(bias, values.relu() if depth else values, matrix)
                loss = (values - outputs[rows]).square().mean((1, 2)).sum()
                adam.zero_grad()
                loss.backward()
                adam.step()
        loss.item()
        torch.set_flush_denormal(False)

    return run


def _jax(
    network: Perceptron, x: np.ndarray, y: np.ndarray, members: int, rounds: int, batch: int
) -> Run:
    start = network.random_weights(stream_keys(range(members), "init"), he=True).numpy()
    layers = [(jnp.array(matrix.mT), jnp.array(bias)) for matrix, bias in network.layers(start)]
    order = np.random.default_rng(0).permuted(
        np.tile(np.arange(len(x), dtype=np.int32), (members, 1)), axis=1
    )
    batches = jnp.array(order[:, : len(x) // batch * batch].reshape(members, -1, batch))
    inputs, outputs = jnp.array(x), jnp.array(y)

    def loss(weights: Any, rows: Any) -> Any:
        values = inputs[rows]
        for depth, (matrix, bias) in enumerate(weights):
            values = (jax.nn.relu(values) if depth else values) @ matrix + bias
        return jnp.square(values - outputs[rows]).mean()

    def step(state: Any, rows: Any) -> Any:
        weights, means, squares, count = state
        value, slopes = jax.value_and_grad(loss)(weights, rows)
        rate, correction = 1e-3 / (1 - 0.9**count), (1 - 0.999**count) ** -0.5
        means = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, means, slopes)
        squares = jax.tree.map(lambda old, new: 0.999 * old + 0.001 * new * new, squares, slopes)
        weights = jax.tree.map(
            lambda w, m, s: w - rate * m / (jnp.sqrt(s) * correction + 1e-8),
            weights,
            means,
            squares,
        )
        return (weights, means, squares, count + 1), value

    one_round = jax.jit(jax.vmap(partial(jax.lax.scan, step)))

    def run() -> None:
        zeros = jax.tree.map(jnp.zeros_like, layers)
        state = layers, zeros, zeros, jnp.ones(members)
        for _ in range(rounds):
            state, losses = one_round(state, batches)
        losses.block_until_ready()

    return run
