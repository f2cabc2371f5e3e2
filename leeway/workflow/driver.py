"""What the driver does before its first job and after its last."""

import atexit
import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from leeway.jobs.job import FAILURE, Job
from leeway.workflow.lock import locked
from leeway.workflow.plan import Plan
from leeway.workflow.stamps import remove_stamped

# How many cores one GPU is taken to be worth. These come from design goals, not from timings.
_GPU_WORTH = {"train": 50, "simulate": 400, "evolve": 25}
_START_SECONDS = 2


def begin(plan: Plan, forced: Callable[[Job], bool]) -> None:
    from leeway.workflow import recovery

    with locked(plan.results) as after_a_kill:
        if after_a_kill:
            recovery.wait_for_orphans(plan)
    os.environ[recovery.MARK] = str(plan.results.resolve())
    recovery.clear_damage(plan)
    for job in plan.jobs:
        if job.resumes and forced(job):
            for path in plan.results.glob(f"{job.state}-*"):
                path.unlink()
    atexit.register(_name_failures, plan, time.time())


def has_local_gpu() -> bool:
    """A guess, since asking torch would take seconds."""
    return any(Path("/dev").glob("nvidia[0-9]*")) and os.getenv("CUDA_VISIBLE_DEVICES") != ""


def forecast(plan: Plan, cores: int, on_slurm: bool) -> str:
    """Roughly how long the jobs that are left will take."""
    has_gpu = on_slurm or has_local_gpu()
    shares: dict[str, float] = defaultdict(float)
    earliest_ends: dict[Job, float] = {}
    for job in plan.pending():
        on_gpu = has_gpu and job.may_use_gpu
        own = _START_SECONDS + job.core_seconds / (_GPU_WORTH[job.stage] if on_gpu else 1)
        shares[job.experiment] += own if on_gpu or on_slurm else own / cores
        earliest_ends[job] = own + max((earliest_ends.get(n, 0) for n in job.needed), default=0)
    if not shares:
        return "The study is up to date."
    # A job takes one core, so further cores cannot shorten a chain of jobs.
    shared, chain = sum(shares.values()), max(earliest_ends.values())
    seconds, hints = max(shared, chain), ""
    if on_slurm:
        where = "of job time"
    elif has_gpu and any(job.may_use_gpu for job in earliest_ends):
        where = "with this GPU, if it meets Leeway's design goals"
    else:
        where = f"on {cores} CPU core{'s' * (cores > 1)}"
        divisible = any(len(job.arguments.get("seeds", ())) > 1 for job in earliest_ends)
        if divisible and seconds > max(600, 2 * shared):
            hints += " A smaller `seeds_per_job` would keep more of them busy."
        if seconds > 3600:
            hints += " `demo` runs a small study."
    parts = ", ".join(
        f"{name} {each / shared:.0%}" for name, each in shares.items() if name and len(shares) > 2
    )
    text = f"What is left of the study should take roughly {_duration(seconds)} {where}"
    return f"{text}{f' ({parts})' if parts else ''}.{hints}"


def prune(plan: Plan) -> None:
    unused = plan.unused_files()
    size = sum(path.stat().st_size for path in unused)
    planned = set(map(Path, plan.outputs(plan.jobs)))
    for path in unused:
        if path.suffix == ".json":
            remove_stamped(plan.results, path, keep=planned)
        path.unlink(missing_ok=True)
    print(
        f"Deleted {len(unused)} files ({size / 1e6:.0f} MB) that this config does not use.",
        file=sys.stderr,
    )


def _name_failures(plan: Plan, since: float) -> None:
    """The last lines on the screen, after Snakemake's own."""
    for job in plan.pending():
        log = plan.results / job.log
        if log.exists() and log.stat().st_mtime >= since - 1:
            print(
                f"Failed: {_describe(job)}\n  Log: {log}\n  Cause: {_cause(log)}", file=sys.stderr
            )


def _describe(job: Job) -> str:
    name = f"{job.stage} {job.subject}"
    match job.arguments.get("seeds"):
        case [only]:
            return f"{name}, seed {only}"
        case [first, *_, last]:
            return f"{name}, seeds {first} to {last}"
    return name


def _cause(log: Path) -> str:
    _, found, cause = log.read_text(encoding="utf-8").rpartition(FAILURE)
    if found:
        return cause.strip()
    if (free := shutil.disk_usage(log).free) < 10**7:  # then the job could not even write its log
        return f"the disk is full, with {free / 1e6:.1f} MB free."
    return "it was stopped from outside: cancelled, or out of time or memory."


def _duration(seconds: float) -> str:
    if seconds < 5400:
        return f"{max(1, round(seconds / 60))} min"
    return f"{seconds / 3600:.0f} h" if seconds < 72 * 3600 else f"{seconds / 86400:.0f} days"
