"""What the driver does before its first job, at each of Snakemake's events, and after its last."""

import atexit
import json
import logging
import os
from pathlib import Path
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from leeway.jobs.job import Job
from leeway.store.files import write_text
from leeway.workflow import memory, recovery, terminal
from leeway.workflow.check import Check
from leeway.workflow.forecast import Forecast
from leeway.workflow.monitor import DRIVER_LOG, Monitor
from leeway.workflow.plan import Plan
from leeway.workflow.reasons import dry_run_table
from leeway.workflow.site import LOCAL, Site
from leeway.workflow.slurm.causes import Profile
from leeway.workflow.slurm.queue import SentJobs
from leeway.workflow.terminal import refusing, say
from leeway.workflow.warm_start import start_warm
from leeway.workflow.words import by_stage, counted

_JOBS_SHARING_A_GPU = 4  # more would only compete for its memory
_begun: list["Driver"] = []


@atexit.register
def conclude() -> bool:
    """Write the last lines on the screen. False if they tell of a failure."""
    all_is_well = True
    while _begun:
        all_is_well &= _begun.pop(0).conclude()
    return all_is_well


class Driver(logging.Handler):
    def __init__(self, workflow: Any, plan: Plan, site: Site, check: Check | None) -> None:
        super().__init__()
        self.lock = None  # the monitor has one, and two could be taken in either order
        self._workflow, self._plan, self._site, self._check = workflow, plan, site, check
        self._monitor = Monitor(plan.results, Forecast(site))
        self._profile = Profile.in_use()
        self._by_number: dict[int, Any] = {}  # Snakemake's jobs that are to run
        self._errors: list[str] = []
        self._has_begun = self._is_diverted = False

    def begin(self) -> None:
        if self._has_begun:
            return
        self._has_begun, results = True, self._plan.results
        with refusing():
            if self._workflow.dryrun:
                terminal.divert_to(Path(os.devnull))
            else:
                recovery.take_over(results)
                self._freeze_config()
                self._is_diverted = terminal.divert_to(results / DRIVER_LOG)
                recovery.clear_damage(self._plan)
                recovery.clear_outdated(self._plan)
        if self._workflow.executor_plugin.name == "slurm":
            from leeway.workflow.slurm.executor import SlurmExecutor

            executor = SlurmExecutor.serving(self._monitor, self._profile, SentJobs(results))
            self._workflow.executor_plugin.executor = executor
        elif not self._site.on_slurm:
            self._share_this_machine()
        logger.addHandler(self)
        _begun.append(self)

    def emit(self, record: logging.LogRecord) -> None:
        """Snakemake's log records carry its events."""
        event, text = getattr(record, "event", None), record.getMessage()
        job = self._by_number.get(getattr(record, "jobid", getattr(record, "job_id", -1)))
        if event == LogEvent.RUN_INFO and not self._by_number:
            with refusing():
                self._announce()
        elif self._workflow.dryrun and record.levelno < logging.ERROR:
            return
        elif job and event == LogEvent.JOB_INFO:
            self._monitor.started(job, is_queued=self._site.on_slurm and not job.is_local)
        elif job and event == LogEvent.JOB_FINISHED:
            self._monitor.finished(job)
        elif job and event == LogEvent.JOB_ERROR:
            self._monitor.failed(job)
        elif text.startswith("Terminating processes on user request"):
            self._monitor.interrupt()
        elif text.startswith("Creating conda environment"):
            say("Creating the conda environment, which may take some minutes.")
        elif record.levelno >= logging.ERROR:
            self._errors.append(text)

    def conclude(self) -> bool:
        trouble = "" if self._workflow.dryrun else self._monitor.close()
        if self._check and not self._workflow.dryrun:
            return self._check.conclude(trouble)
        # After a retry that succeeded, the first attempt's errors no longer matter.
        is_unexplained = not self._monitor.has_failures and (trouble or not self._by_number)
        if self._errors and (is_unexplained or self._workflow.dryrun):
            trouble = f"{self._errors[0].strip()}\n{trouble}".strip()
        if trouble:
            say(trouble, is_error=True)
        elif not terminal.has_refused() and not (self._workflow.dryrun and self._by_number):
            say(self._outcome())
        return not trouble

    def _outcome(self) -> str:
        if pending := self._plan.pending():
            done = "Done" if self._by_number else "That is up to date"
            return f"{done}. The rest of the study takes {counted(len(pending), 'more job')}."
        done = "Done" if self._by_number else "The study is up to date"
        return f"{done}. The report is {self._plan.results / 'report.html'}"

    def _freeze_config(self) -> None:
        """Cluster jobs read this copy, so the user's files may be edited while they wait."""
        path = (self._plan.results / "logs" / "config.json").absolute()
        write_text(path, json.dumps(self._workflow.config, default=str))
        self._workflow.config_settings.configfiles = [path]

    def _share_this_machine(self) -> None:
        limits = {"memory_share": memory.local_megabytes()}
        if self._site.gpu_stages:
            limits["gpu_share"] = _JOBS_SHARING_A_GPU
        for name, limit in limits.items():
            if name not in self._workflow.global_resources:
                self._workflow.register_resource(name, limit)

    def _announce(self) -> None:
        """Snakemake has chosen the jobs, and started none."""
        dag, results = self._workflow.dag, self._plan.results
        by_log = {str(each.log): each for each in dag.needrun_jobs()}
        logs = {job: str(results / job.log) for job in self._plan.jobs}
        chosen = {by_log[log]: job for job, log in logs.items() if log in by_log}
        self._by_number = {dag.jobid(theirs): theirs for theirs in chosen}
        jobs = list(chosen.values())
        forced = {job for theirs, job in chosen.items() if self._is_forced(job, theirs.name)}
        memory.require_room(chosen, self._site, self._profile)
        if self._check:
            say(self._check.introduction())
        elif jobs:
            if self._workflow.dryrun:
                say(dry_run_table(results, jobs, forced))
            say(f"{counted(len(jobs), 'job')} to run: {by_stage(jobs)}.")
            say(Forecast(self._site).sentence(jobs))
        if not self._workflow.dryrun:
            for job in filter(lambda job: job.resumes, forced):
                for path in results.glob(f"{job.state}-*"):
                    path.unlink()
            if LOCAL in os.environ and not self._check:
                start_warm(job for job in jobs if not self._site.gives_gpu(job))
            self._workflow.scheduler.print_progress = True  # or --quiet hides that jobs finish
            self._monitor.expect(chosen, shows_progress=self._is_diverted and not self._check)

    def _is_forced(self, job: Job, rule: str) -> bool:
        asked = self._workflow.dag_settings
        names = {rule, *self._plan.outputs(job)}
        return asked.forceall or not names.isdisjoint(map(str, asked.forcerun))
