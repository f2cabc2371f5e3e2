"""Running one planned job as a process of its own."""

import faulthandler
import gc
import io
import json
import logging
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from importlib import import_module
from pathlib import Path
from typing import Any

from leeway.errors import LeewayError
from leeway.jobs.job import FAILURE, WARNING, Job
from leeway.store.datasets import read_dataset, write_dataset
from leeway.workflow.environment import use_writable_caches
from leeway.workflow.reasons import note_ingredients
from leeway.workflow.site import asks_for_gpu
from leeway.workflow.stamps import revoke_stamps, write_stamp


@contextmanager
def running(snakemake: Any) -> Iterator["Run"]:
    """The job that a rule was given, with progress and errors going to its log."""
    run = Run(snakemake.params.job, Path(snakemake.params.results))
    path = Path(snakemake.log[0])
    use_writable_caches()
    with path.open("w", encoding="utf-8") as log, redirect_stderr(_Lines(log)):
        logging.basicConfig(format=f"{WARNING}%(message)s")
        faulthandler.enable(log)
        try:
            _import_for_good(run.job.module)
            run.require_device(snakemake.resources)
            yield run
            note_ingredients(run.results, run.job)
        except (Exception, KeyboardInterrupt) as error:
            if not isinstance(error, LeewayError):
                traceback.print_exc()
            print(f"{FAILURE}{_cause(error, run.job)}", file=sys.stderr)
            raise SystemExit(1) from None


def _cause(error: BaseException, job: Job) -> str:
    if isinstance(error, LeewayError):
        return str(error)
    if isinstance(error, KeyboardInterrupt):
        return "it was interrupted."
    if isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__:
        place = "memory" if isinstance(error, MemoryError) else "the GPU's memory"
        return f"it ran out of {place}. Lower {job.memory.settings}."
    return f"{type(error).__name__}: {error}"


def _import_for_good(module: str) -> None:
    """Keep the garbage collector off the libraries' objects, which saves a third of starting."""
    gc.disable()
    import_module(module)
    gc.freeze()
    gc.enable()


class Run:
    def __init__(self, job: Job, results: Path) -> None:
        self.job, self.results = job, results
        self.products = [results / path for path in job.products]

    def require_device(self, resources: Any) -> None:
        if asks_for_gpu(resources) and self.job.may_use_gpu:
            from leeway.compute.devices import require_gpu

            require_gpu("This job asked Slurm for a GPU")

    def result_of(self, need: Job) -> Any:
        if need.stage == "draw":
            return json.loads((self.results / need.path).read_bytes())
        return read_dataset(self.results / (need.products[0] if need.products else need.path))

    def compute(self, saves: Any = None) -> Any:
        # Once imported, the package's code cannot change. Data may still be read at any time.
        self.job.require_unchanged()
        result = self.job.compute(self.result_of, saves)
        self.job.require_unchanged(code=False)
        revoke_stamps(self.results, self.job)
        return result

    def write_shard(self, save_seconds: float) -> None:
        if not self.job.resumes:
            write_dataset(self.compute(), self.results / self.job.path)
            return
        from leeway.store.saves import Saves  # it imports torch, which light jobs do without

        saves = Saves(self.results / self.job.state, save_seconds)
        write_dataset(self.compute(saves), self.results / self.job.path)
        saves.discard()

    def stamp(self, **contents: Any) -> None:
        write_stamp(self.results, self.job, contents)


class _Lines(io.TextIOBase):
    """Writes each update of a progress bar as a line."""

    def __init__(self, log: io.TextIOBase) -> None:
        self._log = log

    def write(self, text: str) -> int:
        for line in filter(str.strip, text.splitlines()):
            print(line, file=self._log, flush=True)
        return len(text)
