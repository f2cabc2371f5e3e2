"""Naming the cause of a failed job."""

import re
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from leeway.jobs.job import FAILURE, Job
from leeway.workflow.words import counted, describe


@dataclass(frozen=True)
class Failure:
    cause: str
    log: Path | None


def local_failure(log: Path, driver_log: Path) -> Failure:
    if cause := _own_cause(log):
        return Failure(cause, log)
    if not log.exists():
        return Failure("it did not get as far as opening its log.", driver_log)
    return Failure("it was killed from outside, by hand or for lack of memory.", log)


def slurm_failure(log: Path, cause: str | None, slurm_log: Path | None) -> Failure:
    """`cause` is what Slurm's state or refusal tells, if anything."""
    if cause:
        return Failure(cause, slurm_log)
    if own := _own_cause(log):
        return Failure(own, log)
    lines = _text(slurm_log).strip().splitlines() if slurm_log else []
    # slurmstepd says why it stopped a job: for time, memory, preemption or on request.
    stops = [line for line in lines if "slurmstepd" in line]
    if stops or lines:
        quoted = "\n".join(stops[-2:] or lines[-6:])
        return Failure(f"it ended without a result.\nSlurm's log ends:\n{quoted}", slurm_log)
    return Failure("it left the queue without a result or a log.", None)


def summary(failures: Mapping[Job, list[Failure]]) -> str:
    """Jobs that failed alike are named once. An earlier attempt is named if it failed otherwise."""
    alike: dict[tuple[str, ...], list[Job]] = defaultdict(list)
    for job, attempts in failures.items():
        alike[tuple(dict.fromkeys(each.cause for each in reversed(attempts)))].append(job)
    lines = []
    for (last, *earlier), (job, *others) in alike.items():
        more = f", and {counted(len(others), 'other job')}" if others else ""
        lines.append(f"Failed: {describe(job)}{more}")
        if log := failures[job][-1].log:
            lines.append(f"  Log: {log}")
        lines += [_indented(f"At an earlier attempt: {cause}") for cause in earlier]
        lines.append(_indented(f"Cause: {last}"))
    return "\n".join(lines)


def _own_cause(log: Path) -> str | None:
    text = _text(log)
    if FAILURE in text:
        return text.rpartition(FAILURE)[2].strip()
    if crash := re.search("Fatal Python error: (.*)", text):
        return f"it crashed ({crash[1]})."
    # On a full disk a job cannot even write its log.
    if (
        free := shutil.disk_usage(next(p for p in log.absolute().parents if p.exists())).free
    ) < 1e7:
        return f"the disk is full, with {free / 1e6:.1f} MB free."
    return None


def _text(log: Path) -> str:
    return log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""


def _indented(text: str) -> str:
    return "  " + textwrap.indent(text, "    ").lstrip()
