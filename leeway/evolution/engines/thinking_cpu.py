"""The controllers' step and their learning, for numba.

A world's weights overflow a core's own caches, so the aim is to read them in one unbroken stream.
"""

from typing import Any

import numpy as np

from leeway.compute.controller import (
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
from leeway.compute.kernels.cpu import inline
from leeway.compute.kernels.vectors import (
    clip,
    eight_of_each,
    load_like,
    loader,
    prefetch,
    store,
    tanh,
)
from leeway.evolution.worlds.state import FORGETFUL, STRIDE, YOKED, Laws, State

f32 = np.float32
_load8, _load16 = loader(8), loader(16)
_SUMS = 80  # where they start in a row of the scratch space, after the sources
_READ_AHEAD = 1024
SCRATCH = 2, _SUMS + 2 * HIDDEN


@inline
def think(s: State, laws: Laws, living: np.ndarray, scratch: np.ndarray) -> None:
    """Step the organisms in these slots, and let them learn."""
    # The second half of a step is a long chain of waits, so it runs beside the next first half.
    for at in range(len(living) + 1):
        if at < len(living):
            _sum_sources(s, living[at], scratch[at & 1])
        if at > 0:
            slot, own = living[at - 1], scratch[1 - (at & 1)]
            _respond(s, slot, own)
            if laws.learns and s.genome[slot * GENES + RATE] > 0:
                teacher = living[at % len(living)] if s.lesion[slot] == YOKED else slot
                _learn(s, slot, s.reinforcement[teacher], own)


@inline
def _sum_sources(s: State, slot: int, scratch: np.ndarray) -> None:
    """Note the sources, then what the hidden units get from the even ones and from the odd."""
    for sense in 0, 16, 32, SENSES - 16:
        store(scratch, sense, _load16(s.senses, slot * SENSES + sense))
    for unit in range(0, HIDDEN, 8):
        store(scratch, SENSES + unit, _load8(s.hidden, slot * HIDDEN + unit))
    scratch[SOURCES - 1] = 1
    prefetch(s.genome, slot * GENES + LEAK)

    # Two rows of 24 weights make three vectors.
    a = b = c = eight_of_each(0, 0)
    for source in range(0, SOURCES, 2):
        even, odd, at = scratch[source], scratch[source + 1], slot * STRIDE + source * HIDDEN
        for line in 0, 16, 32:
            prefetch(s.weights, at + line + _READ_AHEAD)
        a += even * _load16(s.weights, at)
        b += eight_of_each(even, odd) * _load16(s.weights, at + 16)
        c += odd * _load16(s.weights, at + 32)
    for line in range(OUTPUT_WEIGHTS, WEIGHTS, 16):
        prefetch(s.weights, slot * STRIDE + line + _READ_AHEAD)
    store(scratch, _SUMS, a)
    store(scratch, _SUMS + 16, b)
    store(scratch, _SUMS + 32, c)


@inline
def _respond(s: State, slot: int, scratch: np.ndarray) -> None:
    """The new hidden values, which also replace both sums, and the outputs."""
    remembers = s.lesion[np.uintp(slot)] != FORGETFUL
    leak = f32(remembers) * s.genome[np.uintp(slot * GENES + LEAK)]
    for unit in range(0, HIDDEN, 8):
        total = _load8(scratch, _SUMS + unit) + _load8(scratch, _SUMS + HIDDEN + unit)
        value = leak * _load8(scratch, SENSES + unit) + (f32(1) - leak) * tanh(total)
        if remembers:
            store(s.hidden, slot * HIDDEN + unit, value)
        store(scratch, _SUMS + unit, value)
        store(scratch, _SUMS + HIDDEN + unit, value)

    # Two sums, so that an addition need not wait for the last.
    matrix, hidden = s.weights[slot * STRIDE + OUTPUT_WEIGHTS :], scratch[_SUMS:]
    even, odd = hidden[0] * _load8(matrix, 0), hidden[1] * _load8(matrix, ACTIONS)
    for unit in range(2, HIDDEN, 2):
        even += hidden[unit] * _load8(matrix, unit * ACTIONS)
        odd += hidden[unit + 1] * _load8(matrix, (unit + 1) * ACTIONS)
    store(s.outputs, slot * ACTIONS, tanh(even + odd + _load8(matrix, HIDDEN * ACTIONS)))


@inline
def _learn(s: State, slot: int, reinforcement: np.float32, scratch: np.ndarray) -> None:
    rate, decay = s.genome[slot * GENES + RATE], s.genome[slot * GENES + DECAY]
    rule, fresh = (rate * rate * rate * reinforcement, decay), f32(1) - decay
    a, b, c = _load16(scratch, _SUMS), _load16(scratch, _SUMS + 16), _load16(scratch, _SUMS + 32)
    for source in range(0, SOURCES, 2):
        even, odd = fresh * scratch[source], fresh * scratch[source + 1]
        at = slot * STRIDE + source * HIDDEN
        _change(s, rule, at, even * a)
        _change(s, rule, at + 16, eight_of_each(even, odd) * b)
        _change(s, rule, at + 32, odd * c)
    outputs = fresh * _load8(s.outputs, slot * ACTIONS)
    for unit in range(HIDDEN + 1):
        value = scratch[_SUMS + unit] if unit < HIDDEN else f32(1)
        _change(s, rule, slot * STRIDE + OUTPUT_WEIGHTS + unit * ACTIONS, value * outputs)


@inline
def _change(s: State, rule: tuple[np.float32, np.float32], at: int, together: Any) -> None:
    step, decay = rule
    prefetch(s.trace, at + _READ_AHEAD)
    old, weights = load_like(s.trace, at, together), load_like(s.weights, at, together)
    store(s.weights, at, clip(weights + step * old, WEIGHT_BOUND))
    store(s.trace, at, decay * old + together)
