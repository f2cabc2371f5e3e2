"""A batch of worlds that step together on one device."""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.evolution.engines.ticks import TICKS
from leeway.evolution.worlds.state import ROWS, Laws, State, new_state, rows_of

_LARGE = ("genome", "weights", "trace")
_OWN = [name for name in State._fields if name not in ("gene_low", "gene_high")]  # to each world


@dataclass
class Worlds:
    state: State
    laws: Laws
    engine: Engine
    tick: int = 0

    @classmethod
    def stocked(
        cls, genomes: Tensor, laws: Laws, seeds: list[int], purpose: str, backend: Backend
    ) -> Self:
        """Fresh worlds. The same seed and purpose give the same land, weather, luck and places."""
        return cls(
            new_state(laws, seeds, purpose, genomes.to(backend.device)), laws, backend.engine
        )

    def __len__(self) -> int:
        return len(self.state.keys) // 2

    def __getitem__(self, name: str) -> Tensor:
        """A view of an array: (world, square or slot), or (world, slot, value) if it has rows."""
        if ROWS.get(name, 1) > 1:
            return rows_of(self.state, name).unflatten(0, (len(self), -1))
        return getattr(self.state, name).view(len(self), -1)

    @property
    def alive(self) -> Tensor:
        return self["energy"] > 0

    def advance(self, ticks: int) -> None:
        TICKS.on(self.engine)(self.state, self.laws, range(self.tick, self.tick + ticks))
        self.tick += ticks

    def copies(self, count: int = 1) -> Self:
        """A batch of all these worlds, and then of all of them again, so many times."""
        own = {name: getattr(self.state, name).repeat(count) for name in _OWN}
        starts = torch.arange(count, device=self.state.keys.device) * len(self.state.plant)
        own["square"].view(count, -1).add_(starts[:, None])
        return replace(self, state=self.state._replace(**own))

    def preview(self) -> Self:
        """The worlds after one more tick, but for its learning and births. These stay unchanged."""
        own = {name: getattr(self.state, name).clone() for name in _OWN if name not in _LARGE}
        laws = self.laws._replace(learns=0, breeds=0)
        worlds = replace(self, state=self.state._replace(**own), laws=laws)
        worlds.advance(1)
        return worlds

    def parts(self, count: int) -> list[Self]:
        """Views of so many equal parts of the batch, to read and change but not to advance."""
        chunks = {name: getattr(self.state, name).chunk(count) for name in _OWN}
        return [
            replace(self, state=self.state._replace(**{name: chunks[name][at] for name in _OWN}))
            for at in range(count)
        ]

    def dump(self) -> dict[str, Any]:
        """All that the worlds' future depends on. Empty slots' weights are left out."""
        living = {name: self[name][self.alive] for name in _LARGE}
        return self.state._asdict() | living | {"tick": self.tick}

    def load(self, dump: dict[str, Any]) -> None:
        self.tick = dump["tick"]
        self.state = self.state._replace(
            **{name: dump[name] for name in State._fields if name not in _LARGE}
        )
        for name in _LARGE:
            self[name][self.alive] = dump[name]
