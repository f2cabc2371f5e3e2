"""The Slurm profile, against a real one-node Slurm with two pretend GPUs and no accounting."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
import xarray as xr
import yaml

import leeway
from tests.workflow.studies import ROOT, TINY, Study, jobs_in, wait_until

PROFILE = (
    "--profile",
    "slurm-profile",
    "--slurm-init-seconds-before-status-checks",
    "1",
    "--seconds-between-status-checks",
    "1",
)
WORLD = "results/evolution/seasons.nc"


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    """The environment in which Slurm's commands reach it. `sbatch` also notes what it receives."""
    if not all(
        shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
        for name in ("slurmctld", "munged")
    ):
        pytest.skip("Slurm is not installed (Debian: apt-get install slurm-wlm munge)")
    folder = Path(tempfile.mkdtemp(prefix="slurm-"))
    folder.chmod(0o755)  # munge refuses a socket that others cannot reach
    script = Path(__file__).with_name("local-slurm")
    subprocess.run([script, "start", folder], check=True, stdout=subprocess.DEVNULL)
    (folder / "bin" / "sbatch").write_text(
        f'#!/bin/bash\necho "$*" >>sbatch.txt\nexec {shutil.which("sbatch")} "$@"\n'
    )
    (folder / "bin" / "sbatch").chmod(0o755)
    yield {
        "SLURM_CONF": str(folder / "slurm.conf"),
        "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
    }
    subprocess.run([script, "stop", folder], check=True)
    shutil.rmtree(folder)


def on_slurm(folder, config, slurm, *edits):
    """A study with a copy of the shipped profile, edited as its comments say."""
    study, profile = Study(folder, config, slurm), (ROOT / "profiles/slurm/config.yaml").read_text()
    for old, new in edits:
        assert old in profile
        profile = profile.replace(old, new, 1)
    (folder / "slurm-profile").mkdir()
    (folder / "slurm-profile/config.yaml").write_text(profile)
    return study


def submissions(study):
    lines = (study.folder / "sbatch.txt").read_text().splitlines()
    return [
        (re.search(r"--comment rule_([a-z]+)", line)[1], line)
        for line in lines
        if "--comment" in line
    ]


def queue(slurm):
    return subprocess.check_output(
        ["squeue", "-h", "-o", "%i"], env=os.environ | slurm, text=True
    ).split()


def test_a_study_on_slurm_equals_a_local_one_though_its_config_is_edited_meanwhile(
    tmp_path, slurm, finished
):
    study = on_slurm(tmp_path, TINY | {"results": "my results"}, slurm)
    driver = study.start(*PROFILE)
    wait_until((tmp_path / "sbatch.txt").exists)
    (tmp_path / "mine.yaml").write_text(yaml.safe_dump(TINY | {"seeds": 9, "typo": 1}))
    study.finish(driver)

    for name in "training/mine", "decision/random", "evolution/seasons":
        xr.testing.assert_identical(study.dataset(name), finished.dataset(name))
    for path in [*finished.results.glob("tables/*"), *finished.results.glob("figures/*")]:
        assert (
            path.read_bytes() == (study.results / path.relative_to(finished.results)).read_bytes()
        )
    assert {(rule, "--gpus=1" in line) for rule, line in submissions(study)} == {
        ("train", True),
        ("simulate", True),
        ("evolve", True),
        ("compare", False),
    }


def test_a_cancelled_job_resumes_with_more_time_and_a_killed_driver_loses_nothing(tmp_path, slurm):
    world = TINY["evolution"] | {"ticks": 60_000}
    edits = [
        ("    gpu: 1 #", '    gres: "gpu:1" #'),
        ("# slurm_partition: my-gpu-partition", "slurm_partition: local"),
        ("# slurm_account: my-account", "slurm_account: lab"),
    ]
    study = on_slurm(
        tmp_path,
        {"device": "cpu", "seeds": 3, "save_seconds": 0.3, "evolution": world},
        slurm,
        *edits,
    )
    driver = study.start(WORLD, *PROFILE)
    wait_until(lambda: list(study.results.glob("shards/*/*/state-*.npz")))
    (first,) = queue(slurm)
    subprocess.run(["scancel", first], env=os.environ | slurm, check=True)
    wait_until(lambda: set(queue(slurm)) - {first})
    driver.kill()

    screen = study.run(WORLD, *PROFILE)
    assert "Waiting for an earlier launch's Slurm job" in screen
    assert jobs_in(screen)["evolve evolution"] == 1  # the tests, and not the main run again
    (_, cancelled), (_, retried), *others = submissions(study)
    assert len(others) == 2
    assert all(
        word in cancelled
        for word in ("--gres=gpu:1", "-p local", "-A lab", "-t 120 ", "--mem 16000 ")
    )
    assert "-t 240 --mem 32000 " in retried
    assert any(
        "Resuming from step" in log.read_text() for log in study.results.glob("logs/*/*/*.log")
    )

    undisturbed = leeway.evolve(world.pop("worlds")[0], seeds=3, **world)
    xr.testing.assert_equal(study.dataset("evolution/seasons"), undisturbed)


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch sees a GPU here")
def test_a_gpu_job_where_torch_sees_no_gpu_fails_at_once(tmp_path, slurm):
    study = on_slurm(tmp_path, {"seeds": 1, "evolution": TINY["evolution"]}, slurm)
    cause = study.run(WORLD, *PROFILE, "--retries", "0", succeeds=False).splitlines()[-1]
    assert "asked Slurm for a GPU, but torch" in cause
    assert not list(study.results.glob("shards/*/*/*"))
