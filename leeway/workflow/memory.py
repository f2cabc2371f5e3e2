"""Refusing jobs that will not fit in memory."""

from collections.abc import Mapping
from typing import Any

import psutil

from leeway.errors import LeewayError
from leeway.jobs.job import Job
from leeway.workflow.site import Site
from leeway.workflow.slurm.causes import Profile
from leeway.workflow.words import describe, size

_LIBRARY_BYTES = 400e6


def local_megabytes() -> int:
    return psutil.virtual_memory().total // 10**6


def megabytes(job: Job, on_gpu: bool = False) -> int:
    """Of the machine's own memory."""
    working = 0 if on_gpu else job.memory.working
    return round((_LIBRARY_BYTES + job.memory.results + working) / 1e6)


def require_room(chosen: Mapping[Any, Job], site: Site, profile: Profile) -> None:
    """`chosen` maps Snakemake's jobs to Leeway's. Attempts that ask for too little are skipped."""
    for theirs, job in chosen.items():
        needed = megabytes(job, site.gives_gpu(job))
        if site.on_slurm and not theirs.is_local:
            while needed > _asked(theirs) and theirs.attempt <= theirs.restart_times:
                theirs.attempt += 1
            limit, whose = _asked(theirs), "the profile asks for at most"
        else:
            limit, whose = local_megabytes(), "this machine has"
        if needed > limit:
            message = (
                f"A job will not fit in memory: {describe(job)} needs about {size(needed * 1e6)}, "
                f"and {whose} {size(limit * 1e6)}. Lower {job.memory.settings}."
            )
            if site.on_slurm and not theirs.is_local:
                more = profile.lines_to_edit(["mem_mb"], theirs.name, theirs.resources)
                message += f" Or ask for more. {more}"
            raise LeewayError(message)


def _asked(theirs: Any) -> float:
    return theirs.resources.get("mem_mb") or float("inf")
