"""The study's jobs in one results folder, and which of them are still to run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from leeway.errors import LeewayError
from leeway.jobs.digest import digest
from leeway.jobs.job import Job, with_needs
from leeway.planning import plan_study
from leeway.settings import Study
from leeway.workflow.stamps import is_done


@dataclass(frozen=True)
class Plan:
    results: Path
    save_seconds: float
    datasets: Sequence[Job]
    drawings: Sequence[Job]
    goals: Sequence[Job]  # what a launch without a target asks for
    cuts: Sequence[bool] = ()  # for each dataset that was planned, whether it is cut for GPUs

    @classmethod
    def of(cls, study: Study, for_gpu: bool = False, cuts: Sequence[bool] | None = None) -> "Plan":
        """Work is cut to suit the hardware, unless more of it is finished under the other cut.

        Cluster jobs pass the `cuts` that their driver chose.
        """
        results = Path(study.results)
        chosen: list[bool] = []

        def cut(plan_dataset: Callable[[bool], Job]) -> Job:
            choice = for_gpu if cuts is None else cuts[len(chosen)]
            dataset = plan_dataset(choice)
            if cuts is None and results.exists() and (left := _share_left(results, dataset)):
                other = plan_dataset(not choice)
                if _share_left(results, other) < left:
                    choice, dataset = not choice, other
            chosen.append(choice)
            return dataset

        jobs = plan_study(study, cut)
        goals = [*jobs.datasets, *jobs.drawings, jobs.report]
        return cls(results, study.save_seconds, jobs.datasets, jobs.drawings, goals, chosen)

    @cached_property
    def jobs(self) -> list[Job]:
        return with_needs(self.goals)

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

    def outputs(self, job: Job) -> list[str]:
        """What its rule makes. A dataset that is current without its stamp needs none."""
        paths = [*job.products, job.path]
        lacks_stamp = job.stage == "combine" and not (self.results / job.path).exists()
        if lacks_stamp and is_done(self.results, job):
            paths.pop()
        return [str(self.results / path) for path in paths]

    def experiment(self, name: str) -> list[Job]:
        return [job for job in self.goals if job.experiment == name]

    def pending(self) -> list[Job]:
        """The jobs that the whole study still has to run."""
        return _pending(self.results, self.goals)

    def check_inputs(self) -> None:
        """Read the user's files and functions now, so that a bad one stops the run at once."""
        jobs = [job for job in self.pending() if "source" in job.arguments]
        for job in {digest(job.arguments["source"]): job for job in jobs}.values():
            job.check_input()


def _pending(results: Path, goals: Iterable[Job]) -> list[Job]:
    wanted = {job for job in goals if not is_done(results, job)}
    jobs = with_needs(job for job in goals if job in wanted)
    for job in reversed(jobs):
        if job in wanted:
            wanted.update(need for need in job.needed if not is_done(results, need))
    return [job for job in jobs if job in wanted]


def _share_left(results: Path, dataset: Job) -> float:
    """Of the dataset's own work. A job that can go on from a saved state counts as half done."""

    def left(job: Job) -> float:
        has_begun = job.resumes and _has_saves(results, job)
        return (1 + job.core_seconds) * (0.5 if has_begun else 1)

    own = [job for job in with_needs([dataset]) if job.subject == dataset.subject]
    heavy = {job for job in own if job.stage not in ("prepare", "combine")}
    pending = [job for job in _pending(results, [dataset]) if job in heavy]
    return round(sum(map(left, pending)) / sum(1 + job.core_seconds for job in heavy), 9)


def _has_saves(results: Path, job: Job) -> bool:
    folder = (results / job.path).parent
    return any(folder.glob("state-*")) and any(results.glob(f"{job.state}-*"))
