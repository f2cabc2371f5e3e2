"""The job that trains twins: runs that differ from their seed's main run in one thing.

Training magnifies rounding, so a twin means something only beside a main run that was rounded as
it was. Where the stored main runs were not, this job trains them again with the twins.
"""

import numpy as np
import torch
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.config.user_code import Call
from leeway.store import origins
from leeway.store.datasets import quantity
from leeway.store.saves import Saves
from leeway.training.engines.problem import Runs, share_of
from leeway.training.models.learner import Learner
from leeway.training.runs.blocks import checksum, final_weights, lengths, storage_of
from leeway.training.runs.problems import problem_of
from leeway.training.runs.trainer import Changes, Trainer
from leeway.training.settings import Architecture, Regimen

_PROBE_STEPS = 64  # enough for any difference in rounding to reach the weights
Kind = tuple[str, float]  # what differs, and from which share of training on


def train_twins(
    data: xr.Dataset,
    block: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    dataset: Call | None,
    kinds: list[Kind],
    nudge_size: float,
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    """The twins' weights at their main runs' checkpoints, and how far their ends differ."""
    with computing_on(hardware) as backend:
        learner = Learner.of(data, architecture, backend.device)
        problem = problem_of(learner, architecture, regimen, dataset, backend.device)
        trainer = Trainer(problem, backend)
        # A batch that holds its own main runs is sound wherever it resumes, so it keeps them.
        these = checksum(block)
        retrains = saves.has_label(f"{these} retrained") or not _rounds_alike(trainer, block)
        saves.label = f"{these} retrained" if retrains else these
        trained = [*kinds, ("none", 0.0)] if retrains else kinds
        weights = _follow_twins(trainer, block, trained, nudge_size, saves)
        tenths, early = np.split(weights, [block.sizes["progress"]], axis=3)
        main_final = tenths[-1, :, :, -1] if retrains else final_weights(block)
        finals = np.concatenate([tenths[: len(kinds), :, :, -1], main_final[None]])
        variables = _changes_at_the_end(trainer, learner, finals)

    main_early = early[-1] if retrains else block["early_weights"].variable[...].values
    counted = slice(learner.network.parameter_count)
    gaps = [lengths(twin[..., counted] - main_early[..., counted]) for twin in early[: len(kinds)]]
    dims, name = "dropout seed progress weight", "raw distance from the main run"
    variables["twin_gap"] = quantity("dropout twin seed early_round", np.stack(gaps, 1), name)
    parted = np.stack([share_of(block["rounds"].values, at) for _, at in kinds], 1)
    variables["twin_round"] = quantity("dropout twin seed", parted, "rounds before it differs")
    large = {"weights": quantity(f"twin {dims}", tenths[: len(kinds)], "weights and biases")}
    if retrains:
        large["main_weights"] = quantity(dims, tenths[-1], "weights and biases")
    names = [f"{what}_{100 * share:g}" if share else what for what, share in kinds]
    return xr.Dataset(
        variables | large,
        {"twin": quantity("twin", names, "what differs from the main run"), "seed": block["seed"]},
        origins.provenance(**backend.origin())
        | {"retrained": int(retrains), "main_runs": these}
        | storage_of(learner.network, *large),
    )


def _follow_twins(
    trainer: Trainer, block: xr.Dataset, kinds: list[Kind], nudge_size: float, saves: Saves
) -> np.ndarray:
    """(twin, dropout, seed, checkpoint, weight), at each tenth and then at the early rounds."""
    problem, seeds = trainer.problem, block["seed"].values.tolist()
    ends = block["rounds"].values.ravel()
    rounds = np.hstack([block["checkpoint_round"].values.reshape(len(ends), -1), _early(block)])
    nudges = nudge_size * problem.nudges(seeds)
    runs = Runs.stack([problem.first_runs(seeds, [] if at else [what]) for what, at in kinds])
    changes = Changes(
        np.concatenate([share_of(ends, at) for _, at in kinds]),
        torch.cat([nudges * (what == "nudge") for what, _ in kinds]),
        torch.cat([problem.keys(seeds, "order", [what]) for what, _ in kinds]),
    )
    weights = trainer.follow(runs, np.tile(rounds, (len(kinds), 1)), saves, changes)
    return weights.cpu().numpy().reshape(len(kinds), *block["rounds"].shape, *weights.shape[1:])


def _changes_at_the_end(
    trainer: Trainer, learner: Learner, finals: np.ndarray
) -> dict[str, xr.Variable]:
    """From (twin, dropout, seed, weight), whose last twin is the main run."""
    vectors = torch.tensor(finals.reshape(-1, finals.shape[-1]), device=trainer.backend.device)
    losses = trainer.losses(vectors, *learner.rows("test_")).cpu().numpy()
    scores = {"loss": losses.reshape(finals.shape[:-1])}
    if learner.criterion.has_classes:
        scores["accuracy"] = learner.accuracies(finals)
    with np.errstate(invalid="ignore"):
        return {
            f"twin_{name}_change": quantity(
                "dropout twin seed",
                (own[:-1] - own[-1]).swapaxes(0, 1),
                f"final held-out {name}, less the main run's",
            )
            for name, own in scores.items()
        }


def _early(block: xr.Dataset) -> np.ndarray:
    """(run, early round): rounds 1, 2, 4 and so on, or -1 once the run has ended."""
    early, ends = block["early_round"].values, block["rounds"].values.reshape(-1, 1)
    return np.where(early <= ends, early, -1)


def _rounds_alike(trainer: Trainer, block: xr.Dataset) -> bool:
    """Whether the main runs came wholly from a machine like this, and begin as they would here.

    The first steps show what an origin does not record, such as a driver or a number of threads.
    """
    probed = max(1, np.count_nonzero(block["early_round"] * trainer.problem.steps <= _PROBE_STEPS))
    runs = trainer.problem.first_runs(block["seed"].values.tolist())
    here = trainer.follow(runs, _early(block)[:, :probed], Saves()).cpu().numpy()
    stored = block["early_weights"][:, :, :probed].values.reshape(here.shape)
    same_origin = origins.of_shard(block) == [origins.provenance(**trainer.backend.origin())]
    return same_origin and np.array_equal(here, stored, equal_nan=True)
