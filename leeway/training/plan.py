"""The jobs of the training experiment."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from leeway.base_settings import Hardware
from leeway.training import settings as groups
from leeway.training.settings import Automaton, BaseTarget, Table
from leeway.workflow.jobs import Job, Stage, blocks, dataset_job, drawing_job

_PREPARE = {
    "piecewise": "targets:piecewise",
    "automaton": "targets:automaton",
    "logistic": "targets:logistic",
    "table": "table_target:table",
    "function": "function_target:function",
}
_CHECKS = {
    "table": "leeway.training.table_target:table",
    "function": "leeway.training.function_target:check_function",
}


def plan_dataset(target: BaseTarget, hardware: Hardware, compare: bool = True) -> Job:
    subject, source = f"training/{target.name}", target.only(target.source_model)

    def job(stage: Stage, function: str, needs: list[Job], seconds: float, **arguments: Any) -> Job:
        check = _CHECKS.get(source.kind) if stage == "prepare" else None
        return Job(
            stage,
            subject,
            f"leeway.training.{function}",
            arguments,
            needs,
            check=check,
            resumes=stage == "train",
            core_seconds=seconds,
        )

    training, comparing = _seconds_a_seed(target)
    how = {
        "architecture": target.only(groups.Architecture),
        "protocol": target.only(groups.Protocol),
        "hardware": hardware,
    }
    data = job("prepare", _PREPARE[source.kind], [], 0, source=source)
    trained = [
        job("train", "block:train_block", [data], len(seeds) * training, seeds=seeds, **how)
        for seeds in blocks(target.seeds, target.seeds_per_job)
    ]
    partners = target.partners or _default_partners(len(target.seeds))
    pairs = len(target.seeds) * min(len(target.seeds), partners) / 2
    measured = [
        job(
            "compare",
            "compare:compare_seeds",
            [data, *trained],
            pairs * comparing,
            metrics=target.metrics,
            partners=partners,
        ),
        job("compare", "behaviour:describe", [data, *trained], 0, masks=target.masks),
    ]
    for block in trained if has_twins(target) else []:
        runs = len(block.arguments["seeds"]) * (len(target.twins) + len(target.late_nudges))
        twins = job(
            "train",
            "twins:train_twins",
            [data, block],
            runs * training,
            twins=target.only(groups.Twins),
            **how,
        )
        measured.append(
            job(
                "compare",
                "compare:compare_twins",
                [data, block, twins],
                2 * runs * comparing,
                metrics=target.metrics,
            )
        )
    recorded = target.model_dump(mode="json") | {"partners": partners}
    return dataset_job(
        subject,
        "leeway.training.combine:combine",
        {},
        [data, *trained, *measured * compare],
        recorded,
    )


def _default_partners(seeds: int) -> int:
    """As many pairs as 65 seeds have in all, or 30 partners each, so that time grows linearly."""
    return max(30, 2 * (65 * 32 // seeds))


def _seconds_a_seed(target: BaseTarget) -> tuple[float, float]:
    """Rough times on one core: to train a seed at every dropout, and to compare one pair."""
    ends = getattr(target, "cells", 1 + len(getattr(target, "inputs", [])))
    weights = sum(a * b for a, b in pairwise([ends, *target.hidden, ends]))
    rows = (
        target.path.stat().st_size / 30
        if isinstance(target, Table)
        else getattr(target, "rows", 6001)
    )
    rounds = min(target.max_rounds, 6 * target.patience)
    training = rounds * rows * (8e-9 + 2.2e-11 * weights)
    comparing = len(target.metrics) * (3e-4 + 8e-7 * weights)
    return len(target.dropout) * training, len(target.dropout) * comparing


def plan_drawings(planned: Sequence[tuple[BaseTarget, Job]]) -> list[Job]:
    jobs = []
    for target, dataset in planned:
        tables = ["runs", "summary", "behaviours", "shortcuts"]
        figures = ["fits", "loss", "rounds"]
        if target.metrics:
            tables += ["distance", "growth"]
            figures += ["distance", "layers"]
        if {"aligned", "function"}.issubset(target.metrics):
            figures += ["weights_and_function"]
        figures += ["behaviours"]
        if has_twins(target):
            tables += ["twins", "twin_gaps", "twin_growth"]
            figures += ["twins"]
        if target.masks and any(target.dropout):
            tables += ["monte_carlo"]
            figures += ["monte_carlo"]
        figures += ["shortcuts"]
        function = "leeway.training.section:target_section"
        jobs.append(drawing_job(dataset.subject, function, {}, [dataset], tables, figures))

    with_twins = [dataset for target, dataset in planned if has_twins(target)]
    automata = [dataset for target, dataset in planned if isinstance(target, Automaton)]
    for name, datasets in {"causes": with_twins, "automata": automata}.items():
        if datasets:
            function = f"leeway.training.section:{name}_section"
            jobs.append(drawing_job("training", function, {}, datasets, [name], [name], part=name))
    return jobs


def has_twins(target: BaseTarget) -> bool:
    return bool(target.metrics and target.twins)
