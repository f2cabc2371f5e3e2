"""A job: one call of one function, named by a digest of all that its result depends on."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from leeway import FORMAT_VERSION
from leeway.errors import LeewayError
from leeway.jobs.digest import digest
from leeway.jobs.leeway_code import reachable
from leeway.jobs.memory import Memory
from leeway.jobs.tryouts import counting

SHARD_STAGES = ("prepare", "train", "compare", "simulate", "evolve")
FAILURE = "Cause: "  # starts the last entry in the log of a job that failed
WARNING = "Warning: "  # starts a line of a log that the driver shows
Stage = Literal["prepare", "train", "compare", "simulate", "evolve", "combine", "draw", "report"]


@dataclass(frozen=True, eq=False)
class Job:
    """Calls the function with its arguments and its needs' results, all by name.

    Paths are relative to `results`.
    """

    stage: Stage
    subject: str  # such as "training/piecewise"
    function: str  # "module:name", so that planning imports none of it
    arguments: Mapping[str, Any] = field(default_factory=dict)
    needs: "Needs" = field(default_factory=dict)
    products: Sequence[Path] = ()  # files whose names never change, for people to open
    settings: Mapping[str, Any] | None = None  # recorded with a dataset; of a drawing, its look
    resumes: bool = False  # whether the function takes `saves`, to go on from after a kill
    extends_along: str | None = None  # an argument that can be raised, to go on from the end
    core_seconds: float = 0  # a rough guess at its time on one core, for the forecast
    memory: Memory = field(default_factory=Memory)
    part: str = ""  # tells apart the jobs of one stage and subject that have products
    tryout: "Job | None" = None  # runs the user's code briefly, so planning sees what it loads
    # Its ingredients once they are known, which travel with it to the process that runs it.
    counted: dict[str, str] = field(default_factory=dict, init=False, repr=False)

    @property
    def experiment(self) -> str:
        return self.subject.partition("/")[0]

    @property
    def is_stamped(self) -> bool:
        """Whether it writes files whose names never change, and so needs a stamp."""
        return self.stage not in SHARD_STAGES

    @property
    def may_use_gpu(self) -> bool:
        return "hardware" in self.arguments and self.arguments["hardware"].device != "cpu"

    @property
    def module(self) -> str:
        return self.function.partition(":")[0]

    @cached_property
    def needed(self) -> list["Job"]:
        groups = [[need] if isinstance(need, Job) else need for need in self.needs.values()]
        return [job for group in groups for job in group]

    @property
    def ingredients(self) -> dict[str, str]:
        """All of its own that the digest covers: settings, `data`, `file NAME` and `code PATH`."""
        if not self.counted:
            self.counted.update(counting.ingredients_of(self))
        return self.counted

    @cached_property
    def digest(self) -> str:
        needs = {
            name: need.digest if isinstance(need, Job) else [job.digest for job in need]
            for name, need in self.needs.items()
        }
        return digest([self.ingredients, needs])

    def require_unchanged(self, code: bool = True) -> None:
        """Fail if its files or its code are no longer as they were when it was planned.

        Without `code`, those of Leeway's modules that were imported by the last call may differ.
        """
        planned = self.ingredients
        reachable.forget(imported_too=code)
        now = replace(self).ingredients
        for name in sorted(planned.keys() | now.keys()):
            if planned.get(name) != now.get(name):
                raise LeewayError(
                    f"This job's {name} was edited after the study started, so its result would "
                    "be mislabelled. Run the same command again."
                )

    @property
    def path(self) -> Path:
        """The file named by the digest: a shard, or the stamp that vouches for the products."""
        suffix = "json" if self.is_stamped else "nc"
        return Path("shards", self.subject, f"{self.label}-{self.digest}.{suffix}")

    @property
    def timing(self) -> Path:
        """Snakemake's record of the time and memory that the job took."""
        return Path("logs", self.subject, f"{self.label}-{self.digest}.tsv")

    @property
    def log(self) -> Path:
        return self.timing.with_suffix(".log")

    @property
    def label(self) -> str:
        return self.stage + self.part

    @property
    def name(self) -> str:
        return f"{self.label}_{self.subject.replace('/', '_') or 'page'}"

    @property
    def state(self) -> Path:
        """The stem of the job's saved states. They are no outputs, which a failure would delete."""
        any_length = {
            key: value for key, value in self.arguments.items() if key != self.extends_along
        }
        return self.path.with_name(f"state-{replace(self, arguments=any_length).digest}")

    def compute(self, result_of: Callable[["Job"], Any], saves: Any = None) -> Any:
        given = {
            name: result_of(need) if isinstance(need, Job) else list(map(result_of, need))
            for name, need in self.needs.items()
        }
        if self.resumes:
            given["saves"] = saves
        run = partial(resolve_name(self.function), **given, **self.arguments)
        result = counting.run_as_counted(self, run)
        if self.resumes:
            saves.note_origins_in(result)
        if self.stage == "combine" and self.settings is not None:
            result.attrs |= {
                "settings": json.dumps(self.settings, sort_keys=True),
                "digest": self.digest,
                "format_version": FORMAT_VERSION,
            }
        return result

    def check_input(self) -> None:
        counting.check_source_of(self)


# A shard that the function has no parameter for is an error, and so is never dropped unread.
Needs = Mapping[str, Job | Sequence[Job]]


def dataset_job(
    subject: str,
    function: str,
    arguments: Mapping[str, Any],
    shards: Needs,
    settings: Mapping[str, Any],
    memory: Memory | None = None,
) -> Job:
    products, memory = [Path(f"{subject}.nc")], memory or Memory()
    return Job("combine", subject, function, arguments, shards, products, settings, memory=memory)


def drawing_job(
    subject: str, function: str, arguments: Mapping[str, Any], datasets: Needs, part: str = ""
) -> Job:
    """What it writes depends on what the datasets hold, so only its stamp lists its products."""
    return Job("draw", subject, function, arguments, datasets, part=part and f"_{part}")


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """The jobs and all that they need, each once, needs first."""
    found: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in found:
            for need in job.needed:
                visit(need)
            found[job] = None

    for job in jobs:
        visit(job)
    return list(found)
