"""The job that `leeway check` runs on a node: its surroundings, its kernels and its speed."""

import json
import os
import socket
import time
from dataclasses import asdict
from typing import Any

import torch
import xarray as xr

from leeway.config.base import Hardware
from leeway.jobs.job import Job, with_needs
from leeway.planning import plan_study
from leeway.store.saves import Saves
from leeway.validation import read_study
from leeway.workflow import environment
from leeway.workflow.examination import examine
from leeway.workflow.findings import Finding
from leeway.workflow.site import GPU_STAGES

_BRIEF_TRIALS = {"settle_time": 10, "trial_time": 4, "chaos_time": 20, "max_lag": 8}


def try_node(on: Hardware, needs_gpu: bool, stages: list[str], ask: str) -> xr.Dataset:
    findings = [_place(), *examine(on, needs_gpu), _caches()]
    rates = {}
    if not needs_gpu or torch.cuda.is_available():
        try:
            rates = _rates(on, needs_gpu, stages)
            times = ", ".join(f"{stage} {1 / rate:.3g}" for stage, (_, rate) in rates.items())
            findings.append(Finding("speed", True, f"{times} times a Zen 5 core's"))
        except Exception as error:  # the other findings may tell why
            findings.append(Finding("speed", False, f"a small sample of the study failed: {error}"))
    found = {"findings": list(map(asdict, findings)), "rates": rates}
    return xr.Dataset(attrs={"found": json.dumps(found)})


def _place() -> Finding:
    text = socket.gethostname()
    if "SLURM_JOB_ID" in os.environ:
        account = os.getenv("SLURM_JOB_ACCOUNT")
        text += f", in partition {os.getenv('SLURM_JOB_PARTITION')}, "
        text += f"under account {account}" if account else "with no account"
    return Finding("node", True, text)


def _caches() -> Finding:
    folders = [environment.cache_folder(variable) for variable in environment.CACHES]
    for folder in folders:
        if not environment.is_writable(folder):
            return Finding("caches", False, f"{folder} cannot be written; set XDG_CACHE_HOME.")
    return Finding("caches", True, f"{' and '.join(map(str, folders))} can be written")


def _rates(on: Hardware, on_gpu: bool, stages: list[str]) -> dict[str, tuple[bool, float]]:
    """Seconds for each second of `Job.core_seconds`, on samples shaped like the study's jobs."""
    rates = {}
    for stage in stages:
        uses_gpu = on_gpu and stage in GPU_STAGES
        sample, warm_up = _samples(stage, uses_gpu)
        for config in warm_up, sample:
            jobs = plan_study(read_study(dict(on) | config), lambda plan: plan(True)).datasets
            job = next(job for job in with_needs(jobs) if job.stage == stage)
            rates[stage] = uses_gpu, _seconds_of(job) / job.core_seconds
    return rates


def _samples(stage: str, on_gpu: bool) -> list[dict[str, Any]]:
    """A config of some seconds' work, and a smaller one that compiles the same kernels."""
    if stage == "simulate":
        grid = {} if on_gpu else {"gains": [0.9, 1.5, 3], "noises": [0, 0.2], "trials": 504}
        sizes = [grid, {"gains": [1], "noises": [0.2], "trials": 126}]
        shared = {
            "name": "sample",
            "kind": "random",
            "seeds": 1,
            "durations": [20],
            **_BRIEF_TRIALS,
        }
        return [{"decision": {"networks": [shared | size]}} for size in sizes]
    if stage == "evolve":
        shared = {"name": "sample", "seeds": 32 if on_gpu else 1}
        return [{"evolution": {"worlds": [shared | {"ticks": ticks}]}} for ticks in (4000, 2)]
    shared = {"name": "sample", "kind": "automaton", "steps": 2, "twins": []}
    if stage == "train":
        sizes = [{"seeds": 32 if on_gpu else 2, "max_rounds": 120}, {"seeds": 1, "max_rounds": 1}]
    else:
        sizes = [{"seeds": 8, "max_rounds": 10, "dropout": [0]}, {"seeds": 2, "max_rounds": 1}]
    return [{"training": {"targets": [shared | size]}} for size in sizes]


def _seconds_of(last: Job) -> float:
    results: dict[Job, xr.Dataset] = {}
    for job in with_needs([last]):
        start = time.perf_counter()
        results[job] = job.compute(results.__getitem__, Saves())
    return time.perf_counter() - start
