"""The job that trains twins: runs that differ from their seed's main run in one thing.

Training magnifies rounding, so a twin means something only beside a main run that was rounded as
it was. Where the stored main runs were not, this job trains them again with the twins.
"""

import zlib

import numpy as np
import xarray as xr

from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.store import origins
from leeway.store.datasets import quantity
from leeway.store.saves import Saves
from leeway.training.engines.problem import Problem, Runs, share_of
from leeway.training.runs.trainer import Trainer
from leeway.training.settings import Architecture, Regimen, Twins

_MAIN = "main"
_PROBE_STEPS = 64  # enough for any difference in rounding to reach the weights


def train_twins(
    data: xr.Dataset,
    block: xr.Dataset,
    *,
    architecture: Architecture,
    regimen: Regimen,
    twins: Twins,
    hardware: Hardware,
    saves: Saves,
) -> xr.Dataset:
    """The twins' weights at their main runs' checkpoints, and those to compare them with."""
    seeds, ends = block["seed"].values.tolist(), block["rounds"].values.ravel()
    rounds = np.hstack([block["checkpoint_round"].values.reshape(len(ends), -1), _early(block)])
    # Each twin, and the share of training at which it is nudged.
    kinds = {str(name): 0.0 if name == "nudge" else None for name in twins.twins}
    if "nudge" in kinds:
        kinds |= {f"nudge_{100 * share:g}": share for share in twins.late_nudges}

    with computing_on(hardware) as backend:
        problem = Problem.of(data, architecture, regimen, backend.device)
        trainer = Trainer(problem, backend)
        # A batch that holds its own main runs is sound wherever it resumes, so it keeps them.
        these = f"{zlib.crc32(block['weights'].values.tobytes()):x}"
        retrains = saves.has_label(f"{these} retrained") or not _rounds_alike(trainer, block)
        saves.label = f"{these} retrained" if retrains else these
        if retrains:
            kinds[_MAIN] = None

        runs = Runs.stack([problem.first_runs(seeds, redrawn=[name]) for name in kinds])
        nudges = twins.nudge_size * problem.nudges(seeds).repeat(len(kinds), 1)
        when = [
            np.full(len(ends), -1) if at is None else share_of(ends, at) for at in kinds.values()
        ]
        weights = trainer.follow(
            runs, np.tile(rounds, (len(kinds), 1)), saves, (np.concatenate(when), nudges)
        )

    values = (
        weights.cpu()
        .numpy()
        .reshape(len(kinds), len(regimen.dropout), len(seeds), *weights.shape[1:])
    )
    tenths, doublings = np.split(values, [block.sizes["progress"]], axis=3)
    shard = xr.Dataset(
        {
            "weights": quantity("twin dropout seed progress weight", tenths, "weights and biases"),
            "early_weights": quantity(
                "twin dropout seed early_round weight", doublings, "weights and biases"
            ),
        },
        {"twin": quantity("twin", list(kinds), "what differs from the main run")},
        origins.provenance(**backend.origin()) | {"retrained": int(retrains)},
    )
    # Stored ones are copied, since their own shard may be lost and made again elsewhere.
    main = shard.sel(twin=_MAIN) if retrains else block
    return shard.drop_sel(twin=_MAIN, errors="ignore").assign(
        main_weights=main["weights"].variable, main_early_weights=main["early_weights"].variable
    )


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
    stored = block["early_weights"].values[:, :, :probed].reshape(here.shape)
    same_origin = origins.of_shard(block) == [origins.provenance(**trainer.backend.origin())]
    return same_origin and np.array_equal(here, stored, equal_nan=True)
