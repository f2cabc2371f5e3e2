"""A target from the user's table."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from leeway.config.base import DataFile, Distinct, Label, TextFormat, Whole
from leeway.training.settings import MAX_COLUMNS, MAX_ROWS, MAX_VALUES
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
    """A CSV, TSV or whitespace-separated file with a header, in UTF-8."""
    outputs: Annotated[Names, Field(min_length=1)]
    """Columns to predict. One column of text is classified."""
    inputs: Names = []
    """Columns to predict from. Text becomes one input for each category."""
    lags: Annotated[Whole, Field(ge=0, le=MAX_COLUMNS)] = 0
    """Adds this many earlier values of the outputs as inputs, and holds out the last rows."""
    time: Label | None = None
    """A column of numbers or dates to put the rows in order by. The last rows are held out."""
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
        return self

    def rough_shape(self) -> tuple[int, int, int]:
        outputs = len(self.outputs)
        return self.path.stat().st_size // 30, len(self.inputs) + self.lags * outputs, outputs

    def check_input(self) -> None:
        self.build()

    def build(self) -> Rows:
        from leeway.readers.columns import read_columns

        return _rows(self, read_columns(self, MAX_ROWS))


def _rows(source: Table, columns: "Columns") -> Rows:
    fail, count = columns.body.error, len(columns.body.rows)
    text_outputs = [name for name in source.outputs if columns.is_text(name)]
    if text_outputs and len(source.outputs) > 1:
        raise fail("it is text, so it must be the only output", None, text_outputs[0])
    input_names, inputs, scale_inputs = _encode(columns, source.inputs)
    output_names, outputs, scale_outputs = _encode(columns, source.outputs)
    width = len(input_names) + source.lags * len(output_names)
    if (
        max(width, len(output_names)) > MAX_COLUMNS
        or count * (width + len(output_names)) > MAX_VALUES
    ):
        limits = f"{MAX_COLUMNS} inputs or outputs, and {MAX_VALUES} values in all"
        raise fail(f"{count} rows of {width} inputs exceed the limits of {limits}")

    groups = columns.categories(source.group)[1] if source.group else np.zeros(count, int)
    times = columns.times(source.time) if source.time else np.arange(count)
    rows = np.lexsort([times, groups])
    repeats = (np.diff(times[rows]) == 0) & (np.diff(groups[rows]) == 0) & (groups[rows[1:]] >= 0)
    if source.lags and repeats.any():
        problem = (
            "this time comes twice, so lags would mix series; set `group` to what tells them apart"
        )
        raise fail(problem, int(rows[1:][repeats][0]), source.time)
    inputs, outputs, groups = inputs[rows], outputs[rows], groups[rows]
    has_past = (np.arange(count) >= source.lags) & (np.roll(groups, source.lags) == groups)
    lags = range(source.lags, 0, -1)
    inputs = np.hstack([inputs, *(np.roll(outputs, lag, 0) for lag in lags)])
    input_names += [f"{name} at lag {lag}" for lag in lags for name in output_names]
    scale_inputs += source.lags * scale_outputs

    split = _split_column(columns, source.split)[rows] if source.split else np.zeros(count)
    complete = ~np.isnan(np.column_stack([inputs, outputs, split])).any(1) & (groups >= 0)
    used = has_past & complete
    if used.sum() < 5:
        raise fail(
            f"only {used.sum()} rows have every value that is needed, lags included; at least 5"
            " must"
        )
    held_out = split[used] > 0 if source.split else _hold_out(source, groups[used])
    if held_out.all() or not held_out.any():
        raise fail(
            "it leaves no rows to train on, or none to hold out", None, source.split or source.group
        )
    varies = np.ptp(outputs[used][~held_out], axis=0) > 0
    if not (varies.any() if text_outputs else varies.all()):
        name = text_outputs[0] if text_outputs else output_names[varies.argmin()]
        span = f"rows {columns.body.lines[0]} to {columns.body.lines[-1]}"
        raise fail(
            f"it is constant in the training part of {span}, so there is nothing to learn",
            None,
            name,
        )

    form: Form = "classes" if text_outputs else "series" if source.lags or source.time else "values"
    scaled = np.array(scale_inputs), np.array(scale_outputs)
    names, left_out = (input_names, output_names), int((has_past & ~complete).sum())
    return Rows(inputs[used], outputs[used], held_out, form, names, scaled, left_out)


def _encode(columns: "Columns", names: list[str]) -> tuple[list[str], np.ndarray, list[bool]]:
    """Labels, (row, label) values, and which of those are numbers to standardise."""
    labels, parts, numeric = [], [np.empty((len(columns.body.rows), 0))], []
    for name in names:
        is_text = columns.is_text(name)
        own, values = columns.one_hot(name) if is_text else ([name], columns.numbers(name)[:, None])
        labels += own
        parts.append(values)
        numeric += [not is_text] * len(own)
    return labels, np.hstack(parts), numeric


def _split_column(columns: "Columns", name: str) -> np.ndarray:
    """1 for held-out rows, 0 for training rows, NaN for gaps."""
    labels, index = columns.categories(name)
    for at, each in enumerate(labels):
        if each not in _TRAINING | _HELD_OUT:
            raise columns.body.error(
                f"{each!r} should be train or test", int(np.argmax(index == at)), name
            )
    return np.array([*(each in _HELD_OUT for each in labels), np.nan])[index]


def _hold_out(source: Table, groups: np.ndarray) -> np.ndarray:
    if not source.group:
        in_time = source.lags or source.time
        return last_fifth(np.arange(len(groups)) if in_time else fixed_shuffle(len(groups)))
    names, sizes = np.unique(groups, return_counts=True)
    order = fixed_shuffle(len(names))
    nearest = np.abs(np.cumsum(sizes[order]) - HELD_OUT_SHARE * len(groups)).argmin()
    return np.isin(groups, names[order[: nearest + 1]])
