"""The job that tests a block's descendants in fresh worlds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from leeway.compute import controller
from leeway.compute.controller import ACTION_NAMES, HIDDEN, LEAK, WEIGHTS
from leeway.compute.devices import Backend, computing_on
from leeway.compute.streams import Stream
from leeway.config.base import Hardware
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.engines.ticks import rehearsals
from leeway.evolution.measures.drift import drifting_leak
from leeway.evolution.settings import Habitat, Tests
from leeway.evolution.worlds.genomes import founder_genomes
from leeway.evolution.worlds.state import NEVER, Laws, founder_count, whole_blocks
from leeway.store.datasets import quantity
from leeway.store.origins import provenance

# How the descendants live in each test. All of them are barred from breeding.
CONDITIONS = {
    "memory wiped": {"remembers": 0},
    "plasticity on": {"learns": 1},
    "plasticity off": {"learns": 0},
    "plasticity yoked": {"learns": 1, "yoked": 1},
    "as evolved": {},
}
_PROBE_TICKS, _PROBE_ORGANISMS = 16, 16
_WARM_UP = 200
_REPLAY_READINGS = 100


def run_tests(
    block: xr.Dataset, *, habitat: Habitat, tests: Tests, hardware: Hardware
) -> xr.Dataset:
    seeds, extinct = block["seed"].values.tolist(), block["population"].values[:, -1] == 0
    with computing_on(hardware) as backend:
        founders = torch.tensor(block["founder_genome"].values, device=backend.device)
        # An extinct world's place in the batch is taken by founders, whose results are then erased.
        descendants, drift = (
            torch.tensor(block[name].fillna(block["founder_genome"]).values, device=backend.device)
            for name in ("genome", "drift_genome")
        )
        lab = _Laboratory(habitat, tests, seeds, backend)
        backend.vet(rehearsals(lab.sorts_of_laws(founders.shape[1]), backend.device))
        groups = {"founders": founders, "descendants": descendants, "drift": drift}

        intake = np.stack([lab.meals(genomes)[0] for genomes in groups.values()], 1)
        net = np.stack(
            [np.subtract(*lab.meals(descendants, **changes)) for changes in CONDITIONS.values()], 1
        )
        learned, inherited = lab.inheritance(descendants)
        replay_ticks, parted = lab.replay(descendants)
        means, variances = (
            np.stack(each, 1) for each in zip(*map(lab.responses, groups.values()), strict=True)
        )

    for values in intake[:, 1:], net, learned, inherited, parted, means[:, 1:], variances[:, 1:]:
        values[extinct] = np.nan
    leak = np.stack(
        [
            drifting_leak(g, lab.laws, seed)
            for g, seed in zip(block["generation"].values, seeds, strict=True)
        ],
        1,
    )
    rate = "energy/organism/tick"
    return xr.Dataset(
        {
            "intake": quantity("seed group", intake, "intake", rate),
            "net_intake": quantity("seed condition", net, "intake less poison", rate),
            "parent_learning": quantity("seed", learned, "largest change that a parent learned"),
            "inherited_learning": quantity(
                "seed", inherited, "largest change that this made in a child"
            ),
            "parted": quantity(
                "seed replay_tick", parted, "share of cells that differ from the twin's"
            ),
            "response": quantity(
                "seed group probe action", means, "mean output on the same senses"
            ),
            "response_variance": quantity(
                "seed group", variances, "variance of outputs within a world"
            ),
            "drift_leak": quantity("seed tick", leak[0], "mean leak without selection"),
            "drift_leak_low": quantity(
                "seed tick", leak[1], "10th percentile of the leak without selection"
            ),
            "drift_leak_high": quantity(
                "seed tick", leak[2], "90th percentile of the leak without selection"
            ),
        },
        {
            "seed": block["seed"],
            "tick": block["tick"],
            "group": quantity("group", list(groups), "group"),
            "condition": quantity("condition", list(CONDITIONS), "how descendants live"),
            "replay_tick": quantity("replay_tick", replay_ticks, "time since the nudge", "tick"),
            "action": quantity("action", ACTION_NAMES, "action"),
        },
        provenance(**backend.origin()),
    )


@dataclass(frozen=True)
class _Laboratory:
    """Tests on (world, organism, gene) genomes. Every group meets the same worlds."""

    habitat: Habitat
    tests: Tests
    seeds: list[int]
    backend: Backend

    @cached_property
    def laws(self) -> Laws:
        return Laws.of(self.habitat)

    def sorts_of_laws(self, count: int) -> list[Laws]:
        """Between them, every size of world and every change of law in the tests of a sample."""
        own = self.laws
        sorts = [
            own,
            own._replace(slots=whole_blocks(count), breeds=0, learns=1, yoked=1, remembers=0),
            own._replace(slots=whole_blocks(2 * count), breeds=2, learns=0),
        ]
        if all(laws.slots != whole_blocks(_PROBE_ORGANISMS) for laws in sorts):
            sorts.append(own._replace(slots=whole_blocks(_PROBE_ORGANISMS)))
        return sorts

    def meals(self, genomes: Tensor, **changes: int) -> tuple[np.ndarray, np.ndarray]:
        """Energy eaten and energy lost to poison, an organism and a tick. The dead eat nothing."""
        count = genomes.shape[1]
        worlds = self._fresh(genomes, "test", slots=whole_blocks(count), breeds=0, **changes)
        worlds.advance(self.tests.test_ticks)
        eaten, poisoned = (
            worlds[name].sum(1).cpu().numpy() / (count * self.tests.test_ticks)
            for name in ("eaten", "poisoned")
        )
        return eaten, poisoned

    def inheritance(self, genomes: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Parents live with and without learning, and then each has a child by the same draws."""
        count, runs = genomes.shape[1], []
        for learns in 1, 0:
            worlds = self._fresh(
                genomes, "test", slots=whole_blocks(2 * count), breeds=0, learns=learns
            )
            worlds.laws = worlds.laws._replace(lifespan=NEVER)
            worlds["energy"][worlds.alive] = NEVER
            worlds.advance(min(self.tests.test_ticks, 100))
            worlds.laws = worlds.laws._replace(breeds=2)
            worlds.advance(1)
            runs.append(worlds)
        gaps = [runs[0]["weights"] - runs[1]["weights"], runs[0]["genome"] - runs[1]["genome"]]
        in_children = torch.cat([gap[:, count : 2 * count] for gap in gaps], -1)
        learned, inherited = (
            gap.abs().amax((1, 2)).double().cpu().numpy()
            for gap in (gaps[0][:, :count], in_children)
        )
        return learned, inherited

    def replay(self, genomes: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Ticks, and the share of squares whose plant or crowd differs from the nudged twin's."""
        worlds = self._fresh(
            genomes[:, np.arange(founder_count(self.habitat)) % genomes.shape[1]], "replay"
        )
        worlds.advance(_WARM_UP)
        twin = worlds.copy()
        for weights, seed in zip(twin["weights"], self.seeds, strict=True):
            weights += self.tests.nudge * Stream(seed, "nudge", weights.device).normal(
                len(weights), WEIGHTS
            )
        ticks = np.unique(
            np.linspace(0, self.tests.replay_ticks, _REPLAY_READINGS + 1).round().astype(int)
        )
        shares = []
        for stretch in np.diff(ticks, prepend=0).tolist():
            worlds.advance(stretch)
            twin.advance(stretch)
            shares.append(
                ((worlds["plant"] != twin["plant"]) | (worlds["crowd"] != twin["crowd"])).sum(1)
            )
        return ticks, torch.stack(shares, 1).cpu().numpy() / self.habitat.size**2

    def responses(self, genomes: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """On the probe's senses: each world's mean (probe, action) outputs, and their variance."""
        means, variances = [], []
        for own in genomes.cpu():
            hidden, outputs = own.new_zeros(len(own), _PROBE_ORGANISMS, HIDDEN), []
            for senses in self._probe:
                hidden = controller.next_hidden(own, own[:, LEAK, None, None], senses, hidden)
                outputs.append(controller.outputs(own, hidden))
            answers = torch.cat(outputs, 1).numpy()
            means.append(answers.mean(0))
            variances.append(answers.var(0, ddof=1).mean(dtype=float))
        return np.stack(means), np.array(variances)

    @cached_property
    def _probe(self) -> list[Tensor]:
        """What a few founders sense in their first ticks in one world, the same for every seed."""
        laws = self.laws._replace(slots=whole_blocks(_PROBE_ORGANISMS))
        worlds = Worlds.stocked(
            founder_genomes(0, _PROBE_ORGANISMS)[None], laws, [0], "probe", self.backend
        )
        senses = []
        for _ in range(_PROBE_TICKS):
            worlds.advance(1)
            senses.append(worlds["senses"][0, :_PROBE_ORGANISMS].cpu().clone())
        return senses

    def _fresh(self, genomes: Tensor, purpose: str, **changes: int) -> Worlds:
        return Worlds.stocked(
            genomes, self.laws._replace(**changes), self.seeds, purpose, self.backend
        )
