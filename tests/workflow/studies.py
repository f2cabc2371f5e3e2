"""Launching small studies as a user would."""

import copy
import os
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import xarray as xr
import yaml

from leeway.validation import read_study
from leeway.workflow.plan import Plan

ROOT = Path(__file__).parents[2]
INHERITED = {k: v for k, v in os.environ.items() if not k.startswith(("LEEWAY_", "PYTHONPATH"))}
NOTHING = {"training": {"targets": []}, "decision": {"networks": []}, "evolution": {"worlds": []}}
TABLE = "x,y\n" + "".join(f"{k},{k % 7}\n" for k in range(40))
METRIC = "def gap(a, b):\n    return abs(a[0].bias.sum() - b[0].bias.sum())\n"
TINY = {
    "device": "cpu",
    "seeds": 3,
    "training": {
        "max_rounds": 4,
        "seeds_per_job": 2,
        "twins": ["nudge"],
        "late_nudges": [],
        "strengths": [],
        "metrics": ["raw", "aligned", "function", "metric.py:gap"],
        "targets": [
            {"name": "mine", "kind": "table", "path": "mine.csv", "inputs": ["x"], "outputs": ["y"]}
        ],
    },
    "decision": {
        "gains": [0.5, 3],
        "noises": [0],
        "trials": 126,
        "durations": [5],
        "gains_per_job": 2,
        "noises_per_job": 1,
        "networks": [{"name": "random", "kind": "random", "units": 8}],
    },
    "evolution": {
        "ticks": 200,
        "size": 16,
        "sample": 4,
        "test_ticks": 10,
        "replay_ticks": 9,
        "fork_pairs": 1,
        "fork_ticks": 5,
        "watch_ticks": 3,
        "worlds": [{"name": "seasons"}],
    },
}


@dataclass
class Study:
    folder: Path
    config: dict
    environment: dict = field(default_factory=dict)
    command: tuple = (str(Path(sys.executable).with_name("leeway")),)

    def __post_init__(self):
        self.config = copy.deepcopy(NOTHING | self.config)
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, text in {"mine.csv": TABLE, "metric.py": METRIC}.items():
            if not (self.folder / name).exists():
                (self.folder / name).write_text(text)

    @property
    def code(self):
        """The usual command runs the checkout under test, and any other runs its own copy."""
        return {"PYTHONPATH": str(ROOT)} if self.command == Study.command else {}

    @property
    def results(self):
        return self.folder / self.config.get("results", "results")

    def start(self, *arguments, overlay="mine.yaml"):
        (self.folder / overlay).write_text(yaml.safe_dump(self.config))
        self.screen = self.folder / f"screen-{time.monotonic_ns()}.txt"
        with self.screen.open("w") as screen:
            return subprocess.Popen(
                [*self.command, *arguments, "--configfile", overlay],
                cwd=self.folder,
                env=INHERITED | self.code | self.environment,
                stdout=screen,
                stderr=subprocess.STDOUT,
                # A shell's background jobs ignore interrupts, and so would their children.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def run(self, *arguments, succeeds=True):
        """What the launch printed."""
        return self.finish(self.start(*arguments), succeeds)

    def finish(self, process, succeeds=True):
        try:
            code = process.wait(400)
        finally:
            process.kill()
        assert (code == 0) == succeeds, self.screen.read_text()
        return self.screen.read_text()

    def would_run(self, *arguments):
        return jobs_in(self.run("--dry-run", "--show-snakemake", *arguments))

    def ran(self, *arguments):
        return jobs_in(self.run("--show-snakemake", *arguments))

    def dataset(self, name):
        return xr.load_dataset(self.results / f"{name}.nc")


def jobs_in(screen):
    """How many jobs of each stage and experiment Snakemake listed."""
    outputs = re.findall(
        r"^ +output: .*shards/(?:(\w+)/)?(?:\S+/)?([a-z]+)\w*-[0-9a-f]{16}", screen, re.M
    )
    return Counter(f"{stage} {experiment}".strip() for experiment, stage in outputs)


def planned(config):
    return Plan.of(read_study(config))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
