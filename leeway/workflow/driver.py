"""What the driver does before its first job and after its last."""

import atexit
import os
import shutil
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from leeway.workflow.jobs import FAILURE, Job
from leeway.workflow.lock import locked
from leeway.workflow.plan import Plan
from leeway.workflow.stamps import remove_stamped

# How many cores one GPU is taken to be worth. These come from design goals, not from timings.
_GPU_WORTH = {"train": 50, "simulate": 400, "evolve": 25}
_START_SECONDS = 3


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
    seconds: dict[str, float] = defaultdict(float)
    uses_gpu = False
    for job in plan.pending():
        on_gpu = has_gpu and job.may_use_gpu
        own = job.core_seconds / _GPU_WORTH[job.stage] if on_gpu else job.core_seconds
        seconds[job.experiment or "report"] += (own + _START_SECONDS) / (
            1 if on_gpu or on_slurm else cores
        )
        uses_gpu |= on_gpu
    if not seconds:
        return "The study is up to date."
    parts = ", ".join(
        f"{name} {_duration(each)}" for name, each in seconds.items() if name != "report"
    )
    if on_slurm:
        where = "of job time"
    elif uses_gpu:
        where = "with this GPU"
    else:
        where = f"on {cores} CPU core{'s' * (cores > 1)}"
    text = (
        f"What is left of the study should take roughly {_duration(sum(seconds.values()))} {where}"
    )
    hint = " `demo` runs a small study." if sum(seconds.values()) > 3600 and not has_gpu else ""
    return f"{text}{f' ({parts})' if parts else ''}.{hint}"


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
