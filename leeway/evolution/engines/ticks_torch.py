"""A stretch of ticks in plain torch: the definition that the fused kernels must match."""

import torch
from torch import Tensor

from leeway.compute import controller
from leeway.compute.controller import DECAY, GENES, LEAK, RATE
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.state import ROWS, Laws, State, rows_of


def advance(s: State, laws: Laws, ticks: range) -> None:
    device = s.keys.device
    squares, slots, genes = (
        torch.arange(n, device=device) for n in (len(s.plant), len(s.energy), GENES)
    )
    worlds = slots // laws.slots
    for tick in torch.arange(ticks.start, ticks.stop, device=device):
        rules.grow(s, laws, tick, squares >> 2 * laws.bits, squares)
        rules.sense(s, laws, tick, worlds, slots)
        # A world at a time, so that rounding ignores the batch.
        for own in slots.view(-1, laws.slots):
            _think(s, laws, own[s.energy[own] > 0])
        rules.act(s, laws, tick, worlds, slots)
        rules.settle(s, laws, tick, worlds, slots)
        _find_slots(s, laws, tick)
        born = (s.mother >= 0).nonzero()
        rules.inherit(s, laws, tick, born // laws.slots, born, genes)
        rules.deliver(s, laws, tick, worlds, slots)


def _think(s: State, laws: Laws, living: Tensor) -> None:
    rows = {name: rows_of(s, name) for name in ROWS}
    genome, weights, trace, senses = (
        rows[name][living] for name in ("genome", "weights", "trace", "senses")
    )
    before = laws.remembers * rows["hidden"][living]
    after = controller.next_hidden(
        weights, laws.remembers * genome[:, LEAK, None, None], senses[:, None], before[:, None]
    )
    after, outputs = after[:, 0], controller.outputs(weights, after)[:, 0]
    rows["hidden"][living], rows["outputs"][living] = after, outputs
    if laws.learns:
        step = (genome[:, RATE] ** 3 * s.reinforcement[living.roll(-laws.yoked)])[:, None]
        controller.learn(
            weights, trace, step, genome[:, DECAY, None], senses, before, after, outputs
        )
        rows["weights"][living], rows["trace"][living] = weights, trace


def _find_slots(s: State, laws: Laws, tick: Tensor) -> None:
    """Mothers queue from a random slot onwards, and take the empty slots in order."""
    s.mother.fill_(-1)
    for index, own in enumerate(
        torch.arange(len(s.energy), device=tick.device).view(-1, laws.slots)
    ):
        queue = own.roll(-int(rules.draw(s, tick, index, rules.QUEUE, 0) % laws.slots))
        mothers, empty = queue[s.expecting[queue] > 0], own[s.energy[own] == 0]
        s.mother[empty[: len(mothers)]] = mothers[: len(empty)]
        s.refused[mothers[len(empty) :]] += 1
