"""The jobs that make a target's dataset."""

from itertools import pairwise
from typing import Any

from leeway.config.base import Hardware
from leeway.jobs.code import Code
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, Needs, Stage, dataset_job
from leeway.training import metrics as built_in
from leeway.training.settings import Architecture, Regimen, Target, Twins

_GPU_SEEDS = 32
_USUAL_TWINS = 8  # cuts ignore the real number, so that asking for twins retrains nothing


def plan_dataset(
    target: Target, hardware: Hardware, for_gpu: bool = True, compare: bool = True
) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones."""
    subject = f"training/{target.name}"

    def job(stage: Stage, function: str, needs: Needs, seconds: float, **arguments: Any) -> Job:
        function = f"leeway.training.runs.{function}"
        resumes = stage == "train"
        return Job(
            stage, subject, function, arguments, needs, resumes=resumes, core_seconds=seconds
        )

    training, comparing = _seconds_a_seed(target)
    usual_block = _GPU_SEEDS if for_gpu else per_cpu_job(_USUAL_TWINS * training, _GPU_SEEDS)
    how = {
        "architecture": target.only(Architecture),
        "regimen": target.only(Regimen),
        "hardware": hardware,
    }
    metrics = [
        Code(f"{built_in.__name__}.{metric}", "measure") if isinstance(metric, str) else metric
        for metric in target.metrics
    ]

    def compared_twins(block: Job) -> Job:
        runs = len(block.arguments["seeds"]) * (len(target.twins) + len(target.late_nudges))
        main = {"data": data, "block": block}
        kinds = target.only(Twins)
        twins = job("train", "twins:train_twins", main, runs * training, twins=kinds, **how)
        needs = main | {"twins": twins}
        return job("compare", "compare:compare_twins", needs, 2 * runs * comparing, metrics=metrics)

    data = job("prepare", "prepare:prepare", {}, 0, source=target.of_kind)
    trained = [
        job("train", "main_runs:train_block", {"data": data}, len(own) * training, seeds=own, **how)
        for own in blocks(target.seeds, target.seeds_per_job or usual_block)
    ]
    runs: Needs = {"data": data, "blocks": trained}
    partners = target.partners or _default_partners(len(target.seeds))
    measured, twins = [], []
    if compare:
        seconds = len(target.seeds) * min(len(target.seeds), partners) / 2 * comparing
        measured = [
            job(
                "compare",
                "compare:compare_seeds",
                runs,
                seconds,
                metrics=metrics,
                partners=partners,
            ),
            job("compare", "behaviour:describe", runs, 0, masks=target.masks),
        ]
        if has_twins(target):
            twins = [compared_twins(block) for block in trained]
    recorded = target.model_dump(mode="json") | {"partners": partners}
    shards = {**runs, "measured": measured, "twins": twins}
    return dataset_job(subject, "leeway.training.combine:combine", {}, shards, recorded)


def has_twins(target: Target) -> bool:
    return bool(target.metrics and target.twins)


def _default_partners(seeds: int) -> int:
    """As many pairs as 65 seeds have in all, or 30 partners each, so that time grows linearly."""
    return max(30, 2 * (65 * 32 // seeds))


def _seconds_a_seed(target: Target) -> tuple[float, float]:
    """Rough times on one core: to train a seed at every dropout, and to compare one pair."""
    rows, inputs, outputs = target.of_kind.rough_shape()
    weights = sum(a * b for a, b in pairwise([inputs, *target.hidden, outputs]))
    rounds = min(target.max_rounds, 6 * target.patience)
    training = rounds * max(1, rows) * (8e-9 + 2.2e-11 * weights)
    comparing = len(target.metrics) * (3e-4 + 8e-7 * weights)
    return len(target.dropout) * training, len(target.dropout) * comparing
