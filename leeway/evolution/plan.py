"""The jobs of the evolution experiment."""

from dataclasses import replace
from pathlib import Path

from leeway.base_settings import Hardware
from leeway.evolution.settings import Habitat, Records, Tests, World
from leeway.workflow.jobs import Job, blocks, dataset_job, drawing_job

_TESTS = ["population", "adaptation", "memory", "plasticity", "inheritance", "replay"]
_TEMPLATE = Path(__file__).with_name("watch.html")


def plan_dataset(world: World, hardware: Hardware) -> Job:
    subject, habitat = f"evolution/{world.name}", {"habitat": world.only(Habitat)}
    seconds_a_tick = 1.1e-7 * world.size**2
    runs = [
        Job(
            "evolve",
            subject,
            "leeway.evolution.block:evolve_block",
            habitat
            | {
                "records": world.only(Records),
                "ticks": world.ticks,
                "seeds": seeds,
                "hardware": hardware,
            },
            resumes=True,
            extends_along="ticks",
            core_seconds=len(seeds) * world.ticks * seconds_a_tick,
        )
        for seeds in blocks(world.seeds, world.seeds_per_job)
    ]
    testing = habitat | {"tests": world.only(Tests), "hardware": hardware}
    tests = [
        Job(
            "evolve",
            subject,
            "leeway.evolution.assays:run_tests",
            testing,
            [run],
            core_seconds=len(run.arguments["seeds"]) * 4 * world.replay_ticks * seconds_a_tick,
        )
        for run in runs
    ]
    recording = Job(
        "compare",
        subject,
        "leeway.evolution.recording:record",
        habitat | {"ticks": world.watch_ticks},
        runs[:1],
    )
    recorded = world.model_dump(mode="json")
    return dataset_job(
        subject, "leeway.evolution.combine:combine", {}, [recording, *runs, *tests], recorded
    )


def plan_drawings(planned: list[tuple[World, Job]]) -> list[Job]:
    jobs = []
    for world, dataset in planned:
        function, tables = (
            "leeway.evolution.section:world_section",
            [*_TESTS, "effects", "lineages"],
        )
        job = drawing_job(
            dataset.subject, function, {"template": _TEMPLATE}, [dataset], tables, _TESTS
        )
        jobs.append(replace(job, products=[*job.products, Path("watch", f"{world.name}.html")]))
    return jobs
