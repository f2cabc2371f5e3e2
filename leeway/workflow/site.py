"""Where a study runs."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leeway.jobs.job import Job

LOCAL = "LEEWAY_LOCAL"  # set by the launcher, which knows the executor
GPU_STAGES = ("train", "simulate", "evolve")
_MOST_AT_ONCE = 10_000  # stands for `--jobs unlimited`


@dataclass(frozen=True)
class Site:
    on_slurm: bool
    gpu_stages: frozenset[str]  # the stages whose jobs get a GPU
    jobs_at_once: int

    @classmethod
    def of(
        cls, device: str, resources: Mapping[str, Any], jobs: int | None, cores: int | None
    ) -> "Site":
        """From the options, since a dry run hides its executor. Clusters have a limit on jobs."""
        if LOCAL in os.environ:
            jobs, cores = None, cores or jobs
        if device == "cpu":
            stages: Iterable[str] = ()
        elif jobs:
            stages = [stage for stage in GPU_STAGES if asks_for_gpu(resources.get(stage, {}))]
        else:
            stages = GPU_STAGES if device == "cuda" or _has_local_gpu() else ()
        return cls(bool(jobs), frozenset(stages), min(jobs or cores or 1, _MOST_AT_ONCE))

    def gives_gpu(self, job: Job) -> bool:
        return job.may_use_gpu and job.stage in self.gpu_stages


def asks_for_gpu(resources: Mapping[str, Any]) -> bool:
    values = {name: getattr(value, "raw", value) for name, value in resources.items()}
    return bool(values.get("gpu") or values.get("gpu_model")) or "gpu" in str(values.get("gres"))


def _has_local_gpu() -> bool:
    """A guess, since asking torch would take seconds."""
    return any(Path("/dev").glob("nvidia[0-9]*")) and os.getenv("CUDA_VISIBLE_DEVICES") != ""
