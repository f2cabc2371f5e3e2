"""From a config to every job of the study."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leeway.errors import LeewayError
from leeway.jobs.digest import digest
from leeway.jobs.job import Job, with_needs
from leeway.planning import plan_study
from leeway.settings import Study
from leeway.workflow.stamps import is_done

_OURS = re.compile(r"(\.partial-\w+-)?\w+-[0-9a-f]{16}(\.nc|\.json|-\d+(-end)?\.(npz|pt))")


@dataclass(frozen=True)
class Plan:
    results: Path
    save_seconds: float
    datasets: list[Job]
    drawings: list[Job]
    report: Job

    @classmethod
    def of(cls, study: Study) -> "Plan":
        jobs = plan_study(study, lambda plan: plan(True))
        return cls(
            Path(study.results), study.save_seconds, jobs.datasets, jobs.drawings, jobs.report
        )

    @cached_property
    def jobs(self) -> list[Job]:
        return with_needs([self.report])

    @cached_property
    def _by_digest(self) -> dict[tuple[str, str], Job]:
        return {(job.subject, job.digest): job for job in self.jobs}

    def find(self, subject: str, digest: str) -> Job:
        if (subject, digest) not in self._by_digest:
            raise LeewayError(
                f"The plan has no job {digest} for {subject}. If the study was already running, its"
                " code or data has been edited since. Run the same command again."
            )
        return self._by_digest[subject, digest]

    def outputs(self, jobs: Iterable[Job]) -> list[str]:
        return [str(self.results / path) for job in jobs for path in (*job.products, job.path)]

    def experiment(self, name: str) -> list[Job]:
        return [job for job in self.datasets + self.drawings if job.experiment == name]

    def pending(self) -> list[Job]:
        """The jobs that the whole study still has to run."""

        def missing(job: Job) -> bool:
            return not is_done(self.results, job)

        wanted = {job for job in self.jobs if job.is_stamped and missing(job)}
        for job in reversed(self.jobs):
            if job in wanted:
                wanted.update(filter(missing, job.needed))
        return [job for job in self.jobs if job in wanted]

    def check_inputs(self) -> None:
        """Read the user's files and functions now, so that a bad one stops the run at once."""
        checks = {
            digest(job.arguments["source"]): job
            for job in self.pending()
            if "source" in job.arguments
        }
        for job in checks.values():
            job.check_input()

    def unused_files(self) -> list[Path]:
        """Shards that this plan does not name."""
        used = {self.results / job.path for job in self.jobs}
        states = tuple(str(self.results / job.state) for job in self.jobs if job.resumes)
        found = [
            path for path in (self.results / "shards").rglob("*") if _OURS.fullmatch(path.name)
        ]
        return sorted(
            path for path in found if path not in used and not str(path).startswith(states)
        )
