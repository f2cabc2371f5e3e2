"""A job: one call of one function, named by a digest of all that its result depends on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar

from leeway.digest import code_digest, digest

Item = TypeVar("Item")
Stage = Literal["train", "compare", "simulate", "combine", "draw", "report"]


@dataclass(frozen=True, eq=False)
class Job:
    """Calls function(*results of needs, **arguments). Paths are relative to `results`."""

    stage: Stage
    subject: str  # such as "training/piecewise"
    function: str  # "module:name", so that planning imports none of it
    arguments: Mapping[str, Any] = field(default_factory=dict)
    needs: Sequence["Job"] = ()
    products: Sequence[Path] = ()  # files whose names never change, for people to open
    notes: Mapping[str, Any] = field(default_factory=dict)  # recorded with the result

    @property
    def module(self) -> str:
        return self.function.partition(":")[0]

    @cached_property
    def code(self) -> str:
        return code_digest(self.module)

    @cached_property
    def digest(self) -> str:
        needs = [job.digest for job in self.needs]
        return digest([self.function, self.code, self.arguments, needs, self.notes])

    @property
    def path(self) -> Path:
        """The file named by the digest: a shard, or the stamp that vouches for the products."""
        suffix = "json" if self.products else "nc"
        return Path("shards", self.subject, f"{self.stage}-{self.digest}.{suffix}")

    def load(self) -> Callable[..., Any]:
        return resolve_name(self.function)


def with_needs(jobs: Iterable[Job]) -> list[Job]:
    """The jobs and all that they need, each once, needs first."""
    found: dict[Job, None] = {}

    def visit(job: Job) -> None:
        if job not in found:
            for need in job.needs:
                visit(need)
            found[job] = None

    for job in jobs:
        visit(job)
    return list(found)


def blocks(items: Sequence[Item], size: int) -> list[list[Item]]:
    """Cut in the given order, so that appending leaves every full block as it was."""
    return [list(items[at : at + size]) for at in range(0, len(items), size)]
