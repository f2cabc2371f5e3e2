"""Running a little of the user's work while planning, to learn what its results depend on.

Data counts by its content. A module or a metric counts by the code and files that it loads.
"""

import os
import site
import traceback
import uuid
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager
from functools import cache as once
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from leeway.config.kinds import Kind
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs import cache, reach
from leeway.jobs.apart import run_apart
from leeway.jobs.cache import Entry
from leeway.jobs.digest import content_digest, digest
from leeway.jobs.ingredients import Arguments, add_apart
from leeway.jobs.loaded import files_loaded, folders_listed, short_name
from leeway.jobs.tracing import Tracing
from leeway.jobs.watch import Watch

if TYPE_CHECKING:
    from leeway.jobs.job import Job

# Jobs inherit it, so what cannot be watched is worked out once for each launch.
_LAUNCH = "LEEWAY_PLANNING"
# These differ from job to job.
_OF_THE_NODE = ("CUDA_", "HOST", "MKL_", "NUMBA_", "OMP_", "OPENBLAS_", "SLURM", "TEMP", "TMP")


def content_of(job: "Job") -> str:
    """A digest of what a prepare job will return. Bad input is refused."""
    given = Arguments(job.arguments)

    def read() -> Entry:
        marks = {str(path.absolute()): cache.mark(str(path.absolute())) for path in given.files}
        check(job.arguments["source"])
        if _files(given.calls):
            entry = _apart(given.calls, _watch_data, job.function, dict(job.arguments))
            return Entry(entry.value, marks | entry.marks)
        content = content_digest(_result(job))
        if given.calls:
            _require_repeatable(content, given.calls, job.function, dict(job.arguments))
        return Entry(content, marks)

    is_an_object = any(call.function for call in given.calls)
    return read().value if is_an_object else cache.remembered(_key(job, given), read)


def check(source: Kind) -> None:
    with _blaming(Arguments({"source": source}).calls):
        source.check_input()


def require_content(job: "Job", result: Any, planned: str) -> None:
    if content_digest(result) != planned:
        cache.drop(_key(job, Arguments(job.arguments)))
        raise LeewayError(
            "This job's data or its code was edited after the study started, or gives other numbers"
            " from one run to the next, so its result would be mislabelled. Run the same command"
            " again."
        )


def loaded_by(calls: Sequence[Call], rehearsal: "Job | None") -> dict[str, str]:
    """Ingredients for all that the user's functions load. Without a rehearsal, their files run."""
    if any(call.function for call in calls):
        return {f"function {call.name}": uuid.uuid4().hex[:16] for call in calls}  # never the same

    def rehearse() -> Entry:
        if not rehearsal:
            return _apart(calls, _watch_loads, f"{__name__}:_load_all", {"calls": calls})
        needs = {name: _result(need) for name, need in rehearsal.needs.items()}
        return _apart(calls, _watch_loads, rehearsal.function, needs | dict(rehearsal.arguments))

    key = _key(rehearsal, Arguments(rehearsal.arguments)) if rehearsal else _place(calls)
    found, leeway_functions = cache.remembered(key, rehearse)
    found = _loaded_late(calls) | found
    called = reach.code_digests(reach.Roots(frozenset(leeway_functions), every_method=True))
    for file, text in called.items():
        add_apart(found, f"code {file} for {calls[0].name}", text)
    return found


@contextmanager
def loading_only(ingredients: dict[str, str], calls: Sequence[Call]) -> Iterator[None]:
    """Fail if the user's code loads a file that its rehearsal did not, and count it from now on."""
    if any(call.function for call in calls):
        yield
        return
    watch, home = Watch(_files(calls)), _files(calls)[0].parent
    with watch.running():
        yield
    late = [
        [kind, str(path)]
        for kind, paths in {"code": watch.code_files, "file": watch.data_files}.items()
        for path in sorted(paths)
        if f"{kind} {short_name(path, home)}" not in ingredients and not _is_a_cache(path, home)
    ]
    if late:
        known = cache.recall(_late_key(calls))
        cache.keep(_late_key(calls), Entry([*(known.value if known else []), *late], {}))
        raise LeewayError(
            f"{', '.join(map(str, calls))} loaded {late[0][1]}, which it did not when it was tried"
            " beforehand. Leeway now counts that file too. Run the same command again."
        )


def _loaded_late(calls: Sequence[Call]) -> dict[str, str]:
    known = cache.recall(_late_key(calls))
    paths: dict[str, list[Path]] = {"code": [], "file": []}
    for kind, name in known.value if known else []:
        if Path(name).is_file():
            paths[kind].append(Path(name))
    return files_loaded(paths["code"], paths["file"], _files(calls)[0].parent)


def _is_a_cache(path: Path, home: Path) -> bool:
    """Libraries fill hidden folders as they go, on a GPU above all."""
    is_near = any(map(path.resolve().is_relative_to, [home.resolve(), Path.cwd()]))
    return not is_near and any(part.startswith(".") for part in path.resolve().parts)


def _apart(calls: Sequence[Call], work: Any, function: str, arguments: dict[str, Any]) -> Any:
    try:
        return run_apart(function.partition(":")[0], work, calls, function, arguments)
    except ChildProcessError as error:
        raise LeewayError(f"{', '.join(map(str, calls))} failed: {error}.") from None


def _result(job: Any) -> Any:
    calls = Arguments(job.arguments).calls
    if _files(calls):
        return _apart(calls, _run_for, job.function, dict(job.arguments))
    return _run(job.function, dict(job.arguments))


def _watch_data(calls: Sequence[Call], function: str, arguments: dict[str, Any]) -> Entry:
    tracing = Tracing(Watch(_files(calls), every_thread=True))
    with tracing.running():
        content = content_digest(_run_for(calls, function, arguments))
    _require_repeatable(content, calls, function, arguments)
    marks = tracing.watch.marks | _variable_marks(tracing)
    if tracing.leeway_functions or not tracing.watch.sees_all:
        marks[f"${_LAUNCH}"] = cache.mark(f"${_LAUNCH}")
    return Entry(content, marks)


def _require_repeatable(
    content: str, calls: Sequence[Call], function: str, arguments: dict[str, Any]
) -> None:
    if content != content_digest(_run_for(calls, function, arguments)):
        raise LeewayError(
            f"{calls[0]} returns other numbers each time it is called. Seed its random numbers, so"
            " that every seed and every rerun learns the same data."
        )


def _watch_loads(calls: Sequence[Call], function: str, arguments: dict[str, Any]) -> Entry:
    watch, home = Watch(_files(calls), every_thread=True), _files(calls)[0].absolute().parent
    tracing = Tracing(watch)
    with tracing.running():
        _run_for(calls, function, arguments)
    variables = _variable_marks(tracing)
    found = files_loaded(watch.code_files, watch.data_files, home) | folders_listed(watch, home)
    for name, text in variables.items():
        if os.sep not in os.environ.get(name[1:], ""):  # a path counts by what is loaded from it
            found[f"variable {name[1:]}"] = text
    return Entry([found, sorted(tracing.leeway_functions)], watch.marks | variables)


def _variable_marks(tracing: Tracing) -> dict[str, str]:
    names = [f"${name}" for name in tracing.variables if not name.startswith(_OF_THE_NODE)]
    return {name: cache.mark(name) for name in names}


def _run_for(calls: Sequence[Call], function: str, arguments: dict[str, Any]) -> Any:
    """Run the user's code, and put back the folder and environment that it may have changed."""
    environment = dict(os.environ)
    with chdir(Path.cwd()), _blaming(calls):
        result = _run(function, arguments)
    os.environ.clear()
    os.environ.update(environment)
    return result


@contextmanager
def _blaming(calls: Sequence[Call]) -> Iterator[None]:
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


def _load_all(calls: Sequence[Call]) -> None:
    for call in calls:
        call.load()


def _files(calls: Sequence[Call]) -> list[Path]:
    return [call.file for call in calls if call.file]


def _key(job: "Job", given: Arguments) -> object:
    """All that a rehearsal depends on besides what it is seen to load. A miss costs only time."""
    code = reach.verbatim_digest(given.roots(job.function))
    paths = [str(path.absolute()) for path in given.files]
    needs = [need.digest for need in job.needed]
    return [job.function, given.settings, paths, needs, code, _place(given.calls)]


def _place(calls: Sequence[Call]) -> object:
    os.environ.setdefault(_LAUNCH, uuid.uuid4().hex)
    return [list(map(str, calls)), str(Path.cwd()), os.getenv("PYTHONPATH"), _installation()]


def _late_key(calls: Sequence[Call]) -> object:
    return ["loaded late", list(map(str, calls)), str(Path.cwd())]


@once
def _installation() -> str:
    """This changes when a library is installed, and with the code that does the watching."""
    folders = filter(Path.is_dir, map(Path, [*site.getsitepackages(), site.getusersitepackages()]))
    ours = sorted(Path(__file__).parent.glob("*.py"))
    libraries = [[str(folder), folder.stat().st_mtime_ns] for folder in folders]
    return digest([libraries, [digest(path.read_bytes()) for path in ours]])
