"""The job that records a stretch of a world, organism by organism, for the watch page."""

import numpy as np
import torch
import xarray as xr

from leeway.compute.controller import GENES, SENSE_NAMES, WEIGHT_BOUND
from leeway.compute.devices import Backend
from leeway.compute.streams import CPU
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.settings import Habitat
from leeway.evolution.worlds import rules
from leeway.evolution.worlds.state import FULL, Laws, founder_count
from leeway.store.datasets import quantity

_SIZE = 32  # a larger world's weights alone would overflow the page
_MOST_SIGHTINGS = 100_000
_BODY = {
    "name": "number of the organism",
    "parent": "number of its parent, or -1",
    "cell": "cell, row by row",
    "heading": "heading: north, east, south or west",
    "energy": "energy before the tick",
    "age": "age",
}
_MIND = {
    "senses": ("sense", "inputs"),
    "hidden": ("unit", "hidden values after the tick"),
    "outputs": ("action", "outputs"),
    "reinforcement": ("", "reinforcement"),
}


def record(blocks: list[xr.Dataset], *, habitat: Habitat, ticks: int) -> xr.Dataset:
    """A small fresh world, stocked with the descendants of the first seed that has any."""
    block = next((each for each in blocks if each["population"][:, -1].any()), blocks[0])
    survived = block["population"].values[:, -1] > 0
    own = block.isel(seed=survived.argmax())
    genomes = own["genome" if survived.any() else "founder_genome"].values
    habitat = habitat.model_copy(update={"size": min(habitat.size, _SIZE)})
    stock = torch.from_numpy(genomes[np.arange(founder_count(habitat)) % len(genomes)])
    laws, seed = Laws.of(habitat), own["seed"].item()
    worlds = Worlds.stocked(stock[None], laws, [seed], "watch", Backend(CPU, "numba"))

    frames: list[dict[str, np.ndarray]] = []
    seen: dict[int, np.ndarray] = {}
    while len(frames) < ticks and sum(len(frame["name"]) for frame in frames) < _MOST_SIGHTINGS:
        frames.append(_frame(worlds, seen))

    def joined(name: str) -> np.ndarray:
        return np.concatenate([frame[name] for frame in frames])

    variables = {
        f"watch_{name}": quantity("sighting", joined(name).astype(np.int32), text)
        for name, text in _BODY.items()
    }
    variables |= {
        f"watch_{name}": quantity(f"sighting {dim}", joined(name), text)
        for name, (dim, text) in _MIND.items()
    }
    variables |= {
        "watch_count": quantity(
            "watch_tick", [len(frame["name"]) for frame in frames], "sightings on the tick"
        ),
        "watch_plant": quantity("watch_tick cell", joined("plant"), "plant: none, green or purple"),
        "watch_storm": quantity("watch_tick cell", joined("storm"), "storm"),
        "watch_warmth": quantity("watch_tick", joined("warmth"), "warmth"),
        "watch_better": quantity("watch_tick", joined("better"), "the better plant"),
        "watch_soil": quantity("cell", worlds["soil"][0] / (2 * FULL), "soil"),
        "watch_genome": quantity(
            "organism gene",
            np.reshape(list(seen.values()), (-1, GENES)).astype(np.float32),
            "genome",
        ),
        "watch_bound": quantity("", WEIGHT_BOUND, "bound on lifetime weights"),
        "watch_seed": quantity("", seed, "seed whose organisms were recorded"),
        "watch_evolved": quantity("", survived.any(), "they are descendants, not founders"),
    }
    names = quantity("organism", np.array(list(seen), np.int32), _BODY["name"])
    return xr.Dataset(
        variables, {"organism": names, "sense": quantity("sense", SENSE_NAMES, "sense")}
    )


def _frame(worlds: Worlds, genomes: dict[int, np.ndarray]) -> dict[str, np.ndarray]:
    """Take a tick, and note the world before it and the thoughts of all who live through it."""
    laws, tick = worlds.laws, torch.tensor(worlds.tick)
    now = rules.moment(worlds.state, laws, tick, 0)
    storm = rules.storm(worlds.state, laws, tick, torch.arange(len(worlds.state.plant)))
    frame = {
        "plant": worlds["plant"].numpy().astype(np.int8),
        "storm": (storm[None] / FULL).numpy(),
        "warmth": (now.warmth[None] / FULL).numpy(),
        "better": (1 + (now.purple_energy > now.green_energy))[None].numpy(),
    }
    # The dataset's name for a square is "cell".
    before = {name: worlds["square" if name == "cell" else name][0].clone() for name in _BODY}
    worlds.advance(1)
    lived = (before["energy"] > 0) & worlds.alive[0] & (worlds["name"][0] == before["name"])
    for slot in lived.nonzero()[:, 0].tolist():
        if (name := int(before["name"][slot])) not in genomes:
            genomes[name] = worlds["genome"][0, slot].numpy().copy()
    thoughts = {name: worlds[name][0] for name in _MIND}
    return frame | {name: values[lived].numpy() for name, values in (before | thoughts).items()}
