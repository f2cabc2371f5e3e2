"""Snakemake's Slurm executor, with its own reading of the queue and of `sbatch`'s refusals.

The original builds and sends each job. But it forgets every job when `squeue` fails, waits for ever
on one that was preempted or has left the queue, and spends its retries on refusals.
"""

import os
import re
import shlex
import shutil
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, Protocol

from snakemake_executor_plugin_slurm import Executor
from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.settings import SharedFSUsage

from leeway.workflow.slurm import queue
from leeway.workflow.slurm.causes import LIMIT_IS_SHARED, QUEUE_IS_FULL, SLURM_IS_AWAY, Profile
from leeway.workflow.slurm.queue import Patience, QueuedJob, SentJobs, SlurmUnavailable
from leeway.workflow.terminal import say

_NO_FAULT_OF_ITS_OWN = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")
_FREE_RETRIES = 20  # after those, and without raising its time or memory
_POLLS_UNDER_A_LIMIT = 3  # with no job in the queue, after which the limit must be 0


class Watcher(Protocol):
    def queue_shows(self, states: dict[Any, QueuedJob]) -> None: ...

    def slurm_ended(self, job: Any, cause: str | None, log: Path | None) -> None: ...


class SlurmExecutor(Executor):
    _watcher: Watcher
    _profile: Profile
    _sent: SentJobs

    @classmethod
    def serving(cls, watcher: Watcher, profile: Profile, sent: SentJobs) -> type:
        """Snakemake wants a class, and makes the executor itself."""
        return type(cls.__name__, (cls,), {"_watcher": watcher, "_profile": profile, "_sent": sent})

    def __init__(self, workflow: Any, logger: Any) -> None:
        self._patience, self._stopping, self._unsure = Patience(), False, False
        self._clusters: set[str] = set()  # those that have taken a job, or may have
        self._numbers: set[str] = set()  # of the jobs that sbatch said it had sent
        self._in_doubt: set[str] = set()  # the comments of jobs whose sbatch gave no clear answer
        self._unsent: dict[Any, str] = {}  # jobs that sbatch put off, and its words
        self._seen_refusals: set[str] = set()
        self._idle_polls, self._restarts = 0, Counter[Any]()
        self._missing_since: dict[str, float] = {}
        # Inside a job the original deletes every SLURM_ variable, even the one that finds Slurm.
        kept = {name: os.environ[name] for name in ["SLURM_CONF"] if name in os.environ}
        workflow.executor_settings.status_command = None
        workflow.executor_settings.pass_command_as_script = True  # so that no shell reads it twice
        # Jobs then keep Snakemake's cache out of the home folder, which they may not write to.
        usage = workflow.storage_settings.shared_fs_usage
        workflow.storage_settings.shared_fs_usage = frozenset(usage) - {SharedFSUsage.SOURCE_CACHE}
        super().__init__(workflow, logger)
        os.environ.update(kept)
        self._fallback_partition = ""  # Slurm knows the default best

    def additional_general_args(self) -> str:
        """A job needs no `srun` around its one process, and the original's drops SLURM_CONF."""
        return ""

    def get_account_arg(self, job: Any) -> Iterator[str]:
        """sbatch judges the account. The original asks an accounting service that may be absent."""
        account = job.resources.get("slurm_account")
        yield f" -A {shlex.quote(str(account))}" if account else ""

    def clean_old_logs(self) -> None:
        """The original deletes empty log folders, which other launches' jobs need to start."""

    def run_job(self, job: Any) -> None:
        if self._stopping:
            return
        if not shutil.which("sbatch"):
            self._refuse(job, "There is no `sbatch` here. Launch from the cluster's login node.")
            return
        try:
            if _cluster_of(job) not in self._clusters:
                self._sent.note(self.run_uuid, {*self._clusters, _cluster_of(job)})
            super().run_job(job)
        except Exception as error:  # this thread's errors would pass unseen, and the job be awaited
            self._refuse(job, f"it could not be sent: {error}")

    def _report_job_submission_threadsafe(self, job_info: SubmittedJobInfo) -> None:
        self._numbers.add(job_info.external_jobid)
        self._use_cluster_of(job_info.job)
        super()._report_job_submission_threadsafe(job_info)

    def _use_cluster_of(self, job: Any) -> None:
        if _cluster_of(job) not in self._clusters:
            self._clusters.add(_cluster_of(job))
            self._sent.note(self.run_uuid, set(self._clusters))

    def _report_job_error_threadsafe(self, job_info: SubmittedJobInfo, msg: str) -> None:
        """The original calls this when it could not send a job."""
        job = job_info.job
        quoted = re.search(r"The error message was '(.*?)'\.\n +sbatch call", msg, re.S)
        words = " ".join((quoted[1] if quoted else msg).replace("sbatch: error: ", "").split())
        if QUEUE_IS_FULL.search(words) or SLURM_IS_AWAY.search(words):
            if words not in self._seen_refusals:
                say(f'sbatch takes no more jobs for now ("{words}"), so the rest will wait.')
            self._seen_refusals.add(words)
            self._use_cluster_of(job)
            if SLURM_IS_AWAY.search(words):
                self._in_doubt.add(_comment(job))
            self._unsent[job] = words
        else:
            self._sent.note(self.run_uuid, set(self._clusters))  # its cluster may not exist
            self._refuse_with_advice(job, f'sbatch refused it: "{words}"')

    async def check_active_jobs(
        self, active_jobs: list[SubmittedJobInfo]
    ) -> AsyncIterator[SubmittedJobInfo]:
        """Yields the jobs that have yet to end."""
        seconds = self.workflow.executor_settings.init_seconds_before_status_checks
        self.next_seconds_between_status_checks = seconds
        try:
            going = self._poll(active_jobs) if active_jobs or self._unsent or self._in_doubt else []
        except Exception as error:
            self._unsure = True  # Snakemake now stops, and has forgotten these jobs
            say(f"{error}\nThe jobs go on, and the next launch will wait for them.")
            raise
        for info in going:
            yield info

    def cancel(self) -> None:
        """By name, which also reaches jobs that are being sent or looked up just now."""
        self._stopping = True
        self._job_submission_executor.shutdown(cancel_futures=True)
        try:
            queue.cancel(self._clusters, self.run_uuid)
        except SlurmUnavailable as outage:
            say(f"The jobs go on, since {outage}. The next launch will wait for them.")
        self._unsure = True  # cancelled jobs take a moment to end
        self.shutdown()

    def shutdown(self) -> None:
        if self._unsure:
            self._tmpdir = None  # the original would delete it, and jobs that go on wait for it
        super().shutdown()
        if not (self._unsure or self.active_jobs or self._in_doubt):
            self._sent.forget()

    def _poll(self, active: list[SubmittedJobInfo]) -> list[SubmittedJobInfo]:
        try:
            listed = queue.own_jobs(set(self._clusters))
            ours = {job.number: job for job in listed if job.launch == self.run_uuid}
            self._cancel_unwanted(ours, active)
        except SlurmUnavailable as outage:
            self._patience.wait_out(outage)
            return active
        if not any(map(SLURM_IS_AWAY.search, list(self._unsent.values()))):
            self._patience.end()
        going = [info for info in active if self._goes_on(info, ours.get(info.external_jobid))]
        self._watcher.queue_shows(
            {info.job: ours[info.external_jobid] for info in going if info.external_jobid in ours}
        )
        self._send_again(is_idle=all(job.has_ended for job in listed))
        return going

    def _cancel_unwanted(self, ours: dict[str, QueuedJob], active: list[SubmittedJobInfo]) -> None:
        known = {info.external_jobid for info in active}
        stuck = [job.number for job in ours.values() if job.is_stuck and job.number in known]
        # An sbatch that timed out may have got through, even much later.
        unknown = [job for job in ours.values() if job.number not in self._numbers]
        strays = [j.number for j in unknown if j.comment in self._in_doubt and not j.has_ended]
        if stuck or strays:
            queue.cancel(set(self._clusters), self.run_uuid, *stuck, *strays)

    def _goes_on(self, info: SubmittedJobInfo, queued: QueuedJob | None) -> bool:
        """Otherwise its end is reported here."""
        job = info.job
        if queued is None:
            return self._may_yet_show(info)
        if queued.will_never_start:
            self._refuse_with_advice(job, f'Slurm would never start it: "{queued.reason}"')
        elif queued.state == "COMPLETED":
            self._succeed(info)
        elif queued.state in _NO_FAULT_OF_ITS_OWN and self._restarts[job] < _FREE_RETRIES:
            self._restarts[job] += 1
            say(f"Slurm job {queued.number} ended as {queued.state}, and is sent again.")
            self._unsent[job] = ""
        elif queued.is_held_after_a_fault:
            self._fail(info, f'its node could not start it: "{queued.reason}"')
        elif queued.has_ended:
            self._fail(info, self._profile.ending(queued.state, job.name, job.resources))
        else:
            return True
        return False

    def _may_yet_show(self, info: SubmittedJobInfo) -> bool:
        """Slurm forgets a job soon after it ends, so only its files can tell how that was."""
        since = self._missing_since.setdefault(info.external_jobid, time.monotonic())
        if all(Path(path).exists() for path in info.job.output):
            self._succeed(info)
        elif time.monotonic() - since > self.workflow.execution_settings.latency_wait:
            self._fail(info, None)
        else:
            return True
        return False

    def _send_again(self, is_idle: bool) -> None:
        """In order, until sbatch puts one off again."""
        self._idle_polls = self._idle_polls + 1 if is_idle and self._unsent else 0
        for job, words in list(self._unsent.items()):
            del self._unsent[job]
            own_limit = QUEUE_IS_FULL.search(words) and not LIMIT_IS_SHARED.search(words)
            if own_limit and self._idle_polls > _POLLS_UNDER_A_LIMIT:
                self._refuse_with_advice(job, f'sbatch refused it, with no job queued: "{words}"')
                continue
            self.run_job(job)
            if job in self._unsent:
                if SLURM_IS_AWAY.search(self._unsent[job]):
                    self._patience.wait_out(SlurmUnavailable(f'sbatch said "{self._unsent[job]}"'))
                return
            self._idle_polls = 0

    def _succeed(self, info: SubmittedJobInfo) -> None:
        self.report_job_success(info)
        if not self.workflow.executor_settings.keep_successful_logs:
            info.aux["slurm_logfile"].unlink(missing_ok=True)

    def _fail(self, info: SubmittedJobInfo, cause: str | None) -> None:
        log = info.aux["slurm_logfile"]
        self._watcher.slurm_ended(info.job, cause, log)
        self.report_job_error(info, msg=cause, aux_logs=[str(log)])

    def _refuse_with_advice(self, job: Any, refusal: str) -> None:
        advice = self._profile.advice_on_refusal(refusal, job.name, job.resources)
        self._refuse(job, f"{refusal}\n{advice}")

    def _refuse(self, job: Any, cause: str) -> None:
        job.attempt = job.restart_times + 1  # asking again, for more, would not help
        self._watcher.slurm_ended(job, cause, None)
        self.report_job_error(SubmittedJobInfo(job), msg=cause)


def _cluster_of(job: Any) -> str:
    names = (job.resources.get(key) for key in ("cluster", "clusters", "slurm_cluster"))
    return next(filter(None, names), "")


def _comment(job: Any) -> str:
    """What the original writes in a job's comment."""
    return f"rule_{job.name}_wildcards_{'_'.join(getattr(job, 'wildcards', []))}"
