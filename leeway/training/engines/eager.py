"""A round of training for any module, loss and optimizer.

Runs take turns in one module, so a run's bits never depend on which others share its job.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from leeway.compute.streams import normal
from leeway.errors import LeewayError
from leeway.jobs.tryouts.running import blaming
from leeway.training.datasets import BatchReader
from leeway.training.engines.optimizer import FlatOptimizer
from leeway.training.engines.problem import Runs, Task
from leeway.training.engines.replay import Example, Replay, replay_of
from leeway.training.engines.schedules import rate_factors
from leeway.training.models.flat import FlatModule
from leeway.training.models.learner import Learner, Network
from leeway.training.models.modules import as_module
from leeway.training.models.perceptron import Perceptron
from leeway.training.seeding import generators_kept, seed_for, seed_generators
from leeway.training.settings import LARGE_MODEL

REPLAYED_FROM = 5000  # steps of a run, which about repay the recording


@dataclass(frozen=True, kw_only=True)
class EagerProblem(Task[Network]):
    learner: Learner
    dataset: BatchReader | None = None  # its rows come before those of `inputs`
    rounds_unwatched = 1  # a round may take minutes, and its end is a chance to save

    def starts(self, seeds: list[int], purpose: str) -> Tensor:
        if isinstance(self.network, Perceptron):
            return super().starts(seeds, purpose)
        return self.network.starts(seeds, purpose)

    def nudges(self, seeds: list[int]) -> Tensor:
        if isinstance(self.network, Perceptron):
            return super().nudges(seeds)
        keys = self.keys(seeds, "nudge").cpu()
        draws = normal(keys, torch.zeros(len(keys), dtype=torch.int64), self.network.size)
        return (draws * self._flat.matrices()).to(self.inputs.device)

    @property
    def slots(self) -> int:
        return 1 + -(-self._optimizer.size // self.network.size)

    @property
    def table_rows(self) -> int:
        return len(self.inputs) + len(self.dataset or ())

    @property
    def steps(self) -> int:
        return len(self._batch_sizes)

    def train_round(self, runs: Runs, order: Tensor) -> Tensor:
        """Update `runs.state` by one pass over the (run, row) order. Returns the mean losses."""
        rates = {float(np.float32(rate)): rate for rate in self.regimen.dropout}
        places = (each.tolist() for each in (runs.rounds, runs.order_keys, runs.mask_keys))
        losses = []
        with _repeatably(), generators_kept():
            for state, rows, rate, done, order_key, mask_key in zip(
                runs.state, order, runs.dropout.tolist(), *places, strict=True
            ):
                self._flat.set_dropout(rates[rate])
                train = partial(self._train, state, rows, done, order_key, mask_key)
                if replay := self._replay(rate):
                    with suppress(Exception):  # the module's own Python may recover from it
                        losses.append(train(replay))
                        continue
                losses.append(train(replay=None))
        return torch.stack(losses)

    def _train(
        self,
        state: Tensor,
        rows: Tensor,
        done: int,
        order_key: list[int],
        mask_key: list[int],
        replay: Replay | None,
    ) -> Tensor:
        """The state changes only once the round is over."""
        seed_generators(seed_for(mask_key, done), self.inputs.is_cuda)
        self._flat.load(state[0])
        self._flat.module.train()
        passes = replay if replay and replay.is_current else self._passes
        optimizer = self._optimizer.restored(state[1:].view(-1))
        step, full, losses = self._optimizer.stepping(optimizer), self.batch_size, []
        steps = done * self.steps + np.arange(self.steps)
        rates = self.regimen.learning_rate * self._factors.take(steps, mode="clip")
        batches = self._batches(rows, order_key, done)
        with blaming(self.learner.calls), torch.enable_grad():
            for rate, size, batch in zip(rates.tolist(), self._batch_sizes, batches, strict=True):
                losses.append((passes if size == full else self._passes)(*batch))
                step(rate)
        state[0] = self._flat.vector()
        self._optimizer.store(optimizer, state[1:].view(-1))
        return torch.stack(losses).mean().float()

    def _passes(self, inputs: Tensor, targets: Tensor) -> Tensor:
        loss = self.learner.criterion.loss(self._flat(inputs), targets)
        self._require_number(loss)
        for parameter in self._optimizer.parameters:
            parameter.grad = None
        loss.backward()
        return loss.detach()

    def _replay(self, rate: float) -> Replay | None:
        """It is made from the same weights and rows in every job, whichever runs are there."""
        if rate not in self._replays:
            self._replays[rate] = self._record() if self._is_worth_recording else None
        return self._replays[rate]

    def _record(self) -> Replay | None:
        flat, criterion = self._flat, self.learner.criterion
        rows = torch.arange(2 * self.batch_size).view(2, -1) % self.table_rows
        recorded, checked = (
            Example(weights, *(each[order] for each in self._table))
            for weights, order in zip(self.starts([0, 1], "init"), rows, strict=True)
        )
        return replay_of(
            flat, lambda x, y: criterion.loss(flat(x), y), self._passes, recorded, checked
        )

    @property
    def _is_worth_recording(self) -> bool:
        regimen = self.regimen
        least_rounds = regimen.rounds or min(regimen.patience, regimen.max_rounds)
        is_small = self.network.size <= LARGE_MODEL and not self.inputs.is_cuda
        return is_small and self.dataset is None and least_rounds * self.steps >= REPLAYED_FROM

    @cached_property
    def _replays(self) -> dict[float, Replay | None]:
        return {}

    def _batches(self, rows: Tensor, key: list[int], done: int) -> Iterator[tuple[Tensor, Tensor]]:
        if self.dataset is None:
            inputs, targets = self._table
            for batch in rows.split(self._batch_sizes):
                yield inputs.index_select(0, batch), targets.index_select(0, batch)
            return
        for step, batch in enumerate(rows.cpu().split(self._batch_sizes)):
            theirs = batch < len(self.dataset)
            taught = batch[~theirs] - len(self.dataset)
            inputs, targets = self.inputs[taught], self.targets[taught]
            if theirs.any():
                x, y = self.dataset.read(batch[theirs].tolist(), seed_for(key, done, step))
                inputs = torch.cat([x.to(inputs.device), inputs])
                targets = torch.cat([y.to(inputs.device), targets])
            yield self.learner.fed(inputs), self.learner.wanted(targets)

    def _require_number(self, loss: object) -> None:
        if not isinstance(loss, Tensor) or loss.numel() != 1 or not loss.requires_grad:
            raise LeewayError(
                f"With {' and '.join(map(str, self.learner.calls))}, the loss is not one number"
                " that depends on the weights. A loss returns the batch's mean, as a tensor."
            )

    @cached_property
    def _table(self) -> tuple[Tensor, Tensor]:
        return self.learner.fed(self.inputs), self.learner.wanted(self.targets)

    @cached_property
    def _batch_sizes(self) -> list[int]:
        """A last row joins the batch before it, since batch norm cannot learn from one."""
        full, left = divmod(self.row_count, self.batch_size)
        sizes = [self.batch_size] * full
        return [*sizes, left] if left > 1 else [*sizes[:-1], self.batch_size + left]

    @cached_property
    def _factors(self) -> np.ndarray:
        return rate_factors(self.regimen.schedule, self.regimen.most_rounds * self.steps)

    @cached_property
    def _flat(self) -> FlatModule:
        if isinstance(self.network, Perceptron):
            return _as_flat(self.network, self.inputs.device)
        return self.network.flat

    @cached_property
    def _optimizer(self) -> FlatOptimizer:
        return FlatOptimizer(self._flat.module, self.regimen)


def _as_flat(network: Perceptron, device: torch.device) -> FlatModule:
    steps: list[nn.Module] = []
    for step in as_module(network, network.wiring().numpy()).to(device):
        steps += [step] if isinstance(step, nn.Linear) else [step, nn.Dropout(0)]
        if network.mesh and isinstance(step, nn.Linear):
            step.weight.register_hook(step.weight.detach().clone().mul)
    return FlatModule(nn.Sequential(*steps))


@contextmanager
def _repeatably() -> Iterator[None]:
    """Have torch use deterministic operations, and name any that it has no such form of.

    cuDNN is held to float32 accuracy. Subnormal numbers, which are slow, become 0.
    """
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    cudnn = torch.backends.cudnn
    wanted = [
        (cudnn, "enabled", True),
        (cudnn, "benchmark", False),
        (cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (cudnn.rnn, "fp32_precision", "ieee"),
        (torch.utils.deterministic, "fill_uninitialized_memory", False),
    ]
    before = [(place, name, getattr(place, name)) for place, name, _ in wanted]
    mode = torch.get_deterministic_debug_mode()
    for place, name, value in wanted:
        setattr(place, name, value)
    torch.set_deterministic_debug_mode("error")
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_deterministic_debug_mode(mode)
        for place, name, value in before:
            setattr(place, name, value)
