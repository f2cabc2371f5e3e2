"""A target from the arrays that the user's function returns."""

from typing import Literal

import numpy as np

from leeway.config.base import UserFunction
from leeway.errors import LeewayError
from leeway.training.settings import MAX_COLUMNS, MAX_ROWS
from leeway.training.targets.kind import Source
from leeway.training.targets.rows import Rows, fixed_shuffle, last_fifth

_ROLES = ("inputs", "outputs", "held-out inputs", "held-out outputs")


class Function(Source):
    kind: Literal["function"]
    call: UserFunction
    """`file.py:function`, which returns inputs and outputs, and perhaps held-out ones."""

    def check_input(self) -> None:
        once, again = self.build(), self.build()
        if not (
            np.array_equal(once.inputs, again.inputs)
            and np.array_equal(once.outputs, again.outputs)
        ):
            raise LeewayError(
                f"{self.call} returns other numbers each time it is called. Seed its random "
                "numbers, so that every seed and every rerun learns the same data."
            )

    def build(self) -> Rows:
        returned = self.call.load()()
        if not isinstance(returned, tuple | list) or len(returned) not in (2, 4):
            raise LeewayError(
                f"{self.call} must return (inputs, outputs), or ({', '.join(_ROLES)})."
            )
        arrays = [
            _checked(array, f"The {role} from {self.call}")
            for array, role in zip(returned, _ROLES, strict=False)
        ]
        x, y = arrays[::2], arrays[1::2]
        same_rows = all(len(a) == len(b) for a, b in zip(x, y, strict=True))
        if not same_rows or x[0].shape[1] != x[-1].shape[1] or y[0].shape[1] != y[-1].shape[1]:
            raise LeewayError(
                f"The shapes from {self.call} do not match: {[a.shape for a in arrays]}."
            )
        if len(x[0]) < 5:
            raise LeewayError(f"{self.call} returned {len(x[0])} rows; at least 5 are needed.")
        if not np.ptp(y[0], axis=0).any():
            raise LeewayError(
                f"The outputs from {self.call} are constant, so there is nothing to learn."
            )

        inputs, outputs = np.concatenate(x), np.concatenate(y)
        given = np.arange(len(inputs)) >= len(x[0])
        return Rows(
            inputs, outputs, given if given.any() else last_fifth(fixed_shuffle(len(inputs)))
        )


def _checked(values: object, which: str) -> np.ndarray:
    try:
        array = np.asarray(values).astype(float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise LeewayError(f"{which} are not an array of numbers: {error}") from error
    if array.ndim not in (1, 2) or not array.size:
        raise LeewayError(f"{which} have shape {array.shape}; give (rows,) or (rows, columns).")
    array = array.reshape(len(array), -1)
    if len(array) > MAX_ROWS or array.shape[1] > MAX_COLUMNS:
        raise LeewayError(f"{which} exceed {MAX_ROWS} rows or {MAX_COLUMNS} columns.")
    for row, column in np.argwhere(~(np.abs(array) <= np.finfo(np.float32).max))[:1]:
        raise LeewayError(f"{which} hold {array[row, column]} at [{row}, {column}].")
    return array
