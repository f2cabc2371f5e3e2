"""The simulation job: every experiment on a block of seeds and a tile of the grid."""

from functools import partial

import numpy as np
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures import evidence, passes, silence
from leeway.decision.measures.following import Measures, gather
from leeway.decision.measures.readout import make_readout, readout_name
from leeway.decision.measures.trials import Trials, shares_of
from leeway.decision.models.network import Cells, Network
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import over_grid
from leeway.decision.settings import Battery, Grid, Probes
from leeway.stats.double_pass import DIFFERENCES
from leeway.store.datasets import quantity
from leeway.store.saves import Saves


def simulate_tile(
    made: list[xr.Dataset],
    source: Source,
    battery: Battery,
    probes: Probes,
    grid: Grid,
    seeds: list[int],
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    measure = partial(_measure, battery, probes)
    tile = over_grid(measure, source, made, battery, battery.trials, grid, seeds, hardware, saves)
    unit = source.time_unit(battery)
    frames = np.arange(1, tile.sizes["time"] + 1)
    flip_times = np.array(silence.flip_stops(battery)) * battery.dt
    counts = evidence.by_condition(np.ones(battery.trials, int), battery)
    return tile.assign_coords(
        coherence=quantity("coherence", battery.coherences, "coherence"),
        side=quantity("side", [1, -1], "true side"),
        pulse=quantity("pulse", probes.pulse_sizes(), "size of the pulse"),
        lag=quantity("lag", np.arange(probes.max_lag + 1), "lag after the pulse", unit),
        time=quantity("time", frames * battery.frame_time, "time in the trial", unit),
        flip_time=quantity("flip_time", flip_times.round(9), "time since the nudge", unit),
        nudge=quantity("nudge", probes.nudge_sizes, "size of the nudge"),
        difference=quantity("difference", DIFFERENCES, "difference between the copies"),
        duration=quantity("duration", sorted(probes.durations), "duration", unit),
        driving_coherence=quantity("driving_coherence", [0.0, 1.0], "coherence"),
    ).assign(trial_count=quantity("coherence side", counts, "trials"))


def _measure(
    battery: Battery, probes: Probes, network: Network, cells: Cells, seed: int
) -> Measures:
    name = readout_name(network, battery)
    readout = make_readout(name, network, battery, cells, seed)
    decoder = make_readout("fitted", network, battery, cells, seed) if name == "own" else None

    silent, passed, chosen, reversed_ = [], [], [], []
    counts = battery.settled_states(), battery.trials, battery.trials // 2
    shares = (shares_of(count, battery.trials) for count in counts)
    for states, every_trial, half in zip(*shares, strict=True):
        settled = Trials(network, battery, cells, seed, "states", states)
        silent.append(silence.outcomes(settled, readout, battery, probes))
        passed.append(passes.outcomes(settled, readout, battery, probes))
        for trials in settled.lending_to("trials", every_trial):
            chosen.append(evidence.choices(trials, readout, decoder, probes))
        for trials in settled.lending_to("reversals", half):
            reversed_.append(evidence.reversals(trials, readout, probes))
    return (
        silence.measures(gather(silent))
        | passes.measures(gather(passed), cells.noises.cpu().numpy())
        | evidence.measures(gather(chosen) | gather(reversed_), battery)
    )
