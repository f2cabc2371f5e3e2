"""A target from the arrays or Datasets that the user's function returns."""

import json
import sys
from typing import Any, Literal

import numpy as np

from leeway.config.base import UserFunction
from leeway.config.user_code import Call
from leeway.errors import LeewayError
from leeway.readers.arrays import as_array, is_missing
from leeway.training.settings import (
    MAX_COLUMNS,
    MAX_OWN_VALUES,
    MAX_ROWS,
    MAX_VALUES,
    Loss,
    OwnCode,
)
from leeway.training.targets.kind import Source
from leeway.training.targets.rows import Rows, fixed_shuffle, last_fifth

_ROLES = ("inputs", "outputs", "held-out inputs", "held-out outputs")
_EXACT_UP_TO = 2**24  # whole numbers, in float32


class _Called(Source):
    call: UserFunction
    """`file.py:function`, which returns inputs and outputs, and perhaps held-out ones, as arrays or
    Datasets. Outputs that are not classes are standardised, unless the model or loss is yours."""


class FromCall(OwnCode, _Called):
    def build(self) -> Rows:
        returned, attributes = self._returned()
        titles = [f"The {role} from {self.call}" for role in _ROLES]
        shaped = list(map(self._array, returned, titles))
        arrays = [each.reshape(len(each), -1) for each in shaped]
        x, y = arrays[::2], arrays[1::2]
        same_rows = all(len(a) == len(b) for a, b in zip(x, y, strict=True))
        if not same_rows or x[0].shape[1] != x[-1].shape[1] or y[0].shape[1] != y[-1].shape[1]:
            raise LeewayError(
                f"The shapes from {self.call} do not match: {[a.shape for a in shaped]}."
            )
        if len(x[0]) < 5:
            raise LeewayError(f"{self.call} returned {len(x[0])} rows; at least 5 are needed.")

        inputs = np.concatenate(list(map(_numbers, x, titles[::2])), dtype=np.float32)
        outputs, given = np.concatenate(y), np.arange(len(inputs)) >= len(x[0])
        held_out = given if given.any() else last_fifth(fixed_shuffle(len(inputs)))
        if (outputs[~held_out] == outputs[~held_out][0]).all():
            raise LeewayError(
                f"{titles[1]} are constant in the training rows, so there is nothing to learn."
            )
        as_given = self.model is not None or isinstance(self.loss, Call)
        if as_given:
            attributes |= _shapes(shaped[0], shaped[1])
        if not self._classifies(returned[1], y[0], titles[1]):
            amounts = np.concatenate(list(map(_numbers, y, titles[1::2])), dtype=float)
            scaled = False, not as_given
            return Rows(inputs, amounts, held_out, standardise=scaled, attributes=attributes)
        is_whole = outputs.dtype.kind in "biu"
        if self.model and is_whole and outputs.shape[1] > 1 and not _is_one_hot(outputs):
            return Rows(inputs, outputs, held_out, "sequences", attributes=attributes)
        names, one_hot = _classes(outputs, titles[1])
        return Rows(inputs, one_hot, held_out, "classes", ([], names), attributes=attributes)

    def _returned(self) -> tuple[Any, dict[str, int | str]]:
        """Two or four arrays, and how many training rows there are if those are only a sample."""
        returned = self.call.load()()
        if "torch" in sys.modules:  # or there can be no Dataset, and importing it takes seconds
            from leeway.training.datasets import as_arrays, datasets_in

            if datasets := datasets_in(returned, self.call):
                if not isinstance(returned, tuple | list) or len(returned) == 1:
                    self._before_splitting()
                by_batch = self.model is not None
                arrays = as_arrays(datasets[0], datasets[1], by_batch)
                return arrays, {"dataset_rows": len(datasets[0])} if by_batch else {}
        if not isinstance(returned, tuple | list) or len(returned) not in (2, 4):
            raise LeewayError(
                f"{self.call} must return (inputs, outputs), or ({', '.join(_ROLES)}), or one or"
                " two torch Datasets."
            )
        if len(returned) == 2:
            self._before_splitting()
        return returned, {}

    def _before_splitting(self) -> None:
        """The function holds out no rows itself."""

    def _array(self, values: Any, title: str) -> np.ndarray:
        try:
            is_single = str(getattr(values, "dtype", "")) == "torch.float32"
            array = values.numpy(force=True) if is_single else as_array(values)
        except (TypeError, ValueError, RuntimeError) as error:
            raise LeewayError(f"{title} are not an array: {error}") from error
        if not array.ndim or not array.size:
            raise LeewayError(f"{title} have shape {array.shape}; give an array of rows.")
        columns = array.reshape(len(array), -1)
        if self.model and (len(array) > MAX_ROWS or array.size > MAX_OWN_VALUES):
            limits = f"{MAX_ROWS} rows or {MAX_OWN_VALUES} values"
            raise LeewayError(f"{title} exceed {limits}; a Dataset may have more values.")
        if not self.model and (len(array) > MAX_ROWS or columns.shape[1] > MAX_COLUMNS):
            raise LeewayError(f"{title} exceed {MAX_ROWS} rows or {MAX_COLUMNS} columns.")
        if array.dtype.kind == "c":
            raise LeewayError(f"{title} are complex; give the real and imaginary parts as columns.")
        for row, column in np.argwhere(is_missing(columns))[:1]:
            raise LeewayError(f"{title} hold nan at [{row}, {column}]; leave such rows out.")
        return array

    def _classifies(self, returned: Any, outputs: np.ndarray, title: str) -> bool:
        if isinstance(self.loss, Call):
            return outputs.dtype.kind != "f"
        return (self.loss or _evident_loss(returned, outputs, title)) == "cross_entropy"


class Function(FromCall):
    kind: Literal["function"]


def _shapes(inputs: np.ndarray, outputs: np.ndarray) -> dict[str, int | str]:
    """How flat rows are given back to the user's model and loss."""
    whole = inputs.dtype.kind == "i"  # unsigned ones are pixels
    if whole and np.abs(inputs).max() > _EXACT_UP_TO:
        raise LeewayError(f"Whole inputs may be up to {_EXACT_UP_TO}; number the tokens from 0.")
    return {
        "as_given": 1,
        "input_shape": json.dumps(inputs.shape[1:]),
        "output_shape": json.dumps(outputs.shape[1:]),
        "whole_inputs": int(whole),
    }


def _numbers(array: np.ndarray, title: str) -> np.ndarray:
    try:
        numbers = array if array.dtype.kind in "fiu" else array.astype(float)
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
