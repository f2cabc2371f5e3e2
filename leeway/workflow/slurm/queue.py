"""Asking Slurm about jobs, and remembering which were sent."""

import getpass
import json
import os
import re
import shutil
import subprocess
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from leeway.errors import LeewayError
from leeway.store.files import write_text
from leeway.workflow.terminal import say
from leeway.workflow.words import duration

_ANSWER_SECONDS = 60
_PATIENCE_SECONDS = 6 * 3600
_ENDED = {
    *("BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL"),
    *("OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "SPECIAL_EXIT", "TIMEOUT"),
}
# Slurm accepts a job that is over such a limit, and then leaves it pending for ever.
_NEVER_STARTS = re.compile(
    r"^Partition(TimeLimit|NodeLimit|Config)$|PerJob|PerNode|^QOSMin|^MaxMemPerLimit$"
    r"|^BadConstraints$|^Invalid(Account|QOS)$|NotAllowed$|^DependencyNeverSatisfied$"
)


class SlurmUnavailable(Exception):
    """A Slurm command failed or gave no answer, which says nothing about any job."""


@dataclass(frozen=True)
class QueuedJob:
    number: str
    launch: str  # the executor names all of a launch's jobs alike
    state: str
    reason: str
    comment: str
    folder: str

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @property
    def will_never_start(self) -> bool:
        return self.state == "PENDING" and bool(_NEVER_STARTS.search(self.reason))

    @property
    def is_held_after_a_fault(self) -> bool:
        return self.state in ("PENDING", "REQUEUE_HOLD") and "requeued held" in self.reason


def own_jobs(clusters: Collection[str]) -> list[QueuedJob]:
    """The user's jobs, those that have just ended and those in hidden partitions included."""
    fields = "\x1f".join(["%i", "%j", "%T", "%r", "%k", "%Z"])
    listing = _on_each(
        clusters, "squeue", "--all", "--states=all", "--noheader", f"--format={fields}"
    )
    rows = [line.split("\x1f") for line in listing.splitlines()]
    return [QueuedJob(*row) for row in rows if len(row) == 6]  # others name a cluster


def cancel(clusters: Collection[str], launch: str, *numbers: str) -> None:
    """Cancel some of a launch's jobs, or all."""
    _on_each(clusters, "scancel", f"--name={launch}", *numbers)


def _on_each(clusters: Collection[str], program: str, *arguments: str) -> str:
    """'' stands for the cluster that this machine belongs to."""
    # Such variables are default filters, and would hide jobs.
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
    output = ""
    for cluster in clusters:
        command = [program, f"--user={getpass.getuser()}", *arguments]
        if cluster:
            command.insert(1, f"--clusters={cluster}")
        try:
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True, timeout=_ANSWER_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise SlurmUnavailable(f"{program} gave no answer in {_ANSWER_SECONDS} s") from None
        if done.returncode:
            raise SlurmUnavailable(f'{program} failed with "{done.stderr.strip()}"')
        output += done.stdout
    return output


class Patience:
    """Waits out an outage, but not for ever."""

    def __init__(self) -> None:
        self._since: float | None = None

    def wait_out(self, outage: Exception) -> None:
        if self._since is None:
            self._since = time.monotonic()
            say(f"Waiting for Slurm, since {outage}. Jobs that are running go on.")
        elif time.monotonic() - self._since > _PATIENCE_SECONDS:
            raise LeewayError(
                f"Slurm has been away for {duration(_PATIENCE_SECONDS)}: {outage}. Run the same "
                "command when it is back, and its jobs will be picked up."
            )

    def end(self) -> None:
        if self._since is not None:
            say("Slurm is back.")
        self._since = None


class SentJobs:
    """A note, from before a launch sends any job until all are known to have ended."""

    def __init__(self, results: Path) -> None:
        self._path = results / "logs" / "slurm.json"

    def note(self, launch: str, clusters: Collection[str]) -> None:
        write_text(self._path, json.dumps({"launch": launch, "clusters": sorted(clusters)}))

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def survivors(self) -> list[QueuedJob]:
        """The noted launch's jobs that are running, or may yet."""
        if not self._path.exists() or not shutil.which("squeue"):
            return []
        sent = json.loads(self._path.read_text())
        return [
            job
            for job in own_jobs(sent["clusters"])
            if job.launch == sent["launch"]
            and not (job.has_ended or job.will_never_start or job.is_held_after_a_fault)
        ]
