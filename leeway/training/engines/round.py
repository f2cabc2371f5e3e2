"""The kernel for a round of training, and its rehearsals."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from leeway.compute.dispatch import Form, Kernel
from leeway.compute.kernels.draws import shuffle_rehearsals
from leeway.compute.rehearsal import Rehearsal, Results
from leeway.compute.streams import Stream, shuffles, stream_keys
from leeway.training.engines import round_cpu, round_torch
from leeway.training.engines.problem import Problem, Runs
from leeway.training.models.perceptron import Perceptron

_DROPOUT = [0, 0.25]  # one run of each


def _triton() -> Form:
    from leeway.training.engines.round_gpu import train_round

    return train_round


ROUND = Kernel("training", round_torch.train_round, round_cpu.train_round, _triton)


def fits_triton(problem: Problem) -> bool:
    """Beyond these sizes a run needs more than the one multiprocessor that a program has."""
    network, rows = problem.network, problem.batch_size
    products, values = rows * network.size, rows * sum(network.widths)
    return products <= 2**25 and values <= 2**18 and network.widths[-1] <= 4096


def rehearsals(real: Problem) -> Iterator[Rehearsal]:
    """A batch and a half with the real network and batch size, learning and only measuring."""
    device = real.inputs.device
    yield from shuffle_rehearsals(real.row_count, device)

    problem = _short_problem(real)
    keys = stream_keys(range(len(_DROPOUT)), "rehearsal", device)
    start = replace(
        Runs.of(_weights_off_the_kinks(real.network).to(device)),
        dropout=torch.tensor(_DROPOUT, dtype=torch.float32, device=device),
        mask_keys=keys,
    )
    order = shuffles(keys, start.rounds, len(problem.inputs))
    _warm_up(problem, start, order)

    def perform(problem: Problem, train_round: Form) -> Results:
        runs = Runs.stack([start])  # a copy
        results = {"the losses": train_round(problem, runs, order)}
        for depth, layer in enumerate(runs.state.cpu().split(real.network.layer_sizes, -1), 1):
            for at, part in enumerate(["weights", "mean gradients", "mean squares"]):
                results[f"the {part} of layer {depth}"] = layer[:, at]
        return results

    shape = "-".join(map(str, real.network.widths))
    for variant, learns in ("learning", True), ("only measuring", False):
        own = partial(perform, replace(problem, learns=learns))
        yield Rehearsal(ROUND, f"{shape}, {variant}", own, tolerance=1e-4)


def _short_problem(real: Problem) -> Problem:
    """Rows whose inputs are all near 1, or all near -1."""
    widths, rows = real.network.widths, real.batch_size + real.batch_size // 2 + 1
    signs = 1 - 2 * (torch.arange(rows)[:, None] % 2)
    inputs = signs * (0.5 + Stream(0, "rehearsal inputs").uniform(rows, widths[0]))
    # Far from the outputs, so that the rows' gradients do not cancel.
    targets = 3 + Stream(0, "rehearsal targets").uniform(rows, widths[-1])
    if real.network.classifies:
        targets = (targets == targets.amax(1, keepdim=True)).float()
        targets /= targets.sum(1, keepdim=True)
    changes = {"batch_size": real.batch_size, "learning_rate": 0.02 / max(widths[:-1])}
    inputs, targets = inputs.to(real.inputs.device), targets.to(real.inputs.device)
    regimen = real.regimen.model_copy(update=changes)
    return Problem(real.network, regimen, inputs, targets, schedule_of=real)


def _weights_off_the_kinks(network: Perceptron) -> Tensor:
    """(run, weight) weights with which no unit's input sums to nearly 0.

    Units are plus and minus in turn, and a weight has the product of its ends' signs. So all the
    terms of a sum have one sign, and rounding cannot take it across ReLU's kink.
    """
    wiring = network.wiring()
    weights = wiring * (0.5 + Stream(0, "rehearsal weights").uniform(len(_DROPOUT), network.size))
    sources = torch.ones(network.widths[0], dtype=torch.float32)
    for (matrix, bias), (wired, _) in zip(
        network.layers(weights), network.layers(wiring), strict=True
    ):
        units = 1 - 2 * (torch.arange(len(wired), dtype=torch.float32) % 2)
        matrix *= 1.5 * units[:, None] * sources / wired.sum(1, keepdim=True)
        bias *= 0.01
        sources = units
    return weights


def _warm_up(problem: Problem, runs: Runs, order: Tensor) -> None:
    """Train for a round, then keep Adam's divisor from 0, where it would magnify rounding."""
    round_torch.train_round(problem, runs, order)
    runs.rounds.add_(1)
    for squares in runs.state[:, 2].split(problem.network.layer_sizes, -1):
        squares += squares.mean()
