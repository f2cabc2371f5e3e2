"""The job of the double pass: copies of each main run that are also taught some probes."""

import zlib

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.stats.double_pass import DIFFERENCES, count_passes
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves
from leeway.training.engines.problem import Problem, Runs
from leeway.training.measures import probing
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen


def train_copies(
    data: xr.Dataset,
    block: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    strength: float,
    probes: int,
    nudge_size: float,
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    """NaN where there are too few rows for a reason of this strength."""
    seeds, ends = block["seed"].values.tolist(), block["rounds"].values
    inputs = data["test_inputs"].values[probing.probe_rows(data.sizes["test_row"], probes)]
    reason = probing.reasons(seeds, len(inputs))
    rows, taught = data.sizes["row"], int(np.count_nonzero(reason[0]))
    repeats = probing.repeats_for(strength, rows, taught)
    chose, counts = np.zeros((1 + len(DIFFERENCES), *ends.shape, *reason.shape[1:], 1), bool), False

    with computing_on(hardware) as backend:
        if repeats:
            problem = Problem.of(data, architecture, regimen, backend.device)
            final = block["weights"].isel(progress=-1).values
            main = problem.network.answers(final, inputs)
            question = _question(np.nan_to_num(main, posinf=0, neginf=0), data)
            lessons = _with_lessons(problem, inputs, question.labels(reason), reason, repeats)
            saves.label = f"{zlib.crc32(final.tobytes()):x}"
            weights = _follow_copies(Trainer(lessons, backend), seeds, ends, nudge_size, saves)
            answers = problem.network.answers(weights, inputs)
            chose = np.stack([question.chose_plus(copy) for copy in answers])
            finite = np.isfinite(answers).all((-2, -1)) & np.isfinite(main).all((-2, -1))
            counts = (finite[0] & finite[1:])[..., None]

    trials = chose.reshape(*chose.shape[:3], -1)
    found = count_passes(reason.repeat(chose.shape[-1], -1), trials[0], trials[1:], counts)
    share = repeats * taught / (rows + repeats * taught)
    shard = xr.Dataset(
        found.variables("difference dropout seed")
        | {"taught_share": quantity("", share, "share of the rows that are taught probes")},
        {
            "difference": quantity("difference", DIFFERENCES, "what sets the copies apart"),
            "dropout": block["dropout"],
            "seed": block["seed"],
        },
        provenance(**backend.origin()),
    )
    strengths = quantity("strength", [strength], "strength of the reason")
    shard = shard.expand_dims("strength").assign_coords(strength=strengths)
    return shard.transpose("dropout", "seed", "difference", "strength")


def _question(main: np.ndarray, data: xr.Dataset) -> probing.HigherOrLower | probing.FirstOrSecond:
    if data.attrs["form"] == "classes":
        return probing.FirstOrSecond(main)
    return probing.HigherOrLower(main, data["outputs"].values.std(0))


def _with_lessons(
    problem: Problem, inputs: np.ndarray, labels: np.ndarray, reason: np.ndarray, repeats: int
) -> Problem:
    """Every run's probes join the rows, and each run goes through the usual rows and its own."""
    dropouts, seeds, probes, _ = labels.shape
    _, own = np.nonzero(np.tile(reason, (dropouts, 1)))
    own = own.reshape(dropouts * seeds, -1) + probes * np.arange(dropouts * seeds)[:, None]
    return problem.teaching(
        torch.tensor(np.tile(inputs, (dropouts * seeds, 1))),
        torch.tensor(labels.reshape(dropouts * seeds * probes, -1), dtype=torch.float32),
        torch.tensor(np.tile(own, repeats)),
    )


def _follow_copies(
    trainer: Trainer, seeds: list[int], ends: np.ndarray, nudge_size: float, saves: Saves
) -> np.ndarray:
    """(copy, dropout, seed, weight): a first copy, and a second for each of `DIFFERENCES`."""
    problem = trainer.problem
    first, nudged = problem.first_runs(seeds), problem.first_runs(seeds)
    nudged.weights.add_(nudge_size * problem.nudges(seeds))
    runs = Runs.stack([first, nudged, problem.first_runs(seeds, redrawn=["order", "masks"])])
    weights = trainer.follow(runs, np.resize(ends, (len(runs), 1)), saves)
    return weights.cpu().numpy().reshape(-1, *ends.shape, weights.shape[-1])
