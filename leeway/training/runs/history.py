"""Past states of training runs, within a budget of memory.

Where 30% of a run lies is known only when it ends, so any round may be asked for afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from leeway.store.packing import savable
from leeway.training.engines.problem import Runs

HISTORY_BYTES = 2**29


@savable
class History:
    """States at evenly spaced rounds, thinned by half whenever they outgrow their budget.

    Given the rounds that will be `wanted`, it keeps those and no others.
    """

    def __init__(self, start: Runs, wanted: Sequence[int] = ()) -> None:
        self._start, self._wanted = start, list(wanted)
        self._spacing = 1
        self._kept = {0: (np.arange(len(start)), start.state)}
        self._bytes = start.state.nbytes

    def note(self, now: int, runs: np.ndarray, state: Tensor) -> None:
        if now not in self._wanted if self._wanted else now % self._spacing:
            return
        self._kept[now] = runs, state.clone()
        self._bytes += state.nbytes
        if self._bytes > HISTORY_BYTES and len(self._kept) > 8 and not self._wanted:
            self._spacing *= 2
            self._kept = {at: kept for at, kept in self._kept.items() if at % self._spacing == 0}
            self._bytes = sum(state.nbytes for _, state in self._kept.values())

    def latest(self, rounds: np.ndarray) -> Runs:
        """Each run as last kept at or before its given round."""
        kept = np.array(list(self._kept))
        kept_at = kept[np.searchsorted(kept, rounds.clip(min=0), "right") - 1]
        state = torch.empty_like(self._start.state)
        for now in np.unique(kept_at):
            wanted, (runs, states) = np.flatnonzero(kept_at == now), self._kept[now]
            state[wanted] = states[np.searchsorted(runs, wanted)]
        return replace(self._start, state=state, rounds=torch.tensor(kept_at, device=state.device))
