"""Which jobs involve the user's data or code, and holding them to what planning saw of it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from leeway.jobs.digest import content_digest
from leeway.jobs.ingredients import arguments_of, declared_by
from leeway.jobs.tryouts import data, functions

if TYPE_CHECKING:
    from leeway.jobs.job import Job


def ingredients_of(job: "Job") -> dict[str, str]:
    if _reads_users_data(job):  # so that neither its format nor the reader's code matters
        return {"job": job.function, "data": data.content_of(job)}
    if _runs_users_code(job):
        return declared_by(job) | functions.loaded_by(arguments_of(job).calls, job.tryout)
    return declared_by(job)


def run_as_counted(job: "Job", run: Callable[[], Any]) -> Any:
    """Run a job's function, and fail if the user's data or code is not what its digest covers."""
    if not (_reads_users_data(job) or _runs_users_code(job)):
        return run()
    if not job.counted:  # from Python nothing was tried out, and the result speaks for itself
        result = run()
        job.counted.update(job=job.function, data=content_digest(result))
    elif _reads_users_data(job):
        result = run()
        data.require_content(job, result, job.counted["data"])
    else:
        with functions.loading_only(job.counted, arguments_of(job).calls):
            result = run()
    return result


def check_source_of(job: "Job") -> None:
    """Refuse a bad source, unless that was seen to when its content was worked out."""
    if not any(map(_reads_users_data, [job, *job.needed])):
        data.check(job.arguments["source"])


def _reads_users_data(job: "Job") -> bool:
    if job.stage != "prepare":
        return False
    given = arguments_of(job)
    return bool(given.files or given.calls)


def _runs_users_code(job: "Job") -> bool:
    return not job.is_stamped and bool(arguments_of(job).calls)
