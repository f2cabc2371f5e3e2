"""Counts the operators and launches that `config.yaml` would give a GPU, on the stand-in.

    python -m tests.gpu.counts

Each job runs on the true grid and for its true times, with fewer seeds, trials, units and squares.
What repeats (seeds, updates, rounds and ticks) is then scaled to the config's numbers.
"""

import math
import os
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml

from tests.gpu import stand_in

UNITS = 16  # on the kernel that 256 units take
SEEDS_A_JOB = 16
TICKS_A_GENERATION = 100  # the built-in worlds' take from 100 to 250
YEAR = 1000


@dataclass
class Spent:
    """Each is an array of the operators and the launches."""

    work: np.ndarray
    check: np.ndarray


def by_job(call, *args, **settings):
    """What a Python call spends on the GPU, by the name of each job's function."""
    from leeway.jobs.job import Job
    from tests.gpu.device import tally
    from tests.gpu.launches import self_checks

    spent, compute = defaultdict(lambda: Spent(np.zeros(2), np.zeros(2))), Job.compute

    def counted(job, *given):
        tally.clear()
        self_checks.clear()
        result = compute(job, *given)
        if job.may_use_gpu:
            own = spent[job.function.partition(":")[2]]
            total, check = ([each["operators"], each["launches"]] for each in (tally, self_checks))
            own.work += np.subtract(total, check)
            own.check += check
        return result

    with patch.object(Job, "compute", counted):
        call(*args, **settings)
    return dict(spent)


def along(few, more, steps):
    """Go on from two counts, which are one step apart."""
    return few.work + (more.work - few.work) * steps


@cache
def training(max_rounds, twins, late_nudges, strengths):
    """One job, as if no run stopped early. A round's launches are the same for every target."""
    import leeway

    target = {"kind": "logistic", "hidden": [5], "rows": 64, "held_out_rows": 64}
    small = {"seeds": 2, "metrics": ["raw"], "masks": 0, "twins": twins, "late_nudges": late_nudges}
    small["strengths"] = [0.2 + 0.1 * k for k in range(strengths)]  # which 64 rows allow
    few, more = (
        by_job(leeway.train, target, max_rounds=rounds, patience=rounds, **small)
        for rounds in (100, 200)
    )
    work = sum(along(few[name], more[name], max_rounds / 100 - 1) for name in few)
    return work, sum(job.check for job in few.values())


def decision(own, world):
    import leeway
    from leeway.decision.settings import Inheritable

    seeds, jobs = len(own.seeds), math.ceil(len(own.seeds) / SEEDS_A_JOB)
    changed = own.model_dump(include=own.model_fields_set & Inheritable.model_fields.keys())
    small = changed | {"trials": 126, "seeds": 1, "fixed_points": []}
    entry = {"kind": own.kind} | ({"path": world} if own.kind == "evolved" else {"units": UNITS})
    if own.kind == "trained":  # as if every seed passed its first exam
        entry |= {"task": own.task, "max_lessons": 1}
        once = {"gains": [1], "noises": [0], "trials": 1, "steps": 1, "seeds": SEEDS_A_JOB}
        few, more = (
            by_job(leeway.simulate, entry | {"updates": updates, "batch_trials": 14}, **once)
            for updates in (1, 2)
        )
        work = along(few["teach"], more["teach"], own.updates - 1)
        yield "Teaching", jobs * work, jobs * few["teach"].check
        entry |= {"updates": 1, "batch_trials": 14}

    spent = by_job(leeway.decide, entry, **small)
    tile, spectrum = spent["simulate_tile"], spent["simulate_spectrum"]
    yield (
        "Evolved networks" if own.kind == "evolved" else "Tiles",
        seeds * tile.work,
        jobs * tile.check,
    )
    yield "Spectra", own.spectrum_seeds * spectrum.work, spectrum.check


@cache
def evolution(seeds, ticks, record_ticks, tests):
    """One world's run and its tests. A tick's launches are the same under all laws."""
    import leeway
    from leeway.evolution.measures import laboratory
    from leeway.evolution.runs import main_run

    tests, drifted = dict(tests), main_run.drifted
    small = {"seeds": seeds, "size": 16, "sample": 2, "record_ticks": record_ticks}
    brief = {"test_ticks": 1, "replay_ticks": 1, "fork_pairs": 0}
    room = laboratory.MOST_COPIED_SLOTS * (16 / tests.pop("size")) ** 2

    def for_long(founders, generations, *rest):
        return drifted(founders, 0 * generations + ticks // TICKS_A_GENERATION, *rest)

    # Both runs last a year or more, so that they read the usual senses equally often.
    with (
        patch.object(main_run, "drifted", for_long),
        patch.object(laboratory, "MOST_COPIED_SLOTS", int(room)),
    ):
        few = by_job(leeway.evolve, {}, ticks=YEAR, **brief, **small)
        more = by_job(leeway.evolve, {}, ticks=YEAR + record_ticks, **tests, **small)
    work = along(few["evolve_block"], more["evolve_block"], (ticks - YEAR) / record_ticks)
    return [
        ("Evolution", work, few["evolve_block"].check),
        ("Evolution's tests", more["run_tests"].work, more["run_tests"].check),
    ]


def stages(config, world):
    import leeway
    from leeway.decision.engines import stretch_gpu
    from leeway.evolution.settings import Tests
    from leeway.validation import read_study

    stretch_gpu._MOST_RESIDENT_UNITS = 0
    study = read_study(config)
    for own in study.training.targets:
        extra = (*own.twins,), (*own.late_nudges,), len(own.strengths)
        yield "Training and twins", *training(own.max_rounds, *extra)
    brief = {"ticks": 1, "test_ticks": 1, "replay_ticks": 1, "fork_pairs": 0, "size": 16}
    leeway.evolve({}, seeds=1, device="cpu", **brief).to_netcdf(world)
    for own in study.decision.networks:
        yield from decision(own, world)
    for own in study.evolution.worlds:
        tests = (*own.only(Tests), ("size", own.size))
        yield from evolution(len(own.seeds), own.ticks, own.record_ticks, tests)


def main():
    os.environ["TQDM_DISABLE"] = "1"
    stand_in.install(compiles=False)
    config = yaml.safe_load((Path(__file__).parents[2] / "config.yaml").read_text())
    table = defaultdict(lambda: np.zeros(3))
    with tempfile.TemporaryDirectory() as folder:
        for name, work, check in stages(config, Path(folder, "world.nc")):
            table[name] += [*work, check.sum()]
    table["All"] = sum(table.values())
    print("| Stage | Operators | Triton launches | Self-checks, both |\n|---|---|---|---|")
    for name, row in table.items():
        print(f"| {name} |", *(f"{count / 1000:,.0f}k |" for count in row))


if __name__ == "__main__":
    main()
