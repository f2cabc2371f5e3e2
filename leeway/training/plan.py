"""The jobs of the training experiment."""

from leeway.base_settings import Hardware
from leeway.training import settings as groups
from leeway.training.settings import Automaton, BaseTarget
from leeway.workflow.jobs import Job, blocks, dataset_job, drawing_job

_PREPARE = {
    "piecewise": ("targets:piecewise", None),
    "automaton": ("targets:automaton", None),
    "logistic": ("targets:logistic", None),
    "table": ("table_target:table", "table_target:table"),
    "function": ("function_target:function", "function_target:check_function"),
}


def plan_dataset(target: BaseTarget, hardware: Hardware) -> Job:
    subject, source = f"training/{target.name}", target.only(target.source_model)
    prepare, check = (name and f"leeway.training.{name}" for name in _PREPARE[source.kind])
    data = Job("prepare", subject, str(prepare), {"source": source}, check=check)
    how = {
        "architecture": target.only(groups.Architecture),
        "protocol": target.only(groups.Protocol),
        "hardware": hardware,
    }
    trained = [
        Job("train", subject, "leeway.training.block:train_block", how | {"seeds": seeds}, [data])
        for seeds in blocks(target.seeds, target.seeds_per_job)
    ]
    comparison = {"comparison": target.only(groups.Comparison)}
    measured = [
        Job(
            "compare",
            subject,
            "leeway.training.compare:compare_seeds",
            comparison,
            [data, *trained],
        ),
        Job(
            "compare",
            subject,
            "leeway.training.behaviour:describe",
            {"masks": target.masks},
            [data, *trained],
        ),
    ]
    for block in trained if has_twins(target) else []:
        arguments = how | {"twins": target.only(groups.Twins)}
        twins = Job("train", subject, "leeway.training.twins:train_twins", arguments, [data, block])
        metrics = {"metrics": target.metrics}
        measured.append(
            Job(
                "compare",
                subject,
                "leeway.training.compare:compare_twins",
                metrics,
                [data, block, twins],
            )
        )
    recorded = target.model_dump(mode="json")
    return dataset_job(
        subject, "leeway.training.combine:combine", {}, [data, *trained, *measured], recorded
    )


def plan_drawings(planned: list[tuple[BaseTarget, Job]]) -> list[Job]:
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
    return bool(target.metrics and (target.twins or target.late_nudges))
