"""Whether a world runs the same way twice."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from leeway.evolution.measures.laboratory import (
    Change,
    Laboratory,
    changed_copies,
    nudge,
    redraw_events,
)
from leeway.evolution.settings import Tests

_READINGS = 100


def replay_ticks(tests: Tests) -> np.ndarray:
    return np.unique(np.linspace(0, tests.replay_ticks, _READINGS + 1).round().astype(int))


def replay(lab: Laboratory, genomes: Tensor, tests: Tests) -> np.ndarray:
    """(twin, seed, tick) shares of squares whose plant or crowd differs from a world's own.

    One twin is nudged, one is left alone, and one has other random events.
    """
    worlds = lab.fresh(genomes, "replay")
    worlds.advance(tests.replay_ticks // 10)
    changes: Sequence[Change] = [
        lambda _: None,
        partial(nudge, lab.seeds, "replay", tests.nudge),
        lambda _: None,
        partial(redraw_events, lab.seeds, "replay anew"),
    ]
    histories: list[Tensor] = []
    for batch, copies in changed_copies(worlds, changes):
        maps = []
        for stretch in np.diff(replay_ticks(tests), prepend=0).tolist():
            batch.advance(stretch)
            maps.append(batch["plant"].add(batch["crowd"], alpha=4).short())
        histories += torch.stack(maps, 1).cpu().chunk(copies)
    own, *twins = histories
    return np.stack([(own != twin).numpy().mean(-1) for twin in twins])
