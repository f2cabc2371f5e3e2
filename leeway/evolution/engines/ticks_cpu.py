"""A stretch of ticks as one numba kernel. It takes a world at a time, which the cache can hold."""

import numpy as np

from leeway.compute.controller import GENES, SENSES
from leeway.compute.kernels.cpu import inline, kernel, spread
from leeway.compute.kernels.elementwise_cpu import compile_for_numba
from leeway.compute.kernels.products import aligned_zeros
from leeway.evolution.engines.thinking_cpu import SCRATCH, think
from leeway.evolution.worlds.rules import (
    QUEUE,
    SHARED,
    act,
    deliver,
    draw,
    grow,
    hand_down,
    inherit,
    moment,
    sense,
    settle,
)
from leeway.evolution.worlds.state import Laws, State

compile_for_numba(*SHARED)


def advance(s: State, laws: Laws, ticks: range) -> None:
    arrays = State(*(tensor.numpy() for tensor in s))
    spread(_advance, len(s.keys) // 2, arrays, laws, ticks.start, ticks.stop)


@kernel
def _advance(first: int, last: int, s: State, laws: Laws, start: int, stop: int) -> None:
    squares, living = 1 << 2 * laws.bits, np.empty(laws.slots, np.int64)
    scratch = aligned_zeros(*SCRATCH)
    for world in range(first, last):
        for tick in range(start, stop):
            _tick(s, laws, tick, world, squares, living, scratch)


@inline
def _tick(
    s: State,
    laws: Laws,
    tick: int,
    world: int,
    squares: int,
    living: np.ndarray,
    scratch: np.ndarray,
) -> None:
    now = moment(s, laws, tick, world)
    for square in range(world * squares, (world + 1) * squares):
        grow(s, laws, now, square)

    base, count = now.first_slot, 0
    for slot in range(base, base + laws.slots):
        living[count] = slot
        count += s.energy[slot] > 0
        s.mother[slot] = -1
    for at in range(count):
        sense(s, laws, now, living[at])
    think(s, laws, living[:count], scratch)
    for at in range(count):
        act(s, laws, now, living[at])
    for at in range(count):
        settle(s, laws, now, living[at])

    # Mothers queue from a random slot onwards, and take the empty slots in order.
    head, child = draw(now, QUEUE, 0) % laws.slots, base
    for place in range(head, head + laws.slots):
        mother = base + (place if place < laws.slots else place - laws.slots)
        if s.expecting[mother]:
            while child < base + laws.slots and s.energy[child] > 0:
                child += 1
            if child == base + laws.slots:
                s.refused[mother] += 1
            else:
                s.mother[child] = mother
                for gene in range(GENES):
                    inherit(s, laws, now, child, mother, gene)
                for at in range(SENSES):
                    hand_down(s, child, mother, at)
                deliver(s, laws, now, child)
