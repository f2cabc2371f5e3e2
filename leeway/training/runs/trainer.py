"""Training runs to their own convergence, and recovering their weights at any round."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leeway.compute.devices import Backend
from leeway.compute.dispatch import Engine
from leeway.compute.progress import progress
from leeway.compute.streams import shuffles
from leeway.store.saves import Saves
from leeway.training.engines.eager import EagerProblem
from leeway.training.engines.problem import Problem, Runs
from leeway.training.engines.round import ROUND, fits_triton, rehearsals
from leeway.training.runs.history import History
from leeway.training.runs.stopping import StoppingRule


class Changes(NamedTuple):
    """For each run: a round, and after it what its weights gain and which shuffles it takes."""

    rounds: np.ndarray
    added: Tensor
    order_keys: Tensor


@dataclass(frozen=True)
class Trainer:
    problem: Problem | EagerProblem
    backend: Backend

    def __post_init__(self) -> None:
        if isinstance(self.problem, EagerProblem):
            self.backend.use_torch()
            return
        if self.backend.engine == "triton" and not fits_triton(self.problem):
            self.backend.use_torch()
        self.backend.vet(rehearsals(self.problem))

    @property
    def engine(self) -> Engine:
        return self.backend.engine

    def converge(
        self, start: Runs, saves: Saves, wanted: list[int]
    ) -> tuple[StoppingRule, History]:
        """Train until every run has stopped. Runs leave the batch as they do.

        If it is known which rounds will be `wanted`, the history keeps only those.
        """
        rule, history = StoppingRule(self.problem.regimen, len(start)), History(start, wanted)
        active, now = np.arange(len(start)), 0
        fresh = rule, history, start.select(active), active, now
        rule, history, runs, active, now = saves.restore(self.backend) or fresh
        with progress("training", None, "round") as bar:
            while len(runs):
                bar.set_postfix_str(f"{len(runs)} of {len(start)} runs going", refresh=False)
                losses = []
                for _ in range(min(rule.earliest_stop() - now, self.problem.rounds_unwatched)):
                    now += 1
                    losses.append(self.advance(runs))
                    history.note(now, active, runs.state)
                    bar.update()
                for loss in torch.stack(losses).cpu().numpy():
                    rule.observe(active, loss)
                if not (going := rule.running[active]).all():
                    runs, active = runs.select(np.flatnonzero(going)), active[going]
                if saves.is_due():
                    saves.save(self.backend, now, (rule, history, runs, active, now))
        return rule, history

    def follow(
        self,
        runs: Runs,
        rounds: np.ndarray,
        saves: Saves,
        changes: Changes | None = None,
    ) -> Tensor:
        """(run, k, weight) weights at (run, k) rounds, whatever the loss does. Round -1 is NaN."""
        done = runs.rounds.cpu().numpy().copy()
        ahead = rounds - done[:, None]
        weights = runs.state.new_full((*rounds.shape, runs.state.shape[-1]), torch.nan)
        active, longest = np.arange(len(runs)), ahead.max(1)
        runs, active, weights, first = saves.restore(self.backend) or (runs, active, weights, 0)
        with progress("following", max(0, longest.max() - first), "round") as bar:
            for elapsed in range(first, longest.max() + 1):
                if saves.is_due():
                    saves.save(self.backend, elapsed, (runs, active, weights, elapsed))
                if changes and (now := (changes.rounds - done)[active] == elapsed).any():
                    due = np.flatnonzero(now)
                    runs.weights[due] += changes.added[active[due]]
                    runs.order_keys[due] = changes.order_keys[active[due]]
                due, column = np.nonzero(ahead[active] == elapsed)
                if due.size:
                    weights[active[due], column] = runs.weights[due]
                if (going := np.flatnonzero(longest[active] > elapsed)).size < len(active):
                    runs, active = runs.select(going), active[going]
                if len(runs):
                    self.advance(runs)
                    bar.update()
        return weights

    def losses(self, weights: Tensor, inputs: Tensor, targets: Tensor) -> Tensor:
        """The loss of each of (member, weight) networks on these rows, with dropout off."""
        if isinstance(self.problem, EagerProblem):
            loss = self.problem.learner.loss
            return torch.tensor([loss(each.cpu(), inputs, targets) for each in weights])
        inputs, targets = inputs.to(weights.device), targets.to(weights.device)
        problem = self.problem.measuring(inputs, targets)
        order = torch.arange(len(inputs), dtype=torch.int32, device=inputs.device)
        parts = weights.split(self._at_once(max(len(order), weights.shape[-1]), on_a_gpu=2**24))
        losses = [self._round(problem, Runs.of(part), order.repeat(len(part), 1)) for part in parts]
        return torch.cat(losses)

    def advance(self, runs: Runs) -> Tensor:
        """Train for one round, and return its losses."""
        losses = []
        for part in runs.split(self._at_once(self.problem.row_count, on_a_gpu=2**40)):
            order = shuffles(part.order_keys, part.rounds, self.problem.row_count)
            if part.rows.shape[1]:
                order = part.rows.gather(1, order)
            losses.append(self._round(self.problem, part, order))
        runs.rounds.add_(1)
        return torch.cat(losses) if losses[1:] else losses[0]

    def _at_once(self, numbers_a_run: int, on_a_gpu: int) -> int:
        """Runs to take together. A CPU's should stay in its cache, and a GPU needs few launches."""
        room = on_a_gpu if self.backend.device.type == "cuda" else 2**20
        return max(16, 2 * torch.get_num_threads(), room // max(1, numbers_a_run))

    def _round(self, problem: Problem | EagerProblem, runs: Runs, order: Tensor) -> Tensor:
        if isinstance(problem, EagerProblem):
            return problem.train_round(runs, order)
        return ROUND.on(self.engine)(problem, runs, order)
