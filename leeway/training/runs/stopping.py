"""When a run of training stops."""

import numpy as np

from leeway.store.packing import savable
from leeway.training.settings import Regimen


@savable
class StoppingRule:
    """Follows the losses of runs, and notes when and why each one stops."""

    def __init__(self, regimen: Regimen, count: int) -> None:
        self._min_change = regimen.min_change
        self._max_rounds, self._is_fixed = regimen.most_rounds, regimen.rounds is not None
        self._patience = self._max_rounds + 1 if self._is_fixed else regimen.patience
        self._best = np.full(count, np.inf)
        self._last_progress = np.zeros(count, int)
        self._losses: list[np.ndarray] = []
        self.running = np.ones(count, bool)
        self.converged = np.zeros(count, bool)
        self.rounds = np.zeros(count, int)

    @property
    def losses(self) -> np.ndarray:
        """(run, round), NaN once a run has stopped."""
        return np.stack(self._losses, 1)[:, : self.rounds.max()]

    def earliest_stop(self) -> int:
        """No run can converge before this round, so the device need not be waited for."""
        waited_out = self._last_progress[self.running].min() + self._patience
        return min(int(waited_out), self._max_rounds)

    def observe(self, runs: np.ndarray, losses: np.ndarray) -> None:
        """Take in the next round's losses of the given runs."""
        loss = np.full(len(self.running), np.nan, np.float32)
        loss[runs] = losses
        loss[~self.running] = np.nan
        self._losses.append(loss)
        now = len(self._losses)

        better = loss < self._best - self._min_change
        self._best[better], self._last_progress[better] = loss[better], now
        self.rounds[self.running] = now
        self.running &= np.isfinite(loss)
        self.converged |= self.running & (now - self._last_progress >= self._patience)
        if self._is_fixed and now == self._max_rounds:
            self.converged |= self.running
        self.running &= ~self.converged & (now < self._max_rounds)
