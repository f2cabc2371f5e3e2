"""A stretch of ticks in Triton: three launches a tick, and no wait for the device.

Sensing and thinking spread over the whole GPU. The phases after them are light, so one program
takes a world through them all, with a barrier where each ends.
"""

from functools import lru_cache
from operator import itemgetter

import torch
import triton
import triton.language as tl
from torch import Tensor

from leeway.compute import controller
from leeway.compute.kernels import elementwise_gpu
from leeway.compute.kernels.gpu import compile_for_triton, constant, tanh
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.state import BLOCK, FORGETFUL, STRIDE, YOKED, Laws, State

_moment, _grow, _sense, _act, _settle, _inherit, _hand_down, _deliver, _draw = itemgetter(
    "moment", "grow", "sense", "act", "settle", "inherit", "hand_down", "deliver", "draw"
)(compile_for_triton(rules.SHARED, elementwise_gpu.FORMS))

_BLOCK, _STRIDE, _QUEUE = constant(BLOCK), constant(STRIDE), constant(rules.QUEUE)
_FORGETFUL, _YOKED = constant(FORGETFUL), constant(YOKED)
_LAWS = constant(len(Laws._fields))
_SENSES, _HIDDEN, _ACTIONS, _GENES, _OUTPUT_WEIGHTS, _LEAK, _RATE, _DECAY, _BOUND = (
    constant(getattr(controller, name))
    for name in (
        "SENSES",
        "HIDDEN",
        "ACTIONS",
        "GENES",
        "OUTPUT_WEIGHTS",
        "LEAK",
        "RATE",
        "DECAY",
        "WEIGHT_BOUND",
    )
)


def advance(s: State, laws: Laws, ticks: range) -> None:
    if not ticks:
        return
    table, slots, squares = law_table(laws, s.keys.device), len(s.energy), 1 << 2 * laws.bits
    # A thread for each element of a chunk, so that none is read by one and written by another.
    chunk = 4 * BLOCK if laws.slots % (4 * BLOCK) == squares % (4 * BLOCK) == 0 else BLOCK
    empties = s.keys.new_empty(slots)
    _each[(len(s.plant) // BLOCK,)](s, table, ticks.start, squares, _grow)
    for tick in ticks:
        _each[(slots // BLOCK,)](s, table, tick, laws.slots, _sense)
        think[(slots,)](s, table, num_warps=2)
        _finish_tick[(slots // laws.slots,)](
            s, table, tick, ticks.stop, empties, chunk, num_warps=chunk // 32, num_stages=1
        )


@lru_cache(32)
def law_table(laws: Laws, device: torch.device) -> Tensor:
    """Kernels read the laws from memory. As arguments, each set would be compiled anew."""
    return torch.tensor(laws, dtype=torch.int64, device=device)


@triton.jit
def _read_laws(table: tl.tensor) -> tl.tuple:
    values: tl.tuple = ()
    for at in tl.static_range(_LAWS):
        values += (tl.load(table + at),)
    return Laws(*values)


@triton.jit(do_not_specialize=["tick", "per_world"])
def _each(
    s: tl.tuple, table: tl.tensor, tick: tl.tensor, per_world: tl.tensor, PHASE: tl.constexpr
) -> None:
    laws, first = _read_laws(table), tl.program_id(0).to(tl.int64) * _BLOCK
    now = _moment(s, laws, tick.to(tl.int64), first // per_world)
    PHASE(s, laws, now, first + tl.arange(0, _BLOCK))


@triton.jit
def think(s: tl.tuple, table: tl.tensor) -> None:
    slot = tl.program_id(0).to(tl.int64)
    if tl.load(s.energy + slot) > 0:
        laws = _read_laws(table)
        genome, weights, trace = (
            s.genome + slot * _GENES,
            s.weights + slot * _STRIDE,
            s.trace + slot * _STRIDE,
        )
        base, lesion = slot - slot % laws.slots, tl.load(s.lesion + slot)
        teacher = base + (slot + tl.where(lesion == _YOKED, 1, 0)) % laws.slots
        while tl.load(s.energy + teacher) == 0:
            teacher = base + (teacher + 1) % laws.slots
        leak, rate, decay = (
            tl.where(lesion == _FORGETFUL, 0.0, tl.load(genome + _LEAK)),
            tl.load(genome + _RATE),
            tl.load(genome + _DECAY),
        )
        step = rate * rate * rate * tl.load(s.reinforcement + teacher)

        # Row _HIDDEN of a matrix that reads the hidden units holds the biases, and reads a 1.
        sense, unit, action = tl.arange(0, 64), tl.arange(0, 32), tl.arange(0, _ACTIONS)
        real, biased = unit < _HIDDEN, unit <= _HIDDEN
        senses = tl.load(s.senses + slot * _SENSES + sense, sense < _SENSES, 0.0)
        before = tl.load(s.hidden + slot * _HIDDEN + unit, real, 0.0)
        before = tl.where(real, before, 1.0)
        inputs = (
            sense[:, None] * _HIDDEN + unit[None, :],
            (sense < _SENSES)[:, None] & real[None, :],
        )
        loops = (_SENSES + unit[:, None]) * _HIDDEN + unit[None, :], biased[:, None] & real[None, :]
        acts = _OUTPUT_WEIGHTS + unit[:, None] * _ACTIONS + action[None, :], biased[:, None]
        input_weights = tl.load(weights + inputs[0], inputs[1], 0.0)
        loop_weights = tl.load(weights + loops[0], loops[1], 0.0)
        act_weights = tl.load(weights + acts[0], acts[1], 0.0)

        total = tl.sum(senses[:, None] * input_weights, 0) + tl.sum(
            before[:, None] * loop_weights, 0
        )
        after = tl.where(real, leak * before + (1 - leak) * tanh(total), 1.0)
        outputs = tanh(tl.sum(after[:, None] * act_weights, 0))
        tl.debug_barrier()  # every thread has read the old hidden values
        tl.store(s.hidden + slot * _HIDDEN + unit, after, real & (lesion != _FORGETFUL))
        tl.store(s.outputs + slot * _ACTIONS + action, outputs)
        if (laws.learns > 0) & (rate > 0):
            _learn(weights, trace, inputs, input_weights, senses, after, step, decay)
            _learn(weights, trace, loops, loop_weights, before, after, step, decay)
            _learn(weights, trace, acts, act_weights, after, outputs, step, decay)


@triton.jit
def _learn(
    weights: tl.tensor,
    trace: tl.tensor,
    places: tl.tuple,
    matrix: tl.tensor,
    sources: tl.tensor,
    units: tl.tensor,
    step: tl.tensor,
    decay: tl.tensor,
) -> None:
    old = tl.load(trace + places[0], places[1], 0.0)
    tl.store(weights + places[0], tl.clamp(matrix + step * old, -_BOUND, _BOUND), places[1])
    tl.store(
        trace + places[0], decay * old + (1 - decay) * sources[:, None] * units[None, :], places[1]
    )


@triton.jit(do_not_specialize=["tick", "stop"])
def _finish_tick(
    s: tl.tuple,
    table: tl.tensor,
    tick: tl.tensor,
    stop: tl.tensor,
    empties: tl.tensor,
    CHUNK: tl.constexpr,
) -> None:
    """All that follows thinking in one world, and then the growth that starts the next tick."""
    laws, world = _read_laws(table), tl.program_id(0).to(tl.int64)
    now = _moment(s, laws, tick.to(tl.int64), world)
    _in_chunks(s, laws, now, world, laws.slots, _act, CHUNK)
    _in_chunks(s, laws, now, world, laws.slots, _settle, CHUNK)
    empties += now.first_slot
    births = _find_slots(s, laws, now, empties, CHUNK)
    for birth in range(births):
        child = tl.load(empties + birth)
        mother = tl.load(s.mother + child)
        for first in range(0, _GENES, 2 * CHUNK):
            _inherit(s, laws, now, child, mother, first + tl.arange(0, 2 * CHUNK))
        _hand_down(s, child, mother, tl.arange(0, 64))
    if births > 0:
        _in_chunks(s, laws, now, world, laws.slots, _deliver, CHUNK)
    if tick + 1 < stop:
        _in_chunks(
            s, laws, _moment(s, laws, now.tick + 1, world), world, 1 << 2 * laws.bits, _grow, CHUNK
        )


@triton.jit
def _in_chunks(
    s: tl.tuple,
    laws: tl.tuple,
    now: tl.tuple,
    world: tl.tensor,
    count: tl.tensor,
    PHASE: tl.constexpr,
    CHUNK: tl.constexpr,
) -> None:
    """A phase on a world's `count` slots or squares. It is over for all when this returns."""
    for first in range(0, count, CHUNK):
        PHASE(s, laws, now, world * count + first + tl.arange(0, CHUNK))
    tl.debug_barrier()


@triton.jit
def _find_slots(
    s: tl.tuple,
    laws: tl.tuple,
    now: tl.tuple,
    empties: tl.tensor,
    CHUNK: tl.constexpr,
) -> tl.tensor:
    """Mothers queue from a random slot onwards, and take the empty slots in order.

    Lists those slots in `empties`, and returns how many were taken.
    """
    base, room = now.first_slot, tl.zeros((), tl.int32)
    for first in range(0, laws.slots, CHUNK):
        slot = base + first + tl.arange(0, CHUNK)
        empty = tl.where(tl.load(s.energy + slot) == 0, 1, 0)
        tl.store(empties + room + tl.cumsum(empty, 0) - 1, slot, empty > 0)
        tl.store(s.mother + slot, -1)
        room += tl.sum(empty)
    tl.debug_barrier()

    head, queued = _draw(now, _QUEUE, 0), tl.zeros((), tl.int32)
    for first in range(0, laws.slots, CHUNK):
        mother = base + (head + first + tl.arange(0, CHUNK)) % laws.slots
        expecting = tl.where(tl.load(s.expecting + mother) > 0, 1, 0)
        turn = queued + tl.cumsum(expecting, 0) - 1
        served, refused = (expecting > 0) & (turn < room), (expecting > 0) & (turn >= room)
        tl.store(s.mother + tl.load(empties + turn, served, 0), mother, served)
        tl.atomic_add(s.refused + mother, expecting.to(tl.int64), refused, sem="relaxed")
        queued += tl.sum(expecting)
    tl.debug_barrier()
    return tl.minimum(queued, room)
