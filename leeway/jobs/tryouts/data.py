"""The user's data counts by its content, whatever file or function it comes from."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from leeway.config.kinds import Kind
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.digest import content_digest
from leeway.jobs.ingredients import Arguments
from leeway.jobs.tryouts import cache
from leeway.jobs.tryouts.cache import Entry
from leeway.jobs.tryouts.handed_paths import Tracing
from leeway.jobs.tryouts.opened_files import Watch
from leeway.jobs.tryouts.running import (
    LAUNCH,
    apart,
    blaming,
    files_of,
    key_of,
    result_of,
    run_for,
    variable_marks,
)

if TYPE_CHECKING:
    from leeway.jobs.job import Job


def content_of(job: "Job") -> str:
    """A digest of what a prepare job will return. Bad input is refused."""
    given = Arguments(job.arguments)

    def read() -> Entry:
        marks = {str(path.absolute()): cache.mark(str(path.absolute())) for path in given.files}
        check(job.arguments["source"])
        if files_of(given.calls):
            entry = apart(given.calls, _watch_data, job.function, dict(job.arguments))
            return Entry(entry.value, marks | entry.marks)
        content = content_digest(result_of(job))
        if given.calls:
            _require_repeatable(content, given.calls, job.function, dict(job.arguments))
        return Entry(content, marks)

    is_an_object = any(call.function for call in given.calls)
    return read().value if is_an_object else cache.remembered(key_of(job, given), read)


def check(source: Kind) -> None:
    with blaming(Arguments({"source": source}).calls):
        source.check_input()


def require_content(job: "Job", result: Any, planned: str) -> None:
    if content_digest(result) != planned:
        cache.drop(key_of(job, Arguments(job.arguments)))
        raise LeewayError(
            "This job's data or its code was edited after the study started, or gives other numbers"
            " from one run to the next, so its result would be mislabelled. Run the same command"
            " again."
        )


def _watch_data(calls: Sequence[Call], function: str, arguments: dict[str, Any]) -> Entry:
    tracing = Tracing(Watch(files_of(calls), every_thread=True))
    with tracing.running():
        content = content_digest(run_for(calls, function, arguments))
        # Watched too, since the second call may load a cache that the first wrote.
        _require_repeatable(content, calls, function, arguments)
    marks = tracing.watch.marks | variable_marks(tracing)
    if tracing.leeway_functions or not tracing.watch.sees_all:
        marks[f"${LAUNCH}"] = cache.mark(f"${LAUNCH}")
    return Entry(content, marks)


def _require_repeatable(
    content: str, calls: Sequence[Call], function: str, arguments: dict[str, Any]
) -> None:
    if content != content_digest(run_for(calls, function, arguments)):
        raise LeewayError(
            f"{calls[0]} returns other numbers each time it is called. Seed its random numbers, so"
            " that every seed and every rerun learns the same data."
        )
