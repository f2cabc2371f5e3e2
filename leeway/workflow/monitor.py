"""Following a run through Snakemake's events: the progress display, warnings and failures."""

import json
import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tqdm import tqdm

from leeway.jobs.job import WARNING, Job
from leeway.store.files import write_text
from leeway.workflow import failures, terminal
from leeway.workflow.failures import Failure
from leeway.workflow.forecast import Forecast
from leeway.workflow.slurm.queue import QueuedJob
from leeway.workflow.terminal import say
from leeway.workflow.words import describe, duration

STATUS = Path("logs", "status.json")
DRIVER_LOG = Path("logs", "snakemake.log")
_SECONDS_BETWEEN_LINES = 30  # where the screen is a file, which cannot redraw a bar
_USUAL_WAITS = ("None", "Priority", "Resources", "BeginTime", "Prolog", "Cleaning")


class Monitor:
    def __init__(self, results: Path, forecast: Forecast) -> None:
        self._results, self._forecast = results, forecast
        self._jobs: Mapping[Any, Job] = {}
        self._lock = threading.RLock()
        self._done: set[Job] = set()
        self._active: dict[Job, str] = {}  # running or queued
        self._attempts: dict[Job, list[Failure]] = defaultdict(list)
        self._explained: set[Job] = set()  # by Slurm, at the attempt that is just ending
        self._given_up: dict[Job, list[Failure]] = {}
        self._said: set[str] = set()
        self._shows_progress = self._is_interrupted = False
        self._bar, self._last_line = tqdm(disable=True), time.monotonic()

    @property
    def has_failures(self) -> bool:
        return bool(self._given_up) or self._is_interrupted

    def expect(self, jobs: Mapping[Any, Job], shows_progress: bool) -> None:
        """`jobs` maps Snakemake's jobs to Leeway's, needs first."""
        self._jobs, self._shows_progress = jobs, shows_progress
        self._bar = tqdm(
            total=sum(map(self._forecast.seconds_for, jobs.values())),
            file=terminal.screen,
            disable=not (shows_progress and terminal.screen.isatty()),
            bar_format="{percentage:3.0f}% |{bar:20}| {desc}",
            dynamic_ncols=True,
            leave=False,
        )

    def interrupt(self) -> None:
        """The jobs that end from now on have not failed."""
        self._is_interrupted = True
        say("Stopping the jobs.")

    def started(self, theirs: Any, is_queued: bool) -> None:
        with self._lock:
            job = self._jobs[theirs]
            (self._results / job.log).unlink(missing_ok=True)  # or an old cause would be quoted
            self._active[job] = "queued" if is_queued else "running"
            self._refresh()

    def finished(self, theirs: Any) -> None:
        with self._lock:
            job = self._jobs[theirs]
            self._active.pop(job, None)
            self._done.add(job)
            with suppress(OSError, IndexError, ValueError):
                timing = (self._results / job.timing).read_text().splitlines()[1]
                self._forecast.learn(job, float(timing.split("\t")[0]))
            with suppress(OSError):
                for line in (self._results / job.log).read_text(errors="replace").splitlines():
                    if line.startswith(WARNING):
                        self._say_once(f"{job.subject}: {line.removeprefix(WARNING)}")
            self._bar.update(self._forecast.seconds_for(job))
            self._refresh()

    def failed(self, theirs: Any) -> None:
        with self._lock:
            job = self._jobs[theirs]
            if self._active.pop(job, None) is None or self._is_interrupted:
                return
            if job not in self._explained:
                logs = self._results / job.log, self._results / DRIVER_LOG
                self._attempts[job].append(failures.local_failure(*logs))
            self._explained.discard(job)
            headline = self._attempts[job][-1].cause.splitlines()[0]
            if theirs.attempt > theirs.restart_times:
                self._given_up[job] = self._attempts[job]
                self._say_once(f"Giving up on {describe(job)}: {headline}", key=headline)
            else:
                self._say_once(f"Trying {describe(job)} again: {headline}")
            self._refresh()

    def slurm_ended(self, theirs: Any, cause: str | None, log: Path | None) -> None:
        with self._lock:
            if job := self._jobs.get(theirs):
                self._attempts[job].append(
                    failures.slurm_failure(self._results / job.log, cause, log)
                )
                self._explained.add(job)

    def queue_shows(self, states: dict[Any, QueuedJob]) -> None:
        with self._lock:
            for theirs, queued in states.items():
                is_queued = queued.state == "PENDING"
                if (job := self._jobs.get(theirs)) in self._active:
                    self._active[job] = "queued" if is_queued else "running"
                if is_queued and queued.reason not in _USUAL_WAITS:
                    self._say_once(f'Slurm is holding jobs back, for "{queued.reason}".')
            self._refresh()

    def close(self) -> str:
        """What went wrong, if anything did."""
        with self._lock:
            self._bar.close()
            self._active.clear()
            self._shows_progress = False
            if self._jobs:
                self._refresh()
            if self._given_up:
                return failures.summary(self._given_up)
            if len(self._done) < len(self._jobs):
                return (
                    f"Stopped after {len(self._done)} of {len(self._jobs)} jobs. The same command "
                    f"goes on from there. Snakemake's output is in {self._results / DRIVER_LOG}."
                )
            return ""

    def _say_once(self, text: str, key: str = "") -> None:
        if (key or text) not in self._said:
            self._said.add(key or text)
            say(text)

    def _refresh(self) -> None:
        seconds = self._forecast.seconds_left(
            [j for j in self._jobs.values() if j not in self._done]
        )
        states = list(self._active.values())
        counts = {state: states.count(state) for state in ("running", "queued")}
        counts["failed"] = len(self._given_up)
        parts = [
            f"{len(self._done)} of {len(self._jobs)} jobs done",
            *(f"{count} {state}" for state, count in counts.items() if count),
            f"about {duration(seconds)} left",
        ]
        if not self._bar.disable:
            self._bar.set_description_str(", ".join(parts))
        # Lines come ever more seldom, so that a night's run leaves a page of them.
        pause = max(_SECONDS_BETWEEN_LINES, seconds / 20)
        if (
            self._shows_progress
            and self._bar.disable
            and time.monotonic() > self._last_line + pause
        ):
            self._last_line = time.monotonic()
            say(", ".join(parts))
        status = {
            "active": {job.digest: state for job, state in self._active.items()},
            "failed": {
                job.digest: [attempts[-1].cause, str(attempts[-1].log or "")]
                for job, attempts in self._given_up.items()
            },
            "seconds_left": seconds,
        }
        with suppress(OSError):  # a full disk is for the jobs to report
            write_text(self._results / STATUS, json.dumps(status))
