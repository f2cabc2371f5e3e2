"""Saved states of a long job, from which it resumes with identical results."""

import logging
import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leeway.compute.devices import Backend
from leeway.store import seals
from leeway.store.datasets import list_differences, provenance
from leeway.store.files import replacing
from leeway.store.packing import pack, unpack


@dataclass
class Saves:
    """Files named STEM-STEP.npz. Only the latest stays, and any that end a run which can go on.

    Without a stem, as in the Python calls, nothing is saved.
    """

    stem: Path | None = None
    seconds: float = math.inf
    earlier: dict[str, str] = field(default_factory=dict)  # where the restored part was computed
    _last: float = field(default_factory=time.monotonic)

    def restore(self, backend: Backend, up_to: float = math.inf) -> Any:
        """The latest state at or below a step, or None."""
        for step, path in sorted(self._found(), reverse=True):
            if step > up_to:
                continue
            with path.open("rb") as file:
                intact = seals.is_intact(file)
            if intact:
                self.earlier, state = unpack(path, backend.device)
                logging.warning("Resuming from step %d.", step)
                return state
            logging.warning("Passing over %s, which is damaged.", path)
        return None

    def is_due(self) -> bool:
        return self.stem is not None and time.monotonic() - self._last >= self.seconds

    def save(self, backend: Backend, step: int, state: object, ends: bool = False) -> None:
        if self.stem is None:
            return
        here = provenance(backend.device_name, backend.engine)
        origin = list_differences(
            [self.earlier, {key: here[key] for key in ("device", "libraries")}]
        )
        ending = "-end" if ends else ""
        with replacing(Path(f"{self.stem}-{step}{ending}.npz")) as partial:
            pack((origin, state), partial)
            seals.seal(partial)
        self.discard(below=step)
        self._last = time.monotonic()

    def discard(self, below: float = math.inf) -> None:
        for step, path in self._found():
            if step < below and not path.stem.endswith("end"):
                path.unlink(missing_ok=True)

    def _found(self) -> list[tuple[int, Path]]:
        paths = self.stem.parent.glob(f"{self.stem.name}-*.npz") if self.stem else []
        return [(int(path.stem.split("-")[2]), path) for path in paths]
