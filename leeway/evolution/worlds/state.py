"""The state of a batch of worlds, and the laws that they share."""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from leeway.compute.controller import ACTIONS, GENES, HIDDEN, SENSES, WEIGHTS
from leeway.compute.streams import Stream, stream_keys
from leeway.evolution.settings import Habitat
from leeway.evolution.worlds.genomes import gene_bounds

FULL = 256  # soil, storms and warmth are whole numbers, on a scale where this is 1
CERTAIN = 2**24  # and chances on this one
NEVER = 2**40
BLOCK = 128  # slots and squares come in multiples of this, so that a GPU's blocks are whole
STRIDE = -(-WEIGHTS // 32) * 32  # a slot's weights are padded, to start on a cache line
_FIRST_COVER = 0.3
# What a test may take from an organism and its line. A blind one's plant senses, and a forgetful
# one's hidden values, stay as they are. A yoked one learns from the next one's reinforcement.
INTACT, BLIND, FORGETFUL, YOKED = range(4)


class Laws(NamedTuple):
    """The settings as whole numbers, which every device treats alike."""

    bits: int  # the grid's side is 2**bits
    slots: int
    growth: int
    withering: int
    plant_energy: int
    green_energy: int  # until the two swap
    purple_energy: int
    switch_ticks: int
    sight_ticks: int
    year_ticks: int
    seasonality: int
    upkeep: int
    winter_cost: int
    storm_cost: int
    walk_cost: int
    birth_energy: int
    lifespan: int
    mutation_rate: int
    mutation_size: int
    learns: int
    breeds: int = 1  # 0 never, 1 at will, 2 always

    @classmethod
    def of(cls, habitat: Habitat) -> "Laws":
        converted = {
            "bits": habitat.size.bit_length() - 1,
            "slots": whole_blocks(habitat.slots_per_cell * habitat.size**2),
            "green_energy": habitat.plant_energy,
            "purple_energy": round(habitat.worse_plant * habitat.plant_energy),
            "switch_ticks": habitat.switch_ticks or NEVER,
            "seasonality": round(FULL * habitat.seasonality),
            "learns": int(habitat.plasticity),
        }
        # Whether a gene mutates is drawn with 14 bits.
        converted["mutation_rate"] = math.ceil(2**14 * habitat.mutation_rate) << 10
        for name in "growth", "withering", "mutation_size":
            converted[name] = round(CERTAIN * getattr(habitat, name))
        return cls(**{name: value for name, value in habitat if name in cls._fields} | converted)


class State(NamedTuple):
    """Flat arrays, world after world. They are tensors, arrays or pointers, as the engine needs."""

    keys: Any  # two words a world
    gene_low: Any
    gene_high: Any
    # One for each square.
    soil: Any
    sky: Any  # the storms at tick 0; they drift
    plant: Any  # 0 none, 1 green, 2 purple
    crowd: Any
    scent: Any  # the tick at which it fades
    best_bid: Any
    # One for each slot.
    energy: Any  # 0 where the slot is empty
    age: Any
    square: Any
    heading: Any
    generation: Any
    name: Any
    parent: Any
    line: Any  # the slot, within its world, of the ancestor that was put there
    lesion: Any
    bid: Any
    dish: Any  # the kind of plant that was bid for
    meal: Any  # the last tick's gain or loss from it
    outbid: Any
    exposure: Any
    effort: Any
    expecting: Any
    mother: Any  # the slot whose child takes this one at the end of the tick, or -1
    # Running totals over all who have had the slot.
    eaten: Any
    poisoned: Any
    spent: Any
    births: Any
    refused: Any  # births for which there was no slot
    # Running totals over the line that started in the slot.
    gained: Any  # energy eaten, less poison
    lived: Any  # ticks
    # Floats: one, or a row, for each slot.
    reinforcement: Any
    senses: Any
    hidden: Any
    outputs: Any
    genome: Any
    weights: Any
    trace: Any


ROWS = {
    "reinforcement": 1,
    "senses": SENSES,
    "hidden": HIDDEN,
    "outputs": ACTIONS,
    "genome": GENES,
    "weights": STRIDE,
    "trace": STRIDE,
}
_PER_SQUARE = State._fields[State._fields.index("soil") : State._fields.index("energy")]


def rows_of(s: State, name: str) -> Tensor:
    """A (slot, value) view of one of the arrays in ROWS, without its padding."""
    rows = getattr(s, name).view(-1, ROWS[name])
    return rows[:, :WEIGHTS] if name in ("weights", "trace") else rows


def whole_blocks(count: float) -> int:
    return -(-round(count) // BLOCK) * BLOCK


def founder_count(habitat: Habitat) -> int:
    return round(habitat.founders_per_cell * habitat.size**2)


def new_state(laws: Laws, seeds: list[int], purpose: str, genomes: Tensor) -> State:
    """Fresh worlds, each with its (world, organism, gene) genomes at random places."""
    side, (worlds, count, _), device = 2**laws.bits, genomes.shape, genomes.device
    arrays = {}
    for name in State._fields[3:]:
        size = side**2 if name in _PER_SQUARE else laws.slots * ROWS.get(name, 1)
        kind = torch.float32 if name in ROWS else torch.int64
        arrays[name] = torch.zeros(worlds, size, dtype=kind, device=device)

    for world, seed in enumerate(seeds):
        soil, sky, cover = Stream(seed, f"{purpose} land").uniform(3, side, side)
        arrays["soil"][world] = FULL // 4 + 3 * _ranked_hills(soil) // 2
        arrays["sky"][world] = (3 * _ranked_hills(sky) - 2 * FULL).clamp(min=0)
        arrays["plant"][world] = (
            (cover < _FIRST_COVER).long() + (cover < _FIRST_COVER / 2)
        ).flatten()
        place, heading, age = Stream(seed, f"{purpose} places").uniform(count, 3).double().T
        squares = (place * side**2).long()
        arrays["crowd"][world] = squares.bincount(minlength=side**2)
        arrays["square"][world] = world * side**2
        arrays["square"][world, :count] += squares.to(device)
        arrays["heading"][world, :count] = (4 * heading).long()
        # Ages differ a little, or all who survive would die on the same tick.
        arrays["age"][world, :count] = (age * (laws.lifespan // 4)).long()
    arrays["energy"][:, :count] = laws.birth_energy
    arrays["name"][:] = arrays["line"][:] = torch.arange(laws.slots)
    arrays["parent"][:] = arrays["mother"][:] = -1
    arrays["genome"].view(worlds, -1, GENES)[:, :count] = genomes
    arrays["weights"].view(worlds, -1, STRIDE)[:, :count, :WEIGHTS] = genomes[..., :WEIGHTS]

    low, high = gene_bounds(device)
    keys = stream_keys(seeds, f"{purpose} events", device)
    return State(
        keys.flatten(), low, high, **{name: array.flatten() for name, array in arrays.items()}
    )


def _ranked_hills(draws: Tensor) -> Tensor:
    """Smooth wrapped hills, some ten squares across, as ranks from 0 up to FULL."""
    hills = (draws * 2**16).long()
    for axis in 3 * (0, 1):
        hills = torch.stack([hills.roll(shift, axis) for shift in range(-3, 4)]).sum(0)
    return hills.flatten().argsort(stable=True).argsort() * FULL // hills.numel()
