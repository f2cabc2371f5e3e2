"""The experiments from Python. They run the workflow's own jobs, in memory."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from leeway.config.base import Hardware
from leeway.decision import plan as decision
from leeway.errors import LeewayError
from leeway.evolution import plan as evolution
from leeway.jobs.job import Job, with_needs
from leeway.store.saves import Saves
from leeway.training import plan as training
from leeway.validation import SUBJECTS, read_study


def train(target: Mapping[str, Any], *, compare: bool = True, **settings: Any) -> xr.Dataset:
    """Train and compare an ensemble, as for `training/NAME.nc`.

    `target` is an entry of `training.targets`, and keywords are keys of the config. Twins are
    trained only if `twins` and `late_nudges` ask for them. With `compare=False` the result
    holds the runs alone: rounds, losses and weights.
    """
    settings = {"twins": [], "late_nudges": []} | settings
    return _compute(training.plan_dataset(*_read("training", target, settings), compare=compare))


def decide(network: Mapping[str, Any], **settings: Any) -> xr.Dataset:
    """Put a network through the decision experiments, as for `decision/NAME.nc`.

    `network` is an entry of `decision.networks`, and keywords are keys of the config.
    """
    return _compute(decision.plan_dataset(*_read("decision", network, settings)))


def simulate(
    network: Mapping[str, Any], *, steps: int, trials: int = 64, **settings: Any
) -> xr.Dataset:
    """Run a network without input from N(0, 1) states. `state` holds where each trial ends."""
    for name, count in {"steps": steps, "trials": trials}.items():
        if not hasattr(count, "__index__") or count < (name == "trials"):
            raise LeewayError(f"{name} should be a positive whole number, not {count!r}.")
    return _compute(decision.plan_free_run(*_read("decision", network, settings), trials, steps))


def evolve(world: Mapping[str, Any], **settings: Any) -> xr.Dataset:
    """Evolve and test controllers, as for `evolution/NAME.nc`.

    `world` is an entry of `evolution.worlds`, and keywords are keys of the config.
    """
    return _compute(evolution.plan_dataset(*_read("evolution", world, settings)))


def _read(
    experiment: str, subject: Mapping[str, Any], settings: dict[str, Any]
) -> tuple[Any, Hardware]:
    hardware = {key: settings.pop(key) for key in Hardware.model_fields if key in settings}
    if isinstance(subject, Mapping):
        subject = {"name": "unnamed", **subject}
    study = read_study(hardware | {experiment: settings | {SUBJECTS[experiment]: [subject]}})
    if not (subjects := getattr(getattr(study, experiment), SUBJECTS[experiment])):
        raise LeewayError(
            "From Python, an evolved network needs the `path` of an evolution result."
        )
    return subjects[0], study.only(Hardware)


def _compute(last: Job) -> xr.Dataset:
    results: dict[Job, xr.Dataset] = {}
    for job in with_needs([last]):
        results[job] = job.compute(results.__getitem__, Saves())
    return results[last]
