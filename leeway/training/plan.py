"""The jobs that make a target's dataset."""

from typing import Any

from leeway.config.base import Hardware
from leeway.jobs.code import Code
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, Needs, Stage, dataset_job
from leeway.jobs.memory import Memory
from leeway.training import metrics as built_in
from leeway.training.costs import Cost, Costs
from leeway.training.settings import Architecture, Regimen, Target, Twins

_GPU_SEEDS = 32
_USUAL_TWINS = 8  # cuts ignore the real number, so that asking for twins retrains nothing


def plan_dataset(
    target: Target, hardware: Hardware, for_gpu: bool = True, compare: bool = True
) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones."""
    subject, costs = f"training/{target.name}", Costs(target)

    def job(stage: Stage, function: str, needs: Needs, cost: Cost, **arguments: Any) -> Job:
        return Job(
            stage,
            subject,
            f"leeway.training.runs.{function}",
            arguments,
            needs,
            resumes=stage == "train",
            core_seconds=cost[0],
            memory=cost[1],
            tryout=own_metrics_tried() if "metrics" in arguments else None,
        )

    def own_metrics_tried() -> Job:
        own = [metric for metric in target.metrics if not isinstance(metric, str)]
        arguments = {"architecture": how["architecture"], "metrics": own}
        function = "leeway.training.runs.tryout:try_metrics"
        return Job("compare", subject, function, arguments, {"data": data})

    usual_block = (
        _GPU_SEEDS if for_gpu else per_cpu_job(costs.training(_USUAL_TWINS)[0], _GPU_SEEDS)
    )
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
        twins = job("train", "twins:train_twins", main, costs.training(runs), twins=kinds, **how)
        cost = costs.comparing(2 * runs, runs, "`seeds_per_job` or `hidden`")
        return job(
            "compare", "compare:compare_twins", main | {"twins": twins}, cost, metrics=metrics
        )

    def copies(block: Job, strength: float) -> Job:
        cost = costs.training(3 * len(block.arguments["seeds"]))
        own = {"strength": strength, "probes": target.probes, "nudge_size": target.nudge_size}
        main = {"data": data, "block": block}
        return job("train", "copies:train_copies", main, cost, **own, **how)

    data = job("prepare", "prepare:prepare", {}, (0, Memory()), source=target.of_kind)
    trained = [
        job(
            "train",
            "main_runs:train_block",
            {"data": data},
            costs.training(len(own)),
            seeds=own,
            **how,
        )
        for own in blocks(target.seeds, target.seeds_per_job or usual_block)
    ]
    runs: Needs = {"data": data, "blocks": trained}
    count = len(target.seeds)
    partners = target.partners or _default_partners(count)
    measured, twins, passes = [], [], []
    if compare:
        all_pairs = costs.comparing(count * min(count - 1, partners) / 2, count)
        measured = [
            job(
                "compare",
                "compare:compare_seeds",
                runs,
                all_pairs,
                metrics=metrics,
                partners=partners,
            ),
            job(
                "compare",
                "behaviour:describe",
                runs,
                costs.comparing(count, count),
                masks=target.masks,
            ),
        ]
        if has_twins(target):
            twins = [compared_twins(block) for block in trained]
        passes = [copies(block, strength) for block in trained for strength in target.strengths]
    recorded = target.model_dump(mode="json") | {"partners": partners}
    shards = {**runs, "measured": measured, "twins": twins, "passes": passes}
    _, memory = costs.comparing(0, count)
    return dataset_job(subject, "leeway.training.combine:combine", {}, shards, recorded, memory)


def has_twins(target: Target) -> bool:
    return bool(target.metrics and target.twins)


def _default_partners(seeds: int) -> int:
    """As many pairs as 65 seeds have in all, or 30 partners each, so that time grows linearly."""
    return max(30, 2 * (65 * 32 // seeds))
