"""The jobs that make a network's dataset."""

from collections.abc import Sequence
from typing import Any

from leeway.config.base import Hardware
from leeway.decision.networks.kind import Block, core_seconds
from leeway.decision.settings import (
    Battery,
    Criteria,
    Grid,
    Network,
    Noiseless,
    Probes,
    Scoring,
    Task,
)
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, dataset_job

_SEEDS, _GAINS, _NOISES = 16, 12, 8  # in a GPU's job


def plan_dataset(
    network: Network, hardware: Hardware, for_gpu: bool = True, evolutions: Sequence[Job] = ()
) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones.

    `evolutions` are the jobs whose results hold evolved controllers.
    """
    seeds_a_job, gains_a_job, noises_a_job = _tile(network, for_gpu)
    batteries, noiseless, made = [], [], []
    for seeds in blocks(network.seeds, seeds_a_job):
        block = Block(network, seeds, hardware, evolutions)
        makers = network.of_kind.makers(block)
        made += makers
        for gains in blocks(network.gains, gains_a_job):
            for noises in blocks(network.noises, noises_a_job):
                batteries.append(_battery(block, makers, Grid(gains=gains, noises=noises)))
        for gains in blocks(network.gains, gains_a_job * noises_a_job):
            noiseless.append(_noiseless(block, makers, Grid(gains=gains, noises=[0])))
    return dataset_job(
        f"decision/{network.name}",
        "leeway.decision.combine:combine",
        {"criteria": network.only(Criteria)},
        {
            "batteries": batteries,
            "noiseless_runs": noiseless,
            "learned": made if network.of_kind.keeps_made else [],
        },
        network.model_dump(mode="json", exclude=set(Scoring.model_fields)),
    )


def plan_free_run(network: Network, hardware: Hardware, trials: int, steps: int) -> Job:
    block = Block(network, network.seeds, hardware)
    run: dict[str, Any] = {
        "task": network.only(Task),
        "grid": network.only(Grid),
        "trials": trials,
        "steps": steps,
    }
    return block.job("free_run:free_run", {"made": network.of_kind.makers(block)}, 0, **run)


def _tile(network: Network, for_gpu: bool) -> tuple[int, int, int]:
    """Seeds, gains and noises in a job. The grid's size plays no part, so it can be appended to."""
    seeds, gains, noises = _SEEDS, _GAINS, _NOISES
    if not for_gpu:
        a_cell = core_seconds(network, _battery_time(network))
        noises = per_cpu_job(a_cell, _NOISES)
        gains = per_cpu_job(a_cell * _NOISES, _GAINS)
        seeds = per_cpu_job(a_cell * _NOISES * _GAINS, _SEEDS)
    return (
        network.seeds_per_job or seeds,
        network.gains_per_job or gains,
        network.noises_per_job or noises,
    )


def _battery(block: Block, makers: list[Job], grid: Grid) -> Job:
    own = block.network
    return block.job(
        "battery:simulate_tile",
        {"made": makers},
        len(grid.gains) * len(grid.noises) * _battery_time(own),
        battery=own.only(Battery),
        probes=own.only(Probes),
        grid=grid,
    )


def _noiseless(block: Block, makers: list[Job], grid: Grid) -> Job:
    own = block.network
    with_spectrum = [seed for seed in block.seeds if seed in own.seeds[: own.spectrum_seeds]]
    a_trial = own.settle_time + (1 + len(own.nudge_sizes)) * own.chaos_time
    exponents = min(own.spectrum_size, own.of_kind.rough_units())
    spectra = len(with_spectrum) * exponents * 6 * (own.settle_time + own.spectrum_time)
    a_gain = _calibration_time(own) + own.trials * a_trial + spectra / len(block.seeds)
    return block.job(
        "noiseless:simulate_noiseless",
        {"made": makers},
        len(grid.gains) * a_gain,
        battery=own.only(Battery),
        noiseless=own.only(Noiseless),
        grid=grid,
        spectrum_seeds=with_spectrum,
    )


def _battery_time(own: Network) -> float:
    """The time that is simulated for one seed and cell, over all trials."""
    a_trial = own.settle_time + 3 * own.chaos_time + 2 * own.max_lag + 4 * own.trial_time
    return _calibration_time(own) + own.trials * a_trial


def _calibration_time(own: Network) -> float:
    if own.readout != "fitted":
        return 0
    trials = own.calibration_trials_per_unit * own.of_kind.rough_units()
    return trials * (own.settle_time + own.trial_time)
