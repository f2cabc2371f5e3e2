"""The job that records a stretch of a world, organism by organism, for the watch page.

A sighting is one organism on one tick, its last included.
"""

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute.controller import GENES, SENSE_NAMES, WEIGHT_BOUND
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.measures.laboratory import Laboratory
from leeway.evolution.settings import Habitat
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.state import FULL
from leeway.store.datasets import quantity

_SIZE = 32  # a larger world's weights alone would overflow the page
_MOST_SIGHTINGS = 100_000
_RECORDED = {  # name: dimensions, meaning
    "count": ("watch_tick", "sightings on the tick"),
    "plant": ("watch_tick cell", "plant, as it is sensed: none, green or purple"),
    "scent": ("watch_tick cell", "scent"),
    "storm": ("watch_tick cell", "storm"),
    "warmth": ("watch_tick", "warmth"),
    "season": ("watch_tick", "season: spring, summer, autumn or winter"),
    "daylight": ("watch_tick", "plants can be seen"),
    "green_energy": ("watch_tick", "worth of a green plant"),
    "purple_energy": ("watch_tick", "worth of a purple plant"),
    "name": ("sighting", "number of the organism"),
    "parent": ("sighting", "number of its parent, or -1"),
    "cell": ("sighting", "square before the tick, row by row"),
    "heading": ("sighting", "heading before the tick: north, east, south or west"),
    "energy": ("sighting", "energy before the tick"),
    "age": ("sighting", "age before the tick"),
    "senses": ("sighting sense", "inputs"),
    "hidden": ("sighting unit", "hidden values after the tick"),
    "outputs": ("sighting action", "outputs"),
    "reinforcement": ("sighting", "reinforcement"),
    "done": ("sighting action", "the action took effect"),
    "meal": ("sighting", "energy gained from a plant, or lost to it"),
    "outbid": ("sighting", "a rival took the plant"),
    "refused": ("sighting", "there was no slot for its child"),
    "child": ("sighting", "number of the child that it had, or -1"),
    "fate": ("sighting", "it lived, starved, died of poison, or died of age"),
}


def record(blocks: list[xr.Dataset], *, habitat: Habitat, ticks: int) -> xr.Dataset:
    """A small fresh world, stocked with the descendants of the first seed that has any."""
    block = next((each for each in blocks if each["population"][:, -1].any()), blocks[0])
    survived = block["population"].values[:, -1] > 0
    own = block.isel(seed=survived.argmax())
    genomes = torch.tensor(own["genome" if survived.any() else "founder_genome"].values)
    habitat, seed = (
        habitat.model_copy(update={"size": min(habitat.size, _SIZE)}),
        own["seed"].item(),
    )
    worlds = Laboratory(habitat, [seed], Backend(CPU, "numba")).fresh(genomes[None], "watch")

    frames: list[dict[str, Tensor]] = []
    seen: dict[int, np.ndarray] = {}
    while len(frames) < ticks and sum(len(frame["name"]) for frame in frames) < _MOST_SIGHTINGS:
        for slot in worlds.alive[0].nonzero()[:, 0].tolist():
            if (name := int(worlds.state.name[slot])) not in seen:
                seen[name] = worlds.state.genome[slot * GENES :][:GENES].numpy().copy()
        frames.append(_surroundings(worlds) | _take_tick(worlds))

    variables = {}
    for key, (dims, meaning) in _RECORDED.items():
        values = torch.cat([frame[key] for frame in frames])
        values = values.int() if values.dtype == torch.int64 else values
        variables[f"watch_{key}"] = quantity(dims, values, meaning)
    variables |= {
        "watch_soil": quantity("cell", worlds["soil"][0] / (2 * FULL), "soil"),
        "watch_genome": quantity("organism gene", np.stack([*seen.values()]), "genome"),
        "watch_bound": quantity("", WEIGHT_BOUND, "bound on lifetime weights"),
        "watch_seed": quantity("", seed, "seed whose organisms were recorded"),
        "watch_evolved": quantity("", survived.any(), "they are descendants, not founders"),
    }
    names = quantity("organism", np.array(list(seen), np.int32), "number of the organism")
    return xr.Dataset(
        variables, {"organism": names, "sense": quantity("sense", SENSE_NAMES, "sense")}
    )


def _surroundings(worlds: Worlds) -> dict[str, Tensor]:
    """The world as it will be sensed on the coming tick, which is after its plants have grown."""
    laws, tick, squares = (
        worlds.laws,
        torch.tensor([worlds.tick]),
        torch.arange(worlds["plant"].numel()),
    )
    s = worlds.state._replace(plant=worlds.state.plant.clone())
    now = rules.moment(s, laws, tick, 0)
    rules.grow(s, laws, now, squares)
    mild = abs(now.warmth - FULL // 2) <= FULL // 4
    warming = rules.moment(s, laws, tick + laws.year_ticks // 4, 0).warmth > FULL // 2
    return {
        "plant": s.plant[None].char(),
        "scent": rules.share(s.scent - tick, rules.SCENT_TICKS)[None],
        "storm": rules.storm(s, laws, tick, squares)[None] / FULL,
        "warmth": now.warmth / FULL,
        "season": torch.where(mild, 2 - 2 * warming, 3 - 2 * (now.warmth > FULL // 2)),
        "daylight": now.daylight > 0,
        "green_energy": now.green_energy,
        "purple_energy": now.purple_energy,
    }


def _take_tick(worlds: Worlds) -> dict[str, Tensor]:
    """Advance one world, and note what each of its organisms sensed, thought and did."""
    s, laws, living = worlds.state, worlds.laws, worlds.alive[0]
    before = {
        name: getattr(s, name).clone() for name in ("name", "parent", "heading", "energy", "age")
    }
    before["cell"], refusals = s.square.clone(), s.refused.clone()
    # A child may take the slot of one who has just died, so the tick is first seen without births.
    preview = worlds.preview()
    worlds.advance(1)

    after, child = preview.state, torch.full_like(s.mother, -1)
    child[s.mother[s.mother >= 0]] = s.name[s.mother >= 0]
    turn = (after.heading - before["heading"]) & 3
    done = preview["outputs"][0] > 0  # to shelter and to mark are never thwarted
    done[:, rules.WALK] = after.square != before["cell"]
    done[:, rules.SPRINT] = after.square == rules.beside(laws, before["cell"], after.heading, 2, 0)
    done[:, rules.TURN_LEFT], done[:, rules.TURN_RIGHT] = turn == 3, turn == 1
    done[:, rules.EAT], done[:, rules.BREED] = (after.dish > 0) & (after.outbid == 0), child >= 0
    cause = torch.where(after.age >= laws.lifespan, 3, 1 + (after.meal < 0))
    noted = before | {name: preview[name][0] for name in ("senses", "hidden", "outputs")}
    noted |= {
        "reinforcement": after.reinforcement,
        "done": done,
        "meal": after.meal,
        "outbid": after.outbid > 0,
        "refused": s.refused > refusals,
        "child": child,
        "fate": cause * (after.energy == 0),
    }
    return {name: values[living] for name, values in noted.items()} | {"count": living.sum()[None]}
