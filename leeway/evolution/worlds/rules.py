"""What happens in a tick, written once for all three engines (see `kernels.elementwise`).

Each phase speaks of one square or slot, and is over for all of them before the next begins: grow,
sense, think, act, settle, find slots for children, inherit, deliver. The world's own arithmetic is
in whole numbers, which are never negative where they are divided.
"""

from typing import Any, NamedTuple

from leeway.compute.controller import (
    ACTIONS,
    FEELINGS,
    GENES,
    HIDDEN,
    REINFORCEMENT,
    SENSE_NAMES,
    SENSES,
    WEIGHTS,
)
from leeway.compute.kernels.arithmetic import draw_key, random_word
from leeway.compute.kernels.elementwise import add, float32, get, put, raise_to, where
from leeway.evolution.worlds.state import BLIND, CERTAIN, FORGETFUL, FULL, STRIDE, Laws, State

Each = Any  # one value for each element
WALK, SPRINT, TURN_LEFT, TURN_RIGHT, EAT, BREED, SHELTER, MARK = range(ACTIONS)
GROWTH, BIDS, MUTATIONS, QUEUE, PURPOSES = range(5)
SCENT_TICKS = 32

# Where the senses lie. Plants take 3 rows of 5 squares, and neighbours 4 directions.
GREEN, PURPLE = SENSE_NAMES.index("green 2 left"), SENSE_NAMES.index("purple 2 left")
OTHERS_AROUND, OTHERS_HERE = SENSE_NAMES.index("others ahead"), SENSE_NAMES.index("others here")
SCENT_AROUND, SCENT_HERE = SENSE_NAMES.index("scent ahead"), SENSE_NAMES.index("scent here")
STORM_HERE, STORM_AHEAD = SENSE_NAMES.index("storm here"), SENSE_NAMES.index("storm 4 ahead")
SOIL_HERE, SOIL_AHEAD = SENSE_NAMES.index("soil here"), SENSE_NAMES.index("soil 4 ahead")
WARMTH, DAYLIGHT, OUTBID = map(SENSE_NAMES.index, ("warmth", "daylight", "outbid"))
ENERGY, AGE, NOURISHED, POISONED, EXPOSURE, EFFORT = range(FEELINGS)  # the last of the senses


class Now(NamedTuple):
    """What holds throughout a world on a tick, worked out once for all its squares and slots."""

    tick: Each
    first_slot: Each
    key0: Each
    key1: Each
    warmth: Each  # from 0 in midwinter to FULL in midsummer. Worlds start in spring.
    daylight: Each
    green_energy: Each
    purple_energy: Each


def moment(s: State, laws: Laws, tick: Each, world: Each) -> Now:
    phase = (tick + laws.year_ticks // 4) % laws.year_ticks * 2 * FULL // laws.year_ticks
    swapped = tick // laws.switch_ticks % 2 == 1
    return Now(
        tick,
        world * laws.slots,
        get(s.keys, 2 * world),
        get(s.keys, 2 * world + 1),
        where(phase < FULL, phase, 2 * FULL - phase),
        where(tick % laws.sight_ticks == 0, 1, 0),
        where(swapped, laws.purple_energy, laws.green_energy),
        where(swapped, laws.green_energy, laws.purple_energy),
    )


def grow(s: State, laws: Laws, now: Now, square: Each) -> None:
    word = draw(now, GROWTH, square & ((1 << 2 * laws.bits) - 1))
    season = FULL - laws.seasonality + 2 * laws.seasonality * now.warmth // FULL
    vigour = get(s.soil, square) * season * (FULL + storm(s, laws, now.tick, square))
    bare = get(s.plant, square) == 0
    chance = where(bare, laws.growth * vigour // (FULL * FULL * FULL), laws.withering)
    put(s.plant, square, where(bare, 1 + (word & 1), 0), word >> 8 < chance)


def sense(s: State, laws: Laws, now: Now, slot: Each) -> None:
    """Fill in the senses, in the order of their names, and the reinforcement."""
    energy, square, heading = get(s.energy, slot), get(s.square, slot), get(s.heading, slot)
    alive, at = energy > 0, slot * SENSES
    sees = alive & (get(s.lesion, slot) != BLIND)
    for place in range(15):
        plant = now.daylight * get(
            s.plant, beside(laws, square, heading, place // 5, place % 5 - 2)
        )
        put(s.senses, at + GREEN + place, plant & 1, sees)
        put(s.senses, at + PURPLE + place, plant >> 1, sees)
    for turns in range(4):
        near = beside(laws, square, (heading + turns) & 3, 1, 0)
        put(s.senses, at + OTHERS_AROUND + turns, share(get(s.crowd, near), 2), alive)
        put(
            s.senses,
            at + SCENT_AROUND + turns,
            share(get(s.scent, near) - now.tick, SCENT_TICKS),
            alive,
        )
    far, meal = beside(laws, square, heading, 4, 0), get(s.meal, slot)
    put(s.senses, at + OTHERS_HERE, share(get(s.crowd, square) - 1, 2), alive)
    put(s.senses, at + SCENT_HERE, share(get(s.scent, square) - now.tick, SCENT_TICKS), alive)
    put(s.senses, at + STORM_HERE, share(storm(s, laws, now.tick, square), FULL), alive)
    put(s.senses, at + STORM_AHEAD, share(storm(s, laws, now.tick, far), FULL), alive)
    put(s.senses, at + SOIL_HERE, share(get(s.soil, square), 2 * FULL), alive)
    put(s.senses, at + SOIL_AHEAD, share(get(s.soil, far), 2 * FULL), alive)
    put(s.senses, at + WARMTH, share(now.warmth, FULL), alive)
    put(s.senses, at + DAYLIGHT, now.daylight, alive)
    put(s.senses, at + OUTBID, get(s.outbid, slot), alive)

    total = feel(s, slot, ENERGY, share(energy, 3 * laws.birth_energy), alive)
    total += feel(s, slot, AGE, share(get(s.age, slot), laws.lifespan), alive)
    total += feel(s, slot, NOURISHED, share(meal, laws.plant_energy), alive)
    total += feel(s, slot, POISONED, share(-meal, laws.plant_energy), alive)
    harshest = laws.winter_cost + laws.storm_cost + 1
    total += feel(s, slot, EXPOSURE, share(get(s.exposure, slot), harshest), alive)
    total += feel(s, slot, EFFORT, share(get(s.effort, slot), 3 * laws.walk_cost + 2), alive)
    put(s.reinforcement, slot, within(total, float32(-1), float32(1)), alive)


def act(s: State, laws: Laws, now: Now, slot: Each) -> None:
    """Turn, move, mark, and bid for the plant underfoot."""
    alive, square = get(s.energy, slot) > 0, get(s.square, slot)
    exposed = 1 - does(s, slot, SHELTER)
    heading = (get(s.heading, slot) + does(s, slot, TURN_RIGHT) - does(s, slot, TURN_LEFT)) & 3
    steps = exposed * does(s, slot, WALK) * (1 + does(s, slot, SPRINT))
    there = beside(laws, square, heading, steps, 0)
    add(s.crowd, square, -1, alive)
    add(s.crowd, there, 1, alive)
    put(s.square, slot, there, alive)
    put(s.heading, slot, heading, alive)
    raise_to(s.scent, square, now.tick + 1 + SCENT_TICKS, alive & (does(s, slot, MARK) > 0))

    # Random words never repeat within a draw, so there are no ties and no slot has an edge.
    dish = does(s, slot, EAT) * get(s.plant, there)
    bid = ((now.tick + 1) << 32) | draw(now, BIDS, slot - now.first_slot)
    raise_to(s.best_bid, there, bid, alive & (dish > 0))
    put(s.bid, slot, bid, alive)
    put(s.dish, slot, dish, alive)

    cold = laws.winter_cost * (FULL - now.warmth)
    rain = exposed * laws.storm_cost * storm(s, laws, now.tick, there)
    put(s.exposure, slot, (cold + rain + FULL // 2) // FULL, alive)
    moving = laws.walk_cost * (steps + steps // 2)
    put(s.effort, slot, moving + does(s, slot, EAT) + does(s, slot, MARK), alive)


def settle(s: State, laws: Laws, now: Now, slot: Each) -> None:
    """Eat, pay, age, and die or ask for a child. Every change of energy goes in a running total."""
    energy, square, dish = get(s.energy, slot), get(s.square, slot), get(s.dish, slot)
    alive, age = energy > 0, get(s.age, slot) + 1
    won = alive & (dish > 0) & (get(s.best_bid, square) == get(s.bid, slot))
    put(s.plant, square, 0, won)
    worth = where(dish == 1, now.green_energy, now.purple_energy)
    meal = where(won, where(worth < -energy, -energy, worth), 0)
    put(s.meal, slot, meal, alive)
    put(s.outbid, slot, where(won | (dish == 0), 0, 1), alive)
    put(s.eaten, slot, get(s.eaten, slot) + meal, meal > 0)
    put(s.poisoned, slot, get(s.poisoned, slot) - meal, meal < 0)
    line = now.first_slot + get(s.line, slot)
    add(s.gained, line, meal, won)
    add(s.lived, line, 1, alive)

    energy += meal
    cost = laws.upkeep + get(s.exposure, slot) + get(s.effort, slot)
    dies = (cost >= energy) | (age >= laws.lifespan)
    cost = where(dies, energy, cost)
    put(s.spent, slot, get(s.spent, slot) + cost, alive)
    put(s.energy, slot, energy - cost, alive)
    put(s.age, slot, age, alive)
    add(s.crowd, square, -1, alive & dies)
    willing = laws.breeds + does(s, slot, BREED) >= 2
    put(s.expecting, slot, where(willing & (energy - cost >= 2 * laws.birth_energy), 1, 0), alive)


def inherit(s: State, laws: Laws, now: Now, slot: Each, mother: Each, gene: Each) -> None:
    """One gene of a child. It comes from the mother's genome, never from what she learned."""
    real = gene < GENES
    gene = where(real, gene, 0)
    word = draw(now, MUTATIONS, (slot - now.first_slot) * GENES + gene)
    value = mutated(laws, get(s.genome, mother * GENES + gene), word)
    value = within(value, get(s.gene_low, gene), get(s.gene_high, gene))
    put(s.genome, slot * GENES + gene, value, real)
    put(s.weights, slot * STRIDE + gene, value, real & (gene < WEIGHTS))
    put(s.trace, slot * STRIDE + gene, 0, real & (gene < WEIGHTS))


def hand_down(s: State, slot: Each, mother: Each, at: Each) -> None:
    """One of a child's senses and hidden values. It keeps those that a lesion holds still."""
    held = get(s.hidden, mother * HIDDEN + at % HIDDEN)
    held = where(get(s.lesion, mother) == FORGETFUL, held, float32(0))
    put(s.hidden, slot * HIDDEN + at, held, at < HIDDEN)
    put(s.senses, slot * SENSES + at, get(s.senses, mother * SENSES + at % SENSES), at < SENSES)


def deliver(s: State, laws: Laws, now: Now, slot: Each) -> None:
    """A child starts in its mother's square, facing away from her, with energy that she pays."""
    born = get(s.mother, slot) >= 0
    mother = where(born, get(s.mother, slot), slot)
    add(s.energy, mother, -laws.birth_energy, born)
    put(s.energy, slot, laws.birth_energy, born)
    add(s.crowd, get(s.square, mother), 1, born)
    put(s.square, slot, get(s.square, mother), born)
    put(s.heading, slot, (get(s.heading, mother) + 2) & 3, born)
    put(s.generation, slot, get(s.generation, mother) + 1, born)
    put(s.parent, slot, get(s.name, mother), born)
    put(s.line, slot, get(s.line, mother), born)
    put(s.lesion, slot, get(s.lesion, mother), born)
    put(s.name, slot, (now.tick + 1) * laws.slots + slot - now.first_slot, born)
    add(s.births, slot, 1, born)
    put(s.age, slot, 0, born)
    put(s.meal, slot, 0, born)
    put(s.outbid, slot, 0, born)
    put(s.exposure, slot, 0, born)
    put(s.effort, slot, 0, born)


def mutated(laws: Laws, value: Each, word: Each) -> Each:
    """Three 6-bit dice make a bell curve that every device draws alike. 14 bits say whether."""
    dice = (word & 63) + ((word >> 6) & 63) + ((word >> 12) & 63)
    # 2 * dice - 189 has a standard deviation of 64.
    change = float32(2 * dice - 189) * (float32(laws.mutation_size) * float32(1 / 64 / CERTAIN))
    return where((word >> 18) << 10 < laws.mutation_rate, value + change, value)


def draw(now: Now, purpose: Each, position: Each) -> Each:
    """A random word. The kernels draw it, since a tick's mutations would dwarf the state."""
    key = draw_key(now.key0, now.key1, PURPOSES * now.tick + purpose)
    return random_word(key[0], key[1], position)


def storm(s: State, laws: Laws, tick: Each, square: Each) -> Each:
    """Storms drift east by a square in 8 ticks, and south by one in 21."""
    return get(s.sky, beside(laws, square, 0, tick // 21, -(tick // 8)))


def beside(laws: Laws, square: Each, heading: Each, ahead: Each, right: Each) -> Each:
    """A square as seen from another. Headings 0 to 3 are north, east, south and west."""
    east, south = (heading & 1) * (2 - heading), (1 - (heading & 1)) * (heading - 1)
    last = (1 << laws.bits) - 1
    x = (square + ahead * east - right * south) & last
    y = ((square >> laws.bits) + ahead * south + right * east) & last
    return (((square >> 2 * laws.bits) << laws.bits | y) << laws.bits) | x


def does(s: State, slot: Each, action: Each) -> Each:
    return where(get(s.outputs, slot * ACTIONS + action) > 0, 1, 0)


def feel(s: State, slot: Each, feeling: Each, value: Each, alive: Each) -> Each:
    """Note one of the inner senses, and return its part of the reinforcement."""
    put(s.senses, (slot + 1) * SENSES - FEELINGS + feeling, value, alive)
    return value * get(s.genome, slot * GENES + REINFORCEMENT + feeling)


def share(part: Each, whole: Each) -> Each:
    return within(float32(part) / float32(whole), float32(0), float32(1))


def within(value: Each, low: Each, high: Each) -> Each:
    return where(value < low, low, where(value > high, high, value))


SHARED = (
    moment,
    grow,
    sense,
    act,
    settle,
    inherit,
    hand_down,
    deliver,
    mutated,
    draw,
    storm,
    beside,
    does,
    feel,
    share,
    within,
)
