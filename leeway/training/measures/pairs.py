"""Pairs of networks of one shape: what a metric is given."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from torch import nn

from leeway.training.alignment.path import Path
from leeway.training.models.criterion import Criterion

Distance = tuple[np.ndarray, np.ndarray]  # (pair,) whole and (pair, layer) by layer
Matching = Literal["none", "incoming", "best"]  # how the second's units are put in order
PATH_POINTS = 9


class Pairs(ABC):
    """Networks, the pairs to compare, and the work that several metrics share."""

    members: np.ndarray  # (pair, 2)
    weights: np.ndarray  # (member, weight), all finite
    inputs: Any  # held-out rows, for metrics on behaviour
    criterion: Criterion

    @property
    @abstractmethod
    def layer_count(self) -> int: ...

    @property
    @abstractmethod
    def permutable_share(self) -> float:
        """Of the weights, those that matching can move."""

    @abstractmethod
    def module(self, member: int) -> nn.Module: ...

    @abstractmethod
    def balanced(self) -> Self:
        """The same functions, with ReLU units rescaled to the least norm."""

    @abstractmethod
    def shuffled(self, seeds: list[int]) -> Self:
        """The same functions, with each member's units in an order that its seed draws."""

    @abstractmethod
    def matrices(self) -> Iterator[tuple[int, np.ndarray]]:
        """The layer and the (member, weight) values of each matrix or kernel."""

    @abstractmethod
    def squared_norms(self) -> np.ndarray:
        """(member, layer)"""

    @abstractmethod
    def squared_gaps(self, matching: Matching) -> np.ndarray:
        """(pair, layer)"""

    @abstractmethod
    def activity_gaps(self) -> np.ndarray:
        """(pair, layer) root mean square differences, the last of the answers. NaN if unknown."""

    @abstractmethod
    def cka_gaps(self) -> np.ndarray:
        """(pair, hidden layer)"""

    @abstractmethod
    def guesses(self, member: int) -> np.ndarray:
        """Its classes for the held-out rows."""

    @abstractmethod
    def path(self, matching: Matching) -> Path:
        """(pair, point) losses and errors, on the straight path from the first to the second."""

    @cached_property
    def aligned_path(self) -> Path:
        return self.path("best")


def whole_only(pairs: Pairs, values: list[float] | np.ndarray) -> Distance:
    return np.array(values), np.full((len(values), pairs.layer_count), np.nan)


def euclidean(squares: np.ndarray) -> Distance:
    return np.sqrt(squares.sum(1)), np.sqrt(squares)
