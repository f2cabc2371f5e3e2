"""The comparison jobs: how far seeds are from each other, and twins from their main runs."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import xarray as xr

from leeway.compute.progress import progress
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.code import Code
from leeway.store.datasets import quantity
from leeway.store.on_disk import LEFT_ON_DISK
from leeway.training.measures.controls import ENSEMBLES, built_ensembles
from leeway.training.measures.own_metric import own_metric
from leeway.training.measures.pair_maker import PairMaker
from leeway.training.measures.pairs import PATH_POINTS, Pairs
from leeway.training.models.learner import Learner
from leeway.training.pairing import pairs_of
from leeway.training.runs.blocks import checksum, weights_at
from leeway.training.settings import Architecture

Metric = Code | Call
Reader = Callable[[int, int], np.ndarray]  # (member, weight), at a dropout and a checkpoint
_PATHS = {
    "as they are": lambda pairs: pairs.path("none"),
    "aligned": lambda pairs: pairs.aligned_path,
}


def compare_seeds(
    data: xr.Dataset,
    blocks: list[xr.Dataset],
    architecture: Architecture,
    metrics: list[Metric],
    are_defaults: bool,
    partners: int,
    only: list[int],
) -> xr.Dataset:
    """All seeds with their partners, or `only` the two that are given."""
    seeds = np.concatenate([block["seed"].values for block in blocks])
    members = pairs_of(len(seeds), partners)
    if only:
        members = np.array([[seeds.tolist().index(seed) for seed in only]])
    comparison = _Comparison(data, architecture, metrics, are_defaults)
    names = comparison.names
    paths = list(_PATHS) if {"barrier", "error_barrier"} & set(names) else []
    found = comparison.measure(partial(weights_at, blocks), blocks[0], members, paths)
    found = found.assign_coords(
        first_seed=quantity("pair", seeds[members[:, 0]], "first seed of the pair"),
        second_seed=quantity("pair", seeds[members[:, 1]], "second seed of the pair"),
    )
    if "relative" in names and len(members):
        found = found.merge(comparison.controls(blocks, seeds, members))
    return found


def compare_twins(
    data: xr.Dataset,
    block: xr.Dataset,
    twins: xr.Dataset,
    architecture: Architecture,
    metrics: list[Metric],
    are_defaults: bool,
    with_paths: bool,
) -> xr.Dataset:
    if not twins.attrs["retrained"] and twins.attrs["main_runs"] != checksum(block):
        raise LeewayError(
            "These twins belong to main runs that have since been made again, with other rounding."
            " Run this target again with --forceall."
        )
    main = twins["main_weights"] if twins.attrs["retrained"] else block["weights"]

    def read(dropout: int, checkpoint: int) -> np.ndarray:
        own = twins["weights"][:, dropout, :, checkpoint].values
        return np.concatenate([main[dropout, :, checkpoint].values, *own])

    # All twins at once, so that what is worked out about a main run serves them all.
    count, kinds = block.sizes["seed"], twins.sizes["twin"]
    members = np.column_stack([np.tile(np.arange(count), kinds), count + np.arange(kinds * count)])
    comparison = _Comparison(data, architecture, metrics, are_defaults)
    found = comparison.measure(read, block, members, ["as they are"] if with_paths else [])

    def by_twin(name: str, dims: str, long_name: str) -> xr.Variable:
        values = found[name].transpose("pair", ...).values
        values = np.moveaxis(values.reshape(kinds, count, *values.shape[1:]), (0, 1), (1, -2))
        return quantity(dims, values[:, :, 0] if "along" in dims else values, long_name)

    shard = twins.drop_dims(["weight", "progress"]).assign_coords(metric=found["metric"])
    dims = "dropout twin metric seed progress"
    shard["twin_distance"] = by_twin("distance", dims, "distance from the main run")
    for name in (name for name in ("path_loss", "path_error") if name in found):
        shard[f"twin_{name}"] = by_twin(name, "dropout twin seed along", found[name].long_name)
        shard.coords["along"] = found["along"]
    shard.attrs = {key: value for key, value in twins.attrs.items() if key != LEFT_ON_DISK}
    return shard


class _Comparison:
    def __init__(
        self,
        data: xr.Dataset,
        architecture: Architecture,
        metrics: list[Metric],
        are_defaults: bool,
    ) -> None:
        learner = Learner.of(data, architecture)
        if are_defaults and not learner.criterion.has_classes:
            metrics = [metric for metric in metrics if not says(metric, "NEEDS_CLASSES")]
        self._maker = PairMaker(learner, any(says(metric, "ALIGNS") for metric in metrics))
        self._costly = [says(metric, "COSTLY") for metric in metrics]
        self._functions = [m.load() if isinstance(m, Code) else own_metric(m) for m in metrics]
        self.names = [m.file_name if isinstance(m, Code) else m.name for m in metrics]

    def measure(
        self, read: Reader, block: xr.Dataset, members: np.ndarray, paths: list[str]
    ) -> xr.Dataset:
        """Distances at every checkpoint, whole and by layer, and the named paths at the last."""
        dropouts, checkpoints = block.sizes["dropout"], block.sizes["progress"]
        with self._maker.naming_the_model():
            some = self._maker(np.zeros((1, block.sizes["weight"]), np.float32), members[:0])
            whole = np.full((dropouts, len(self.names), len(members), checkpoints), np.nan)
            by_layer = np.full((*whole.shape, some.layer_count), np.nan, np.float32)
            curves = np.full((2, dropouts, len(paths), len(members), PATH_POINTS), np.nan)
            for dropout, checkpoint, defined, pairs in self._each(read, whole.shape, members):
                key_moment = checkpoint in (0, checkpoints // 2, checkpoints - 1)
                for index, function in enumerate(self._functions):
                    if key_moment or not self._costly[index]:
                        at = dropout, index, defined, checkpoint
                        whole[at], by_layer[at] = function(pairs)
                for index, name in enumerate(paths if checkpoint == checkpoints - 1 else []):
                    curves[:, dropout, index][:, defined] = _PATHS[name](pairs)

        found = xr.Dataset(
            {
                "distance": quantity("dropout metric pair progress", whole, "distance"),
                "layer_distance": quantity(
                    "dropout metric pair progress layer", by_layer, "distance"
                ),
            },
            {
                "metric": quantity("metric", np.array(self.names, str), "metric"),
                "layer": quantity("layer", np.arange(some.layer_count) + 1, "layer"),
            },
        )
        if self._maker.aligns:
            name = "share of the weights that can be permuted"
            found["permutable_share"] = quantity("", some.permutable_share, name)
        if paths:
            dims = "dropout alignment pair along"
            found["path_loss"] = quantity(dims, curves[0], "held-out loss")
            if some.criterion.has_classes:
                found["path_error"] = quantity(dims, curves[1], "held-out error")
            found.coords["alignment"] = quantity("alignment", paths, "alignment")
            along = np.linspace(0, 1, PATH_POINTS)
            found.coords["along"] = quantity("along", along, "share of the way to the other")
        return found

    def controls(
        self, blocks: list[xr.Dataset], seeds: np.ndarray, members: np.ndarray
    ) -> xr.Dataset:
        stored = blocks[0]["weights"][0, 0]
        latest = (stored[at].values for at in reversed(range(len(stored))))
        trained = next((each for each in latest if self._maker.is_sound(each)), None)
        starts, relative = weights_at(blocks, 0, 0), self._functions[self.names.index("relative")]
        distances = np.full((len(ENSEMBLES), len(members)), np.nan)
        defined = self._maker.is_sound(starts)[members].all(1)
        if trained is not None and defined.any():
            used, among = np.unique(members[defined], return_inverse=True)
            with self._maker.naming_the_model():
                built = built_ensembles(self._maker, starts[used], trained, seeds[used], among)
                distances[:, defined] = [relative(pairs)[0] for pairs in built]
        return xr.Dataset(
            {"control_distance": quantity("ensemble pair", distances, "relative distance")},
            {"ensemble": quantity("ensemble", ENSEMBLES, "built ensemble")},
        )

    def _each(
        self, read: Reader, shape: tuple[int, ...], members: np.ndarray
    ) -> Iterator[tuple[int, int, np.ndarray, Pairs]]:
        """Each dropout and checkpoint, with which pairs are defined there, and those pairs."""
        dropouts, metrics, _, checkpoints = shape
        with progress("comparing", dropouts * checkpoints, "checkpoint") as bar:
            for dropout, checkpoint in np.ndindex(dropouts if metrics else 0, checkpoints):
                weights = read(dropout, checkpoint)
                if (defined := self._maker.is_sound(weights)[members].all(1)).any():
                    used, among = np.unique(members[defined], return_inverse=True)
                    weights = weights if len(used) == len(weights) else weights[used]
                    yield dropout, checkpoint, defined, self._maker(weights, among)
                bar.update()


def says(metric: Metric, flag: str) -> bool:
    """Whether the metric's file sets the flag."""
    return isinstance(metric, Code) and getattr(metric.home(), flag, False)
