"""`leeway status`: what is done, running, queued and failed, and the time left."""

import json
from pathlib import Path

from leeway.jobs.job import Job
from leeway.workflow import failures
from leeway.workflow.forecast import Forecast
from leeway.workflow.lock import living_driver
from leeway.workflow.monitor import STATUS
from leeway.workflow.plan import Plan
from leeway.workflow.site import Site
from leeway.workflow.slurm.queue import SentJobs, SlurmUnavailable
from leeway.workflow.words import duration

_STATES = ("done", "running", "queued", "failed", "to do")


def status(plan: Plan, site: Site) -> str:
    path = plan.results / STATUS
    noted = json.loads(path.read_bytes()) if path.exists() else {"active": {}, "failed": {}}
    pending, driver, remarks = plan.pending(), living_driver(plan.results), []
    active = noted["active"]
    if not driver:
        try:
            active = _survivors(plan.results, pending)
        except SlurmUnavailable as outage:
            active = {}
            remarks.append(f"An earlier launch's jobs may still be running: {outage}.")

    states = dict.fromkeys(plan.jobs, "done")
    for job in pending:
        states[job] = active.get(job.digest, "failed" if job.digest in noted["failed"] else "to do")
    lines = [_table(states), *remarks]
    failed = {
        job: [failures.Failure(cause, Path(log) if log else None)]
        for job in pending
        if states[job] == "failed"
        for cause, log in [noted["failed"][job.digest]]
    }
    if failed:
        lines.append(failures.summary(failed))
    if driver and "seconds_left" in noted:
        lines.append(
            f"It is running ({driver}), with about {duration(noted['seconds_left'])} left."
        )
    elif driver:
        lines.append(f"It is starting ({driver}).")
    elif pending:
        lines.append(f"No driver is running in {plan.results}. {Forecast(site).sentence(pending)}")
    else:
        lines.append(f"The study is up to date: {plan.results / 'report.html'}")
    return "\n".join(lines)


def _survivors(results: Path, pending: list[Job]) -> dict[str, str]:
    """The states of a killed driver's jobs, whose comments end in their digests."""
    states = {
        word: "queued" if queued.state == "PENDING" else "running"
        for queued in SentJobs(results).survivors()
        for word in queued.comment.split("_")
    }
    return {job.digest: states[job.digest] for job in pending if job.digest in states}


def _table(states: dict[Job, str]) -> str:
    subjects: dict[str, list[str]] = {}
    for job, state in states.items():
        subjects.setdefault(job.subject or "report", []).append(state)
    rows: list[tuple[str, tuple[str, ...]]] = [("Jobs of", _STATES)]
    for subject, own in [*subjects.items(), ("all", list(states.values()))]:
        rows.append((subject, tuple(str(own.count(state) or "") for state in _STATES)))
    width = max(len(name) for name, _ in rows)
    lines = (f"{name:{width}}" + "".join(f"{each:>9}" for each in row) for name, row in rows)
    return "\n".join(line.rstrip() for line in lines)
