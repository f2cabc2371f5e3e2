"""Tying evolved networks to their worlds, and descendants to their founders."""

from typing import Any

from leeway.decision.networks.evolved import Evolved
from leeway.sweeps.pairing import Extent, unshared
from leeway.sweeps.settings import MAX_KEYS, by_name


def with_worlds(points: list[Any], worlds: list[Any], own_seeds: bool) -> list[Any]:
    """A network at each of its own points and each of its world's. Empty if there is no world."""
    if not isinstance(points[0], Evolved) or points[0].path:
        return points
    tied = [
        _with_world(network, world, own_seeds)
        for network in points
        for world in _points_of(network.world, worlds)
    ]
    if any(each.seeds != tied[0].seeds for each in tied):
        raise ValueError("sweep.world names worlds with unlike seeds; set seeds that all evolve")
    return tied


def against_founders(networks: list[Any]) -> list[Any]:
    """Descendants with no `against` are set against their world's founders, if those are tested."""
    points = by_name(networks)
    founders = {}
    for name, own in points.items():
        if origins := _origins(own, "descendants"):
            extents = list(map(Extent.of, own))
            for other_name, other in points.items():
                is_kin = _origins(other, "founders") == origins
                if is_kin and not unshared(extents, list(map(Extent.of, other))):
                    founders[name] = other_name
    return [
        each.model_copy(update={"against": each.against or founders.get(each.name)})
        for each in networks
    ]


def _points_of(name: str | None, worlds: list[Any]) -> list[Any]:
    points = [world for world in worlds if world.name == (name or worlds[0].name)]
    if name and not points:
        raise ValueError(f"evolution.worlds has no {name}; add it, or name another world")
    return points


def _with_world(network: Any, world: Any, own_seeds: bool) -> Any:
    evolved = set(world.seeds)
    seeds = [seed for seed in network.seeds if seed in evolved]
    if own_seeds and seeds != network.seeds:
        raise ValueError(f"{world.name} does not evolve all of these seeds; use the world's seeds")
    if world.sweep and "world" in network.sweep:
        raise ValueError(f"sweep.world names {world.name}, which is swept; give it its own network")
    sweep = network.sweep | world.sweep
    if len(sweep) > MAX_KEYS or network.sweep.keys() & world.sweep.keys():
        raise ValueError(
            f"it follows {world.name}'s sweep of {' and '.join(world.sweep)}, and a sweep takes at"
            f" most two keys, of unlike names; drop one of {', '.join(network.sweep)} from its own"
        )
    update = {"world": world.name, "seeds": seeds or world.seeds, "sweep": sweep}
    return network.model_copy(update=update)


def _origins(points: list[Any], group: str) -> set[tuple[Any, Any]]:
    """The worlds or files that a network's controllers come from, if all are of that group."""
    if all(isinstance(each, Evolved) and each.group == group for each in points):
        return {(each.world, each.path) for each in points}
    return set()
