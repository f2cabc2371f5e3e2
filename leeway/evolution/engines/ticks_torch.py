"""A stretch of ticks in plain torch: the definition that the fused kernels must match."""

import torch
from torch import Tensor

from leeway.compute import controller
from leeway.compute.controller import DECAY, GENES, LEAK, RATE, SENSES
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.state import FORGETFUL, ROWS, YOKED, Laws, State, rows_of


def advance(s: State, laws: Laws, ticks: range) -> None:
    device = s.keys.device
    squares, slots, genes, senses = (
        torch.arange(n, device=device) for n in (len(s.plant), len(s.energy), GENES, SENSES)
    )
    worlds = slots // laws.slots
    for tick in torch.arange(ticks.start, ticks.stop, device=device):
        rules.grow(s, laws, rules.moment(s, laws, tick, squares >> 2 * laws.bits), squares)
        now = rules.moment(s, laws, tick, worlds)
        rules.sense(s, laws, now, slots)
        # A world at a time, so that rounding ignores the batch.
        for own in slots.view(-1, laws.slots):
            _think(s, laws, own[s.energy[own] > 0])
        rules.act(s, laws, now, slots)
        rules.settle(s, laws, now, slots)
        _find_slots(s, laws, tick)
        born = (s.mother >= 0).nonzero()
        at_birth, mothers = rules.moment(s, laws, tick, born // laws.slots), s.mother[born]
        rules.inherit(s, laws, at_birth, born, mothers, genes)
        rules.hand_down(s, born, mothers, senses)
        rules.deliver(s, laws, now, slots)


def _think(s: State, laws: Laws, living: Tensor) -> None:
    rows = {name: rows_of(s, name) for name in ROWS}
    genome, weights, trace, senses = (
        rows[name][living] for name in ("genome", "weights", "trace", "senses")
    )
    before, lesion = rows["hidden"][living], s.lesion[living, None]
    leak = genome[:, LEAK, None] * (lesion != FORGETFUL)
    after = controller.next_hidden(weights, leak[:, None], senses[:, None], before[:, None])
    after, outputs = after[:, 0], controller.outputs(weights, after)[:, 0]
    rows["hidden"][living] = torch.where(lesion == FORGETFUL, before, after)
    rows["outputs"][living] = outputs
    if laws.learns:
        teachers = torch.where(lesion[:, 0] == YOKED, living.roll(-1), living)
        step = (genome[:, RATE] ** 3 * s.reinforcement[teachers])[:, None]
        controller.learn(
            weights, trace, step, genome[:, DECAY, None], senses, before, after, outputs
        )
        # At a rate of 0 nothing reads the trace, so the kernels save most of a tick by leaving it.
        plastic = genome[:, RATE] > 0
        for name, changed in ("weights", weights), ("trace", trace):
            rows[name][living[plastic]] = changed[plastic]


def _find_slots(s: State, laws: Laws, tick: Tensor) -> None:
    """Mothers queue from a random slot onwards, and take the empty slots in order."""
    s.mother.fill_(-1)
    for index, own in enumerate(
        torch.arange(len(s.energy), device=tick.device).view(-1, laws.slots)
    ):
        head = rules.draw(rules.moment(s, laws, tick, index), rules.QUEUE, 0)
        queue = own.roll(-int(head % laws.slots))
        mothers, empty = queue[s.expecting[queue] > 0], own[s.energy[own] == 0]
        s.mother[empty[: len(mothers)]] = mothers[: len(empty)]
        s.refused[mothers[len(empty) :]] += 1
