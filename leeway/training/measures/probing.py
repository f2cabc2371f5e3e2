"""The double pass in training: what copies of a run are taught, and what each then chooses.

A few held-out rows are the probes, and each output of each is a trial. Arrays of answers are
(..., probe, output), with the probabilities of classes.
"""

from dataclasses import dataclass

import numpy as np

from leeway.training.targets.rows import fixed_shuffle

REASONS = 3  # against, a tie, and for


def probe_rows(held_out: int, wanted: int) -> np.ndarray:
    """As many for each reason, and the same for every seed."""
    return fixed_shuffle(held_out)[: min(wanted, held_out) // REASONS * REASONS]


def reasons(seeds: list[int], probes: int) -> np.ndarray:
    """(seed, probe): -1, 0 or 1. The thirds rotate with the seed."""
    turns = np.array([seed % REASONS for seed in seeds])
    return (np.arange(probes) + turns[:, None]) % REASONS - 1


def repeats_for(strength: float, rows: int, taught: int) -> int:
    """How often each taught row is repeated, so that together they are that share of all rows."""
    return round(strength / (1 - strength) * rows / taught) if taught else 0


@dataclass(frozen=True)
class HigherOrLower:
    """For amounts: does a copy answer above the main run?"""

    main: np.ndarray
    spread: np.ndarray  # of each output, in the training rows

    def labels(self, reason: np.ndarray) -> np.ndarray:
        return self.main + reason[..., None] * self.spread

    def chose_plus(self, answers: np.ndarray) -> np.ndarray:
        return answers > self.main


@dataclass(frozen=True)
class FirstOrSecond:
    """For classes: does a copy put the main run's first guess above its second?"""

    main: np.ndarray
    positions: int | None = None  # of a sequence, whose labels are classes and not one-hot rows

    def labels(self, reason: np.ndarray) -> np.ndarray:
        first, second = self._guesses()
        taught = np.where(reason[..., None] > 0, first[..., 0], second[..., 0])
        return taught if self.positions else taught == np.arange(self.main.shape[-1])

    def chose_plus(self, answers: np.ndarray) -> np.ndarray:
        answers = self._by_position(answers)
        first, second = (np.take_along_axis(answers, each, -1) for each in self._guesses())
        return (first > second)[..., 0]

    def _guesses(self) -> tuple[np.ndarray, np.ndarray]:
        ranked = np.argsort(-self._by_position(self.main), kind="stable")
        return ranked[..., :1], ranked[..., 1:2]

    def _by_position(self, answers: np.ndarray) -> np.ndarray:
        return answers.reshape(*answers.shape[:-1], self.positions or 1, -1)
