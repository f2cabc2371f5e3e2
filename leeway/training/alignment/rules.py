"""Which axes each of torch's operations ties together, and which it fixes.

A rule gets the axes of the operation's result, and its arguments by torch's names for them, with
each tensor as its `Axes`.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from leeway.training.alignment.axes import Axis, factor, fix, free, grid, join, row, section


class Axes(tuple[Axis, ...]):
    """A tensor, as far as permutations go."""


Rule = Callable[..., None]
_RULES: dict[str, Rule] = {}
_SPATIAL = re.compile(
    r"_?(?:(?:adaptive_)?(?:avg|max)_pool|upsample_\w+|\w+_pad)([123])d(?:_with_indices|_aa)?"
)


def rule_for(name: str, elementwise: bool) -> Rule | None:
    if spatial := _SPATIAL.fullmatch(name):
        return partial(_within_channels, int(spatial[1]))
    return _elementwise if elementwise else _RULES.get(name)


def _rule(names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(names.split(), rule))
        return rule

    return register


def _tie(a: Sequence[Axis], b: Sequence[Axis]) -> None:
    """Join axes from the right, as broadcasting pairs them."""
    for one, other in zip(reversed(a), reversed(b), strict=False):
        if one.size == other.size:
            join(one, other)
        elif 1 not in (one.size, other.size):
            fix(one, other)


def _without(axes: Sequence[Axis], dims: Iterable[int]) -> list[Axis]:
    left_out = {dim % len(axes) for dim in dims} if axes else set()
    return [axis for dim, axis in enumerate(axes) if dim not in left_out]


def _listed(dims: int | Sequence[int] | None, axes: Axes) -> Sequence[int]:
    """No dimensions stand for all."""
    return [dims] if isinstance(dims, int) else dims or range(len(axes))


@_rule("empty empty_like empty_strided full full_like ones ones_like zeros zeros_like")
@_rule("new_empty new_full new_ones new_zeros scalar_tensor")
def _uniform(result: Axes, /, **_: Any) -> None:
    """Equal values may take any order."""


@_rule("_to_copy clone copy fill masked_fill where zero")
@_rule("_prelu_kernel celu elu gelu hardsigmoid hardswish hardtanh leaky_relu log_sigmoid_forward")
@_rule("mish relu silu softplus threshold")
@_rule("_log_softmax _safe_softmax _softmax _weight_norm_interface native_layer_norm")
def _elementwise(result: Axes, /, **arguments: Any) -> None:
    """Also whatever only rescales each element by a sum that ignores order."""
    for value in arguments.values():
        if isinstance(value, Axes):
            _tie(value, result)


@_rule("glu")
def _gated(result: Axes, /, self: Axes, dim: int) -> None:
    half = result[dim]
    join(self[dim], row([half, half]))
    _tie(_without(self, [dim]), _without(result, [dim]))


@_rule("addmm baddbmm bmm mm")
def _matrix_product(result: Axes, /, **arguments: Any) -> None:
    *bias, left, right = (value for value in arguments.values() if isinstance(value, Axes))
    join(left[-1], right[-2])
    for axes in *bias, [*left[:-1], result[-1]], [*right[:-2], result[-2], right[-1]]:
        _tie(axes, result)


@_rule("addmv dot mv vdot")
def _vector_product(result: Axes, /, **arguments: Any) -> None:
    *bias, left, (vector,) = (value for value in arguments.values() if isinstance(value, Axes))
    join(left[-1], vector)
    for axes in *bias, left[:-1]:
        _tie(axes, result)


@_rule("convolution _convolution")
def _convolution(
    result: Axes, /, input: Axes, weight: Axes, bias: Axes | None, transposed: bool, **_: Any
) -> None:
    # A kernel runs over all the channels of one side, and over those of one group on the other.
    whole, grouped = (input[1], result[1]) if transposed else (result[1], input[1])
    groups, within = factor(grouped, weight[1].size)
    join(weight[0], whole)
    join(weight[1], within)
    join(groups, factor(whole, whole.size // groups.size)[0])
    join(input[0], result[0])
    _tie(bias or (), result[:2])
    fix(*input[2:], *weight[2:], *result[2:])


def _within_channels(spatial: int, result: Axes, /, self: Axes, **_: Any) -> None:
    """Pooling, upsampling and mirrored padding, over the last few dimensions."""
    _tie(self[:-spatial], result[:-spatial])
    fix(*self[-spatial:], *result[-spatial:])


@_rule("_native_batch_norm_legit _native_batch_norm_legit_no_training native_batch_norm")
def _batch_norm(result: Axes, /, input: Axes, **arguments: Any) -> None:
    _tie(input, result)
    for by_channel in arguments.values():
        if isinstance(by_channel, Axes):
            _tie(by_channel, input[:2])


@_rule("native_group_norm")
def _group_norm(result: Axes, /, input: Axes, group: int, **arguments: Any) -> None:
    factor(input[1], input[1].size // group)
    _batch_norm(result, input, **arguments)


@_rule("all amax amin any linalg_vector_norm logsumexp max mean min norm prod std sum var")
def _reduction(result: Axes, /, self: Axes, dim: Any = None, **_: Any) -> None:
    dims = _listed(dim, self)
    _tie(_without(self, dims), _without(result, dims) if len(result) == len(self) else result)


@_rule("cumprod cumsum flip roll")
def _in_order(result: Axes, /, self: Axes, dim: Any = None, dims: Any = None, **_: Any) -> None:
    _tie(self, result)
    fix(*(self[each] for each in _listed(dims if dim is None else dim, self) if self))


@_rule("embedding")
def _embedding(result: Axes, /, weight: Axes, indices: Axes, **_: Any) -> None:
    fix(weight[0])
    _tie([*indices, weight[1]], result)


@_rule("index_select")
def _index_select(result: Axes, /, self: Axes, dim: int, index: Axes) -> None:
    _tie(_without(self, [dim]), _without(result, [dim]))
    fix(*index, *([self[dim], result[dim]] if self else []))


@_rule("gather")
def _gather(result: Axes, /, self: Axes, dim: int, index: Axes, **_: Any) -> None:
    _tie(index, result)
    for whole, read in zip(_without(self, [dim]), _without(index, [dim]), strict=True):
        join(section(whole, 0, read.size), read)
    fix(*([self[dim]] if self else []))


@_rule("index")
def _index(result: Axes, /, self: Axes, indices: list[Axes | None]) -> None:
    """Dimensions before and after the indices stay free. An index of booleans may span several."""
    given = [index for index in indices if index is not None]
    before = len(indices) - len(given)
    before = before if None not in indices[before:] else 0  # else torch moves them
    after = max(len(self) - sum(len(index or ()) or 1 for index in indices), 0)
    _tie(self[:before], result[:before])
    _tie(self[len(self) - after :], result[len(result) - after :])
    for axes in self[before : len(self) - after], result[before : len(result) - after], *given:
        fix(*axes)


@_rule("cat")
def _cat(result: Axes, /, tensors: list[Axes], dim: int) -> None:
    pieces = [piece for piece in tensors if all(axis.size for axis in piece)]
    join(result[dim], row(piece[dim] for piece in pieces))
    for piece in pieces:
        _tie(_without(piece, [dim]), _without(result, [dim]))


@_rule("stack")
def _stack(result: Axes, /, tensors: list[Axes], dim: int) -> None:
    fix(result[dim])
    for piece in tensors:
        _tie(piece, _without(result, [dim]))


@_rule("repeat")
def _repeat(result: Axes, /, self: Axes, **_: Any) -> None:
    for once, repeated in zip(reversed(self), reversed(result), strict=False):
        join(repeated, grid(free(repeated.size // once.size), once))


@_rule("constant_pad_nd")
def _pad(result: Axes, /, self: Axes, pad: list[int], **_: Any) -> None:
    margins = [*pad, *[0] * (2 * len(self) - len(pad))]  # from the last dimension back
    for bare, padded, before, after in zip(
        reversed(self), reversed(result), margins[::2], margins[1::2], strict=True
    ):
        if min(before, after) < 0:
            fix(bare, padded)
        else:
            join(padded, row([free(before), bare, free(after)]))
