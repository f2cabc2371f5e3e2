"""The job that tests a block's descendants, and the controls that go with each test."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute.controller import ACTION_NAMES
from leeway.compute.devices import computing_on
from leeway.config.base import Hardware
from leeway.evolution.engines.ticks import rehearsals
from leeway.evolution.measures import fork
from leeway.evolution.measures.contest import Rivals, contests, unable_to_learn
from leeway.evolution.measures.drift import drifting_leak
from leeway.evolution.measures.inheritance import inheritance, nursery_laws
from leeway.evolution.measures.laboratory import Laboratory
from leeway.evolution.measures.probe import record_probe, responses
from leeway.evolution.measures.replay import replay, replay_ticks
from leeway.evolution.settings import Habitat, Tests
from leeway.evolution.worlds import yardsticks
from leeway.evolution.worlds.state import BLIND, FORGETFUL, YOKED, Laws
from leeway.stats.double_pass import DIFFERENCES
from leeway.store.datasets import merge, quantity
from leeway.store.origins import provenance

_SAMPLES = {
    "founders": "founder_genome",
    "descendants": "genome",
    "drift": "drift_genome",
    "evolved without memory": "memoryless_genome",
}
_INTAKE = "energy/organism/tick"
_LONGEST_LESSON = 100


def run_tests(
    block: xr.Dataset,
    *,
    habitat: Habitat,
    built_in: Mapping[str, Habitat],
    tests: Tests,
    hardware: Hardware,
) -> xr.Dataset:
    """The `built_in` worlds are those in which the built genomes' abilities are known to pay."""
    with computing_on(hardware) as backend:
        lab = Laboratory(habitat, block["seed"].values.tolist(), backend)
        backend.vet(rehearsals(sorts_of_laws(lab, built_in), backend.device))
        # An extinct world's place in the batch is taken by founders, whose results are then erased.
        samples = {
            group: torch.tensor(
                block[name].fillna(block["founder_genome"]).values, device=backend.device
            )
            for group, name in _SAMPLES.items()
        }
        probe, descendants = record_probe(lab), samples["descendants"]
        exists = xr.concat([block[name][:, 0, 0].notnull() for name in _SAMPLES.values()], "group")
        exists = exists.drop_vars("gene").assign_coords(group=list(_SAMPLES))
        survived = exists.sel(group="descendants", drop=True)
        competed = _contests(lab, samples, tests)
        answered = _responses(samples, probe)
        forked = _fork(lab, descendants, probe, tests) if tests.fork_pairs else xr.Dataset()
        results = merge(
            competed.where(survived & exists.reindex(group=competed["group"], fill_value=True)),
            answered.where(exists.rename(group="stock").sel(stock=answered["stock"])),
            merge(_inheritance(lab, descendants, tests), _replay(lab, descendants, tests), forked)
            .assign_coords(seed=block["seed"])
            .where(survived),
            _controls(lab, built_in, tests),
            _drifting_leak(block, lab.laws),
        )
    return results.assign_attrs(provenance(**backend.origin()))


def sorts_of_laws(lab: Laboratory, built_in: Mapping[str, Habitat]) -> list[Laws]:
    """Between them, every size of world and every way of breeding in the tests."""
    nursery = nursery_laws(lab.laws)._replace(lifespan=lab.laws.lifespan, breeds=2)
    sorts = [*map(Laws.of, built_in.values()), fork.at_fork(lab).laws, lab.laws, nursery]
    return list({(laws.bits, laws.slots, laws.breeds): laws for laws in sorts}.values())


def _contests(lab: Laboratory, samples: dict[str, Tensor], tests: Tests) -> xr.Dataset:
    descendants = samples["descendants"]
    groups = {
        "descendants": Rivals(descendants),
        "founders": Rivals(samples["founders"]),
        "drift": Rivals(samples["drift"]),
        "reflex": Rivals(yardsticks.reflex().to(descendants).expand_as(descendants)),
        "evolved without memory": Rivals(samples["evolved without memory"], FORGETFUL),
    } | _twins(descendants)
    outcome = contests(lab, descendants, list(groups.values()), tests.test_ticks)
    return xr.Dataset(
        {
            "descendant_share": quantity(
                "seed group", outcome.host_share, "descendants' share of the world at the end"
            ),
            "intake": quantity("seed group", outcome.rival_intake, "intake less poison", _INTAKE),
            "descendant_intake": quantity(
                "seed group", outcome.host_intake, "descendants' intake less poison", _INTAKE
            ),
        },
        {"group": quantity("group", list(groups), "group that competes with the descendants")},
    )


def _twins(genomes: Tensor) -> dict[str, Rivals]:
    return {
        "senses cut": Rivals(genomes, BLIND, are_twins=True),
        "memory held": Rivals(genomes, FORGETFUL, are_twins=True),
        "plasticity off": Rivals(unable_to_learn(genomes)),
        "plasticity yoked": Rivals(genomes, YOKED),
    }


def _controls(lab: Laboratory, built_in: Mapping[str, Habitat], tests: Tests) -> xr.Dataset:
    reflex, seer, rememberer, learner = (
        build().to(lab.backend.device).expand(len(lab.seeds), 1, -1)
        for build in (yardsticks.reflex, yardsticks.seer, yardsticks.rememberer, yardsticks.learner)
    )
    shares = {}
    for world, name, hosts, groups in (
        ("seasons", "seer", seer, ["reflex", "senses cut"]),
        ("nights", "rememberer", rememberer, ["seer"]),
        ("switching", "learner", learner, ["plasticity off", "plasticity yoked"]),
    ):
        known = _twins(hosts) | {"reflex": Rivals(reflex), "seer": Rivals(seer, FORGETFUL)}
        rivals, own = [known[group] for group in groups], replace(lab, habitat=built_in[world])
        outcome = contests(own, hosts, rivals, tests.test_ticks)
        for group, share in zip(groups, outcome.host_share.T, strict=True):
            shares[f"{name} against {group}"] = share
    return xr.Dataset(
        {
            "control_share": quantity(
                "seed control", np.column_stack([*shares.values()]), "the abler genome's share"
            )
        },
        {"control": quantity("control", list(shares), "contest between built genomes")},
    )


def _inheritance(lab: Laboratory, genomes: Tensor, tests: Tests) -> xr.Dataset:
    meanings = {
        "parent_learning": "largest change that a parent learned",
        "inherited_learning": "largest change that this made in a child",
        "inherited_null": "the same, if the parent learned nothing",
        "inherited_positive": "the same, if what it learned is written into its genome",
    }
    return _named(
        "seed", inheritance(lab, genomes, min(tests.test_ticks, _LONGEST_LESSON)), meanings
    )


def _replay(lab: Laboratory, genomes: Tensor, tests: Tests) -> xr.Dataset:
    meanings = {
        "parted": "share of squares that differ from a nudged twin's",
        "parted_null": "share of squares that differ from an untouched twin's",
        "parted_positive": "share of squares that differ from a twin's with other random events",
    }
    ticks = quantity("replay_tick", replay_ticks(tests), "time since the nudge", "tick")
    parted = _named("seed replay_tick", replay(lab, genomes, tests), meanings)
    return parted.assign_coords(replay_tick=ticks)


def _responses(samples: dict[str, Tensor], probe: Tensor) -> xr.Dataset:
    stocks = ["founders", "descendants", "drift"]
    means, variances = zip(*(responses(samples[each], probe) for each in stocks), strict=True)
    return xr.Dataset(
        {
            "response": quantity(
                "seed stock probe action", np.stack(means, 1), "mean output on the same senses"
            ),
            "response_variance": quantity(
                "seed stock", np.stack(variances, 1), "variance of outputs within a world"
            ),
        },
        {
            "stock": quantity("stock", stocks, "whose genomes"),
            "action": quantity("action", ACTION_NAMES, "action"),
        },
    )


def _fork(lab: Laboratory, genomes: Tensor, probe: Tensor, tests: Tests) -> xr.Dataset:
    found = fork.preferences(lab, genomes, probe, tests)
    preference = quantity("seed reason fork copy", found, "preference for green at the end")
    return xr.Dataset(
        fork.double_pass(found).variables("seed difference") | {"preference": preference},
        {
            "difference": quantity("difference", DIFFERENCES, "what sets the copies apart"),
            "reason": quantity("reason", fork.REASONS, "sign of green's worth less purple's"),
            "copy": quantity("copy", fork.COPIES, "copy"),
        },
    )


def _drifting_leak(block: xr.Dataset, laws: Laws) -> xr.Dataset:
    meanings = {
        "drift_leak": "mean leak without selection",
        "drift_leak_low": "10th percentile of the leak without selection",
        "drift_leak_high": "90th percentile of the leak without selection",
    }
    each = zip(block["generation"].values, block["seed"].values.tolist(), strict=True)
    leaks = np.stack([drifting_leak(generations, laws, seed) for generations, seed in each], 1)
    return _named("seed tick", leaks, meanings).assign_coords(tick=block["tick"])


def _named(dims: str, arrays: np.ndarray, meanings: dict[str, str]) -> xr.Dataset:
    named = zip(meanings.items(), arrays, strict=True)
    return xr.Dataset({name: quantity(dims, values, text) for (name, text), values in named})
