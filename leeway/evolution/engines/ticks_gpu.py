"""A stretch of ticks in Triton: a launch for each phase, and no wait for the device."""

from operator import itemgetter

import triton
import triton.language as tl

from leeway.compute import controller
from leeway.compute.kernels import elementwise_gpu
from leeway.compute.kernels.gpu import compile_for_triton, constant, tanh
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.state import BLOCK, STRIDE, Laws, State

_grow, _sense, _act, _settle, _inherit, _deliver, _draw = itemgetter(
    "grow", "sense", "act", "settle", "inherit", "deliver", "draw"
)(compile_for_triton(rules.SHARED, elementwise_gpu.FORMS))

_BLOCK, _STRIDE, _QUEUE = constant(BLOCK), constant(STRIDE), constant(rules.QUEUE)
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
    slots = len(s.energy)
    empty, tile = s.keys.new_empty(slots), triton.next_power_of_2(laws.slots)
    for tick in ticks:
        _each[(len(s.plant) // BLOCK,)](s, laws, tick, 1 << 2 * laws.bits, _grow)
        _each[(slots // BLOCK,)](s, laws, tick, laws.slots, _sense)
        think[(slots,)](s, laws, num_warps=2)
        _each[(slots // BLOCK,)](s, laws, tick, laws.slots, _act)
        _each[(slots // BLOCK,)](s, laws, tick, laws.slots, _settle)
        _find_slots[(slots // laws.slots,)](s, laws, tick, empty, tile, num_warps=8)
        _pass_on_genes[(slots,)](s, laws, tick)
        _each[(slots // BLOCK,)](s, laws, tick, laws.slots, _deliver)


@triton.jit(do_not_specialize=["tick"])
def _each(
    s: tl.tuple, laws: tl.tuple, tick: tl.tensor, PER_WORLD: tl.constexpr, PHASE: tl.constexpr
) -> None:
    first = tl.program_id(0).to(tl.int64) * _BLOCK
    PHASE(s, laws, tick.to(tl.int64), first // PER_WORLD, first + tl.arange(0, _BLOCK))


@triton.jit
def think(s: tl.tuple, laws: tl.tuple) -> None:
    slot = tl.program_id(0).to(tl.int64)
    if tl.load(s.energy + slot) > 0:
        genome, weights, trace = (
            s.genome + slot * _GENES,
            s.weights + slot * _STRIDE,
            s.trace + slot * _STRIDE,
        )
        base = slot - slot % laws.slots
        teacher = base + (slot + laws.yoked) % laws.slots
        while tl.load(s.energy + teacher) == 0:
            teacher = base + (teacher + 1) % laws.slots
        leak, rate, decay = (
            laws.remembers * tl.load(genome + _LEAK),
            tl.load(genome + _RATE),
            tl.load(genome + _DECAY),
        )
        step = rate * rate * rate * tl.load(s.reinforcement + teacher)

        # Row _HIDDEN of a matrix that reads the hidden units holds the biases, and reads a 1.
        sense, unit, action = tl.arange(0, 64), tl.arange(0, 32), tl.arange(0, _ACTIONS)
        real, biased = unit < _HIDDEN, unit <= _HIDDEN
        senses = tl.load(s.senses + slot * _SENSES + sense, sense < _SENSES, 0.0)
        before = laws.remembers * tl.load(s.hidden + slot * _HIDDEN + unit, real, 0.0)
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
        tl.store(s.hidden + slot * _HIDDEN + unit, after, real)
        tl.store(s.outputs + slot * _ACTIONS + action, outputs)
        if laws.learns:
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


@triton.jit(do_not_specialize=["tick"])
def _find_slots(
    s: tl.tuple, laws: tl.tuple, tick: tl.tensor, empties: tl.tensor, TILE: tl.constexpr
) -> None:
    """Mothers queue from a random slot onwards, and take the empty slots in order."""
    world, place = tl.program_id(0).to(tl.int64), tl.arange(0, TILE)
    base, real = world * laws.slots, place < laws.slots
    empty = tl.where(tl.load(s.energy + base + place, real, 1) == 0, 1, 0)
    tl.store(empties + base + tl.cumsum(empty, 0) - 1, base + place, empty > 0)
    tl.store(s.mother + base + place, -1, real)
    tl.debug_barrier()

    queue = base + (place + _draw(s, tick.to(tl.int64), world, _QUEUE, 0)) % laws.slots
    expecting = tl.where(tl.load(s.expecting + queue, real, 0) > 0, 1, 0)
    turn = tl.cumsum(expecting, 0) - 1
    served = (expecting > 0) & (turn < tl.sum(empty))
    tl.store(s.mother + tl.load(empties + base + turn, served, 0), queue, served)
    tl.atomic_add(
        s.refused + queue, expecting.to(tl.int64), (expecting > 0) & ~served, sem="relaxed"
    )


@triton.jit(do_not_specialize=["tick"])
def _pass_on_genes(s: tl.tuple, laws: tl.tuple, tick: tl.tensor) -> None:
    slot = tl.program_id(0).to(tl.int64)
    if tl.load(s.mother + slot) >= 0:
        for first in range(0, _GENES, 512):
            _inherit(
                s, laws, tick.to(tl.int64), slot // laws.slots, slot, first + tl.arange(0, 512)
            )
