"""The Slurm profile, against a real one-node Slurm with two pretend GPUs and no accounting.

What that cannot provoke is played by shell functions in front of Slurm's own commands.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import torch
import xarray as xr
import yaml

import leeway
from leeway.workflow.slurm import queue
from leeway.workflow.slurm.causes import Profile
from leeway.workflow.slurm.queue import QueuedJob, SentJobs
from tests.workflow.studies import ROOT, TINY, Study, planned, wait_until

PROFILE = ("--profile", "slurm-profile", "--slurm-init-seconds-before-status-checks", "1")
WORLD = "results/evolution/seasons.nc"
BRIEF = {"device": "cpu", "seeds": 1, "evolution": TINY["evolution"]}
LONG = BRIEF | {"save_seconds": 0.3, "evolution": TINY["evolution"] | {"ticks": 50_000}}
# Each command notes its arguments, runs any script of its name in the study, and goes on.
FRONT = (
    '#!/bin/bash\necho "$*" >>{name}.txt\n[[ -f {name}.sh ]] && . ./{name}.sh\nexec {real} "$@"\n'
)
AWAY = 'echo "slurm_load_jobs error: Unable to contact slurm controller" >&2; exit 1'


@pytest.fixture(scope="module")
def slurm():
    """The environment in which Slurm's commands reach it. Nothing but SLURM_CONF leads there."""
    path = f"{os.environ['PATH']}:/usr/sbin"
    if not all(shutil.which(name, path=path) for name in ("slurmctld", "munged")):
        pytest.skip("Slurm is not installed (Debian: apt-get install slurm-wlm munge)")
    folder = Path(tempfile.mkdtemp(prefix="slurm-"))
    folder.chmod(0o755)  # munge refuses a socket that others cannot reach
    script = Path(__file__).with_name("local-slurm")
    subprocess.run([script, "start", folder], check=True, stdout=subprocess.DEVNULL)
    (folder / "bin").mkdir()
    for name in "sbatch", "squeue", "scancel", "scontrol", "sacct", "sacctmgr", "sshare":
        (folder / "bin" / name).write_text(FRONT.format(name=name, real=shutil.which(name)))
        (folder / "bin" / name).chmod(0o755)
    yield {
        "SLURM_CONF": str(folder / "slurm.conf"),
        "PATH": f"{folder / 'bin'}:{os.environ['PATH']}",
    }
    subprocess.run([script, "stop", folder], check=True)
    shutil.rmtree(folder)


class OnSlurm(Study):
    """A study with a copy of the shipped profile, edited as its comments say."""

    def __init__(self, folder, config, slurm, *edits):
        super().__init__(folder, config, dict(slurm))
        profile = (ROOT / "profiles/slurm/config.yaml").read_text()
        for old, new in edits:
            assert old in profile
            profile = profile.replace(old, new, 1)
        (folder / "slurm-profile").mkdir()
        (folder / "slurm-profile/config.yaml").write_text(profile)

    @property
    def first_shard(self):
        """As a target, it takes one job."""
        return str("results" / planned(self.config).jobs[0].path)

    def play(self, command, script):
        (self.folder / f"{command}.sh").write_text(script)

    def calls(self, command):
        path = self.folder / f"{command}.txt"
        return path.read_text().splitlines() if path.exists() else []

    def slurm(self, *command):
        conf = {"SLURM_CONF": self.environment["SLURM_CONF"]}
        return subprocess.check_output(command, env=os.environ | conf, text=True).split()

    def queued(self):
        return self.slurm("squeue", "--all", "-h", "-o", "%i")

    def wait_for_a_new_save(self):
        old = set(self.results.glob("shards/*/*/state-*"))
        wait_until(lambda: set(self.results.glob("shards/*/*/state-*")) - old)

    def wait_to_see(self, text):
        wait_until(lambda: text in self.screen.read_text())


@pytest.fixture(scope="module")
def undisturbed():
    world = dict(LONG["evolution"])
    return leeway.evolve(world.pop("worlds")[0], seeds=1, **world)


def test_a_study_on_an_awkward_cluster_equals_a_local_one(tmp_path, slurm, finished):
    """There are spaces in the paths, no home to write to, a hidden partition and no accounting.

    The config outgrows an environment variable, and is half edited while jobs wait.
    """
    many = list(range(2**62, 2**62 + 10_000))
    config = TINY | {"results": "my results", "seeds": many}
    for experiment, key in (
        ("training", "targets"),
        ("decision", "networks"),
        ("evolution", "worlds"),
    ):
        entries = [entry | {"seeds": 3} for entry in TINY[experiment][key]]
        config[experiment] = TINY[experiment] | {"seeds": many, key: entries}
    edits = [
        ("# slurm_partition: my-cpu-partition", "slurm_partition: hidden"),
        ("# slurm_partition: my-gpu-partition", "slurm_partition: no-such-gpus"),
        ("# slurm_account: my-account", "slurm_account: lab"),
    ]
    study = OnSlurm(tmp_path / "my study", config, slurm, *edits)
    study.command = finished.command
    study.environment |= {"HOME": "/dev/null", "XDG_CACHE_HOME": "", "SQUEUE_PARTITION": "local"}
    study.play("squeue", '[[ " $* " == *" --all "* ]] || exit 0')  # root sees hidden ones anyway
    study.play("scontrol", "exit 1")
    names = "training/mine", "decision/random", "evolution/seasons"
    driver = study.start(*(f"my results/{name}.nc" for name in names), *PROFILE)
    wait_until(lambda: study.calls("sbatch"))
    for name in "mine.yaml", "config.yaml":
        (study.folder / name).write_text("seeds: [1, 2")
    study.finish(driver)

    for name in names:
        xr.testing.assert_equal(study.dataset(name), finished.dataset(name))
    rules = {re.search(r"--comment rule_([a-z]+)", line)[1] for line in study.calls("sbatch")}
    assert rules == {"train", "simulate", "evolve", "compare"}
    for line in study.calls("sbatch"):
        assert " -A lab -p hidden " in line
        assert not re.search("--gpus|--gres", line)
    assert not study.calls("sacct") + study.calls("sacctmgr") + study.calls("sshare")


def test_a_job_outlives_preemption_an_outage_and_its_driver(tmp_path, slurm, undisturbed):
    study = OnSlurm(tmp_path, LONG, slurm)
    driver = study.start(study.first_shard, *PROFILE)
    study.wait_for_a_new_save()
    study.slurm("sbatch", "-p", "urgent", "-c", "8", "-o", "/dev/null", "--wrap", "true")
    study.wait_to_see("ended as PREEMPTED, and is sent again")
    wait_until(lambda: len(study.calls("sbatch")) == 2 and study.queued())
    assert all("-t 60 --mem 4000 " in line for line in study.calls("sbatch"))

    for command in "squeue", "scancel":
        study.play(command, AWAY)
    study.wait_to_see("Waiting for Slurm, since squeue failed")
    driver.send_signal(signal.SIGINT)
    assert "The jobs go on, since scancel failed" in study.finish(driver, succeeds=False)

    driver = study.start(study.first_shard, *PROFILE)
    study.wait_to_see("Waiting for Slurm")
    study.play("squeue", "")
    assert "That is up to date" in study.finish(driver)
    assert len(study.calls("sbatch")) == 2
    study.run(WORLD)
    xr.testing.assert_equal(study.dataset("evolution/seasons"), undisturbed)


def test_a_job_that_vanishes_is_tried_again_with_more_time(tmp_path, slurm, undisturbed):
    """Here Slurm forgets each job the moment that it ends, well or badly."""
    study = OnSlurm(tmp_path, LONG, slurm, ("latency-wait: 60", "latency-wait: 2"))
    study.play("squeue", 'set -- "${@/--states=all/--states=PD,R,CG}"')
    driver = study.start(study.first_shard, *PROFILE)
    study.wait_for_a_new_save()
    study.slurm("scancel", *study.queued())
    screen = study.finish(driver)
    assert "Trying evolve evolution/seasons, seed 0 again" in screen
    assert "Resuming from step" in screen
    assert ["-t 120 --mem 8000 " in line for line in study.calls("sbatch")] == [False, True]
    shard = xr.load_dataset(study.folder / study.first_shard)
    xr.testing.assert_equal(shard["genome"], undisturbed["genome"])


def test_an_interrupt_cancels_the_jobs_and_after_a_kill_they_are_waited_for(tmp_path, slurm):
    study = OnSlurm(tmp_path, LONG | {"evolution": TINY["evolution"] | {"ticks": 10**7}}, slurm)
    driver = study.start(study.first_shard, *PROFILE)
    wait_until(study.queued)
    driver.send_signal(signal.SIGINT)
    assert "Stopped after 0 of 1 jobs" in study.finish(driver, succeeds=False)
    wait_until(lambda: not study.queued())

    driver = study.start(study.first_shard, *PROFILE)
    (survivor,) = wait_until(study.queued)
    driver.kill()
    assert re.search(r"evolution/seasons +1 +\d\n", study.run("status"))
    (study.results / ".driver").unlink()  # as a user might
    driver = study.start(study.first_shard, *PROFILE)
    study.wait_to_see(f"Waiting for an earlier launch's Slurm job {survivor} to end")
    driver.kill()
    study.slurm("scancel", survivor)
    assert len(study.calls("sbatch")) == 2
    wait_until(lambda: not study.queued())


def test_a_full_queue_and_an_sbatch_that_times_out_are_waited_out(tmp_path, slurm):
    """The second sbatch reports a failure, though its job turns up later. All use --clusters."""
    study = OnSlurm(tmp_path, BRIEF, slurm, ("  mem_mb: 4000", "  clusters: far\n  mem_mb: 4000"))
    for command in "squeue", "scancel":
        study.play(command, '[[ $1 == --clusters=far ]] || exit 0; shift; echo "CLUSTER: far"')
    study.play(
        "sbatch",
        """
        for word; do shift; [[ $word =~ ^(--clusters|far)$ ]] || set -- "$@" "$word"; done
        case $(wc -l <sbatch.txt) in
        1) echo "sbatch: error: QOSMaxSubmitJobPerUserLimit" >&2; exit 1 ;;
        2) (sleep 3; /usr/bin/sbatch --hold "$@") <<<"$(cat)" &>/dev/null &
           echo "Socket timed out on send/recv" >&2; exit 1 ;;
        esac
        """,
    )
    screen = study.run(study.first_shard, *PROFILE)
    assert 'no more jobs for now ("QOSMaxSubmitJobPerUserLimit")' in screen
    assert len(study.calls("sbatch")) == 3
    assert not study.queued()


@pytest.mark.parametrize(
    ("edit", "script", "words", "line"),
    [
        (
            ("# slurm_partition: my-gpu-partition", "slurm_partition: gpus"),
            "",
            "invalid partition specified: gpus",
            "slurm_partition: gpus",
        ),
        (("    gpu: 1 #", '    gres: "gpu:h100:1" #'), "", "sbatch refused it", "gres: "),
        (
            ("# slurm_partition: my-gpu-partition", "slurm_partition: brief"),
            "",
            'Slurm would never start it: "PartitionTimeLimit"',
            "runtime: 120 * attempt",
        ),
        (
            ("jobs: 100", "jobs: 1"),
            'echo "sbatch: error: AssocMaxSubmitJobLimit" >&2; exit 1',
            'with no job queued: "AssocMaxSubmitJobLimit"',
            "# slurm_account: my-account",
        ),
        (("# slurm_account: my-account", "clusters: typo"), "", "sbatch refused", "clusters: typo"),
    ],
    ids=["partition", "gpu", "time", "no allowance", "cluster"],
)
def test_a_refusal_is_quoted_with_the_line_to_edit(tmp_path, slurm, edit, script, words, line):
    study = OnSlurm(tmp_path, BRIEF | {"device": "auto"}, slurm, edit)
    study.play("sbatch", script)
    cause = study.run(study.first_shard, *PROFILE, succeeds=False).partition("  Cause: ")[2]
    assert words in cause
    number = re.search(
        rf"Edit slurm-profile/config.yaml:.*line (\d+): {re.escape(line)}", cause, re.S
    )
    assert (
        line in (tmp_path / "slurm-profile/config.yaml").read_text().split("\n")[int(number[1]) - 1]
    )
    assert len(study.calls("sbatch")) == 1 or script
    assert not study.queued()
    assert not SentJobs(study.results).path.exists()


@pytest.mark.parametrize(
    ("refusal", "line"),
    [
        ("Invalid account or account/partition combination specified", "slurm_account"),
        ("Memory specification can not be satisfied", "mem_mb: 4000"),
        ("Requested time limit is invalid (missing or exceeds some limit)", "runtime: 60"),
        ("QOSMaxWallDurationPerJobLimit Job violates accounting/QOS policy", "runtime: 60"),
    ],
)
def test_each_refusal_points_at_its_own_line(refusal, line):
    advice = Profile(ROOT / "profiles/slurm/config.yaml").advice_on_refusal(refusal, "compare", {})
    (only,) = advice.splitlines()[1:]
    assert line in only


def test_each_way_of_ending_is_named_and_a_failed_node_costs_no_attempt(tmp_path, slurm):
    """Every job is held, and squeue tells its fate by the number of the attempt."""
    study = OnSlurm(tmp_path, BRIEF, slurm)
    study.play("sbatch", 'set -- --hold "$@"')
    study.play(
        "squeue",
        r"""
        fates=(- NODE_FAIL TIMEOUT PENDING OUT_OF_MEMORY)
        fate="${fates[$(wc -l <sbatch.txt)]}\x1flaunch failed requeued held"
        /usr/bin/squeue "$@" | sed "s/PENDING\x1f[A-Za-z]*/$fate/"
        exit
        """,
    )
    screen = study.run(study.first_shard, *PROFILE, succeeds=False)
    study.slurm("scancel", *study.queued())
    assert re.findall(r" -t (\d+)", "".join(study.calls("sbatch"))) == ["60", "60", "120", "180"]
    ending = screen.partition("Failed: ")[2]
    assert re.search(r"attempt: it ran out of time\. .*\n.*runtime: 60", ending)
    assert "attempt: its node could not start it" in ending
    assert re.search(r"Cause: it ran out of memory\. .*\n.*mem_mb: 4000", ending)


@pytest.mark.parametrize(
    ("reason", "partitions", "is_stuck"),
    [
        ("QOSMaxWallDurationPerJobLimit", "gpu", True),
        ("PartitionTimeLimit", "brief,long", False),
        ("QOSMaxJobsPerUserLimit", "gpu", False),
        ("ReqNodeNotAvail, Reserved for maintenance", "gpu", False),
    ],
)
def test_only_a_job_that_can_never_start_counts_as_stuck(reason, partitions, is_stuck):
    assert QueuedJob("1", "launch", "PENDING", reason, "", partitions).is_stuck == is_stuck


def test_an_outage_is_not_waited_out_for_ever(monkeypatch):
    patience, outage = queue.Patience(), queue.SlurmUnavailable("squeue failed")
    patience.wait_out(outage)
    monkeypatch.setattr(queue, "_PATIENCE_SECONDS", 0)
    with pytest.raises(leeway.LeewayError, match=r"Slurm has been away .*squeue failed"):
        patience.wait_out(outage)


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch sees a GPU here")
def test_a_gpu_job_where_torch_sees_no_gpu_fails_at_once(tmp_path, slurm):
    study = OnSlurm(tmp_path, BRIEF | {"device": "auto"}, slurm)
    screen = study.run(study.first_shard, *PROFILE, "--retries", "0", succeeds=False)
    assert "Cause: This job asked Slurm for a GPU, but torch" in screen
    assert re.search(r"-t 120 --mem 16000 .*--gpus=1", study.calls("sbatch")[0])
    assert not list(study.results.glob("shards/*/*/*"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="torch sees a GPU here")
def test_check_tries_each_kind_of_node_and_keeps_its_rates(tmp_path, slurm):
    edits = [
        ("# slurm_account: my-account", "slurm_account: lab"),
        ("# slurm_partition: my-gpu-partition", "slurm_partition: hidden"),
    ]
    study = OnSlurm(tmp_path, TINY | {"device": "auto"}, slurm, *edits)
    screen = study.run("check", *PROFILE, succeeds=False)
    _, on_gpu, on_cpu = screen.split("\nWhere ")
    assert on_gpu.startswith("train, simulate, evolve jobs run")
    assert "in partition hidden, under account lab" in on_gpu
    assert re.search(r"FAILS +GPU: .*(NVIDIA|CUDA)", on_gpu)
    assert "in partition local" in on_cpu
    assert "FAILS" not in on_cpu
    assert len(study.calls("sbatch")) == 2
    rates = yaml.safe_load((tmp_path / ".snakemake/leeway/rates.json").read_text())
    assert list(rates) == ["compare on a CPU on Slurm"]
    assert not study.results.exists()
