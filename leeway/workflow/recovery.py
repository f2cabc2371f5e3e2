"""Picking up after a killed driver, a killed job or a damaged file."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from leeway.errors import LeewayError
from leeway.jobs.job import Job
from leeway.workflow.lock import lock
from leeway.workflow.plan import Plan
from leeway.workflow.slurm.queue import Patience, SentJobs, SlurmUnavailable
from leeway.workflow.stamps import products_of
from leeway.workflow.terminal import say

_MARK = "LEEWAY_RESULTS"  # in the environment of every process that a driver starts


def take_over(results: Path) -> None:
    """Lock the folder, and let any earlier launch's jobs end, so that no two write one file."""
    lock(results)
    # Snakemake's event loop would put off an interrupt until the wait is over.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _wait_for_survivors(results)
    except KeyboardInterrupt:
        raise LeewayError("Stopped waiting. The earlier launch's jobs go on.") from None
    finally:
        signal.signal(signal.SIGINT, handler)
    os.environ[_MARK] = str(results.resolve())


def _wait_for_survivors(results: Path) -> None:
    sent, patience, announced = SentJobs(results), Patience(), False
    while True:
        try:
            survivors = [f"Slurm job {job.number}" for job in sent.survivors(cancel_stuck=True)]
        except SlurmUnavailable as outage:
            advice = f"If you know that no earlier launch's job is left, delete {sent.path}."
            patience.wait_out(outage, advice)
            time.sleep(5)
            continue
        survivors = survivors or _processes(results)
        if not survivors:
            break
        if not announced:
            say(f"Waiting for an earlier launch's {', '.join(survivors[:20])} to end.")
        announced = True
        time.sleep(10 if len(survivors) > 4 else 2)
    sent.forget()


def clear_damage(plan: Plan) -> None:
    """Delete half-written files, and damaged ones that are needed, which are then made again."""
    for partial in plan.results.rglob(".partial-*"):
        partial.unlink(missing_ok=True)
    checked: set[Job] = set()
    # A damaged file puts its job among the pending ones, whose inputs must then be checked too.
    while jobs := {*plan.goals, *(n for job in plan.pending() for n in job.needed)} - checked:
        checked |= jobs
        for path in (path for job in jobs for path in _files(plan.results, job)):
            if path.exists() and _is_damaged(path):
                say(f"{path} is damaged, and will be made again.")
                path.unlink()


def clear_outdated(plan: Plan) -> None:
    """Delete the shards that were computed from one that is about to be made again.

    On other hardware it may come out otherwise, and they would then describe runs that are gone.
    """
    remade = {job for job in plan.pending() if job.stage != "prepare"}
    for job in plan.jobs:
        if not job.is_stamped and not remade.isdisjoint(job.needed):
            remade.add(job)
            (plan.results / job.path).unlink(missing_ok=True)


def _files(results: Path, job: Job) -> Iterator[Path]:
    if job.is_stamped:
        names = {*map(str, job.products), *products_of(results / job.path)}
        yield from (results / name for name in names)
    else:
        yield results / job.path


def _is_damaged(path: Path) -> bool:
    if path.suffix != ".nc":
        return path.stat().st_size == 0
    from leeway.store.netcdf import is_damaged

    return is_damaged(path)


def _processes(results: Path) -> list[str]:
    found, ours = [], {os.getpid(), *(parent.pid for parent in psutil.Process().parents())}
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid not in ours and process.environ().get(_MARK) == str(results.resolve()):
                found.append(f"process {process.pid}")
    return found
