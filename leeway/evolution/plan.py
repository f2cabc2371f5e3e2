"""The jobs that make a world's dataset."""

from leeway.config.base import Hardware
from leeway.evolution.settings import MAX_SLOTS, Habitat, Records, Tests, World
from leeway.jobs.cutting import blocks, per_cpu_job
from leeway.jobs.job import Job, Needs, dataset_job
from leeway.jobs.memory import Memory

_GENOME_BYTES = 8300  # a slot also holds as many weights, and their trace
_GPU_SEEDS = 32
_USUAL_TICKS = 100_000  # cuts ignore the real number, so that a longer run goes on from a shorter


def plan_dataset(world: World, hardware: Hardware, for_gpu: bool = True) -> Job:
    """`for_gpu` cuts the work into few large jobs, as against many small ones."""
    subject, habitat = f"evolution/{world.name}", {"habitat": world.only(Habitat)}
    how = habitat | {"hardware": hardware}
    runs, tests = [], []
    for seeds in blocks(world.seeds, world.seeds_per_job or _usual_block(world, for_gpu)):
        a_tick = len(seeds) * _seconds_a_tick(world)
        run = Job(
            "evolve",
            subject,
            "leeway.evolution.runs.main_run:evolve_block",
            how | {"records": world.only(Records), "ticks": world.ticks, "seeds": seeds},
            resumes=True,
            extends_along="ticks",
            core_seconds=world.ticks * a_tick,
            memory=_memory(world, seeds, batches=1),
        )
        test = Job(
            "evolve",
            subject,
            "leeway.evolution.runs.assays:run_tests",
            how | {"tests": world.only(Tests)},
            {"block": run},
            core_seconds=4 * world.replay_ticks * a_tick,
            memory=_memory(world, seeds, batches=2),  # a world and its twin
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
    most = min(_GPU_SEEDS, int(MAX_SLOTS / (world.size**2 * world.slots_per_cell)))
    return most if for_gpu else per_cpu_job(_USUAL_TICKS * _seconds_a_tick(world), most)


def _memory(world: World, seeds: list[int], batches: int) -> Memory:
    slots = batches * len(seeds) * world.size**2 * world.slots_per_cell
    return Memory(
        _sample_bytes(world, seeds), 3 * _GENOME_BYTES * slots, "`seeds_per_job` or `size`"
    )


def _sample_bytes(world: World, seeds: list[int]) -> int:
    return 3 * len(seeds) * world.sample * _GENOME_BYTES


def _seconds_a_tick(world: World) -> float:
    return 1.1e-7 * world.size**2
