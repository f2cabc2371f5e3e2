"""Starting local jobs as forks of a process that has imported the libraries.

Importing takes a fresh Python longer than most small jobs work. Leeway's own code is still
imported by each job, which so runs what its digest was checked against.
"""

import multiprocessing
import os
import runpy
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from multiprocessing import forkserver
from multiprocessing.connection import wait
from subprocess import CalledProcessError
from typing import Any
from unittest.mock import patch

from snakemake.benchmark import benchmarked
from snakemake.script import PythonScript

from leeway.jobs.ingredients import arguments_of
from leeway.jobs.job import Job

_FEWEST_JOBS = 4  # that repay the server's own start
_SERVER_DIED = 255  # multiprocessing's exit code for a job that it has lost sight of
_THREADS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMEXPR_NUM_THREADS"]
_ALWAYS = ["snakemake.iocontainers", "snakemake.logging", "pydantic.main", "xarray", "netCDF4"]
_TO_DRAW = ["seaborn", "matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf"]
_TO_COMPUTE = ["torch", "numba", "numba.np.arraymath", "numba.np.linalg", "scipy.optimize"]
_exit_codes = threading.Lock()  # each can be read once, and starting a job reads the others'
_as_usual = PythonScript.execute_script


def start_warm(jobs: Iterable[Job]) -> None:
    """Have Snakemake fork these jobs, but for those that run the user's code."""
    own = {job for job in jobs if not arguments_of(job).calls}
    # Elsewhere than on Linux, system libraries do not survive a fork.
    if sys.platform != "linux" or len(own) < _FEWEST_JOBS:
        return
    with suppress(OSError):  # as in `_fork`
        _start_server({job.stage for job in own})

    def execute(script: Any, path: str, edit: bool = False) -> None:
        is_elsewhere = script.conda_env or script.container_img or script.env_modules
        may_fork = script.params.get("job") in own and script.threads == 1 and not is_elsewhere
        if may_fork and (process := _fork(path)):
            _await(process, script.bench_record)
        else:
            _as_usual(script, path, edit)

    PythonScript.execute_script = execute


def _start_server(stages: set[str]) -> None:
    to_draw = _TO_DRAW if "draw" in stages else []
    to_compute = _TO_COMPUTE if stages - {"draw", "report"} else []
    forkserver.set_forkserver_preload([*_ALWAYS, *to_draw, *to_compute])
    os.environ |= dict.fromkeys(_THREADS, "1")  # as Snakemake would, for a job of one thread
    # Or a user's `random.py` in the working folder would pass for the library.
    with patch.dict(os.environ, PYTHONSAFEPATH="1"):
        forkserver.ensure_running()


def _fork(path: str) -> Any:
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=runpy.run_path, args=[path, None, "__main__"], name=path)
    try:
        with _exit_codes:
            process.start()
    except (OSError, EOFError):  # TMPDIR is too long a path for a socket, or has been cleaned
        return None
    return process


def _await(process: Any, timing: Any) -> None:
    with benchmarked(process.pid, timing):
        wait([process.sentinel])
    with _exit_codes:
        process.join()
    if process.exitcode == _SERVER_DIED:
        with suppress(ProcessLookupError):
            os.kill(process.pid, signal.SIGKILL)
    if process.exitcode:
        raise CalledProcessError(process.exitcode, process.name)
