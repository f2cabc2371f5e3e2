"""A target from the arrays that the user's function returns."""

from typing import Any, Literal

import numpy as np

from leeway.config.base import UserFunction
from leeway.errors import LeewayError
from leeway.readers.arrays import as_array, is_missing
from leeway.training.settings import MAX_COLUMNS, MAX_ROWS, MAX_VALUES, Loss
from leeway.training.targets.kind import Source
from leeway.training.targets.rows import Rows, fixed_shuffle, last_fifth

_ROLES = ("inputs", "outputs", "held-out inputs", "held-out outputs")


class Function(Source):
    kind: Literal["function"]
    call: UserFunction
    """`file.py:function`, which returns inputs and outputs, and perhaps held-out ones. Inputs are
    used as they are, and outputs that are not classes are standardised."""
    loss: Loss | None = None
    """`cross_entropy` for classes, or `squared_error` for amounts. Text, booleans and pandas
    categories are classes. Whole numbers that repeat could be either, and need this setting."""

    def build(self) -> Rows:
        returned = self.call.load()()
        if not isinstance(returned, tuple | list) or len(returned) not in (2, 4):
            raise LeewayError(
                f"{self.call} must return (inputs, outputs), or ({', '.join(_ROLES)})."
            )
        titles = [f"The {role} from {self.call}" for role in _ROLES]
        arrays = list(map(_columns, returned, titles))
        x, y = arrays[::2], arrays[1::2]
        same_rows = all(len(a) == len(b) for a, b in zip(x, y, strict=True))
        if not same_rows or x[0].shape[1] != x[-1].shape[1] or y[0].shape[1] != y[-1].shape[1]:
            raise LeewayError(
                f"The shapes from {self.call} do not match: {[a.shape for a in arrays]}."
            )
        if len(x[0]) < 5:
            raise LeewayError(f"{self.call} returned {len(x[0])} rows; at least 5 are needed.")

        inputs, outputs = np.concatenate(list(map(_numbers, x, titles[::2]))), np.concatenate(y)
        given = np.arange(len(inputs)) >= len(x[0])
        held_out = given if given.any() else last_fifth(fixed_shuffle(len(inputs)))
        if (outputs[~held_out] == outputs[~held_out][0]).all():
            raise LeewayError(
                f"{titles[1]} are constant in the training rows, so there is nothing to learn."
            )
        if (self.loss or _evident_loss(returned[1], y[0], titles[1])) == "cross_entropy":
            names, one_hot = _classes(outputs, titles[1])
            return Rows(inputs, one_hot, held_out, "classes", ([], names))
        amounts = np.concatenate(list(map(_numbers, y, titles[1::2])))
        return Rows(inputs, amounts, held_out, standardise=(False, True))


def _columns(values: object, title: str) -> np.ndarray:
    try:
        array = as_array(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise LeewayError(f"{title} are not an array: {error}") from error
    if array.ndim not in (1, 2) or not array.size:
        raise LeewayError(f"{title} have shape {array.shape}; give (rows,) or (rows, columns).")
    array = array.reshape(len(array), -1)
    if len(array) > MAX_ROWS or array.shape[1] > MAX_COLUMNS:
        raise LeewayError(f"{title} exceed {MAX_ROWS} rows or {MAX_COLUMNS} columns.")
    if array.dtype.kind == "c":
        raise LeewayError(f"{title} are complex; give the real and imaginary parts as columns.")
    for row, column in np.argwhere(is_missing(array))[:1]:
        raise LeewayError(f"{title} hold nan at [{row}, {column}]; leave such rows out.")
    return array


def _numbers(array: np.ndarray, title: str) -> np.ndarray:
    try:
        numbers = array.astype(float)
    except (TypeError, ValueError) as error:
        raise LeewayError(f"{title} are not an array of numbers: {error}") from error
    for row, column in np.argwhere(~(np.abs(numbers) <= np.finfo(np.float32).max))[:1]:
        raise LeewayError(f"{title} hold {numbers[row, column]} at [{row}, {column}].")
    return numbers


def _evident_loss(returned: Any, outputs: np.ndarray, title: str) -> Loss:
    """The loss that the outputs' type calls for. Raises where they could be classes or amounts."""
    if outputs.shape[1] > 1:
        doubt = "one-hot rows" if _is_one_hot(outputs) else None
    elif outputs.dtype == bool or str(getattr(returned, "dtype", "")) == "category":
        return "cross_entropy"
    elif outputs.dtype == object:
        if not _spells_amounts(outputs):
            return "cross_entropy"
        doubt = "numbers written as text"
    else:
        # Measurements are often rounded, so floats are in doubt only if they take few values.
        most = len(outputs) / 2 if outputs.dtype.kind == "f" else len(outputs) - 1
        repeats = len(np.unique(outputs)) <= most
        doubt = "whole numbers" if repeats and _is_whole(outputs) else None
    if doubt:
        raise LeewayError(
            f"{title} are {doubt}, which could be classes or amounts. Add `loss: cross_entropy`"
            " to the target to classify them, or `loss: squared_error` to fit them as amounts."
        )
    return "squared_error"


def _classes(outputs: np.ndarray, title: str) -> tuple[list[str], np.ndarray]:
    """The classes' names, and (row, class) ones and zeros."""
    if _is_one_hot(outputs):
        return [str(index) for index in range(outputs.shape[1])], outputs.astype(float)
    if outputs.shape[1] > 1 or (outputs.dtype.kind == "f" and not _is_whole(outputs)):
        raise LeewayError(
            f"{title} cannot be classified. Return one column of text or whole numbers, or one-hot"
            " rows, or set `loss: squared_error`."
        )
    labels = outputs[:, 0].astype(int) if outputs.dtype.kind == "f" else outputs[:, 0]
    names, index = np.unique(
        labels.astype(str) if labels.dtype == object else labels, return_inverse=True
    )
    if len(names) > min(MAX_COLUMNS, len(index) - 1, MAX_VALUES // len(index)):
        raise LeewayError(
            f"{title} have {len(names)} classes, such as {str(names[0])!r}, which is too many for"
            f" {len(index)} rows. Use fewer, or set `loss: squared_error` if they are amounts."
        )
    return [str(name) for name in names], (index[:, None] == np.arange(len(names))).astype(float)


def _is_one_hot(outputs: np.ndarray) -> bool:
    ones = outputs == 1
    return outputs.shape[1] > 1 and bool((ones | (outputs == 0)).all() and (ones.sum(1) == 1).all())


def _is_whole(numbers: np.ndarray) -> bool:
    return bool(np.isfinite(numbers).all() and (numbers == numbers.round()).all())


def _spells_amounts(text: np.ndarray) -> bool:
    """Whether it is all numbers, and not all whole, as a column read by `csv` may be."""
    try:
        return not _is_whole(text.astype(float))
    except (TypeError, ValueError):
        return False
