"""Faults in a local run. After each, the same command finishes the study."""

import errno
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path

import psutil
import pytest
import xarray as xr

from leeway import LeewayError
from leeway.store.files import replacing, write_text
from leeway.workflow.lock import living_driver, lock
from leeway.workflow.recovery import clear_outdated
from tests.workflow.studies import METRIC, TINY, Study, jobs_in, planned, wait_until

DECISION, TRAINING = "results/decision/random.nc", "results/training/mine.nc"
# A target whose job waits, so that a test can act while it runs.
WAITING = """
import os, sys, time
def make():
    if "snakemake/scripts" in sys.argv[0]:
        with open("started", "a") as file:
            print(os.getpid(), file=file)
        while not os.path.exists("go-on"):
            time.sleep(0.05)
    return range(20), range(20)
"""
FAILS_ONCE = """
import os, sys
def make():
    if "snakemake/scripts" in sys.argv[0] and not os.path.exists("tried"):
        os.mkdir("tried")
        raise RuntimeError("not this time")
    return range(20), range(20)
"""
NO_LOCKS = """
#include <errno.h>
#include <sys/syscall.h>
long syscall(long, ...);
int flock(int file, int how) { errno = ENOLCK; return -1; }
int fcntl(int file, int command, long argument) {
    int locks = command == 6 || command == 7 || command == 37 || command == 38;
    return locks ? flock(file, 0) : syscall(SYS_fcntl, file, command, argument);
}
int fcntl64(int file, int command, long argument) { return fcntl(file, command, argument); }
"""


@pytest.fixture
def waiting(tmp_path):
    (tmp_path / "waiting.py").write_text(WAITING)
    target = {"name": "mine", "kind": "function", "call": "waiting.py:make"}
    study = Study(
        tmp_path, {"seeds": 1, "training": {"targets": [target], "max_rounds": 2, "metrics": []}}
    )
    driver = study.start(TRAINING)
    job = wait_until(lambda: (tmp_path / "started").exists() and (tmp_path / "started").read_text())
    yield study, driver, int(job)
    (tmp_path / "go-on").touch()
    driver.kill()


def test_a_second_launch_is_refused_and_one_after_a_kill_waits_for_the_orphan(waiting):
    study, driver, _ = waiting
    assert f"already running in {study.results} (process {driver.pid} on" in study.run(
        TRAINING, succeeds=False
    )
    elsewhere = Study(study.folder, {"results": "other results"})
    elsewhere.finish(elsewhere.start(overlay="other.yaml"))

    driver.kill()
    again = study.start(TRAINING, "--show-snakemake")
    wait_until(lambda: "Waiting for an earlier launch's process" in study.screen.read_text())
    (study.folder / "go-on").touch()
    assert "prepare training" not in jobs_in(study.finish(again))
    assert len((study.folder / "started").read_text().split()) == 1
    assert study.dataset("training/mine")["rounds"].max() == 2


def test_status_shows_a_running_study_and_an_interrupt_blames_no_job(waiting):
    study, driver, job = waiting
    status = Study(study.folder, study.config).run("status")
    assert re.search(r"training/mine +1 +\d+\n", status)
    assert f"It is running (process {driver.pid} on" in status
    for process in driver.pid, job:  # as a terminal would
        os.kill(process, signal.SIGINT)
    screen = study.finish(driver, succeeds=False)
    assert screen.splitlines()[-1].startswith("Stopped after 0 of")
    assert "Failed" not in screen


def test_a_job_killed_while_writing_is_named_and_run_again(waiting):
    study, driver, job = waiting
    partial = study.results / "shards/training/mine/.partial-0-prepare.nc"
    partial.write_text("half")
    psutil.Process(job).kill()
    assert (
        "Cause: it was killed from outside" in study.finish(driver, succeeds=False).splitlines()[-1]
    )
    (study.folder / "go-on").touch()
    study.run(TRAINING)
    assert not partial.exists()


@pytest.mark.skipif(sys.platform != "linux", reason="only there are jobs forked")
def test_forked_jobs_are_timed_and_stopped_like_any_others(tmp_path):
    for library in "random", "xarray":
        (tmp_path / f"{library}.py").write_text("raise SystemExit('a file of the user')")
    endless = {"kind": "piecewise", "rounds": 10**6, "seeds": 1, "twins": [], "strengths": []}
    study = Study(tmp_path, {"training": {"targets": [endless | {"name": n} for n in "ab"]}})
    driver = study.start("-c", "2")

    def training():
        family = psutil.Process(driver.pid).children(recursive=True)
        with suppress(psutil.Error):
            own = [p for p in family if any("/train-" in file.path for file in p.open_files())]
            return len(own) == 2 and own

    killed, interrupted = wait_until(training)
    server = killed.parent()
    assert "forkserver" in server.cmdline()[-1]
    killed.kill()
    wait_until(lambda: "Error in rule train" in (study.results / "logs/snakemake.log").read_text())
    for process in driver.pid, server.pid, interrupted.pid:  # as a terminal would
        os.kill(process, signal.SIGINT)
    screen = study.finish(driver, succeeds=False)
    assert screen.count("Cause:") == screen.count("Cause: it was killed from outside") == 1
    wait_until(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)
    (timing,) = study.results.glob("logs/training/a/prepare-*.tsv")
    assert float(timing.read_text().splitlines()[1].split()[0]) > 0


def test_jobs_start_afresh_where_the_fork_server_can_have_no_socket(tmp_path):
    (temporary := tmp_path / (120 * "t")).mkdir()
    targets = [{"name": name, "kind": "piecewise"} for name in "abcd"]
    study = Study(tmp_path, {"training": {"targets": targets}}, {"TMPDIR": str(temporary)})
    prepared = [job for job in planned(study.config).jobs if job.stage == "prepare"]
    assert "Done." in study.run(*(str("results" / job.path) for job in prepared))


def test_a_quiet_run_whose_retry_succeeds_is_done(tmp_path):
    (tmp_path / "once.py").write_text(FAILS_ONCE)
    target = {"name": "mine", "kind": "function", "call": "once.py:make"}
    study = Study(tmp_path, {"training": {"targets": [target]}})
    with chdir(tmp_path):
        prepared = str("results" / planned(study.config).jobs[0].path)
    screen = study.run(prepared, "--retries", "1", "--quiet")
    assert "Trying prepare training/mine again" in screen
    assert screen.splitlines()[-1].startswith("Done.")


def test_code_edited_during_a_job_never_gives_a_mislabelled_result(waiting):
    study, driver, _ = waiting
    (study.folder / "waiting.py").write_text(WAITING.replace("20", "30"))
    (study.folder / "go-on").touch()
    assert (
        "was edited after the study started"
        in study.finish(driver, succeeds=False).splitlines()[-1]
    )
    assert not list(study.results.rglob("*.nc"))


def test_one_failing_block_lets_the_rest_finish_and_is_named_last(tmp_path):
    gru = (Path(__file__).parents[2] / "examples" / "gru.py").read_text()
    # It fails only in the job, since planning would catch it otherwise.
    fails = "GatedNetwork(4 // (seed != 1 or 'snakemake/scripts' not in sys.argv[0]))"
    (tmp_path / "gru.py").write_text(f"{gru.replace('GatedNetwork(32)', fails)}import sys\n")
    network = {"name": "random", "kind": "module", "call": "gru.py:make", "seeds_per_job": 1}
    study = Study(
        tmp_path,
        {"seeds": [1, 2], "decision": TINY["decision"] | {"networks": [network], "gains": [1]}},
    )
    job, log, cause = study.run(DECISION, succeeds=False).splitlines()[-3:]
    assert job == "Failed: simulate decision/random, seed 1, and 1 other job"
    assert "ZeroDivisionError" in cause
    assert "gru.py" in (tmp_path / log.split()[-1]).read_text()
    assert len(list(study.results.glob("shards/decision/random/*.nc"))) == 2
    status = study.run("status")
    assert re.search(r"decision/random +2 +2 +2\n", status)
    assert cause in status


def test_damaged_files_are_made_again_while_a_result_is_open(study, finished):
    shard = max(
        study.results.glob("shards/training/mine/compare-*.nc"),
        key=lambda path: path.stat().st_size,
    )
    os.truncate(study.folder / TRAINING, 10_000)
    with shard.open("r+b") as file:
        file.seek(shard.stat().st_size // 2)
        file.write(bytes(4096))
    assert "training/mine" in study.run("-n")
    study.config["decision"]["lapse"] = True
    with xr.open_dataset(study.folder / DECISION) as in_a_notebook:
        ran = study.ran(TRAINING, DECISION)
        xr.testing.assert_identical(in_a_notebook, finished.dataset("decision/random"))
    assert ran == {"compare training": 1, "combine training": 1, "combine decision": 1}
    xr.testing.assert_identical(study.dataset("training/mine"), finished.dataset("training/mine"))


def test_what_was_computed_from_a_lost_shard_is_not_mixed_with_its_replacement(study, monkeypatch):
    monkeypatch.chdir(study.folder)
    plan = planned(TINY)
    lost = next(job for job in plan.jobs if job.arguments.get("seeds") == [2])
    for path in plan.results / lost.path, Path(TRAINING):
        path.unlink()
    clear_outdated(plan)
    stages = [job.stage for job in plan.pending()]
    assert (stages.count("train"), stages.count("compare")) == (2, 3)


def test_a_job_that_cannot_write_says_so_and_the_next_launch_finishes(study, finished):
    """A limit on the size of files stands in for a full disk."""
    (study.folder / TRAINING).unlink()
    usual = study.command
    study.command = ("bash", "-c", 'ulimit -f 200 && exec "$@"', "bash", *usual)
    assert "Is the disk or your quota full?" in study.run(TRAINING, succeeds=False).splitlines()[-1]
    assert not list(study.results.glob("training/*"))
    study.command = usual
    assert study.ran(TRAINING) == {"combine training": 1}
    xr.testing.assert_identical(study.dataset("training/mine"), finished.dataset("training/mine"))


@pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
def test_a_file_system_without_locks(study, finished, tmp_path):
    """Every way of locking a file fails with ENOLCK, as on some network file systems."""
    (tmp_path / "nolocks.c").write_text(NO_LOCKS)
    subprocess.run(
        ["cc", "-w", "-shared", "-fPIC", "-o", "nolocks.so", "nolocks.c"], cwd=tmp_path, check=True
    )
    study.environment["LD_PRELOAD"] = str(tmp_path / "nolocks.so")
    for path in [study.folder / DECISION, *study.results.glob("shards/decision/random/*.nc")]:
        path.unlink()
    assert study.ran(DECISION) == {"simulate decision": 2, "combine decision": 1}
    xr.testing.assert_identical(
        study.dataset("decision/random"), finished.dataset("decision/random")
    )


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(tmp_path / "result", METRIC)
    with pytest.raises(OSError, match="No space"), replacing(tmp_path / "result") as partial:
        partial.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [path.read_text() for path in tmp_path.iterdir()] == [METRIC]


def test_a_driver_on_another_host_holds_the_folder_until_it_falls_silent(tmp_path):
    (tmp_path / ".driver").write_text(json.dumps(["login2", 7, 0]))
    with pytest.raises(LeewayError, match="process 7 on login2"):
        lock(tmp_path)
    os.utime(tmp_path / ".driver", (0, time.time() - 100))
    lock(tmp_path)
    assert living_driver(tmp_path).startswith(f"process {os.getpid()} on")
