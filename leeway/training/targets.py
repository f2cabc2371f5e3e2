"""The data that networks learn. It is the same for every seed."""

from dataclasses import dataclass

import numpy as np
import torch

from leeway.streams import Stream
from leeway.training.settings import Automaton, Logistic, Source

_DATA_SEED = 0
Rows = tuple[torch.Tensor, torch.Tensor]


@dataclass(frozen=True)
class Data:
    """(row, column) arrays."""

    inputs: np.ndarray
    outputs: np.ndarray
    test_inputs: np.ndarray
    test_outputs: np.ndarray
    centre: float = 0.0
    spread: float = 1.0

    @property
    def holds_out(self) -> bool:
        return self.test_inputs is not self.inputs

    def on(self, device: torch.device) -> tuple[Rows, Rows]:
        """The training rows and the held-out rows, as tensors."""
        arrays = self.inputs, self.outputs, self.test_inputs, self.test_outputs
        x, y, test_x, test_y = (torch.from_numpy(array).to(device) for array in arrays)
        return (x, y), (test_x, test_y)

    @property
    def original_test_inputs(self) -> np.ndarray:
        """The held-out inputs before they were standardised."""
        return self.centre + self.spread * self.test_inputs


def make_data(source: Source) -> Data:
    match source:
        case Automaton():
            return _automaton(source)
        case Logistic():
            return _logistic(source)
        case _:
            return _piecewise()


def run_automaton(rings: np.ndarray, rule: int, steps: int) -> np.ndarray:
    """(..., cell) rings of 0 and 1, `steps` later."""
    rings = rings.astype(np.uint8)
    for _ in range(steps):
        pattern = 4 * np.roll(rings, 1, -1) + 2 * rings + np.roll(rings, -1, -1)
        rings = (np.uint8(rule) >> pattern) & 1
    return rings


def _piecewise() -> Data:
    # Integers keep the edges at -2, -1 and 2 exact.
    thousandths = np.arange(-3000, 3001)[:, None]
    x = (thousandths / 1000).astype(np.float32)
    y = (((thousandths > -2000) & (thousandths < -1000)) | (thousandths > 2000)).astype(np.float32)
    return Data(x, y, x, y)


def _automaton(source: Automaton) -> Data:
    wanted = source.rows + source.held_out_rows
    # Rings are distinct, so that no held-out ring is trained on. Small rings need spare draws.
    draws = 4 * wanted if source.cells < 24 else 2 * wanted
    rings = (Stream(_DATA_SEED, "rings").uniform(draws, source.cells) < 0.5).numpy()
    packed = np.packbits(rings, axis=1)
    _, first_seen = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
    rings = rings[np.sort(first_seen)[:wanted]]
    return _split(2.0 * rings - 1, run_automaton(rings, source.rule, source.steps), source.rows)


def _logistic(source: Logistic) -> Data:
    x = Stream(_DATA_SEED, "starts").uniform(source.rows + source.held_out_rows, 1).double().numpy()
    y = x
    for _ in range(source.steps):
        y = 4 * y * (1 - y)
    centre, spread = x[: source.rows].mean(), x[: source.rows].std()
    return _split((x - centre) / spread, y, source.rows, centre, spread)


def _split(x: np.ndarray, y: np.ndarray, rows: int, centre: float = 0, spread: float = 1) -> Data:
    x, y = x.astype(np.float32), y.astype(np.float32)
    return Data(x[:rows], y[:rows], x[rows:], y[rows:], centre, spread)
