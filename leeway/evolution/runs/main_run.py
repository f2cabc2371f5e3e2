"""The evolution job: the main run of a block of seeds of one world.

Each seed's world evolves twice from the same start: as it is, and without memory.
"""

import numpy as np
import torch
import xarray as xr

from leeway.compute.controller import GENE_NAMES, GENES, SENSE_NAMES
from leeway.compute.devices import computing_on
from leeway.compute.progress import progress
from leeway.compute.streams import Stream
from leeway.config.base import Hardware
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.engines.ticks import rehearsals
from leeway.evolution.measures.census import COUNTS, census
from leeway.evolution.measures.drift import drifted
from leeway.evolution.measures.usual import usual_senses
from leeway.evolution.settings import Habitat, Records
from leeway.evolution.worlds.genomes import founder_genomes
from leeway.evolution.worlds.state import FORGETFUL, Laws, founder_count
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves

_LONGEST_STRETCH = 100


def evolve_block(
    *,
    habitat: Habitat,
    records: Records,
    ticks: int,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    founders = torch.stack([founder_genomes(seed, founder_count(habitat)) for seed in seeds])
    every = records.record_ticks
    with computing_on(hardware) as backend:
        laws = Laws.of(habitat)
        backend.vet(rehearsals([laws], backend.device))
        worlds = Worlds.stocked(founders, laws, seeds, "main", backend).copies(2)
        worlds["lesion"][len(seeds) :] = FORGETFUL
        censuses = [census(worlds.parts(2)[0])]
        if saved := saves.restore(backend, up_to=ticks):
            worlds.load(saved[0])
            censuses = saved[1]
        with progress("evolving", ticks - worlds.tick, "tick") as bar:
            while worlds.tick < ticks:
                stretch = min(_LONGEST_STRETCH, every - worlds.tick % every, ticks - worlds.tick)
                worlds.advance(stretch)
                bar.update(stretch)
                if worlds.tick % every == 0:
                    censuses.append(census(worlds.parts(2)[0]))
                if saves.is_due() or (saves.stem and worlds.tick == ticks):
                    saves.save(
                        backend, worlds.tick, (worlds.dump(), censuses), worlds.tick == ticks
                    )

        if ticks % every:
            censuses.append(census(worlds.parts(2)[0]))
        (genomes, generations), (memoryless, _) = (
            _sample(own, seeds, records.sample) for own in worlds.parts(2)
        )
        first = founders[:, np.arange(records.sample) % founders.shape[1]]
        births = torch.tensor(np.nan_to_num(generations), device=backend.device)
        drift = drifted(first.to(backend.device), births, laws, seeds).cpu().numpy()
        usual = usual_senses(worlds, min(ticks, habitat.year_ticks))[: len(seeds)]

    counts, drift = np.stack(censuses).T, np.where(np.isnan(genomes), np.nan, drift)
    return xr.Dataset(
        {
            name: quantity("seed tick", values, *labels)
            for values, (name, labels) in zip(counts, COUNTS.items(), strict=True)
        }
        | {
            "genome": quantity("seed sample gene", genomes, "genomes of descendants"),
            "founder_genome": quantity("seed sample gene", first, "genomes of founders"),
            "drift_genome": quantity(
                "seed sample gene", drift, "founders mutated as often, without selection"
            ),
            "memoryless_genome": quantity(
                "seed sample gene", memoryless, "genomes that evolved without memory"
            ),
            "usual_senses": quantity("seed sense", usual, "mean of the descendants' senses"),
            "sample_generation": quantity("seed sample", generations, "births since the founder"),
        },
        {
            "seed": quantity("seed", seeds, "seed"),
            "tick": quantity("tick", [*range(0, ticks, every), ticks], "time", "tick"),
            "gene": quantity("gene", GENE_NAMES, "gene"),
            "sense": quantity("sense", SENSE_NAMES, "sense"),
        },
        provenance(**backend.origin()),
    )


def _sample(worlds: Worlds, seeds: list[int], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Genomes and generations of random living organisms, repeated if few. NaN if extinct."""
    genomes = np.full((len(seeds), size, GENES), np.nan, np.float32)
    generations = np.full((len(seeds), size), np.nan)
    for world, seed in enumerate(seeds):
        living = worlds.alive[world].nonzero()[:, 0].cpu()
        if len(living):
            order = Stream(seed, "sample").uniform(len(living)).argsort(stable=True)
            chosen = living[order[torch.arange(size) % len(living)]]
            genomes[world] = worlds["genome"][world, chosen].cpu()
            generations[world] = worlds["generation"][world, chosen].cpu()
    return genomes, generations
