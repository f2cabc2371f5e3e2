"""From a forward pass to the axes of a module's tensors."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch import nn
from torch.nn.utils import parametrize

from leeway.training.alignment.axes import (
    Axis,
    Fixed,
    factor,
    fix,
    free,
    free_parts,
    grid,
    join,
    row,
    section,
)
from leeway.training.alignment.inputs import Inputs, tensors_in
from leeway.training.alignment.model import run
from leeway.training.alignment.recording import Recording, Step, View
from leeway.training.alignment.rules import Axes, rule_for
from leeway.training.alignment.states import state_of


@dataclass(frozen=True)
class Trace:
    axes: dict[str, Axes]  # of the module's tensors, in the order that they are first used
    unused: list[str]  # parameters that the outputs do not depend on
    unknown_operations: list[str]  # that met axes which were free


def trace(module: nn.Module, inputs: Inputs, weights: Iterable[str]) -> Trace:
    """`weights` names those that are worked out as the module runs, such as pruned ones."""
    state = state_of(module)
    recording = Recording([*state.values(), *tensors_in(inputs)])
    with parametrize.cached():
        with recording.running():
            outputs = run(module, inputs)
        held = state | {name: attrgetter(name)(module) for name in weights}
    views = {name: recording.view(tensor) for name, tensor in held.items()}
    ends = [recording.view(tensor) for tensor in outputs]
    steps = _needed(recording, ends)

    memory = _Memory(recording, [views[name] for name in state], steps, ends)
    unknown = {step.name for step in steps if not memory.apply(step)}
    fix(*(axis for view in ends for axis in memory.axes(view)))

    used = sorted(views, key=lambda name: memory.first_read.get(views[name].memory, math.inf))
    unused = [
        name
        for name, parameter in module.named_parameters()
        if parameter.numel() and views[name].memory not in memory.first_read
    ]
    return Trace({name: memory.axes(views[name]) for name in used}, unused, sorted(unknown))


def _needed(recording: Recording, outputs: list[View]) -> list[Step]:
    """The steps that the outputs depend on. One that gives no tensor may have chosen a branch."""
    wanted, needed = {view.memory for view in outputs}, []
    for step in reversed(recording.steps):
        written = {view.memory for view in step.written}
        if not written or written & wanted & recording.varying:
            wanted |= {view.memory for view in step.read}
            needed.append(step)
    return needed[::-1]


class _Memory:
    """Each block of memory is one long axis, from which the axes of its views are cut."""

    def __init__(
        self, recording: Recording, state: list[View], steps: list[Step], outputs: list[View]
    ) -> None:
        self.varying = recording.varying
        self.movable = recording.made | {view.memory for view in state}
        self.blocks: dict[Hashable, Axis] = {}
        self.first_read: dict[Hashable, int] = {}
        for view in *(view for step in steps for view in step.read), *outputs:
            self.first_read.setdefault(view.memory, len(self.first_read))
        for view in state:
            self.axes(view)

    def apply(self, step: Step) -> bool:
        """Join what a step ties together. False if it had to fix axes for want of a rule."""
        rule = rule_for(step.name, step.elementwise)
        # Rules speak for the first result alone. Others, such as indices, seldom have a reader.
        results = [view for view in step.written if view.memory in self.first_read]
        if results and all(0 in view.shape for view in results):
            return True
        if rule is None or not results or results != step.written[:1]:
            read = [axis for view in step.read for axis in self.axes(view)]
            harmless = not any(free_parts(*read))
            fix(*read, *(axis for view in results for axis in self.axes(view)))
            return harmless
        if _lays_end_to_end(step):
            # The pieces stay apart until they are read together, as a GRU's last states seldom are.
            pieces = row(grid(*self.axes(view)) for view in step.read)
            join(self._block(results[0]), pieces)
        else:
            arguments = {name: self._as_axes(value) for name, value in step.arguments.items()}
            rule(self.axes(results[0]), **arguments)
        return True

    def axes(self, view: View) -> Axes:
        if view.strides is None or 0 in view.shape:
            return Axes(map(Fixed, view.shape))
        if view.constant is not None and view.memory not in self.varying:
            values = view.constant.as_strided(view.shape, view.strides, view.offset)
            return Axes(_axis_of_constant(values, dim) for dim in range(values.ndim))
        block = self._block(view)
        if block.size != view.memory_size:  # it is read as another type
            fix(block)
            return Axes(map(Fixed, view.shape))
        return _cut(block, view.offset, view.shape, view.strides)

    def _block(self, view: View) -> Axis:
        if view.memory not in self.blocks:
            kind = free if view.memory in self.movable else Fixed
            self.blocks[view.memory] = kind(view.memory_size)
        return self.blocks[view.memory]

    def _as_axes(self, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [self._as_axes(each) for each in value]
        return self.axes(value) if isinstance(value, View) else value


def _cut(block: Axis, offset: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Axes:
    """A view's axes, peeled off its memory from the longest stride to the shortest."""
    axes = [free(size) for size in shape]  # those of stride 0 repeat one value, and stay so
    dims = [dim for dim, size in enumerate(shape) if size > 1 and strides[dim]]
    dims.sort(key=lambda dim: -strides[dim])
    for at, dim in enumerate(dims):
        size, stride = shape[dim], strides[dim]
        inner_span = 1 + sum((shape[each] - 1) * strides[each] for each in dims[at + 1 :])
        inner_offset = offset % stride if offset % stride + inner_span <= stride else 0
        start = offset - inner_offset
        if inner_span > stride or start + size * stride > block.size:  # as windows overlap
            fix(block, *(axes[each] for each in dims[at:]))
            return Axes(axes)
        axes[dim], block = factor(section(block, start, size * stride), stride)
        offset = inner_offset
    section(block, offset, 1)  # whatever is left has been indexed
    return Axes(axes)


def _axis_of_constant(values: torch.Tensor, dim: int) -> Axis:
    """Free where the values are all alike, anew for each use: shared zeros tie no two layers."""
    alike = values.stride(dim) == 0 or bool((values == values.narrow(dim, 0, 1)).all())
    return free(values.shape[dim]) if alike else Fixed(values.shape[dim])


def _lays_end_to_end(step: Step) -> bool:
    result = step.written[0]
    if step.name not in ("cat", "stack") or step.arguments["dim"] != 0:
        return False
    in_order = tuple(math.prod(result.shape[dim + 1 :]) for dim in range(len(result.shape)))
    return result.strides == in_order and result.memory_size == math.prod(result.shape)
