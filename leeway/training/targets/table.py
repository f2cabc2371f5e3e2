"""A target from the user's table."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from leeway.config.base import DataFile, Distinct, Label, Positive, Whole
from leeway.config.formats import TextFormat
from leeway.training.settings import MAX_COLUMNS, MAX_ROWS, MAX_VALUES
from leeway.training.targets import series
from leeway.training.targets.encoding import Encoded, encode
from leeway.training.targets.kind import Source
from leeway.training.targets.rows import HELD_OUT_SHARE, Form, Rows, fixed_shuffle, last_fifth

if TYPE_CHECKING:
    from leeway.readers.columns import Columns

Names = Annotated[list[Label], Distinct]
_TRAINING = {"train", "training"}
_HELD_OUT = {"test", "testing", "held out", "held-out", "holdout", "validation", "valid", "val"}


class Table(TextFormat, Source):
    kind: Literal["table"]
    path: DataFile
    """A CSV, TSV or whitespace-separated file in UTF-8."""
    outputs: Annotated[Names, Field(min_length=1)]
    """Columns to predict. One column of text is classified."""
    inputs: Names = []
    """Columns to predict from. Text becomes one input for each category."""
    lags: Annotated[Whole, Field(ge=0, le=MAX_COLUMNS)] = 0
    """Adds this many earlier values of the outputs as inputs, and holds out the last rows."""
    time: Literal[False] | Label | None = None
    """A column of numbers or dates to sort the rows by, or `false` to trust the file's order."""
    longest_step: Positive | None = None
    """The longest step in `time` that a lag may cross, in days for dates. By default, the usual."""
    split: Label | None = None
    """A column that says `train` or `test` for each row."""
    group: Label | None = None
    """A column whose groups are held out whole. Lags never reach across groups."""
    categorical: Names = []
    """Columns of numbers that stand for categories."""

    @model_validator(mode="after")
    def _has_inputs(self) -> Self:
        if not self.inputs and not self.lags:
            raise ValueError("has nothing to predict from; set inputs, or lags for a time series")
        inputs, outputs = set(self.inputs), set(self.outputs)
        for name in inputs & outputs:
            raise ValueError(
                f"{name} is both an input and an output; use lags for its earlier values"
            )
        for name in self.categorical:
            if name.casefold() not in map(str.casefold, inputs | outputs):
                raise ValueError(
                    f"categorical names {name}, which is neither an input nor an output"
                )
        if self.longest_step and not self.time:
            raise ValueError("longest_step needs a column in time")
        return self

    def rough_shape(self) -> tuple[int, int, int]:
        outputs = len(self.outputs)
        return self.path.stat().st_size // 30, len(self.inputs) + self.lags * outputs, outputs

    def build(self) -> Rows:
        from leeway.readers.columns import read_columns

        others = [name for name in (self.split, self.group, self.time) if name]
        names = list(dict.fromkeys([*self.inputs, *self.outputs, *others]))
        return _rows(self, read_columns(self, names, self.categorical, MAX_ROWS))


def _rows(source: Table, columns: "Columns") -> Rows:
    sheet, lags = columns.sheet, source.lags
    given, wanted = _encoded(source, columns)
    groups = np.zeros(len(sheet.rows), int)
    if source.group:
        groups = columns.categories(columns.place[source.group], source.letter_case)[1]
    rows, after_gap = _order(source, columns, groups)
    groups = groups[rows]

    outputs = np.hstack([column.spread_out() for column in wanted])[rows]
    earlier = [np.roll(outputs, lag, 0) for lag in range(lags, 0, -1)]
    inputs = np.hstack([*(column.spread_out()[rows] for column in given), *earlier])
    (input_names, input_scaled), (output_names, output_scaled) = _labels(given), _labels(wanted)
    input_names += [f"{name} at lag {lag}" for lag in range(lags, 0, -1) for name in output_names]

    split = _split_column(columns, source.split)[rows] if source.split else np.zeros(len(rows))
    has_past = (np.arange(len(rows)) >= lags) & (np.roll(groups, lags) == groups)
    stretch = np.cumsum(after_gap)
    complete = ~np.isnan(np.column_stack([inputs, outputs, split])).any(1) & (groups >= 0)
    used = has_past & complete & (np.roll(stretch, lags) == stretch)
    if used.sum() < 5:
        problem = f"only {used.sum()} rows have every value that is needed, lags included"
        advice = f". If its {stretch[-1]} gaps in time are none, set `time` and `longest_step`"
        raise sheet.error(f"{problem}; at least 5 must{advice if stretch[-1] else ''}")
    held_out = split[used] > 0 if source.split else _hold_out(source, groups[used])
    if held_out.all() or not held_out.any():
        column = columns.place.get(source.split or source.group or "")
        raise sheet.error("it leaves no rows to train on, or none to hold out", None, column)
    is_class = not wanted[0].is_number
    varies = np.ptp(outputs[used][~held_out], axis=0) > 0
    if not (varies.any() if is_class else varies.all()):
        problem = f"it is constant in the training part of rows {sheet.rows[0]} to {sheet.rows[-1]}"
        column = columns.place[source.outputs[varies.argmin()]]
        raise sheet.error(f"{problem}, so there is nothing to learn", None, column)

    form: Form = "classes" if is_class else "series" if lags or source.time else "values"
    scaled = np.array(input_scaled + lags * output_scaled), np.array(output_scaled)
    names, left_out = (input_names, output_names), int((has_past & ~used).sum())
    return Rows(inputs[used], outputs[used], held_out, form, names, scaled, left_out)


def _encoded(source: Table, columns: "Columns") -> tuple[list[Encoded], list[Encoded]]:
    """The inputs and the outputs, if they can be learned and are within the limits."""
    sheet = columns.sheet
    for column in (columns.place[name] for name in source.outputs):
        if column in map(columns.place.get, source.inputs):
            raise sheet.error("it is both an input and an output", None, column)
        if columns.is_text(column) and len(source.outputs) > 1:
            raise sheet.error("it is text, so it must be the only output", None, column)
    given = [encode(columns, name) for name in source.inputs]
    wanted = [encode(columns, name) for name in source.outputs]
    outputs = len(_labels(wanted)[0])
    inputs = len(_labels(given)[0]) + source.lags * outputs
    if max(inputs, outputs) > MAX_COLUMNS or len(sheet.rows) * (inputs + outputs) > MAX_VALUES:
        limits = f"{MAX_COLUMNS} inputs or outputs, and {MAX_VALUES} values in all"
        raise sheet.error(
            f"{len(sheet.rows)} rows of {inputs} inputs exceed the limits of {limits}"
        )
    return given, wanted


def _labels(columns: list[Encoded]) -> tuple[list[str], list[bool]]:
    """Each input's or output's name, and whether it is a number to standardise."""
    names = [name for column in columns for name in column.names]
    return names, [column.is_number for column in columns for _ in column.names]


def _order(source: Table, columns: "Columns", groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows by group and time, and whether each follows a gap in time."""
    rows = np.argsort(groups, kind="stable")
    times: list[np.ndarray] = []
    if source.time:
        rows, times = series.in_time_order(columns, groups, source.time, source.lags > 0)
    elif source.lags:
        not_times = [columns.place[name] for name in [*source.outputs, source.group] if name]
        rows, times = series.in_file_order(columns, groups, not_times, source.time is None)
    return rows, series.gaps(times if source.lags else [], groups[rows], source.longest_step)


def _split_column(columns: "Columns", name: str) -> np.ndarray:
    """1 for held-out rows, 0 for training rows, NaN for gaps."""
    labels, index = columns.categories(columns.place[name], "ignore")
    for at, each in enumerate(labels):
        if each not in _TRAINING | _HELD_OUT:
            columns.sheet.refuse(index == at, columns.place[name], "{} should be train or test")
    return np.array([*(each in _HELD_OUT for each in labels), np.nan])[index]


def _hold_out(source: Table, groups: np.ndarray) -> np.ndarray:
    if not source.group:
        in_time = source.lags or source.time
        return last_fifth(np.arange(len(groups)) if in_time else fixed_shuffle(len(groups)))
    names, sizes = np.unique(groups, return_counts=True)
    order = fixed_shuffle(len(names))
    nearest = np.abs(np.cumsum(sizes[order]) - HELD_OUT_SHARE * len(groups)).argmin()
    return np.isin(groups, names[order[: nearest + 1]])
