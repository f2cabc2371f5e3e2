"""The user's modules and metrics count by the code, files and variables that they load."""

import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.ingredients import Arguments, add_apart
from leeway.jobs.leeway_code import reachable
from leeway.jobs.tryouts import cache
from leeway.jobs.tryouts.cache import Entry
from leeway.jobs.tryouts.handed_paths import Tracing
from leeway.jobs.tryouts.opened_files import Watch
from leeway.jobs.tryouts.portable_names import files_loaded, folders_listed, short_name
from leeway.jobs.tryouts.running import (
    apart,
    files_of,
    key_of,
    place_of,
    result_of,
    run_for,
    variable_marks,
)

if TYPE_CHECKING:
    from leeway.jobs.job import Job


def loaded_by(calls: Sequence[Call], tryout: "Job | None") -> dict[str, str]:
    """Ingredients for all that the user's functions load. Without a tryout, their files run."""
    if any(call.function for call in calls):
        return {f"function {call.name}": uuid.uuid4().hex[:16] for call in calls}  # never the same
    found, leeway_functions, _ = _tried(calls, tryout)
    found = _loaded_late(calls) | found
    called = reachable.code_digests(reachable.Roots(frozenset(leeway_functions), every_method=True))
    for file, text in called.items():
        add_apart(found, f"code {file} for {calls[0].name}", text)
    return found


def findings_of(tryout: "Job") -> Any:
    """The plain values that a tryout returns. For a Python call it runs in this process."""
    calls = Arguments(tryout.arguments).calls
    if cache.is_written() and not any(call.function for call in calls):
        return _tried(calls, tryout)[2]
    needs = {
        name: run_for(Arguments(need.arguments).calls, need.function, dict(need.arguments))
        for name, need in zip(tryout.needs, tryout.needed, strict=True)
    }
    return run_for(calls, tryout.function, needs | dict(tryout.arguments))


def _tried(calls: Sequence[Call], tryout: "Job | None") -> Any:
    """What the functions loaded, which of Leeway's they called, and what the tryout returned."""

    def try_out() -> Entry:
        function, arguments = f"{__name__}:_load_all", dict[str, Any](calls=calls)
        if tryout:
            needs = {name: result_of(need) for name, need in tryout.needs.items()}
            function, arguments = tryout.function, needs | dict(tryout.arguments)
        entry, wrote_files = apart(calls, _watch_loads, function, arguments)
        if wrote_files:  # perhaps a cache of its own, which is what the jobs will load
            entry, _ = apart(calls, _watch_loads, function, arguments)
        return entry

    key = key_of(tryout, Arguments(tryout.arguments)) if tryout else place_of(calls)
    return cache.remembered(key, try_out)


@contextmanager
def loading_only(ingredients: dict[str, str], calls: Sequence[Call]) -> Iterator[None]:
    """Fail if the user's code loads a file that its tryout did not, and count it from now on."""
    if any(call.function for call in calls):
        yield
        return
    watch, home = Watch(files_of(calls)), files_of(calls)[0].parent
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
    return files_loaded(paths["code"], paths["file"], files_of(calls)[0].parent)


def _is_a_cache(path: Path, home: Path) -> bool:
    """Libraries fill hidden folders as they go, on a GPU above all."""
    is_near = any(map(path.resolve().is_relative_to, [home.resolve(), Path.cwd()]))
    return not is_near and any(part.startswith(".") for part in path.resolve().parts)


def _watch_loads(
    calls: Sequence[Call], function: str, arguments: dict[str, Any]
) -> tuple[Entry, bool]:
    """What the functions loaded, and whether they left files behind."""
    watch, home = Watch(files_of(calls), every_thread=True), files_of(calls)[0].absolute().parent
    tracing = Tracing(watch)
    with tracing.running():
        returned = run_for(calls, function, arguments)
    variables = variable_marks(tracing)
    found = files_loaded(watch.code_files, watch.data_files, home) | folders_listed(watch, home)
    for name, text in variables.items():
        # A place counts by what is loaded from it.
        if not Path(os.environ.get(name[1:], "")).is_absolute():
            found[f"variable {name[1:]}"] = text
    entry = Entry([found, sorted(tracing.leeway_functions), returned], watch.marks | variables)
    return entry, watch.left_files


def _load_all(calls: Sequence[Call]) -> None:
    for call in calls:
        call.load()


def _late_key(calls: Sequence[Call]) -> object:
    return ["loaded late", list(map(str, calls)), str(Path.cwd())]
