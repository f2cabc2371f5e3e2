"""A stretch of ticks as one numba kernel. It takes a world at a time, which the cache can hold."""

from typing import Any

import numpy as np

from leeway.controller import (
    ACTIONS,
    DECAY,
    GENES,
    HIDDEN,
    LEAK,
    OUTPUT_WEIGHTS,
    RATE,
    SENSES,
    SOURCES,
    WEIGHT_BOUND,
    WEIGHTS,
)
from leeway.evolution.state import Laws, State
from leeway.evolution.world import QUEUE, SHARED, act, deliver, draw, grow, inherit, sense, settle
from leeway.kernels.arithmetic import tanh_up_to_nine
from leeway.kernels.cpu import inline, kernel, spread
from leeway.kernels.elementwise_cpu import compile_for_numba
from leeway.kernels.vectors import clip, loader, store

compile_for_numba(*SHARED)
f32 = np.float32
_UNITS = 8
_load_hidden, _load = loader(HIDDEN), loader(_UNITS)


def advance(s: State, laws: Laws, ticks: range) -> None:
    arrays = State(*(tensor.numpy() for tensor in s))
    spread(_advance, len(s.keys) // 2, arrays, laws, ticks.start, ticks.stop)


@kernel
def _advance(first: int, last: int, s: State, laws: Laws, start: int, stop: int) -> None:
    cells, living = 1 << 2 * laws.bits, np.empty(laws.slots, np.int64)
    sources = np.ones(SOURCES + HIDDEN + 1, f32)
    for world in range(first, last):
        for tick in range(start, stop):
            _tick(s, laws, tick, world, cells, living, sources)


@inline
def _tick(
    s: State, laws: Laws, tick: int, world: int, cells: int, living: np.ndarray, sources: np.ndarray
) -> None:
    for cell in range(world * cells, (world + 1) * cells):
        grow(s, laws, tick, world, cell)

    base, count = world * laws.slots, 0
    for slot in range(base, base + laws.slots):
        living[count] = slot
        count += s.energy[slot] > 0
        s.mother[slot] = -1
    for at in range(count):
        sense(s, laws, tick, world, living[at])
    for at in range(count):
        teacher = living[at + laws.yoked if at + laws.yoked < count else 0]
        _think(s, laws, living[at], s.reinforcement[teacher], sources)
    for at in range(count):
        act(s, laws, tick, world, living[at])
    for at in range(count):
        settle(s, laws, tick, world, living[at])

    # Mothers queue from a random slot onwards, and take the empty slots in order.
    head, child = draw(s, tick, world, QUEUE, 0) % laws.slots, base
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
                    inherit(s, laws, tick, world, child, gene)
                deliver(s, laws, tick, world, child)


@inline
def _think(s: State, laws: Laws, slot: int, reinforcement: np.float32, sources: np.ndarray) -> None:
    """`sources` is scratch space for what both layers read, with a 1 after each."""
    genome, weights, trace = (
        s.genome[slot * GENES :],
        s.weights[slot * WEIGHTS :],
        s.trace[slot * WEIGHTS :],
    )
    senses, hidden, outputs = (
        s.senses[slot * SENSES :],
        s.hidden[slot * HIDDEN :],
        s.outputs[slot * ACTIONS :],
    )
    leak, before, after = f32(laws.remembers) * genome[LEAK], sources[SENSES:], sources[SOURCES:]
    for at in range(SENSES):
        sources[at] = senses[at]
    store(before, 0, f32(laws.remembers) * _load_hidden(hidden, 0))

    for unit in range(0, HIDDEN, _UNITS):
        total = _weighted_sum(weights[unit:], HIDDEN, sources, SOURCES)
        store(after, unit, leak * _load(before, unit) + (f32(1) - leak) * _tanh(total))
        store(hidden, unit, _load(after, unit))
    store(outputs, 0, _tanh(_weighted_sum(weights[OUTPUT_WEIGHTS:], ACTIONS, after, HIDDEN + 1)))

    if laws.learns:
        step, decay = genome[RATE] * genome[RATE] * genome[RATE] * reinforcement, genome[DECAY]
        _learn(weights, trace, sources, SOURCES, hidden, HIDDEN, step, decay)
        _learn(
            weights[OUTPUT_WEIGHTS:],
            trace[OUTPUT_WEIGHTS:],
            after,
            HIDDEN + 1,
            outputs,
            ACTIONS,
            step,
            decay,
        )


@inline
def _tanh(vector: Any) -> Any:
    return tanh_up_to_nine(clip(vector, f32(9)))


@inline
def _weighted_sum(matrix: np.ndarray, units: int, sources: np.ndarray, count: int) -> Any:
    # Two sums, so that an addition need not wait for the last.
    even, odd = sources[0] * _load(matrix, 0), sources[1] * _load(matrix, units)
    for at in range(2, count - 1, 2):
        even += sources[at] * _load(matrix, at * units)
        odd += sources[at + 1] * _load(matrix, (at + 1) * units)
    if count % 2:
        even += sources[count - 1] * _load(matrix, (count - 1) * units)
    return even + odd


@inline
def _learn(
    matrix: np.ndarray,
    trace: np.ndarray,
    sources: np.ndarray,
    count: int,
    activity: np.ndarray,
    units: int,
    step: np.float32,
    decay: np.float32,
) -> None:
    for source in range(count):
        fresh = (f32(1) - decay) * sources[source]
        for unit in range(0, units, _UNITS):
            at = source * units + unit
            old = _load(trace, at)
            store(matrix, at, clip(_load(matrix, at) + step * old, f32(WEIGHT_BOUND)))
            store(trace, at, decay * old + fresh * _load(activity, unit))
