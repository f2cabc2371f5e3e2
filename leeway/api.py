"""The experiments from Python. They run the workflow's own jobs, in memory."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import xarray as xr

from leeway.config.base import Hardware
from leeway.decision import plan as decision
from leeway.errors import LeewayError
from leeway.evolution import plan as evolution
from leeway.evolution.settings import built_in_laws
from leeway.jobs.job import Job, with_needs
from leeway.jobs.tryouts.cache import in_memory_only
from leeway.store.datasets import read_dataset, write_dataset
from leeway.store.on_disk import LEFT_ON_DISK
from leeway.store.saves import Saves
from leeway.sweeps.pairing import Extent
from leeway.sweeps.plan import plan_entries
from leeway.training import plan as training
from leeway.validation import SUBJECTS, read_study

Entry = Mapping[str, Any]


def train(target: Entry, *, compare: bool = True, **settings: Any) -> xr.Dataset:
    """Train and compare an ensemble, as for `training/NAME.nc`.

    `target` is an entry of `training.targets`, and keywords are keys of the config. Twins are
    trained only if `twins` and `late_nudges` ask for them, and the double pass only at `strengths`.
    With `compare=False` the result holds the runs alone: rounds, losses and weights.
    """
    settings = {"twins": [], "late_nudges": [], "strengths": []} | settings
    results = _run("training", target, settings, partial(training.plan_dataset, compare=compare))
    if callable(model := target.get("model", settings.get("model"))):
        results.encoding["model"] = model  # for `load_network`, since a dataset can only name it
    return results


def decide(network: Entry, **settings: Any) -> xr.Dataset:
    """Put a network through the decision experiments, as for `decision/NAME.nc`.

    `network` is an entry of `decision.networks`, and keywords are keys of the config.
    """
    return _run("decision", network, settings, decision.plan_dataset)


def simulate(
    network: Entry,
    *,
    steps: int,
    trials: int = 64,
    every: int | None = None,
    coherence: float | None = None,
    **settings: Any,
) -> xr.Dataset:
    """Run a network from states that have not settled. `state` holds where each trial ends.

    `every` adds a `trajectory`, with the state at so many steps' intervals. There is no input,
    unless a signed `coherence` asks for the task's.
    """
    counts = {
        "steps": (steps, 0),
        "trials": (trials, 1),
        "every": (1 if every is None else every, 1),
    }
    for name, (count, least) in counts.items():
        if not hasattr(count, "__index__") or count < least:
            raise LeewayError(f"{name} should be a positive whole number, not {count!r}.")
    if coherence is not None and not (isinstance(coherence, Real) and abs(coherence) <= 1):
        raise LeewayError(f"coherence should be a number from -1 to 1, not {coherence!r}.")
    if "against" in settings or (isinstance(network, Mapping) and "against" in network):
        raise LeewayError("simulate measures nothing to contrast; use decide for against.")
    plan = partial(
        decision.plan_free_run, trials=trials, steps=steps, every=every, coherence=coherence
    )
    return _run("decision", network, settings, plan)


def evolve(world: Entry, **settings: Any) -> xr.Dataset:
    """Evolve and test controllers, as for `evolution/NAME.nc`.

    `world` is an entry of `evolution.worlds`, and keywords are keys of the config.
    """
    if isinstance(world, Mapping):  # a keyword outranks what the world's name stands for
        laws = built_in_laws(world.get("name"))
        world = {key: settings[key] for key in laws if key in settings} | dict(world)
    return _run("evolution", world, settings, evolution.plan_dataset)


def _run(
    experiment: str, subject: Entry, settings: dict[str, Any], plan: Callable[..., Job]
) -> xr.Dataset:
    against = settings.pop("against", None)
    if isinstance(subject, Mapping):
        subject = {"name": "unnamed", **subject}
        if "sweep" in settings:
            subject["sweep"] = settings.pop("sweep")
        in_entry = subject.pop("against", None)
        against = in_entry if against is None else against
    points, hardware = _read(experiment, subject, settings)

    def compute(entries: list[Any]) -> xr.Dataset:
        with in_memory_only():
            (planned,) = plan_entries(entries, lambda each, _: plan(each, hardware), _for_gpu)
            return _compute(planned.dataset)

    if against is None:
        return compute(points)
    from leeway import tables  # it imports the report's libraries, which other calls do without

    own = list(map(Extent.of, points))
    if isinstance(against, xr.Dataset):
        tables.require_shared(own, tables.extents_of(against, experiment))
        results, other = compute(points), against
    elif isinstance(against, Mapping):
        other_points, _ = _read(experiment, {"name": "against", **against}, settings)
        tables.require_shared(own, list(map(Extent.of, other_points)))
        results, other = compute(points), compute(other_points)
    else:
        raise LeewayError(f"From Python, against is another entry or a dataset, not {against!r}.")
    return tables.with_contrast(results, other, getattr(points[0], "weights", None))


def _read(experiment: str, subject: Entry, settings: Entry) -> tuple[list[Any], Hardware]:
    """The entry at each point of its sweep, and the hardware."""
    hardware = {key: value for key, value in settings.items() if key in Hardware.model_fields}
    shared = {key: value for key, value in settings.items() if key not in hardware}
    study = read_study(hardware | {experiment: shared | {SUBJECTS[experiment]: [subject]}})
    if not (points := getattr(getattr(study, experiment), SUBJECTS[experiment])):
        raise LeewayError(
            "From Python, an evolved network needs the `path` of an evolution result."
        )
    return points, study.only(Hardware)


def _for_gpu(plan: Callable[[bool], Job]) -> Job:
    return plan(True)


def _compute(last: Job) -> xr.Dataset:
    results: dict[Job, xr.Dataset] = {}
    jobs = with_needs([last])
    last_reader = {need: job for job in jobs for need in job.needed}
    for job in jobs:
        results[job] = job.compute(results.__getitem__, Saves())
        if LEFT_ON_DISK in results[job].attrs and last_reader[job].stage == "combine":
            write_dataset(results.pop(job), path := Path(_spill().name, f"{uuid4().hex}.nc"))
            results[job] = read_dataset(path)
        for need in (need for need in job.needed if last_reader[need] is job):
            results.pop(need, None)
    return results[last]


@cache
def _spill() -> TemporaryDirectory[str]:
    """Holds the checkpoints of large models, until Python ends."""
    return TemporaryDirectory(prefix="leeway-")
