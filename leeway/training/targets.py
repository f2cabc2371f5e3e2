"""The built-in targets. Their data is the same for every seed."""

import numpy as np
import xarray as xr

from leeway.kernels.arithmetic import draw_key, random_ticks, stream_key
from leeway.training.automata import run_automaton
from leeway.training.data import data_set
from leeway.training.settings import Automaton, Logistic, Piecewise

_AT_ONCE = 2**16


def piecewise(source: Piecewise) -> xr.Dataset:
    # Integers keep the edges at -2, -1 and 2 exact.
    thousandths = np.arange(-3000, 3001)[:, None]
    y = ((thousandths > -2000) & (thousandths < -1000)) | (thousandths > 2000)
    return data_set(thousandths / 1000, y.astype(float), None, names=(["x"], ["y"]))


def automaton(source: Automaton) -> xr.Dataset:
    wanted = source.rows + source.held_out_rows
    # Rings are distinct, so that no held-out ring is trained on. That takes spare draws.
    rings = _uniform("rings", 2 * wanted + 200, source.cells) < 0.5
    packed = np.packbits(rings, axis=1)
    _, first_seen = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
    rings = rings[np.sort(first_seen)[:wanted]]
    later = run_automaton(rings, source.rule, source.steps)
    data = data_set(2.0 * rings - 1, later, np.arange(wanted) >= source.rows, "rings")
    return data.assign_attrs(rule=source.rule, steps=source.steps)


def logistic(source: Logistic) -> xr.Dataset:
    wanted = source.rows + source.held_out_rows
    x = y = _uniform("starts", wanted, 1).astype(float)
    for _ in range(source.steps):
        y = 4 * y * (1 - y)
    held_out = np.arange(wanted) >= source.rows
    return data_set(x, y, held_out, names=(["x"], ["y"]), standardise=(True, False))


def _uniform(purpose: str, rows: int, columns: int) -> np.ndarray:
    """Seed 0's stream, in numpy: importing torch would take ten times as long as the job."""
    key = draw_key(*stream_key(0, purpose), 0)
    values = np.empty(rows * columns, np.float32)
    for at in range(0, len(values), _AT_ONCE):
        positions = np.arange(at, min(at + _AT_ONCE, len(values)), dtype=np.uint32)
        values[at : at + _AT_ONCE] = random_ticks(*key, positions) / 2**24
    return values.reshape(rows, columns)
