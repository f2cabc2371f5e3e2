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
from leeway.jobs import reach, rehearsal
from leeway.jobs.digest import content_digest, digest
from leeway.jobs.ingredients import Arguments, shown
from leeway.jobs.memory import Memory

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
    settings: Mapping[str, Any] | None = None  # recorded with a dataset
    resumes: bool = False  # whether the function takes `saves`, to go on from after a kill
    extends_along: str | None = None  # an argument that can be raised, to go on from the end
    core_seconds: float = 0  # a rough guess at its time on one core, for the forecast
    memory: Memory = field(default_factory=Memory)
    part: str = ""  # tells apart the jobs of one stage and subject that have products
    rehearsal: "Job | None" = None  # runs the user's code briefly, so planning sees what it loads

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

    @cached_property
    def ingredients(self) -> dict[str, str]:
        """All of its own that the digest covers: settings, `data`, `file NAME` and `code PATH`."""
        given = self._given()
        if self._counts_by_content(given):
            return {"job": self.function, "data": rehearsal.content_of(self)}
        loaded = rehearsal.loaded_by(given.calls, self.rehearsal) if self._runs(given) else {}
        return self._declared(given) | loaded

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
        reach.forget(imported_too=code)
        now = replace(self).ingredients
        for name in sorted(planned.keys() | now.keys()):
            if planned.get(name) != now.get(name):
                raise LeewayError(
                    f"This job's {name} was edited after the study started, so its result would "
                    "be mislabelled. Run the same command again."
                )

    def _given(self) -> Arguments:
        return Arguments(self.arguments, prepared=self.stage != "prepare")

    def _counts_by_content(self, given: Arguments) -> bool:
        """The user's data does, so that neither its format nor the reader's code matters."""
        return self.stage == "prepare" and bool(given.files or given.calls)

    def _runs(self, given: Arguments) -> bool:
        """Whether it runs the user's code."""
        return bool(given.calls) and not self.is_stamped

    def _declared(self, given: Arguments) -> dict[str, str]:
        roots = given.roots(self.function, every_method=self.stage in ("draw", "report"))
        own = {"job": self.function} | given.settings | given.file_digests()
        own |= {f"code {file}": text for file, text in reach.code_digests(roots).items()}
        if self.products:
            own["products"] = shown([path.as_posix() for path in self.products])
        if self.settings is not None:
            own["format_version"] = shown(FORMAT_VERSION)
            own |= {f"recorded {key}": shown(value) for key, value in self.settings.items()}
        return own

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
        result = self._call(given)
        if self.resumes:
            saves.note_origins_in(result)
        if self.settings is not None:
            result.attrs |= {
                "settings": json.dumps(self.settings, sort_keys=True),
                "digest": self.digest,
                "format_version": FORMAT_VERSION,
            }
        return result

    def _call(self, needs: dict[str, Any]) -> Any:
        """Run the function, and hold the user's data and code to what planning saw of them."""
        run = partial(resolve_name(self.function), **needs, **self.arguments)
        given = self._given()
        if not (self._counts_by_content(given) or self._runs(given)):
            return run()
        if "ingredients" not in vars(self):
            # From Python nothing was planned or rehearsed, and the result speaks for itself.
            result = run()
            vars(self)["ingredients"] = {"job": self.function, "data": content_digest(result)}
        elif self._counts_by_content(given):
            result = run()
            rehearsal.require_content(self, result, self.ingredients["data"])
        else:
            with rehearsal.loading_only(self.ingredients, given.calls):
                result = run()
        return result

    def check_input(self) -> None:
        """Refuse a bad source, unless that was seen to when its content was worked out."""
        if not any(job._counts_by_content(job._given()) for job in [self, *self.needed]):
            rehearsal.check(self.arguments["source"])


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
