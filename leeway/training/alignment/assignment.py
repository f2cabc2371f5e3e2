"""Assignment problems, by shortest augmenting paths (Jonker and Volgenant 1987).

Matching spends most of its time here. Unlike SciPy's solver this one vectorises, takes many
problems in a call, and can start from the prices that a similar problem left.
"""

import numpy as np

from leeway.compute.kernels.cpu import inline, kernel


def assign(scores: np.ndarray, prices: np.ndarray | None = None) -> np.ndarray:
    """Each (..., row)'s column, for the largest total of square (..., row, column) scores.

    (problem, column) prices are updated in place. Any will do: they change only the time taken.
    """
    if not np.isfinite(scores).all():
        raise FloatingPointError("Weights that are not finite cannot be matched.")
    problems = np.ascontiguousarray(scores, float).reshape(-1, *scores.shape[-2:])
    columns = np.empty(problems.shape[:2], np.int64)
    _solve(problems, np.zeros(columns.shape) if prices is None else prices, columns)
    return columns.reshape(scores.shape[:-1])


@kernel
def _solve(scores: np.ndarray, all_prices: np.ndarray, all_columns: np.ndarray) -> None:
    size = scores.shape[1]
    owner, via = np.empty(size, np.int64), np.empty(size, np.int64)
    # The length of the shortest path to each column: so far if it is open, and for good if not.
    open_, closed = np.empty(size), np.empty(size)
    for problem in range(len(scores)):
        score, prices, columns = scores[problem], all_prices[problem], all_columns[problem]
        owner[:], columns[:] = -1, -1
        for newcomer in range(size):
            open_[:], closed[:] = np.inf, np.inf
            row, length, column = newcomer, 0.0, 0
            profit = _most(score[row], prices)
            while row >= 0:
                _extend(open_, closed, via, row, length + profit, score[row], prices)
                column = _nearest(open_.view(np.int64), owner)
                length = closed[column] = open_[column]
                open_[column], row = np.inf, owner[column]
                profit = score[row, column] - prices[column]
            for each in range(size):
                prices[each] += max(length - closed[each], 0.0)
            while column >= 0:  # each row on the path moves to the next column
                row = owner[column] = via[column]
                columns[row], column = column, columns[row]


@inline
def _most(score: np.ndarray, prices: np.ndarray) -> float:
    most = -np.inf
    for column in range(len(score)):
        most = max(most, score[column] - prices[column])
    return most


@inline
def _extend(
    open_: np.ndarray,
    closed: np.ndarray,
    via: np.ndarray,
    row: int,
    start: float,
    score: np.ndarray,
    prices: np.ndarray,
) -> None:
    for column in range(len(score)):
        length = abs(start - (score[column] - prices[column]))  # only rounding is below 0
        shorter = (length < open_[column]) & (closed[column] == np.inf)
        open_[column] = length if shorter else open_[column]
        via[column] = row if shorter else via[column]


@inline
def _nearest(lengths: np.ndarray, owner: np.ndarray) -> int:
    """The column of least length. In a tie it is one without an owner, which ends the search.

    Lengths come as their bits, which have the same order: only integers' minimum vectorises.
    """
    size, least = len(lengths), lengths[0]
    for column in range(size):
        least = min(least, lengths[column])
    first = 2 * size
    for column in range(size):
        rank = column if owner[column] < 0 else size + column
        first = min(first, rank if lengths[column] == least else 2 * size)
    return first if first < size else first - size
