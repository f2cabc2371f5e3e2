"""A small study of every kind, and the digests of its jobs."""

from collections import Counter

from leeway.jobs.job import with_needs
from leeway.planning import plan_study
from leeway.validation import read_study

HEAVY = ("train", "simulate", "evolve")
NOTHING = {"training": {"targets": []}, "decision": {"networks": []}, "evolution": {"worlds": []}}
FILES = {
    "mine.csv": "x,y\n" + "".join(f"{k},{k % 7}\n" for k in range(40)),
    "ring.csv": "source,target,weight\n"
    + "".join(f"n{k},n{(k + step) % 8},{step}\n" for k in range(8) for step in (1, 2)),
    "data.py": "def make():\n    return range(20), [k / 3 for k in range(20)]\n",
    "metric.py": "def gap(a, b):\n    return abs(a[0].bias.sum() - b[0].bias.sum())\n",
    "model.py": """from torch import nn
def make():
    return nn.Sequential(nn.Linear(1, 3), nn.BatchNorm1d(3), nn.Dropout(), nn.Linear(3, 1))
""",
    "net.py": """import torch
class Net(torch.nn.Linear):
    units = 3
    def step(self, state, evidence, gain):
        return torch.tanh(gain * self(state) + evidence)
def make(seed):
    return Net(3, 3)
""",
}
_FEW_ROWS = {"rows": 64, "held_out_rows": 16}
_BRIEF = {f"{name}_time": 2 for name in ("settle", "trial", "chaos", "spectrum")}
BUILT_IN = {
    "device": "cpu",
    "seeds": 2,
    "training": {
        "max_rounds": 3,
        "hidden": [4, 4],
        "masks": 2,
        "late_nudges": [0.5],
        "strengths": [0.3],
        "targets": [
            {"name": "piecewise", "kind": "piecewise"},
            {"name": "logistic", "kind": "logistic", **_FEW_ROWS},
            {"name": "automaton", "kind": "automaton", "cells": 12, **_FEW_ROWS},
        ],
    },
    "decision": {
        **_BRIEF,
        "gains": [0.5, 3],
        "noises": [0, 0.1],
        "trials": 126,
        "max_lag": 2,
        "durations": [2],
        "networks": [
            {"name": "random", "kind": "random", "units": 8},
            {"name": "trained", "kind": "trained", "units": 8, "updates": 2, "batch_trials": 14}
            | {"max_lessons": 1, "task": "context", "fixed_points": [{"gain": 1}]},
            {"name": "evolved", "kind": "evolved"},
        ],
    },
    "evolution": {
        "ticks": 20,
        "record_ticks": 10,
        "size": 16,
        "sample": 4,
        "test_ticks": 5,
        "replay_ticks": 5,
        "fork_pairs": 1,
        "fork_ticks": 5,
        "watch_ticks": 3,
        "worlds": [{"name": "seasons"}],
    },
}
TABLE = {"name": "table", "kind": "table", "path": "mine.csv", "inputs": ["x"], "outputs": ["y"]}
FUNCTION = {"name": "function", "kind": "function", "call": "data.py:make"}
OWN_MODEL = {
    "name": "model",
    "kind": "logistic",
    "model": "model.py:make",
    "rounds": 2,
    **_FEW_ROWS,
}
WIRED = {"name": "file", "kind": "file", "path": "ring.csv", "rewire": True, "inhibitory": 0.25}
MODULE = {"name": "module", "kind": "module", "call": "net.py:make"}


def adding(config, targets=(), networks=()):
    training, decision = config["training"], config["decision"]
    return config | {
        "training": training | {"targets": [*training["targets"], *targets]},
        "decision": decision | {"networks": [*decision["networks"], *networks]},
    }


def jobs_of(config):
    return with_needs([plan_study(read_study(config), lambda plan: plan(True)).report])


def paths_of(config):
    return {job.path for job in jobs_of(config)}


def new_stages(config, before):
    """How many jobs of each stage have a file that is not among those before."""
    fresh = {job.path: job.stage for job in jobs_of(config) if job.path not in before}
    return Counter(fresh.values())
