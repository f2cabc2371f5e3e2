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

from leeway.compute.kernels.across_lanes import any_set
from leeway.compute.kernels.arithmetic import random_ticks
from leeway.compute.kernels.cpu import inline
from leeway.compute.kernels.products import (
    HALF,
    add_row_products,
    add_row_sums,
    aligned_zeros,
    four_of,
    four_products,
)
from leeway.compute.kernels.vectors import (
    REGISTER,
    as_floats,
    counting,
    gated,
    load_like,
    store,
    tanh,
    zeros,
)

f32 = np.float32


class Workspace(NamedTuple):
    widths: np.ndarray
    relu: bool
    zero: Any  # a vector of the width in use
    values: np.ndarray  # (unit, lane)
    gradient: np.ndarray
    active: np.ndarray  # (layer, place): the layer's units that are not left out
    counts: np.ndarray  # (layer,) how many those are
    numbers: np.ndarray  # 0, 1, 2 and so on
    turned: np.ndarray  # for add_row_products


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
    numbers, lanes = np.arange(widths.max()).astype(np.uint32), REGISTER * len(registers)
    values, gradient = aligned_zeros(widths.sum(), lanes), aligned_zeros(1, size)[0]
    active = np.zeros((len(widths), 1), np.uint32) + numbers
    turned = aligned_zeros(min(lanes, -(-batch_size // REGISTER) * REGISTER), HALF)
    return Workspace(
        widths, relu, zeros(registers), values, gradient, active, widths.copy(), numbers, turned
    )


@inline
def forward(net: Workspace, weights: np.ndarray, masks: Masks) -> None:
    """Fill in every layer's values, from those of the inputs."""
    below, start = 0, 0
    for layer in range(1, len(net.widths)):
        inputs, outputs = net.widths[layer - 1], net.widths[layer]
        here, biases, hidden = below + inputs, start + outputs * inputs, layer < len(net.widths) - 1
        matrix, bias = weights[start:biases].reshape(outputs, inputs), weights[biases:]
        sources, count = net.active[layer - 1, : net.counts[layer - 1]], 0
        for at in range(0, outputs, 4):
            units = four_of(net.numbers[:outputs], at)
            sums = four_products(matrix, units, net.values[below:], sources, net.zero)
            for k in range(4):
                if at + k < outputs:
                    value = sums[k] + bias[units[k]]
                    if hidden and net.relu:
                        value = gated(value, value)
                        net.active[layer, np.uintp(count)] = units[k]
                        count += any_set(value)
                        net.counts[layer] = count
                    _write(net, here + units[k], value)
        if hidden and not net.relu:
            for place in range(here, here + outputs):
                _write(net, place, tanh(_read(net, place)))
        if hidden and masks.rate > 0:
            for unit in net.active[layer, : net.counts[layer]]:
                _write(net, here + unit, _dropped(net, masks, here + unit, _read(net, here + unit)))
        below, start = here, biases + outputs


@inline
def backward(net: Workspace, weights: np.ndarray, masks: Masks) -> None:
    """Add to the gradient, from the errors of the output units."""
    here, end = len(net.values) - net.widths[-1], len(weights)
    for layer in range(len(net.widths) - 1, 0, -1):
        inputs, outputs = net.widths[layer - 1], net.widths[layer]
        below, biases = here - inputs, end - outputs
        start = biases - outputs * inputs
        values, errors = net.values[below:here], net.values[here : here + outputs]
        units = net.active[layer, : net.counts[layer]]
        slopes = net.gradient[start:biases].reshape(outputs, inputs)
        add_row_products(slopes, errors, units, values, net.numbers, net.turned, net.zero)
        add_row_sums(net.gradient[biases:end], errors, units, net.zero)
        if layer > 1:
            matrix = weights[start:biases].reshape(outputs, inputs).T
            sources = net.active[layer - 1, : net.counts[layer - 1]]
            for at in range(0, len(sources), 4):
                four = four_of(sources, at)
                sums = four_products(matrix, four, errors, units, net.zero)
                _replace_by_errors(net, masks, below, four, sums, len(sources) - at)
        here, end = below, start


@inline
def _replace_by_errors(
    net: Workspace, masks: Masks, first: int, units: tuple, sums: tuple, count: int
) -> None:
    """From the errors of up to four units' values, to those of their summed inputs."""
    if net.relu:  # a dropped unit's value is 0, so its mask need not be drawn again
        for k in range(4):
            if k < count:
                error, place = sums[k] * (f32(1) / (f32(1) - masks.rate)), first + units[k]
                _write(net, place, gated(error, _read(net, place)))
        return
    for k in range(min(4, count)):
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


@inline
def _read(net: Workspace, place: int) -> Any:
    return load_like(net.values, (place, 0), net.zero)


@inline
def _write(net: Workspace, place: int, vector: Any) -> None:
    store(net.values, (place, 0), vector)
