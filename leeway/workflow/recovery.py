"""Picking up after a killed driver, a killed job or a damaged file."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import netCDF4
import psutil

from leeway.errors import LeewayError
from leeway.workflow.plan import Plan

MARK = "LEEWAY_RESULTS"  # in the environment of every process that a driver starts
_DAMAGED = (-51, -101)  # netCDF's codes for an unknown format and for an error in HDF5


def wait_for_orphans(plan: Plan) -> None:
    """Let a killed driver's jobs finish, so that their work is neither lost nor done twice."""
    announced: list[str] = []
    while orphans := _slurm_jobs(plan) or _processes(plan):
        if not announced:
            print(
                f"Waiting for an earlier launch's {', '.join(orphans[:20])} to end.",
                file=sys.stderr,
            )
        announced = orphans
        time.sleep(10 if len(orphans) > 4 else 2)


def clear_damage(plan: Plan) -> None:
    """Delete half-written files and unreadable results, which are then made again."""
    outputs = [plan.results / path for job in plan.jobs for path in (job.path, *job.products)]
    for folder in {path.parent for path in outputs}:
        for partial in folder.glob(".partial-*"):
            partial.unlink(missing_ok=True)
    for path in outputs:
        if path.exists() and _is_damaged(path):
            print(f"{path} is damaged, and will be made again if it is needed.", file=sys.stderr)
            path.unlink()


def _is_damaged(path: Path) -> bool:
    if path.suffix == ".json":
        return not path.read_bytes().endswith(b"}")
    if path.suffix == ".nc":
        try:
            netCDF4.Dataset(path).close()
        except OSError as error:
            return error.errno in _DAMAGED
    return path.stat().st_size == 0


def _slurm_jobs(plan: Plan) -> list[str]:
    """Jobs sent from this folder for shards of this plan, whose digests are in their comments."""
    if not shutil.which("squeue") or not Path(".snakemake/slurm_logs").exists():
        return []
    queue = subprocess.run(
        ["squeue", "--me", "--noheader", "--format=%i %k %Z"], capture_output=True, text=True
    )
    if queue.returncode:
        raise LeewayError(
            f"Cannot ask Slurm for the jobs of an earlier launch: {queue.stderr.strip()}"
        )
    digests = {job.digest for job in plan.jobs}
    return [
        f"Slurm job {number}"
        for number, comment, folder in (line.split(" ", 2) for line in queue.stdout.splitlines())
        if Path(folder).resolve() == Path.cwd() and digests.intersection(comment.split("_"))
    ]


def _processes(plan: Plan) -> list[str]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and process.environ().get(MARK) == str(
                plan.results.resolve()
            ):
                found.append(f"process {process.pid}")
    return found
