"""Evolution's double pass: which colour copies of one population come to prefer."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from leeway.evolution.engines.batch import Worlds
from leeway.evolution.measures.laboratory import Laboratory, changed_copies, nudge, redraw_events
from leeway.evolution.measures.probe import green_preference
from leeway.evolution.settings import CLEAR_PREFERENCE, FORK_SIZE, Tests
from leeway.evolution.worlds.genomes import mirrored
from leeway.evolution.worlds.state import NEVER, Laws
from leeway.stats.double_pass import DIFFERENCES, DoublePass, count_passes

REASONS = [-1, 0, 1]
COPIES = ["first", *DIFFERENCES]  # the first is paired with each of the others


def at_fork(lab: Laboratory) -> Laboratory:
    return replace(lab, habitat=lab.habitat.model_copy(update={"size": FORK_SIZE}))


def preferences(lab: Laboratory, genomes: Tensor, probe: Tensor, tests: Tests) -> np.ndarray:
    """(seed, reason, pair, copy) preferences for green at the end. NaN where a copy died out.

    Each genome starts beside its mirror image, so the population starts with no preference, and
    with as much variety in its tastes as selection needs.
    """
    start = torch.stack([genomes, mirrored(genomes)], 2).flatten(1, 2)
    worlds = at_fork(lab).fresh(start, "fork", switch_ticks=NEVER)

    def branch(pair: int, difference: str, copy: Worlds) -> None:
        redraw_events(lab.seeds, f"fork {pair} {'anew' if difference == 'noise' else ''}", copy)
        if difference == "nudge":
            nudge(lab.seeds, f"fork {pair}", tests.nudge, copy)

    changes = [partial(branch, pair, each) for pair in range(tests.fork_pairs) for each in COPIES]
    found = []
    for reason in REASONS:
        worlds.laws = worlds.laws._replace(**_worths(lab.laws, reason))
        for batch, _ in changed_copies(worlds, changes):
            batch.advance(tests.fork_ticks)
            found += [
                green_preference(own.cpu()[alive], probe) if alive.any() else np.nan
                for own, alive in zip(batch["genome"], batch.alive.cpu(), strict=True)
            ]
    shape = len(REASONS), tests.fork_pairs, len(COPIES), len(lab.seeds)
    return np.moveaxis(np.reshape(found, shape), -1, 0)


def double_pass(preference: np.ndarray) -> DoublePass:
    """By seed and difference. A pair counts if both of its copies lived.

    A slight preference comes and goes within one copy, so its sign would fake a coin. Two copies
    disagree only if both preferences are clear; otherwise the stronger one speaks for both.
    """
    by_copy = np.moveaxis(preference, -1, 1).reshape(len(preference), len(COPIES), -1)
    first, second = by_copy[:, :1], by_copy[:, 1:]
    are_clear = np.minimum(abs(first), abs(second)) > CLEAR_PREFERENCE
    one, other = (np.where(are_clear, each, first + second) > 0 for each in (first, second))
    reason = np.repeat(REASONS, preference.shape[2])
    return count_passes(reason, one, other, ~np.isnan(first + second))


def _worths(laws: Laws, reason: int) -> dict[str, int]:
    """The world's own two worths, either way round. A tie shares out what is worth eating."""
    better, worse = laws.green_energy, laws.purple_energy
    shared = (better + max(worse, 0)) // 2
    green, purple = {-1: (worse, better), 0: (shared, shared), 1: (better, worse)}[reason]
    return {"green_energy": green, "purple_energy": purple}
