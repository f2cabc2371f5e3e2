"""Training runs to their own convergence, and recovering their weights at any round."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leeway.devices import Engine
from leeway.progress import progress
from leeway.streams import shuffles
from leeway.training import round_cpu, round_torch
from leeway.training.history import History
from leeway.training.stopping import StoppingRule
from leeway.training.state import Problem, Runs

if torch.backends.cuda.is_built():
    from leeway.training import round_gpu


@dataclass(frozen=True)
class Trainer:
    problem: Problem
    preferred: Engine

    @property
    def engine(self) -> Engine:
        too_large = self.preferred == "triton" and not round_gpu.fits(self.problem)
        return "torch" if too_large else self.preferred

    def converge(self, start: Runs) -> tuple[StoppingRule, History]:
        """Train until every run has stopped. Runs leave the batch as they do."""
        rule, history = StoppingRule(self.problem.protocol, len(start)), History(start)
        active, now = np.arange(len(start)), 0
        runs = start.select(active)
        with progress("training", None, "round") as bar:
            while len(runs):
                bar.set_postfix_str(f"{len(runs)} of {len(start)} runs going", refresh=False)
                losses = []
                for _ in range(rule.earliest_stop() - now):
                    now += 1
                    losses.append(self.advance(runs))
                    history.note(now, active, runs.state)
                    bar.update()
                for loss in torch.stack(losses).cpu().numpy():
                    rule.observe(active, loss)
                if not (going := rule.running[active]).all():
                    runs, active = runs.select(np.flatnonzero(going)), active[going]
        return rule, history

    def recall(self, history: History, rounds: np.ndarray) -> Runs:
        """Each run exactly as it was after its given round, replayed where it was not kept."""
        runs = history.latest(rounds)
        self.continue_to(runs, rounds)
        return runs

    def continue_to(self, runs: Runs, rounds: np.ndarray) -> None:
        """Train each run up to its given round, whatever its loss does."""
        left = rounds - runs.rounds.cpu().numpy()
        while (behind := np.flatnonzero(left > 0)).size:
            part, stretch = runs.select(behind), left[behind].min()
            for _ in range(stretch):
                self.advance(part)
            runs.state[behind], runs.rounds[behind] = part.state, part.rounds
            left[behind] -= stretch

    def advance(self, runs: Runs) -> Tensor:
        """Train for one round, and return its losses."""
        engine = self.engine
        kernel = round_gpu if engine == "triton" else round_cpu if engine == "numba" else round_torch
        order = shuffles(runs.order_keys, runs.rounds, len(self.problem.inputs))
        losses = kernel.train_round(self.problem, runs, order)
        runs.rounds.add_(1)
        return losses
