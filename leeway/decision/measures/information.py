"""Mutual information between discrete variables, and its permutation test."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from leeway.errors import LeewayError
from leeway.readers.arrays import as_array, is_missing


def mutual_information(a: ArrayLike, b: ArrayLike) -> float:
    """Bits shared by two lists of labels, less the bias of a finite sample.

    Without bias, independent variables give values on both sides of 0.
    """
    try:
        a, b = as_array(a), as_array(b)
    except ValueError as error:
        raise LeewayError(f"a and b must be two lists of labels: {error}") from error
    if a.ndim != 1 or a.shape != b.shape or not a.size:
        raise LeewayError("a and b must be two lists of labels, of the same length and not empty.")
    if is_missing(a).any() or is_missing(b).any():
        raise LeewayError("a or b has missing values; leave those samples out.")
    (row, rows), (column, columns) = pd.factorize(a), pd.factorize(b)
    if len(rows) * len(columns) > max(4, len(a)):
        raise LeewayError(
            f"{len(rows)} by {len(columns)} labels are too many for {len(a)} samples; "
            "put the values into fewer bins."
        )
    table = np.zeros((len(rows), len(columns)))
    np.add.at(table, (row, column), 1)
    return float(table_information(table))


def table_information(counts: np.ndarray) -> np.ndarray:
    """Bits in (..., row, column) tables, less the first-order bias (Treves and Panzeri 1995)."""
    rows, columns, total = counts.sum(-1), counts.sum(-2), counts.sum((-2, -1))
    nats = (
        xlogy(counts, counts).sum((-2, -1))
        - xlogy(rows, rows).sum(-1)
        - xlogy(columns, columns).sum(-1)
        + xlogy(total, total)
    )
    bias = ((rows > 0).sum(-1) - 1) * ((columns > 0).sum(-1) - 1) / 2
    return (nats - bias) / (total * np.log(2))


def permutation_p(tables: np.ndarray, permutations: int, rng: np.random.Generator) -> float:
    """The chance of this much information, summed over (seed, 2, 2) tables, with labels shuffled.

    Shuffling keeps a table's margins and makes its first entry hypergeometric, so that is drawn.
    """
    shuffled = np.zeros(permutations)
    for table in tables:
        first = np.arange(
            table[0, 0] - table.diagonal().min(),
            table[0, 0] + np.fliplr(table).diagonal().min() + 1,
        )
        possible = table + (first - table[0, 0])[:, None, None] * np.array([[1, -1], [-1, 1]])
        log_chance = -gammaln(possible + 1).sum((1, 2))
        chance = np.exp(log_chance - log_chance.max())
        drawn = rng.multinomial(permutations, chance / chance.sum())
        shuffled += rng.permutation(np.repeat(table_information(possible), drawn))
    as_large = np.count_nonzero(shuffled >= table_information(tables).sum() - 1e-12)
    return (1 + as_large) / (1 + permutations)


def choice_tables(right: np.ndarray, trials: np.ndarray, coherences: np.ndarray) -> np.ndarray:
    """(..., side, choice) tables, from (..., coherence, side) counts at coherences above 0."""
    right, trials = right[..., coherences > 0, :].sum(-2), trials[coherences > 0].sum(0)
    wrong = trials - right
    return np.stack([right[..., 0], wrong[..., 0], wrong[..., 1], right[..., 1]], -1).reshape(
        *right.shape, 2
    )
