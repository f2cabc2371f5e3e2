"""What a paper's methods say of one world."""

from leeway.evolution.settings import CLEAR_PREFERENCE, World


def clauses(world: World) -> list[str | None]:
    swapping = f"the colours swapped their worth every {world.switch_ticks} ticks"
    hiding = f"plants could be seen on one tick in {world.sight_ticks}"
    fork = (
        f"the double pass had {world.fork_pairs} pairs of copies for each seed and reason, which"
        f" evolved for {world.fork_ticks:,} ticks after a nudge of {world.nudge:g} or with other"
        f" random events, and disagreed only if both preferences were beyond ±{CLEAR_PREFERENCE}"
    )
    return [
        "recurrent controllers with 53 senses, 24 hidden units and 8 actions evolved for"
        f" {world.ticks:,} ticks on a wrapped grid of {world.size} by {world.size} squares, without"
        " a fitness function",
        f"a green plant gave {world.plant_energy} units of energy and a purple one"
        f" {world.plant_energy * world.worse_plant:g}, a tick of life cost {world.upkeep}, a step"
        f" {world.walk_cost} and a birth {world.birth_energy:,}, and a bare square sprouted with"
        f" chance {world.growth:g} a tick",
        swapping if world.switch_ticks else None,
        hiding if world.sight_ticks > 1 else None,
        f"at a birth each gene mutated with chance {world.mutation_rate:g}, by a step with standard"
        f" deviation {world.mutation_size:g}, and weights"
        f" {'could' if world.plasticity else 'could not'} change within a lifetime",
        f"a sample of {world.sample} descendants competed with each rival group for"
        f" {world.test_ticks:,} ticks, without mutation",
        fork if world.fork_pairs else None,
    ]
