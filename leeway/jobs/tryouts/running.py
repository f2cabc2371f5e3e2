"""Running the user's code in a tryout, and the keys under which its findings are kept."""

import os
import re
import site
import traceback
import uuid
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import cache as once
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.digest import digest
from leeway.jobs.ingredients import Arguments
from leeway.jobs.leeway_code import reachable
from leeway.jobs.tryouts import cache
from leeway.jobs.tryouts.fresh_process import run_apart
from leeway.jobs.tryouts.handed_paths import Tracing

if TYPE_CHECKING:
    from leeway.jobs.job import Job

# Jobs inherit it, so what cannot be watched is worked out once for each launch.
LAUNCH = "LEEWAY_PLANNING"
# These differ from job to job.
_OF_THE_NODE = re.compile(r"(CUDA_|MKL_|NUMBA_|OMP_|OPENBLAS_|SLURM)\w*|HOST(NAME)?|TE?MP(DIR)?")


def apart(calls: Sequence[Call], work: Any, function: str, arguments: dict[str, Any]) -> Any:
    try:
        return run_apart(function.partition(":")[0], work, calls, function, arguments)
    except ChildProcessError as error:
        raise LeewayError(f"{', '.join(map(str, calls))} failed: {error}.") from None


def result_of(job: Any) -> Any:
    calls = Arguments(job.arguments).calls
    if files_of(calls):
        return apart(calls, run_for, job.function, dict(job.arguments))
    return _run(job.function, dict(job.arguments))


def variable_marks(tracing: Tracing) -> dict[str, str]:
    names = [f"${name}" for name in tracing.variables if not _OF_THE_NODE.fullmatch(name)]
    return {name: cache.mark(name) for name in names}


def run_for(calls: Sequence[Call], function: str, arguments: dict[str, Any]) -> Any:
    """Run the user's code, and put back the folder and environment that it may have changed."""
    environment = dict(os.environ)
    with chdir(Path.cwd()), blaming(calls):
        result = _run(function, arguments)
    os.environ.clear()
    os.environ.update(environment)
    return result


@contextmanager
def blaming(calls: Sequence[Call]) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, LeewayError) or not calls:
            raise
        files = {frame.filename for frame in traceback.extract_tb(error.__traceback__)}
        culprit = next((call for call in calls if str(call.file) in files), calls[0])
        raise culprit.failure(error) from error


def _run(function: str, arguments: dict[str, Any]) -> Any:
    return resolve_name(function)(**arguments)


def files_of(calls: Sequence[Call]) -> list[Path]:
    return [call.file for call in calls if call.file]


def key_of(job: "Job", given: Arguments) -> object:
    """All that a tryout depends on besides what it is seen to load. A miss costs only time."""
    code = reachable.verbatim_digest(given.roots(job.function))
    paths = [str(path.absolute()) for path in given.files]
    needs = [need.digest for need in job.needed]
    return [job.function, given.settings, paths, needs, code, place_of(given.calls)]


def place_of(calls: Sequence[Call]) -> object:
    os.environ.setdefault(LAUNCH, uuid.uuid4().hex)
    return [list(map(str, calls)), str(Path.cwd()), os.getenv("PYTHONPATH"), _installation()]


@once
def _installation() -> str:
    """This changes when a library is installed, and with the code that does the watching."""
    folders = filter(Path.is_dir, map(Path, [*site.getsitepackages(), site.getusersitepackages()]))
    ours = sorted(Path(__file__).parents[1].rglob("*.py"))
    libraries = [[str(folder), folder.stat().st_mtime_ns] for folder in folders]
    return digest([libraries, [digest(path.read_bytes()) for path in ours]])
