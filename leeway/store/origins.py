"""Where each part of a dataset was computed. Devices, engines and libraries round differently.

A shard's attributes give its origin. A dataset's `origins` attribute is a JSON list of records: a
stage, an origin, and the seeds (and gains and noises) of which every combination came from there.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from itertools import groupby, product
from typing import Any

import xarray as xr

from leeway import __version__

Origin = dict[str, str]
RETRAINED = "main runs trained again beside their twins"

_KEYS = ("device", "engine", "libraries", "leeway_version", "fallback")
_DIMS = ("seed", "gain", "noise")
_LIBRARIES = ("numba", "numpy", "scipy", "torch", "xarray")
_EARLIER = "resumed_from"  # a shard's attribute: the origins of the part that it restored
_MIXES = {"device": "devices", "engine": "engines", "libraries": "versions of its libraries"}
_MOST_NAMED = 6


def provenance(device: str, engine: str, fallback: str = "") -> Origin:
    """A shard's attributes, from its backend's origin."""
    libraries = (*_LIBRARIES, "triton") if engine == "triton" else _LIBRARIES
    origin = {
        "device": device,
        "engine": engine,
        "libraries": ", ".join(f"{name} {version(name)}" for name in libraries),
        "leeway_version": __version__,
    }
    if fallback:
        origin["fallback"] = fallback
    return origin


def add_earlier(shard: xr.Dataset, earlier: Sequence[Origin]) -> None:
    if earlier:
        shard.attrs[_EARLIER] = json.dumps(earlier)


def of_shard(shard: xr.Dataset) -> list[Origin]:
    """Where the shard was finished, and wherever else it was begun."""
    last = {key: shard.attrs[key] for key in _KEYS if key in shard.attrs}
    return [last, *(each for each in json.loads(shard.attrs.get(_EARLIER, "[]")) if each != last)]


def recorded(results: xr.Dataset, stages: Mapping[str, Sequence[xr.Dataset]]) -> xr.Dataset:
    """The results, with attributes that say where the shards of each stage were computed."""
    records = [record for stage, shards in stages.items() for record in _records(stage, shards)]
    attrs = {key: value for key, value in results.attrs.items() if key not in (*_KEYS, _EARLIER)}
    for key in _KEYS:
        if values := {each[key] for each in records if key in each}:
            attrs[key] = "; ".join(sorted(values))
    return results.drop_attrs(deep=False).assign_attrs(attrs, origins=json.dumps(records))


def notes(results: xr.Dataset) -> list[str]:
    """What a reader should know of where the results were computed. Usually nothing."""
    records = json.loads(results.attrs.get("origins", "[]"))
    found = []
    for key, plural in _MIXES.items():
        values = results.attrs.get(key, "").split("; ")
        if len(values) > 1:
            places = "; ".join(_place(key, value, values, records) for value in values)
            found.append(f"Parts were computed with different {plural}: {places}.")
    if found:
        found.append(
            "These round differently, so a rerun on one machine may not give the same numbers"
            " seed by seed."
        )
    if retrained := [
        seed for each in records if each["stage"] == RETRAINED for seed in each["seed"]
    ]:
        found.append(
            f"The twins of {named_numbers('seed', retrained)} could not share their main runs'"
            " rounding, so they were compared with main runs that were trained again beside them."
        )
    if fallback := results.attrs.get("fallback"):
        found.append(f"Some jobs fell back to plain torch, which is slower. {fallback}")
    if "twin_distance" in results and "none" in results["twin"]:
        control = results["twin_distance"].sel(twin="none")
        if (control > 0).any():
            found.append(
                f"The `none` twin should be 0 from its main run, but is up to {control.max():.2g}."
                " Rounding or unrepeatable training may have moved the other twins as much."
            )
    return found


def _records(stage: str, shards: Sequence[xr.Dataset]) -> list[dict[str, Any]]:
    dims = [dim for dim in _DIMS if shards and dim in shards[0].dims]
    points: dict[str, set[tuple]] = defaultdict(set)
    for shard in shards:
        for origin in of_shard(shard):
            points[json.dumps(origin)].update(product(*(shard[d].values.tolist() for d in dims)))
    return [
        {"stage": stage} | json.loads(origin) | dict(zip(dims, box, strict=True))
        for origin in sorted(points)
        for box in as_boxes(points[origin])
    ]


def as_boxes(points: Iterable[tuple]) -> list[list[list]]:
    """Points as products of lists, which do not depend on how they were cut into jobs."""
    ordered = sorted(points)
    if ordered == [()]:
        return [[]]
    firsts_by_rest = defaultdict(list)
    for first, group in groupby(ordered, lambda point: point[0]):
        firsts_by_rest[tuple(point[1:] for point in group)].append(first)
    return [[firsts, *box] for rest, firsts in firsts_by_rest.items() for box in as_boxes(rest)]


def _place(key: str, value: str, values: list[str], records: list[dict[str, Any]]) -> str:
    """Such as "torch (twins, seeds 0 to 3)". Libraries that all parts share are left out."""
    name = value
    if key == "libraries":
        shared = set.intersection(*(set(each.split(", ")) for each in values))
        name = ", ".join(part for part in value.split(", ") if part not in shared) or value
    seeds: dict[str, list[int]] = defaultdict(list)
    for record in records:
        if record.get(key) == value and record["stage"] != RETRAINED:
            seeds[record["stage"]] += record["seed"]
    parts = [f"{stage} of {named_numbers('seed', own)}" for stage, own in seeds.items()]
    return f"{name} for {' and '.join(parts)}" if parts else name


def named_numbers(noun: str, numbers: Iterable[int]) -> str:
    """Such as "seeds 0 to 3, 7"."""
    ordered = sorted(set(numbers))
    spans = []
    for _, group in groupby(enumerate(ordered), lambda item: item[1] - item[0]):
        first, *others = (number for _, number in group)
        spans.append(f"{first} to {others[-1]}" if others else str(first))
    if len(spans) > _MOST_NAMED:
        return f"{len(ordered)} {noun}s"
    return f"{noun}s {', '.join(spans)}" if len(ordered) > 1 else f"{noun} {spans[0]}"
