"""The user's torch Datasets, whose items are (input, output) and may be augmented."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor
from torch.utils.data import Dataset, IterableDataset, Subset

from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.jobs.tryouts.running import blaming
from leeway.training.models.perceptron import sample_rows
from leeway.training.seeding import seeded
from leeway.training.settings import MAX_OWN_VALUES, MAX_ROWS
from leeway.training.targets.rows import fixed_shuffle, last_fifth

KEPT_ROWS = 4096  # of a Dataset that is read by batch, for the training loss and for batch norm
_AT_ONCE = 256


@dataclass(frozen=True)
class Items:
    dataset: Any
    call: Call

    def __len__(self) -> int:
        return len(self.dataset)

    def read(self, rows: Sequence[int] | np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
        with blaming([self.call]), seeded(seed):
            items = [self.dataset[int(row)] for row in rows]
            if not all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
                raise LeewayError(
                    f"Each item of the Dataset from {self.call} must be (input, output)."
                )
            inputs, outputs = map(_stacked, zip(*items, strict=True))
        return inputs, outputs

    def read_all(self, rows: np.ndarray) -> list[np.ndarray]:
        if len(rows) * self.read(rows[:1], 0)[0].size > MAX_OWN_VALUES:
            raise LeewayError(
                f"{len(rows)} rows of a Dataset from {self.call} must be held in memory, and exceed"
                f" {MAX_OWN_VALUES} values. Hold out a smaller Subset."
            )
        parts = [self.read(rows[at : at + _AT_ONCE], at) for at in range(0, len(rows), _AT_ONCE)]
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def outputs(self) -> np.ndarray:
        """Of every row, if each has one value. This reads all rows, and keeps little."""
        found = []
        for at in range(0, len(self), _AT_ONCE):
            _, outputs = self.read(range(at, min(at + _AT_ONCE, len(self))), at)
            found.append(
                outputs.ravel() if outputs.size == len(outputs) else np.zeros(len(outputs))
            )
        return np.concatenate(found)


def _stacked(values: tuple[Any, ...]) -> np.ndarray:
    is_torch = isinstance(values[0], Tensor)
    array = torch.stack(values).numpy(force=True) if is_torch else np.stack(values)
    return array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array


def datasets_in(returned: object, call: Call) -> list[Items]:
    """Those to train on and to hold out, or none if the function returned something else."""
    given: list[Any] = list(returned) if isinstance(returned, tuple | list) else [returned]
    if len(given) > 2 or not all(isinstance(each, Dataset) for each in given):
        return []
    for each in given:
        if isinstance(each, IterableDataset) or not 0 < len(each) <= MAX_ROWS:
            raise LeewayError(f"A Dataset from {call} must have 1 to {MAX_ROWS} rows, by index.")
    if len(given) == 1:
        held_out = last_fifth(fixed_shuffle(len(given[0])))
        given = [Subset(given[0], np.flatnonzero(held_out == it).tolist()) for it in (False, True)]
    return [Items(each, call) for each in given]


def as_arrays(training: Items, held_out: Items, by_batch: bool) -> list[np.ndarray]:
    """Inputs and outputs of both. Of training rows that are read `by_batch`, only a sample."""
    few = sample_rows(len(training), _AT_ONCE)
    first, again, other = (training.read(few, seed) for seed in (0, 0, 1))
    if _differ(first, again):
        raise LeewayError(
            f"The Dataset from {training.call} has randomness of its own, so no run would repeat."
            " Let it draw from the global generator of torch, numpy or random, which Leeway seeds."
        )
    if _differ(first, other) and not by_batch:
        raise LeewayError(
            f"The Dataset from {training.call} is augmented, and only your own `model` reads by"
            " batch. Set one, or return fixed rows."
        )
    rows = np.arange(len(training))
    if by_batch:
        values, firsts = np.unique(training.outputs(), return_index=True)
        of_each_class = firsts if len(values) <= KEPT_ROWS else firsts[:0]
        rows = np.union1d(fixed_shuffle(len(rows))[:KEPT_ROWS], of_each_class)
    return [*training.read_all(rows), *held_out.read_all(np.arange(len(held_out)))]


def _differ(first: tuple[np.ndarray, ...], second: tuple[np.ndarray, ...]) -> bool:
    return any(((a != b) & (a == a)).any() for a, b in zip(first, second, strict=True))


class BatchReader:
    """The training rows, a batch at a time, in the form that stored rows have."""

    def __init__(self, call: Call, data: xr.Dataset) -> None:
        with blaming([call]):
            self.items, _ = datasets_in(call.load()(), call)
        names = data["output"].values.tolist() if data.attrs["form"] == "classes" else []
        self._classes = {name: position for position, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self.items)

    def read(self, rows: list[int], seed: int) -> tuple[Tensor, Tensor]:
        inputs, outputs = (each.reshape(len(rows), -1) for each in self.items.read(rows, seed))
        if self._classes and outputs.shape[1] == 1:
            labels = outputs[:, 0].astype(int) if outputs.dtype.kind == "f" else outputs[:, 0]
            with blaming([self.items.call]):
                positions = np.array([self._classes[str(label)] for label in labels])
            outputs = positions[:, None] == np.arange(len(self._classes))
        return torch.tensor(inputs, dtype=torch.float32), torch.tensor(outputs, dtype=torch.float32)
