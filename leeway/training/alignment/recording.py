"""Noting the operations of one forward pass, and the memory that each reads and writes.

Views are not noted. However a tensor was reshaped, sliced or transposed, its offset and strides
say which part of its memory it is.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch._ops import OpOverload
from torch.multiprocessing.reductions import StorageWeakRef
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

from leeway.training.alignment.inputs import tensors_in
from leeway.training.alignment.model import without_fast_path

_READ_ONLY_A_SHAPE = {
    *("empty_like", "full_like", "ones_like", "zeros_like"),
    *("new_empty", "new_full", "new_ones", "new_zeros"),
}
_LEAVE_TORCH = {Tensor.numpy, Tensor.tolist, Tensor.__array__, Tensor.__dlpack__}


@dataclass(frozen=True, eq=False)
class View:
    """A tensor, as a part of some memory."""

    memory: Hashable
    memory_size: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # a sparse tensor has none
    constant: Tensor | None  # its values, if they depend on neither the state nor the inputs


@dataclass(frozen=True)
class Step:
    name: str  # of the operation, the same whether or not it works in place
    elementwise: bool
    arguments: dict[str, Any]  # by name, with views for tensors
    read: list[View]
    written: list[View]


class Recording(TorchDispatchMode):
    def __init__(self, sources: Iterable[Tensor]) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.varying = {_memory(tensor) for tensor in sources}  # all but constants
        self.made: set[Hashable] = set()  # by a step

    @contextmanager
    def running(self) -> Iterator[None]:
        """Record, with attention spelled out in place of its fused kernels."""
        with without_fast_path(), sdpa_kernel(SDPBackend.MATH), _Calls(self), self:
            yield

    def view(self, tensor: Tensor) -> View:
        memory, shape = _memory(tensor), tuple(tensor.shape)
        if tensor.layout != torch.strided:
            return View(memory, 0, 0, shape, None, None)
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        constant = None if memory in self.varying else tensor
        return View(memory, size, int(tensor.storage_offset()), shape, tensor.stride(), constant)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which saves the second that importing it takes

    def __torch_dispatch__(
        self, op: OpOverload, types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        result = op(*args, **(kwargs or {}))
        if op.is_view or torch.Tag.inplace_view in op.tags:
            return result
        name, defaults = _signature(op)
        given = dict(zip(defaults, args, strict=False)) | (kwargs or {})
        given = {} if name in _READ_ONLY_A_SHAPE else given
        read: list[View] = []
        arguments = defaults | {key: self._noted(value, read) for key, value in given.items()}
        arguments.pop("out", None)  # which is the result
        written, in_place = tensors_in(result), op._schema.is_mutable
        before, after = {view.memory for view in read}, {_memory(each) for each in written}
        if after and after <= before and not in_place:  # a view that does not say so
            return result

        self.made |= after - before
        if before & self.varying or in_place or _is_random(op):
            self.varying |= after
        views = [self.view(each) for each in written]
        self.steps.append(Step(name, _is_elementwise(op), arguments, read, views))
        return result

    def _noted(self, value: Any, read: list[View]) -> Any:
        """An argument with views for its tensors, which are added to those read."""
        if isinstance(value, Tensor):
            read.append(self.view(value))
            return read[-1]
        return [self._noted(each, read) for each in value] if isinstance(value, list) else value


class _Calls(TorchFunctionMode):
    """What must be seen before it reaches torch's dispatcher."""

    def __init__(self, recording: Recording) -> None:
        super().__init__()
        self.recording = recording

    def __torch_function__(
        self, call: Callable[..., Any], types: object, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if call is nn.functional.multi_head_attention_forward:
            # Given one tensor three times, it stacks queries, keys and values, which ties them.
            args = (*(each.clone() for each in args[:3]), *args[3:])
        elif call is torch.lstm:  # oneDNN would run it as one operation
            with torch.backends.mkldnn.flags(False, None, None, None):
                return call(*args, **(kwargs or {}))
        elif call in _LEAVE_TORCH:
            read = [self.recording.view(args[0])]
            self.recording.steps.append(Step(call.__name__, False, {}, read, []))
        return call(*args, **(kwargs or {}))


def _memory(tensor: Tensor) -> Hashable:
    """A weak reference lets the values go, and keeps their identity from being reused."""
    return StorageWeakRef(tensor.untyped_storage()) if tensor.layout == torch.strided else tensor


@cache
def _signature(op: OpOverload) -> tuple[str, dict[str, Any]]:
    """Its name, and its arguments' defaults."""
    defaults = {argument.name: argument.default_value for argument in op._schema.arguments}
    return op._opname.removesuffix("_"), defaults


def _is_random(op: OpOverload) -> bool:
    return torch.Tag.nondeterministic_seeded in op.tags


def _is_elementwise(op: OpOverload) -> bool:
    return torch.Tag.pointwise in op.tags and not _is_random(op)
