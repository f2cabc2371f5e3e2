"""Saved states of a long run, from which it resumes with identical results."""

import logging
import pickle
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from leeway.evolution.state import State
from leeway.evolution.worlds import Worlds
from leeway.files import replacing

_LIVING_ONLY = ("genome", "weights", "trace")


@dataclass
class Saves:
    """Files named STEM-TICK.pt. The end of every run stays; of the others, only the latest."""

    stem: Path

    def restore(self, worlds: Worlds, up_to: int) -> list[np.ndarray]:
        """Bring fresh worlds to the latest save at or below a tick. Returns its censuses."""
        found = {int(path.stem.split("-")[2]): path for path in self._all()}
        for tick in sorted((tick for tick in found if tick <= up_to), reverse=True):
            try:
                saved = torch.load(found[tick], worlds.state.keys.device, weights_only=True)
            except (RuntimeError, OSError, EOFError, pickle.UnpicklingError, zipfile.BadZipFile):
                logging.warning("Passing over %s, which is damaged.", found[tick])
                continue
            for name in State._fields:
                if name in _LIVING_ONLY:
                    worlds[name][worlds.alive] = saved[name]
                else:
                    getattr(worlds.state, name).copy_(saved[name])
            worlds.tick = tick
            logging.warning("Resuming from tick %d.", tick)
            return list(saved["censuses"].cpu().numpy())
        return []

    def save(self, worlds: Worlds, censuses: list[np.ndarray], final: bool) -> None:
        state = worlds.state._asdict() | {name: worlds[name][worlds.alive] for name in _LIVING_ONLY}
        path = Path(f"{self.stem}-{worlds.tick}{'-end' * final}.pt")
        with replacing(path) as partial, partial.open("wb") as file:
            torch.save(state | {"censuses": torch.from_numpy(np.stack(censuses))}, file)
        for older in self._all():
            if (
                older != path
                and not older.stem.endswith("end")
                and int(older.stem.split("-")[2]) <= worlds.tick
            ):
                older.unlink(missing_ok=True)

    def _all(self) -> list[Path]:
        return list(self.stem.parent.glob(f"{self.stem.name}-*.pt"))
