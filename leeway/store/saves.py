"""Saved states of a long job, from which it resumes with identical results."""

import logging
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xarray as xr

from leeway.compute.devices import Backend
from leeway.store import origins, seals
from leeway.store.files import replacing
from leeway.store.packing import pack, unpack


@dataclass
class Saves:
    """Files named STEM-STEP.npz. Only the latest stays, and any that end a run which can go on.

    Without a stem, as in the Python calls, nothing is saved.
    """

    stem: Path | None = None
    seconds: float = math.inf
    label: str = ""  # kept with each save; one with another label is of no use
    _earlier: list[origins.Origin] = field(default_factory=list)  # of the restored part
    _restored_on: Backend | None = None
    _last: float = field(default_factory=time.monotonic)

    def restore(self, backend: Backend, up_to: float = math.inf) -> Any:
        """The latest state at or below a step that has this label, or None."""
        for step, path in sorted(self._found(), reverse=True):
            if step > up_to:
                continue
            with path.open("rb") as file:
                intact, label = seals.is_intact(file), seals.label_of(file)
            if not intact:
                logging.warning("Passing over %s, which is damaged.", path)
            elif label == self.label:
                self._earlier, state = unpack(path, backend.device)
                self._restored_on = backend
                logging.warning("Resuming from step %d.", step)
                return state
        return None

    def has_label(self, label: str) -> bool:
        for _, path in self._found():
            with path.open("rb") as file:
                if seals.label_of(file) == label:
                    return True
        return False

    def is_due(self) -> bool:
        return self.stem is not None and time.monotonic() - self._last >= self.seconds

    def save(self, backend: Backend, step: int, state: object, ends: bool = False) -> None:
        if self.stem is None:
            return
        places = [*self._elsewhere(backend), origins.provenance(**backend.origin())]
        ending = "-end" if ends else ""
        with replacing(Path(f"{self.stem}-{step}{ending}.npz")) as partial:
            pack((places, state), partial, compressed=ends)  # only those stay
            seals.seal(partial, self.label)
        self.discard(below=step)
        self._last = time.monotonic()

    def discard(self, below: float = math.inf) -> None:
        for step, path in self._found():
            if step < below and not path.stem.endswith("end"):
                path.unlink(missing_ok=True)

    def note_origins_in(self, shard: xr.Dataset) -> None:
        """Record in the finished shard where else its restored part was computed."""
        if self._restored_on:
            origins.add_earlier(shard, self._elsewhere(self._restored_on))

    def _elsewhere(self, backend: Backend) -> list[origins.Origin]:
        here = origins.provenance(**backend.origin())
        return [origin for origin in self._earlier if origin != here]

    def _found(self) -> list[tuple[int, Path]]:
        paths = self.stem.parent.glob(f"{self.stem.name}-*.npz") if self.stem else []
        return [(int(path.stem.split("-")[2]), path) for path in paths]
