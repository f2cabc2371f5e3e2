"""The job that finds fixed and slow points in chosen cells, and the trajectories around them."""

from dataclasses import replace
from itertools import product

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.decision.measures.fixed_points import search
from leeway.decision.measures.trials import Trials, frame_stops, frame_times
from leeway.decision.models.network import Cells
from leeway.decision.networks.kind import Source
from leeway.decision.settings import Cell, Procedure
from leeway.decision.tasks.task import task_of
from leeway.store.datasets import quantity
from leeway.store.saves import Saves

_STARTS, _COMPONENTS = 48, 3
_CASE = "inspected_seed inspected_cell"
_VARIABLES = {
    "point_state": ("cue point point_unit", "state at a fixed or slow point"),
    "point_is_fixed": ("cue point", "1 for a fixed point, and 0 for a slow one"),
    "point_unstable": ("cue point", "unstable directions"),
    "point_speed": ("cue point", "length of one step"),
    "point_components": ("cue point component", "principal component of the point"),
    "path_components": ("cue path path_time component", "principal component of the state"),
    "explained_variance": ("component", "share of the trajectories' variance"),
}


def find_fixed_points(
    made: list[xr.Dataset],
    source: Source,
    procedure: Procedure,
    cells: list[Cell],
    seeds: list[int],
    saves: Saves,
) -> xr.Dataset:
    """On a CPU, since the search takes many small steps that each depend on the last."""
    task = task_of(procedure)
    cues, paths = [1, -1] if task.has_cue else [1], range(2 * len(procedure.coherences))
    with computing_on(Hardware(device="cpu")) as backend:
        make = source.build(made, procedure.dt, task.channels, backend)
        done: list[dict[str, np.ndarray]] = saves.restore(backend) or []
        for seed, cell in list(product(seeds, cells))[len(done) :]:
            own = Cells(*torch.tensor([[cell.gain], [cell.noise]], dtype=torch.float32))
            trials = Trials(make(seed), task, procedure, own, seed, "paths", paths)
            done.append(
                _inspect(
                    [replace(trials, given_cues=torch.full_like(trials.sides, cue)) for cue in cues]
                )
            )
            if saves.is_due():
                saves.save(backend, len(done), done)

    def variable(name: str, dims: str, long_name: str) -> xr.Variable:
        values = np.array([each[name] for each in done], np.float32)
        by_case = values.reshape(len(seeds), len(cells), *values.shape[1:])
        return quantity(f"{_CASE} {dims}", by_case, long_name)

    times, unit = [0, *frame_times(task, procedure)], source.time_unit(procedure)
    coordinates = {
        "inspected_seed": quantity("inspected_seed", seeds, "seed"),
        "inspected_gain": quantity("inspected_cell", [cell.gain for cell in cells], "gain"),
        "inspected_noise": quantity("inspected_cell", [cell.noise for cell in cells], "noise"),
        "cue": quantity("cue", cues, "cue"),
        "path_time": quantity("path_time", times, "time in the trial", unit),
        "path_coherence": quantity(
            "path", np.outer(procedure.coherences, [1, -1]).ravel(), "signed coherence"
        ),
    }
    found = xr.Dataset(
        {name: variable(name, *own) for name, own in _VARIABLES.items()}, coordinates
    )
    return found.isel(point=slice(max(1, found["point_speed"].count("point").max().item())))


def _inspect(by_cue: list[Trials]) -> dict[str, np.ndarray]:
    """Points are padded with NaN. All is NaN for a controller whose world died out."""
    paths = torch.stack(list(map(_paths, by_cue)))
    alive, flat = paths.isfinite().all(), paths.flatten(0, -2).nan_to_num().double()
    _, lengths, axes = np.linalg.svd(flat - flat.mean(0), full_matrices=False)
    missing = max(0, _COMPONENTS - len(axes))
    axes = np.pad(axes[:_COMPONENTS], ((0, missing), (0, 0)))
    axes *= np.sign(np.take_along_axis(axes, abs(axes).argmax(1)[:, None], 1))
    shares = np.pad(lengths**2 / max(1e-300, (lengths**2).sum()), (0, missing))

    rows = np.full((len(by_cue), _STARTS, paths.shape[-1] + 3), np.nan)
    for own, trials, visited in zip(rows, by_cue, paths, strict=True) if alive else []:
        found = _points(trials, visited.flatten(0, 1))
        own[: len(found)] = found
    states, centre = rows[..., 3:], flat.mean(0).numpy()
    return {
        "point_state": states,
        "point_is_fixed": rows[..., 0],
        "point_unstable": rows[..., 1],
        "point_speed": rows[..., 2],
        "point_components": (states - centre) @ axes.T,
        "path_components": (paths.numpy() - centre) @ axes.T,
        "explained_variance": np.where(alive, shares[:_COMPONENTS], np.nan),
    }


def _paths(trials: Trials) -> Tensor:
    """(trial, time, unit) states, from the start of each trial."""
    state, inputs = trials.settled.clone(), trials.shown(trials.signed_coherences, "frames")
    stops = [0, *frame_stops(trials.task, trials.procedure)]
    return torch.stack([state[0].clone() for _ in trials.run(state, inputs, "evidence", stops)], 1)


def _points(trials: Trials, visited: Tensor) -> np.ndarray:
    """A row for each: whether it is fixed, its unstable directions, its speed, and its state.

    They are those of the dynamics without noise or evidence, but with the cue.
    """
    units, procedure = trials.network.units, trials.procedure
    middle = trials.task.lead + trials.steps(procedure.trial_time) // 2
    held = trials.presented(trials.no_evidence(procedure.trial_time), "silence")[middle, 0]

    def move(points: Tensor, tangent: Tensor | None = None) -> Tensor:
        state, inputs = points[None].clone(), held.repeat(1, len(points), 1)
        trials.network.advance(trials.cells, state, inputs, torch.zeros_like(state), tangent)
        return state[0]

    def linearise(points: Tensor) -> Tensor:
        tangent = torch.eye(units, dtype=points.dtype).repeat(1, len(points), 1)
        move(points.repeat_interleave(units, 0), tangent)
        return tangent.view(-1, units, units).mT

    found = search(move, linearise, visited, _STARTS)
    return np.vstack(
        [
            np.column_stack(
                [np.full(len(own.points), is_fixed), own.unstable, own.speeds, own.points]
            )
            for is_fixed, own in ((1, found), (0, found.slow))
        ]
    )
