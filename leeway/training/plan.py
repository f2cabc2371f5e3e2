"""The jobs that make a target's dataset."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from leeway.config.base import Hardware
from leeway.config.user_code import Call
from leeway.jobs.code import Code
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, Needs, Stage, dataset_job
from leeway.jobs.memory import Memory
from leeway.jobs.tryouts.functions import findings_of
from leeway.training import metrics as built_in
from leeway.training.costs import Cost, Costs, Size
from leeway.training.pairing import default_partners, pairs_of
from leeway.training.settings import Architecture, Target

_GPU_SEEDS = 32
_USUAL_TWINS = 8  # cuts ignore the real number, so that asking for twins retrains nothing


def plan_dataset(
    target: Target, hardware: Hardware, for_gpu: bool = True, compare: bool = True
) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones."""
    plan = _Plan(target, hardware, for_gpu)
    shards: dict[str, Any] = {"data": plan.data, "blocks": plan.blocks}
    shards |= dict.fromkeys(["distances", "described", "twins", "passes"], ())
    if compare:
        if target.model:
            findings_of(plan.metrics_tried)  # what cannot be aligned is refused before training
        shards |= {"distances": plan.distances(), "described": [plan.description()]}
        if has_twins(target):
            shards["twins"] = [job for block in plan.blocks for job in plan.twins(block)]
        if not plan.paths:
            strengths = target.strengths
            shards["passes"] = [plan.copies(b, each) for b in plan.blocks for each in strengths]
    found = {"partners": plan.partners, "dropout": plan.costs.size.dropout}
    recorded = target.model_dump(mode="json") | found
    _, memory = plan.costs.comparing(0, len(target.seeds))
    return dataset_job(
        plan.subject, "leeway.training.combine:combine", {}, shards, recorded, memory
    )


def has_twins(target: Target) -> bool:
    return bool(target.metrics and target.twin_kinds and not target.of_kind.trained_elsewhere())


@dataclass(frozen=True)
class _Plan:
    target: Target
    hardware: Hardware
    for_gpu: bool

    @property
    def subject(self) -> str:
        return f"training/{self.target.name}"

    @cached_property
    def paths(self) -> list[Path]:
        return self.target.of_kind.trained_elsewhere()

    @cached_property
    def costs(self) -> Costs:
        if self.target.model:
            return Costs(self.target, Size(**findings_of(self.model_tried)))
        return Costs(self.target, Size.of_perceptron(self.target))

    @property
    def partners(self) -> int:
        usual = 2 if self.costs.is_large else default_partners(len(self.target.seeds))
        return self.target.partners or usual

    @cached_property
    def data(self) -> Job:
        return self._job("prepare", "prepare:prepare", {}, source=self.target.of_kind)

    @cached_property
    def blocks(self) -> list[Job]:
        usual = per_cpu_job(self.costs.training(_USUAL_TWINS)[0], _GPU_SEEDS)
        if self.costs.is_large:
            usual = 1
        elif self.paths or (self.for_gpu and self.target.is_fused):
            usual = _GPU_SEEDS
        cut = blocks(self.target.seeds, self.target.seeds_per_job or usual)
        if self.paths:
            return list(map(self._read_block, cut))
        return [self._train("main_runs:train_block", {}, len(own), seeds=own) for own in cut]

    def distances(self) -> list[Job]:
        def job(some: list[Job], pairs: float, seeds: int, only: list[int]) -> Job:
            cost, own = (
                self.costs.comparing(pairs, seeds),
                {"partners": self.partners, "only": only},
            )
            return self._compare("compare_seeds", {"blocks": some}, cost, **own)

        seeds, count = self.target.seeds, len(self.target.seeds)
        if not self.costs.is_large or count == 1:
            return [job(self.blocks, count * min(count - 1, self.partners) / 2, count, [])]
        holding = {seed: block for block in self.blocks for seed in block.arguments["seeds"]}
        pairs = [[seeds[a], seeds[b]] for a, b in pairs_of(count, self.partners)]
        # The controls are built from the first seed.
        needed = [dict.fromkeys(holding[seed] for seed in [seeds[0], *pair]) for pair in pairs]
        return [job(list(some), 1, 12, pair) for some, pair in zip(needed, pairs, strict=True)]

    def description(self) -> Job:
        count = len(self.target.seeds)
        return self._job(
            "compare",
            "behaviour:describe",
            {"data": self.data, "blocks": self.blocks},
            self.costs.comparing(count / 4 if self.target.model else count, count),
            self.model_tried,
            architecture=self.target.only(Architecture),
            masks=self.target.masks,
            most_rows=128 if self.costs.is_large else 1024,
        )

    def twins(self, block: Job) -> list[Job]:
        jobs, kinds = [], self.target.twin_kinds
        for some in blocks(kinds, 1 if self.costs.is_large else len(kinds)):
            runs, main = len(block.arguments["seeds"]) * len(some), {"block": block}
            own = {"kinds": some, "nudge_size": self.target.nudge_size}
            needs = main | {"twins": self._train("twins:train_twins", main, runs, **own)}
            cost = self.costs.comparing(2 * runs, runs, "seeds_per_job")
            with_paths = bool(self.target.late_orders)
            jobs.append(self._compare("compare_twins", needs, cost, with_paths=with_paths))
        return jobs

    def copies(self, block: Job, strength: float) -> Job:
        own = {"probes": self.target.probes, "nudge_size": self.target.nudge_size}
        runs = 3 * len(block.arguments["seeds"])
        return self._train("copies:train_copies", {"block": block}, runs, strength=strength, **own)

    @cached_property
    def model_tried(self) -> Job:
        target = self.target
        return self._job(
            "train",
            "tryout:try_model",
            {"data": self.data},
            architecture=target.only(Architecture),
            regimen=target.regimen,
            sets_dropout="dropout" in target.model_fields_set and not self.paths,
            dataset=getattr(target, "call", None) if target.model else None,
            paths=self.paths,
        )

    @cached_property
    def metrics_tried(self) -> Job:
        return self._job(
            "compare",
            "tryout:try_metrics",
            {"data": self.data},
            architecture=self.target.only(Architecture),
            metrics=self.metrics,
        )

    @property
    def metrics(self) -> list[Code | Call]:
        return [
            Code(f"{built_in.__name__}.{metric}", "measure") if isinstance(metric, str) else metric
            for metric in self.target.metrics
        ]

    def _read_block(self, seeds: list[int]) -> Job:
        return self._job(
            "train",
            "elsewhere:read_block",
            {"data": self.data},
            self.costs.comparing(len(seeds) / 4, len(seeds)),
            self.model_tried,
            architecture=self.target.only(Architecture),
            paths=[self.paths[seed] for seed in seeds],
            seeds=seeds,
            dropout=self.costs.size.dropout,
            hardware=self.hardware,
        )

    def _train(self, function: str, needs: Needs, runs: int, **arguments: Any) -> Job:
        size = self.costs.size
        return self._job(
            "train",
            function,
            {"data": self.data, **needs},
            self.costs.training(runs),
            self.model_tried,
            architecture=self.target.only(Architecture),
            regimen=self.target.regimen.model_copy(update={"dropout": size.dropout}),
            dataset=self.model_tried.arguments["dataset"] if size.by_batch else None,
            hardware=self.hardware,
            **arguments,
        )

    def _compare(self, function: str, needs: Needs, cost: Cost, **arguments: Any) -> Job:
        return self._job(
            "compare",
            f"compare:{function}",
            {"data": self.data, **needs},
            cost,
            self.metrics_tried,
            architecture=self.target.only(Architecture),
            metrics=self.metrics,
            are_defaults="metrics" not in self.target.model_fields_set,
            **arguments,
        )

    def _job(
        self,
        stage: Stage,
        function: str,
        needs: Needs,
        cost: Cost | None = None,
        tryout: Job | None = None,
        **arguments: Any,
    ) -> Job:
        seconds, memory = cost or (0, Memory())
        return Job(
            stage,
            self.subject,
            f"leeway.training.runs.{function}",
            arguments,
            needs,
            resumes=":train_" in function,
            core_seconds=seconds,
            memory=memory,
            tryout=tryout,
        )
