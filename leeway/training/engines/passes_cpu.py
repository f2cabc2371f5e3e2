"""Taking some rows through a network and back, for numba.

Values are held as (unit, row), so that one vector covers many rows however narrow the layers are.
Layers lie one after another in the same buffer, the inputs first, and on the way back errors take
the place of values. A ReLU unit that is 0 on all the rows adds nothing to any sum, so it is left
out, with its outgoing weights even if they are not finite. In a trained network that is often a
third of a layer.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from leeway.compute.kernels.across_lanes import any_set, partial_dot
from leeway.compute.kernels.arithmetic import random_ticks
from leeway.compute.kernels.cpu import inline, view
from leeway.compute.kernels.products import (
    STRIP,
    add_row_products,
    add_totals,
    aligned_zeros,
    matrix_at,
    products,
    tile_of,
)
from leeway.compute.kernels.vectors import (
    REGISTER,
    as_floats,
    counting,
    gated,
    larger,
    load_like,
    store,
    tanh,
    zeros,
    zeros_like,
)

f32 = np.float32


class Workspace(NamedTuple):
    widths: np.ndarray
    relu: bool
    like: Any  # a vector with a lane for each row, of which only the type matters
    values: np.ndarray  # (unit, lane), flat
    gradient: np.ndarray
    active: np.ndarray  # (layer, place), flat: the layer's units that are not left out
    counts: np.ndarray  # (layer,) how many those are
    numbers: np.ndarray  # 0, 1, 2 and so on
    turned: np.ndarray  # for add_row_products
    partials: np.ndarray  # for add_totals, flat


class Masks(NamedTuple):
    """Which dropout masks the rows get. Masks outweigh all else, so they are drawn as needed."""

    rate: np.float32
    key: tuple[int, int]
    first_row: int
    batch_size: int


@register_jitable
def workspace(
    widths: np.ndarray, relu: bool, size: int, batch_size: int, registers: tuple[int, ...]
) -> Workspace:
    lanes, units, widest, most_partials = REGISTER * len(registers), widths[0], widths[0], 0
    for layer in range(1, len(widths)):
        inputs, outputs = widths[layer - 1], widths[layer]
        units, widest = units + outputs, max(widest, outputs)
        most_partials = max(most_partials, outputs * (1 + inputs * _is_narrow(inputs, outputs)))
    places = widest + STRIP
    active = np.empty(len(widths) * places, np.uint32)
    for at in range(len(active)):
        active[at] = at % places
    return Workspace(
        widths,
        relu,
        zeros(registers),
        aligned_zeros(1, (units + STRIP) * lanes)[0, : units * lanes],
        aligned_zeros(1, size + STRIP)[0],
        active,
        widths.copy(),
        active[:places],  # no input is ever left out
        aligned_zeros(min(lanes, -(-batch_size // REGISTER) * REGISTER), STRIP),
        aligned_zeros(1, (most_partials + REGISTER) * REGISTER)[0],
    )


@inline
def _is_narrow(inputs: int, outputs: int) -> bool:
    """Whether a layer's gradient is better summed across lanes than from transposed values."""
    return inputs < 12 or outputs <= 2


@view
def units_at(net: Workspace, first: int, count: int) -> np.ndarray:
    """The (unit, lane) values of a layer."""
    return matrix_at(net.values, first * len(net.like), count, len(net.like))


@inline
def forward(net: Workspace, weights: np.ndarray, masks: Masks) -> None:
    """Fill in every layer's values, from those of the inputs."""
    below, start = 0, 0
    for layer in range(1, len(net.widths)):
        inputs, outputs = net.widths[layer - 1], net.widths[layer]
        here, biases, hidden = below + inputs, start + outputs * inputs, layer < len(net.widths) - 1
        matrix, values = matrix_at(weights, start, outputs, inputs), units_at(net, below, inputs)
        sources, at, count = _active(net, layer - 1), 0, 0
        while at < outputs:
            units = tile_of(net.numbers[:outputs], at, net.like)
            sums = products(matrix, units, values, sources, net.like)
            for k in range(len(units)):
                if at + k < outputs:
                    value = sums[k] + weights[np.uintp(biases + at + k)]
                    if hidden and net.relu:
                        value = larger(zeros_like(net.like), value)
                        net.active[np.uintp(layer * len(net.numbers) + count)] = at + k
                        count += any_set(value)
                    _write(net, here + at + k, value)
            at += len(units)
        if hidden and net.relu:
            net.counts[layer] = count
        elif hidden:
            for place in range(here, here + outputs):
                _write(net, place, tanh(_read(net, place)))
        if hidden and masks.rate > 0:
            for unit in _active(net, layer):
                _write(net, here + unit, _dropped(net, masks, here + unit, _read(net, here + unit)))
        below, start = here, biases + outputs


@inline
def backward(net: Workspace, weights: np.ndarray, masks: Masks) -> None:
    """Add to the gradient, from the errors of the output units."""
    here, end = len(net.values) // len(net.like) - net.widths[-1], len(weights)
    for layer in range(len(net.widths) - 1, 0, -1):
        inputs, outputs = net.widths[layer - 1], net.widths[layer]
        below, start = here - inputs, end - outputs * (inputs + 1)
        values, errors = units_at(net, below, inputs), units_at(net, here, outputs)
        units = _active(net, layer)
        _add_slopes(net, start, values, errors, units)
        if layer > 1:
            matrix = matrix_at(weights, start, outputs, inputs).T
            sources, at = _active(net, layer - 1), 0
            while at < len(sources):
                tile = tile_of(sources, at, net.like)
                sums = products(matrix, tile, errors, units, net.like)
                _replace_by_errors(net, masks, below, tile, sums, len(sources) - at)
                at += len(tile)
        here, end = below, start


@inline
def _add_slopes(
    net: Workspace, start: int, values: np.ndarray, errors: np.ndarray, units: np.ndarray
) -> None:
    """Add to the gradient of the layer whose weights begin at `start`."""
    inputs, outputs = len(values), len(errors)
    across = inputs if _is_narrow(inputs, outputs) else 0  # biases are always summed across lanes
    if not across:
        slopes = matrix_at(net.gradient, start, outputs, inputs)
        add_row_products(slopes, errors, units, values, net.numbers, net.turned)
    partials = matrix_at(net.partials, 0, outputs * (across + 1), REGISTER)
    for unit in range(outputs):
        error = load_like(errors, (unit, 0), net.like)
        store(partials, (outputs * across + unit, 0), partial_dot(error, zeros_like(error) + 1))
        for source in range(across):
            value = load_like(values, (source, 0), net.like)
            store(partials, (unit * across + source, 0), partial_dot(error, value))
    add_totals(net.gradient, start + outputs * (inputs - across), partials)


@inline
def _replace_by_errors(
    net: Workspace, masks: Masks, first: int, units: tuple, sums: tuple, count: int
) -> None:
    """From the errors of the first `count` units' values, to those of their summed inputs."""
    if net.relu:  # a dropped unit's value is 0, so its mask need not be drawn again
        for k in range(len(units)):
            if k < count:
                error, place = sums[k], first + units[k]
                if masks.rate > 0:
                    error = error * (f32(1) / (f32(1) - masks.rate))
                _write(net, place, gated(error, _read(net, place)))
        return
    for k in range(min(len(units), count)):
        place = first + units[k]
        rate = _read(net, place) * (f32(1) - masks.rate)
        error = sums[k] * (f32(1) - rate * rate)
        _write(net, place, _dropped(net, masks, place, error) if masks.rate > 0 else error)


@inline
def _dropped(net: Workspace, masks: Masks, place: int, vector: Any) -> Any:
    first = (place - net.widths[0]) * masks.batch_size + masks.first_row
    ticks = as_floats(random_ticks(masks.key[0], masks.key[1], counting(vector) + first))
    highest_dropped = np.ceil(masks.rate * f32(2**24)) - f32(1)
    return gated(vector * (f32(1) / (f32(1) - masks.rate)), ticks - highest_dropped)


@view
def _active(net: Workspace, layer: int) -> np.ndarray:
    return matrix_at(net.active, layer * len(net.numbers), 1, net.counts[np.uintp(layer)])[0]


@inline
def _read(net: Workspace, place: int) -> Any:
    return load_like(net.values, place * len(net.like), net.like)


@inline
def _write(net: Workspace, place: int, vector: Any) -> None:
    store(net.values, place * len(net.like), vector)
