"""The jobs that make a network's dataset."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from leeway.config.base import Hardware
from leeway.decision.networks.kind import Block
from leeway.decision.settings import (
    Battery,
    Criteria,
    Grid,
    Network,
    Probes,
    Procedure,
    Scoring,
    Spectrum,
)
from leeway.decision.tasks.task import task_of
from leeway.errors import LeewayError
from leeway.jobs.code import Code
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, dataset_job
from leeway.jobs.memory import Memory

_SEEDS, _GAINS, _NOISES = 16, 16, 8  # in a GPU's job
_MOST_RECORDED = 2**29  # numbers in the trajectories of a free run


def plan_dataset(
    network: Network, hardware: Hardware, for_gpu: bool = True, evolutions: Sequence[Job] = ()
) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones.

    `evolutions` are the jobs whose results hold evolved controllers.
    """
    seeds_a_job, gains_a_job, noises_a_job = _tile(network, for_gpu)
    batteries, spectra, made, inspected = [], [], [], []
    for seeds in blocks(network.seeds, seeds_a_job):
        block = Block(network, seeds, hardware, evolutions)
        makers = network.of_kind.makers(block)
        made += makers
        if seeds[0] in network.seeds[: network.fixed_point_seeds]:
            inspected += makers
        for gains in blocks(network.gains, gains_a_job):
            for noises in blocks(network.noises, noises_a_job):
                batteries.append(_battery(block, makers, Grid(gains=gains, noises=noises)))
        if first := [seed for seed in seeds if seed in network.seeds[: network.spectrum_seeds]]:
            for gains in blocks(network.gains, gains_a_job * noises_a_job):
                spectra.append(_spectrum(replace(block, seeds=first), makers, gains))
    studies = network.of_kind.studies(Block(network, network.seeds, hardware, evolutions))
    if network.fixed_points:
        first = network.seeds[: network.fixed_point_seeds]
        studies.append(_fixed_points(Block(network, first, hardware), inspected))
    if network.animals:
        function = "leeway.decision.animals:prepare"
        studies.append(Job("prepare", block.subject, function, {"source": network.animals}))
    cells = len(network.seeds) * len(network.gains) * len(network.noises)
    kept = 4 * cells * network.keep_trials * network.trial_time / network.frame_time
    return dataset_job(
        f"decision/{network.name}",
        "leeway.decision.combine:combine",
        {
            "criteria": network.only(Criteria),
            "battery": network.only(Battery),
            "probes": network.only(Probes),
        },
        {
            "batteries": batteries,
            "spectra": spectra,
            "learned": made if network.of_kind.keeps_made else [],
            "studies": studies,
        },
        network.model_dump(mode="json", exclude=set(Scoring.model_fields)),
        Memory(2 * kept, settings="`keep_trials`"),
    )


def plan_free_run(
    network: Network,
    hardware: Hardware,
    trials: int,
    steps: int,
    every: int | None,
    coherence: float | None,
) -> Job:
    runs = len(network.seeds) * len(network.gains) * len(network.noises) * trials
    if every and runs * (steps // every + 1) * network.of_kind.rough_units() > _MOST_RECORDED:
        raise LeewayError(
            f"The trajectories would hold over {_MOST_RECORDED:,} numbers. Raise every, or lower"
            " seeds, gains, noises or trials."
        )
    block = Block(network, network.seeds, hardware)
    run: dict[str, Any] = {
        "procedure": network.only(Procedure),
        "grid": network.only(Grid),
        "trials": trials,
        "steps": steps,
        "every": every,
        "coherence": coherence,
    }
    return block.job("free_run:free_run", {"made": network.of_kind.makers(block)}, 0, **run)


def _tile(network: Network, for_gpu: bool) -> tuple[int, int, int]:
    """Seeds, gains and noises in a job. The grid's size plays no part, so it can be appended to."""
    seeds, gains, noises = _SEEDS, _GAINS, _NOISES
    if not for_gpu:
        units, step_seconds = network.of_kind.rough_size()
        a_cell = battery_time(network, units) / network.dt * step_seconds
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
        len(grid.gains) * len(grid.noises) * battery_time(own, block.size.units),
        battery=own.only(Battery),
        probes=own.only(Probes),
        grid=grid,
    )


def _spectrum(block: Block, makers: list[Job], gains: list[float]) -> Job:
    own = block.network
    exponents = max(512, min(own.spectrum_size, block.size.units))  # over all paths
    return block.job(
        "spectrum:simulate_spectrum",
        {"made": makers},
        len(gains) * exponents * 6 * (own.settle_time + own.spectrum_time),
        procedure=own.only(Procedure),
        spectrum=own.only(Spectrum),
        grid=Grid(gains=gains, noises=[0]),
    )


def _fixed_points(block: Block, makers: list[Job]) -> Job:
    own = block.network
    return Job(
        "compare",
        block.subject,
        "leeway.decision.runs.mechanism:find_fixed_points",
        {
            "source": own.of_kind,
            "procedure": own.only(Procedure),
            "cells": own.fixed_points,
            "seeds": block.seeds,
        },
        {"made": makers},
        resumes=True,
        core_seconds=len(block.seeds)
        * len(own.fixed_points)
        * 5e-7
        * own.of_kind.rough_units() ** 3,
        tryout=block.tryout(),
    )


def battery_time(own: Network, units: int) -> float:
    """The time that is simulated for one seed and cell, over all trials and tangents."""
    pulses = 2 * len(own.pulse_sizes()) * (own.pulse_time + own.max_lag)
    further_nudges = len({*own.nudge_sizes} - {own.nudge}) / _NOISES
    a_state = own.settle_time + (3 + further_nudges) * own.chaos_time + pulses
    # The user's own task is not run to see what it adds.
    task = task_of(own) if isinstance(own.task, Code) else None
    added = own.dt * (task.lead + task.tail) if task else 0
    passes = [max(own.durations)] if task and task.extends else own.durations
    a_state += max(own.durations) + 3 * sum(duration + added for duration in passes)
    a_trial = own.trial_time + added
    calibration = own.calibration_trials_per_unit * units
    if own.readout in ("random", "unit"):
        calibration = 0
    return (
        calibration * (own.settle_time + a_trial)
        + own.settled_states() * a_state
        + own.trials * 3.5 * a_trial
    )
