"""Jobs, counts and times as the terminal shows them."""

from collections import Counter
from collections.abc import Iterable

from leeway.jobs.job import Job


def describe(job: Job) -> str:
    name = f"{job.stage} {job.subject}".strip()
    match job.arguments.get("seeds"):
        case [only]:
            return f"{name}, seed {only}"
        case [first, *_, last]:
            return f"{name}, seeds {first} to {last}"
    return name


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def by_stage(jobs: Iterable[Job]) -> str:
    return ", ".join(f"{count} {stage}" for stage, count in Counter(j.stage for j in jobs).items())


def duration(seconds: float) -> str:
    if seconds < 5400:
        return f"{max(1, round(seconds / 60))} min"
    return f"{seconds / 3600:.0f} h" if seconds < 72 * 3600 else f"{seconds / 86400:.0f} days"


def size(count: float) -> str:
    """A number of bytes."""
    if count < 1e6:
        return f"{count / 1e3:.0f} kB"
    return f"{count / 1e6:.0f} MB" if count < 1e9 else f"{count / 1e9:,.1f} GB"
