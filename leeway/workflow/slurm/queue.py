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
    r"^Partition(TimeLimit|Config)$|PerJob|PerNode|^QOSMin|^MaxMemPerLimit$"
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
    partitions: str

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDED

    @property
    def will_never_start(self) -> bool:
        has_a_choice = "," in self.partitions  # the reason then speaks of only one
        is_over_a_limit = bool(_NEVER_STARTS.search(self.reason))
        return self.state == "PENDING" and is_over_a_limit and not has_a_choice

    @property
    def is_held_after_a_fault(self) -> bool:
        return self.state in ("PENDING", "REQUEUE_HOLD") and "requeued held" in self.reason

    @property
    def is_stuck(self) -> bool:
        return self.will_never_start or self.is_held_after_a_fault


def own_jobs(clusters: Collection[str]) -> list[QueuedJob]:
    """The user's jobs, those that have just ended and those in hidden partitions included."""
    fields = "\x1f".join(["%i", "%j", "%T", "%r", "%k", "%P"])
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
                command,
                env=environment,
                capture_output=True,
                errors="replace",
                timeout=_ANSWER_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise SlurmUnavailable(f"{program} gave no answer in {_ANSWER_SECONDS} s") from None
        except OSError as error:
            raise SlurmUnavailable(f"{program} could not start ({error})") from None
        if done.returncode:
            raise SlurmUnavailable(f'{program} failed with "{done.stderr.strip()}"')
        output += done.stdout
    return output


class Patience:
    """Waits out an outage, but not for ever."""

    def __init__(self) -> None:
        self._since: float | None = None

    def wait_out(self, outage: Exception, advice: str = "Jobs that are running go on.") -> None:
        if self._since is None:
            self._since = time.monotonic()
            say(f"Waiting for Slurm, since {outage}. {advice}")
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
        self.path = results / "logs" / "slurm.json"

    def note(self, launch: str, clusters: Collection[str]) -> None:
        write_text(self.path, json.dumps({"launch": launch, "clusters": sorted(clusters)}))

    def forget(self) -> None:
        self.path.unlink(missing_ok=True)

    def survivors(self, cancel_stuck: bool = False) -> list[QueuedJob]:
        """The noted launch's jobs that are running, or may yet."""
        if not self.path.exists() or not shutil.which("squeue"):
            return []
        sent = json.loads(self.path.read_text())
        jobs = [
            j for j in own_jobs(sent["clusters"]) if j.launch == sent["launch"] and not j.has_ended
        ]
        if cancel_stuck and (stuck := [job.number for job in jobs if job.is_stuck]):
            cancel(sent["clusters"], sent["launch"], *stuck)
        return jobs
