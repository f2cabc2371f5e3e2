"""Where the tests take place: fresh worlds, and copies of them that each get a change."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch import Tensor

from leeway.compute.controller import WEIGHTS
from leeway.compute.devices import Backend
from leeway.compute.streams import Stream, stream_keys
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.settings import MOST_COPIED_SLOTS, Habitat
from leeway.evolution.worlds.state import Laws, founder_count
from leeway.jobs.cutting import blocks

Change = Callable[[Worlds], None]


@dataclass(frozen=True)
class Laboratory:
    """A world for each seed. Genomes are (seed, organism, gene)."""

    habitat: Habitat
    seeds: list[int]
    backend: Backend

    @cached_property
    def laws(self) -> Laws:
        return Laws.of(self.habitat)

    def fresh(self, genomes: Tensor, purpose: str, **laws: int) -> Worlds:
        """Worlds that are stocked as densely as the main run's, with the genomes in turn."""
        stock = genomes[:, np.arange(founder_count(self.habitat)) % genomes.shape[1]]
        return Worlds.stocked(stock, self.laws._replace(**laws), self.seeds, purpose, self.backend)


def changed_copies(worlds: Worlds, changes: Sequence[Change]) -> Iterator[tuple[Worlds, int]]:
    """Batches that hold a copy of the worlds for each change, with the count of their copies.

    A GPU takes many copies at once, to save launches. A CPU gains nothing by that.
    """
    room = MOST_COPIED_SLOTS // len(worlds.state.energy) if worlds.state.energy.is_cuda else 1
    for own in blocks(changes, max(1, room)):
        batch = worlds.copies(len(own))
        for change, copy in zip(own, batch.parts(len(own)), strict=True):
            change(copy)
        yield batch, len(own)


def nudge(seeds: list[int], purpose: str, size: float, worlds: Worlds) -> None:
    """Add N(0, size²) to every weight, in the genomes too, so that children inherit it."""
    weights = worlds["weights"]
    change = size * Stream(seeds, f"{purpose} nudge", weights.device).normal(*weights.shape[1:])
    weights += change
    worlds["genome"][..., :WEIGHTS] += change


def redraw_events(seeds: list[int], purpose: str, worlds: Worlds) -> None:
    """From now on the worlds' growth, bids and mutations come from another stream."""
    worlds["keys"][:] = stream_keys(seeds, f"{purpose} events", worlds.state.keys.device)
