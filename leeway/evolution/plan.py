"""The jobs that make a world's dataset."""

from leeway.config.base import Hardware
from leeway.evolution.settings import (
    FORK_SIZE,
    MAX_SLOTS,
    MOST_COPIED_SLOTS,
    Habitat,
    Records,
    Tests,
    World,
    built_in_habitats,
)
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, Needs, dataset_job
from leeway.jobs.memory import Memory

_GENOME_BYTES = 8300  # a slot also holds as many weights, and their trace
_GPU_SEEDS, _CPU_SEEDS = 32, 8
_CONTESTS = 9
_CONTROLS_SIZE = 32  # the controls pass at this size, so a larger one would only cost more
_USUAL_TICKS = 60_000  # cuts ignore the real number, so that a longer run goes on from a shorter


def plan_dataset(world: World, hardware: Hardware, for_gpu: bool = True) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones."""
    subject, habitat = f"evolution/{world.name}", {"habitat": world.only(Habitat)}
    how = habitat | {"hardware": hardware}
    runs, tests, controls_size = [], [], min(world.size, _CONTROLS_SIZE)
    lived = world.ticks + min(world.ticks, world.year_ticks)  # the usual senses take a year more
    for seeds in blocks(world.seeds, world.seeds_per_job or _usual_block(world, for_gpu)):
        run = Job(
            "evolve",
            subject,
            "leeway.evolution.runs.main_run:evolve_block",
            how | {"records": world.only(Records), "ticks": world.ticks, "seeds": seeds},
            resumes=True,
            extends_along="ticks",
            core_seconds=len(seeds) * 2 * lived * _seconds_a_tick(world.size),
            memory=_memory(world, seeds, len(seeds) * world.slots_a_seed),
        )
        test = Job(
            "evolve",
            subject,
            "leeway.evolution.runs.assays:run_tests",
            how | {"built_in": built_in_habitats(controls_size), "tests": world.only(Tests)},
            {"block": run},
            core_seconds=len(seeds) * _seconds_of_tests(world, controls_size),
            memory=_memory(world, seeds, _slots_in_tests(world, seeds, for_gpu)),
        )
        runs.append(run)
        tests.append(test)
    recording = Job(
        "compare",
        subject,
        "leeway.evolution.runs.recording:record",
        habitat | {"ticks": world.watch_ticks},
        {"blocks": runs},
    )
    shards: Needs = {"blocks": runs, "tests": tests, "recording": recording}
    memory = Memory(2 * _sample_bytes(world, world.seeds), settings="`sample` or `seeds`")
    recorded = world.model_dump(mode="json")
    return dataset_job(subject, "leeway.evolution.combine:combine", {}, shards, recorded, memory)


def _usual_block(world: World, for_gpu: bool) -> int:
    most = min(_GPU_SEEDS if for_gpu else _CPU_SEEDS, int(MAX_SLOTS / world.slots_a_seed))
    return most if for_gpu else per_cpu_job(2 * _USUAL_TICKS * _seconds_a_tick(world.size), most)


def _memory(world: World, seeds: list[int], slots: float) -> Memory:
    return Memory(
        _sample_bytes(world, seeds), 3 * _GENOME_BYTES * slots, "`seeds_per_job` or `size`"
    )


def _slots_in_tests(world: World, seeds: list[int], for_gpu: bool) -> float:
    """The worlds, and a batch of their copies."""
    own = len(seeds) * world.slots_a_seed / 2
    copies = max(_CONTESTS, 3 * world.fork_pairs * (FORK_SIZE / world.size) ** 2)
    return own + (max(own, min(copies * own, MOST_COPIED_SLOTS)) if for_gpu else own)


def _sample_bytes(world: World, seeds: list[int]) -> int:
    return 4 * len(seeds) * world.sample * _GENOME_BYTES


def _seconds_of_tests(world: World, controls_size: int) -> float:
    ticks_by_size = [
        ((_CONTESTS + 0.5) * world.test_ticks + 4 * world.replay_ticks, world.size),
        (10 * world.test_ticks, controls_size),
        (9 * world.fork_pairs * world.fork_ticks, FORK_SIZE),
    ]
    return sum(ticks * _seconds_a_tick(size) for ticks, size in ticks_by_size)


def _seconds_a_tick(size: int) -> float:
    return 5e-8 * size**2
