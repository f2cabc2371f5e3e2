"""The built-in targets. Their data is the same for every seed."""

import numpy as np
import xarray as xr

from leeway.streams import Stream
from leeway.training.automata import run_automaton
from leeway.training.data import data_set
from leeway.training.settings import Automaton, Logistic, Piecewise

_DATA_SEED = 0


def piecewise(source: Piecewise) -> xr.Dataset:
    # Integers keep the edges at -2, -1 and 2 exact.
    thousandths = np.arange(-3000, 3001)[:, None]
    y = ((thousandths > -2000) & (thousandths < -1000)) | (thousandths > 2000)
    return data_set(thousandths / 1000, y.astype(float), None, names=(["x"], ["y"]))


def automaton(source: Automaton) -> xr.Dataset:
    wanted = source.rows + source.held_out_rows
    # Rings are distinct, so that no held-out ring is trained on. That takes spare draws.
    rings = (Stream(_DATA_SEED, "rings").uniform(2 * wanted + 200, source.cells) < 0.5).numpy()
    packed = np.packbits(rings, axis=1)
    _, first_seen = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
    rings = rings[np.sort(first_seen)[:wanted]]
    later = run_automaton(rings, source.rule, source.steps)
    data = data_set(2.0 * rings - 1, later, np.arange(wanted) >= source.rows, "rings")
    return data.assign_attrs(rule=source.rule, steps=source.steps)


def logistic(source: Logistic) -> xr.Dataset:
    wanted = source.rows + source.held_out_rows
    x = y = Stream(_DATA_SEED, "starts").uniform(wanted, 1).double().numpy()
    for _ in range(source.steps):
        y = 4 * y * (1 - y)
    held_out = np.arange(wanted) >= source.rows
    return data_set(x, y, held_out, names=(["x"], ["y"]), standardise=(True, False))
