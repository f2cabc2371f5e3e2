"""Counts the operators and launches that `config.yaml` would give a GPU, on the stand-in.

    python -m tests.gpu.counts

Each job runs on the true grid and for its true times, with fewer seeds, trials, rows and squares.
What repeats (seeds, updates, rounds and ticks) is then scaled to the config's numbers.
"""

import math
import os
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import yaml

from tests.gpu import stand_in

UNITS = 130  # launches as 256 units do, at a quarter of the arithmetic
SEEDS_A_JOB = 16
TICKS_A_GENERATION = 100  # the tests mutate founders once for each, and real ones are longer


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


def training(entry, own):
    """As if no run stopped before `max_rounds`, which is the most that it could take."""
    import leeway

    fewer = {"rows": 64, "held_out_rows": 64} if entry["kind"] != "piecewise" else {}
    twins = {"twins": own.twins, "late_nudges": own.late_nudges, "metrics": ["raw"], "masks": 0}
    few, more = (
        by_job(leeway.train, entry | fewer, seeds=2, max_rounds=rounds, patience=rounds, **twins)
        for rounds in (20, 40)
    )
    jobs = math.ceil(len(own.seeds) / (own.seeds_per_job or 32))
    for name in few:
        work = along(few[name], more[name], own.max_rounds / 20 - 1)
        yield "Training and twins", jobs * work, jobs * few[name].check


def decision(entry, own, world):
    import leeway

    seeds, jobs = len(own.seeds), math.ceil(len(own.seeds) / SEEDS_A_JOB)
    small = {"trials": 126, "calibration_trials_per_unit": 1, "seeds": 1}
    entry = entry | ({"path": world} if entry["kind"] == "evolved" else {"units": UNITS})
    if entry["kind"] == "trained":
        once = {"gains": [1], "noises": [0], "trials": 1, "steps": 1, "seeds": SEEDS_A_JOB}
        few, more = (
            by_job(leeway.simulate, entry | {"updates": updates, "batch_trials": 14}, **once)
            for updates in (1, 2)
        )
        work = along(few["teach"], more["teach"], own.updates - 1)
        yield "Teaching `trained`", jobs * work, jobs * few["teach"].check
        entry |= {"updates": 1, "batch_trials": 14}

    whole = by_job(leeway.decide, entry, **small)
    bare = by_job(leeway.decide, entry, **small, spectrum_seeds=0, noises=[0], max_lag=1)
    tile, noiseless = whole["simulate_tile"], bare["simulate_noiseless"]
    spectra = own.spectrum_seeds * (whole["simulate_noiseless"].work - noiseless.work)
    names = ["Evolved networks"] * 2 if entry["kind"] == "evolved" else ["Tiles", "Noiseless"]
    yield names[0], seeds * tile.work, jobs * tile.check
    yield names[1], seeds * noiseless.work + spectra, jobs * noiseless.check


def evolution(entry, own):
    import leeway
    from leeway.evolution.runs import assays

    small, drifted = {"seeds": own.seeds, "size": 16, "sample": 2, "watch_ticks": 1}, assays.drifted
    brief = {"test_ticks": 1, "replay_ticks": 1}
    few = by_job(leeway.evolve, entry, ticks=own.record_ticks, **small, **brief)

    def for_long(founders, generations, *rest):
        return drifted(founders, generations + own.ticks // TICKS_A_GENERATION, *rest)

    with patch.object(assays, "drifted", for_long):
        more = by_job(leeway.evolve, entry, ticks=2 * own.record_ticks, **small)
    work = along(few["evolve_block"], more["evolve_block"], own.ticks / own.record_ticks - 1)
    yield "Evolution", work, few["evolve_block"].check
    yield "Evolution's tests", more["run_tests"].work, more["run_tests"].check


def stages(config, world):
    import leeway
    from leeway.validation import read_study

    study = read_study(config)
    for entry, own in zip(config["training"]["targets"], study.training.targets, strict=True):
        yield from training(entry, own)
    brief = {"ticks": 1, "test_ticks": 1, "replay_ticks": 1, "size": 16, "sample": 2}
    leeway.evolve({}, seeds=1, device="cpu", **brief).to_netcdf(world)
    for entry, own in zip(config["decision"]["networks"], study.decision.networks, strict=True):
        yield from decision({key: entry[key] for key in entry.keys() - {"against"}}, own, world)
    for entry, own in zip(config["evolution"]["worlds"], study.evolution.worlds, strict=True):
        yield from evolution(entry, own)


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
