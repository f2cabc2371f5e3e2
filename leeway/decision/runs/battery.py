"""The simulation job: every experiment on a block of seeds and a tile of the grid."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import xarray as xr

from leeway.config.base import Hardware
from leeway.decision.measures import evidence, passes, regression, silence
from leeway.decision.measures.following import Measures, Outcomes, gather
from leeway.decision.measures.reactions import OUTCOMES
from leeway.decision.measures.readout import make_readout, readout_name
from leeway.decision.measures.trials import Trials, frame_times, shares_of
from leeway.decision.networks.kind import Source
from leeway.decision.runs.over_grid import over_grid
from leeway.decision.settings import Battery, Grid, Probes
from leeway.decision.tasks.task import task_of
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
    measure, task = partial(_measure, battery, probes), task_of(battery)
    tile = over_grid(
        measure, source, made, task, battery, battery.trials, grid, seeds, hardware, saves
    )
    unit = source.time_unit(battery)
    frames = regression.kernel_times(
        round(battery.trial_time / battery.frame_time), battery.frame_time
    )
    flip_times = np.array(silence.flip_stops(battery)) * battery.dt
    counts = evidence.by_condition(np.ones(battery.trials, int), battery)
    return tile.assign_coords(
        coherence=quantity("coherence", battery.coherences, "coherence"),
        side=quantity("side", [1, -1], "true side"),
        pulse=quantity("pulse", probes.pulse_sizes(), "size of the pulse"),
        lag=quantity("lag", np.arange(probes.max_lag + 1), "lag after the pulse", unit),
        time=quantity("time", frame_times(task, battery), "time in the trial", unit),
        frame=quantity("frame", frames, "time of the frame", unit),
        outcome=quantity("outcome", OUTCOMES, "outcome"),
        flip_time=quantity("flip_time", flip_times.round(9), "time since the nudge", unit),
        nudge=quantity("nudge", probes.nudge_sizes, "size of the nudge"),
        difference=quantity("difference", DIFFERENCES, "difference between the copies"),
        duration=quantity("duration", sorted(probes.durations), "duration", unit),
        driving_coherence=quantity("driving_coherence", [0.0, 1.0], "coherence"),
    ).assign(trial_count=quantity("coherence side", counts, "trials"))


def _measure(battery: Battery, probes: Probes, bench: Trials) -> Measures:
    name = readout_name(bench.network, battery)
    readout = make_readout(name, bench, battery)
    decoder = make_readout("fitted", bench, battery) if name == "own" else None

    parts: dict[str, list[Outcomes]] = defaultdict(list)
    counts, bound = (battery.settled_states(), battery.trials, battery.trials // 2), None
    for states, whole, half in zip(*(shares_of(n, battery.trials) for n in counts), strict=True):
        settled = replace(bench, name="states", numbers=states)
        parts["silence"].append(silence.outcomes(settled, readout, battery, probes))
        parts["passes"].append(passes.outcomes(settled, readout, battery, probes))
        for trials in settled.lending_to("ties", half):
            parts["ties"].append(evidence.ties(trials, readout))
        if bound is None:  # the first share has ties enough
            bound = evidence.bound(parts["ties"], probes)
        for trials in settled.lending_to("trials", whole):
            chosen = evidence.choices(trials, readout, decoder, bound, probes.keep_trials)
            parts["trials"].append(chosen | evidence.timing(trials, readout, probes))
        for trials in settled.lending_to("reversals", half):
            parts["reversals"].append(evidence.reversals(trials, readout, probes))

    each = {name: gather(own) for name, own in parts.items()}
    assert bound is not None
    return (
        silence.measures(each["silence"])
        | passes.measures(each["passes"], bench.cells.noises.cpu().numpy())
        | evidence.measures(each["ties"] | each["trials"] | each["reversals"], bench.task, battery)
        | {"bound": ("cell", bound.cpu().numpy(), "size of readout that is a reaction", "1")}
        | {"state_size": ("", np.array(bench.network.units), "numbers in the state", "1")}
    )
