"""The job of the double pass: copies of each main run that are also taught some probes."""

from typing import TypeVar

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.config.user_code import Call
from leeway.stats.double_pass import DIFFERENCES, count_passes
from leeway.store.datasets import quantity
from leeway.store.origins import provenance
from leeway.store.saves import Saves
from leeway.training.engines.problem import Runs, Task
from leeway.training.measures import probing
from leeway.training.models.learner import Learner
from leeway.training.runs.blocks import checksum, final_weights
from leeway.training.runs.problems import problem_of
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen

AnyTask = TypeVar("AnyTask", bound=Task)


def train_copies(
    data: xr.Dataset,
    block: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    dataset: Call | None,
    strength: float,
    probes: int,
    nudge_size: float,
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    """NaN where there are too few rows for this strength, or the outputs cannot be taught."""
    seeds, ends = block["seed"].values.tolist(), block["rounds"].values
    inputs = data["test_inputs"].values[probing.probe_rows(data.sizes["test_row"], probes)]
    reason = probing.reasons(seeds, len(inputs))
    rows, taught = (
        data.attrs.get("dataset_rows", data.sizes["row"]),
        int(np.count_nonzero(reason[0])),
    )
    repeats = probing.repeats_for(strength, rows, taught)
    chose, counts = np.zeros((1 + len(DIFFERENCES), *ends.shape, *reason.shape[1:], 1), bool), False

    with computing_on(hardware) as backend:
        learner = Learner.of(data, architecture, backend.device)
        problem = problem_of(learner, architecture, regimen, dataset, backend.device)
        if not learner.predicts_targets:
            repeats = 0
        if not repeats:
            Trainer(problem, backend)  # it settles which engine the origin names
        else:
            main = problem.network.answers(final_weights(block), inputs)
            question = _question(np.nan_to_num(main, posinf=0, neginf=0), data)
            lessons = _with_lessons(problem, inputs, question.labels(reason), reason, repeats)
            saves.label = checksum(block)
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
    if data.attrs["form"] == "sequences":
        return probing.FirstOrSecond(main, positions=data.sizes["output"])
    return probing.HigherOrLower(main, data["outputs"].values.std(0))


def _with_lessons(
    problem: AnyTask, inputs: np.ndarray, labels: np.ndarray, reason: np.ndarray, repeats: int
) -> AnyTask:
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
