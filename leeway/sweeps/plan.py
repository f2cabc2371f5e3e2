"""The jobs of a sweep: a dataset for each point, one that stacks them, and its drawings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from leeway.jobs.code import Code
from leeway.jobs.digest import digest
from leeway.jobs.job import Job, dataset_job, drawing_job, with_needs
from leeway.report.plan import figures_in
from leeway.sweeps import figures
from leeway.sweeps.labels import file_stem, labels_of
from leeway.sweeps.settings import by_name

_SECTIONS = "leeway.sweeps.sections"

# Chooses how a dataset's work is cut into jobs, given a way to plan it for GPUs (True) or CPUs.
Cutter = Callable[[Callable[[bool], Job]], Job]
Planner = Callable[[Any, bool], Job]  # from a point's entry, and whether to cut for GPUs


@dataclass(frozen=True)
class Planned:
    """An entry of the config, with the jobs that make its datasets."""

    points: list[tuple[Any, Job]]  # the settings and dataset at each point; one if none is swept
    dataset: Job

    @property
    def entry(self) -> Any:
        """The settings at its first point."""
        return self.points[0][0]


def plan_entries(entries: Sequence[Any], plan: Planner, cut: Cutter) -> list[Planned]:
    return [_plan_entry(points, plan, cut) for points in by_name(entries).values()]


def plan_sections(
    planned: Sequence[Planned],
    function: str,
    arguments: Mapping[str, Any],
    main_measures: Code,
    options_of: Callable[[Any], Mapping[str, Any]] = lambda entry: {},
) -> list[Job]:
    """The jobs that draw each entry, by `function` unless it is swept, and each contrast.

    `options_of` gives an entry's further arguments, for `function` and `main_measures` alike.
    """
    datasets = {each.entry.name: each.dataset for each in planned}
    jobs = []
    for each in planned:
        subject, own, options = (
            each.dataset.subject,
            {"results": each.dataset},
            options_of(each.entry),
        )
        compared = {"figures": figures_in(figures), "main_measures": main_measures, **options}
        if each.entry.sweep:
            jobs.append(drawing_job(subject, f"{_SECTIONS}:sweep_section", compared, own))
        else:
            jobs.append(drawing_job(subject, function, {**arguments, **options}, own))
        if each.entry.against:
            both = own | {"other": datasets[each.entry.against]}
            jobs.append(
                drawing_job(subject, f"{_SECTIONS}:contrast_section", compared, both, "contrast")
            )
    return jobs


def _plan_entry(entries: list[Any], plan: Planner, cut: Cutter) -> Planned:
    if not entries[0].sweep:
        dataset = cut(partial(plan, entries[0]))
        return Planned([(entries[0], dataset)], dataset)

    known: dict[tuple[str, str], Job] = {}
    jobs = [cut(partial(_plan_point, plan, known, entry)) for entry in entries]
    sweep: dict[str, list[Any]] = {key: [] for key in entries[0].sweep}
    for entry in entries:
        for key, value in entry.point.items():
            if value not in sweep[key]:
                sweep[key].append(value)
    fixed = {key: value for key, value in (jobs[0].settings or {}).items() if key not in sweep}
    stacked = dataset_job(
        jobs[0].subject,
        "leeway.sweeps.stacking:stack",
        {"labels": [[key, labels_of(values)] for key, values in sweep.items()]},
        {"points": jobs},
        fixed | {"sweep": sweep},
    )
    return Planned(list(zip(entries, jobs, strict=True)), stacked)


def _plan_point(plan: Planner, known: dict[tuple[str, str], Job], entry: Any, for_gpu: bool) -> Job:
    """One point's dataset. Work that is `known` from another point is done only once."""
    dataset, stem = plan(entry, for_gpu), file_stem(entry.point)
    dataset = replace(
        dataset, products=[Path(dataset.subject, f"{stem}.nc")], part=f"_{digest(stem)[:8]}"
    )
    shared: dict[Job, Job] = {}
    for job in with_needs([dataset]):
        own = job
        if any(shared[need] is not need for need in job.needed):
            needs = {
                name: shared[need] if isinstance(need, Job) else [shared[each] for each in need]
                for name, need in job.needs.items()
            }
            own = replace(own, needs=needs)
        if job.extends_along in entry.sweep:
            # Runs of several lengths may go on at once, so each must keep its own saved states.
            own = replace(own, extends_along=None)
        shared[job] = known.setdefault((own.subject, own.digest), own)
    return shared[dataset]
