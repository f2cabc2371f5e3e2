"""A pretended CUDA device, which computes on the CPU and refuses whatever CUDA would.

A tensor is on it if its storage is marked so, which views and autograd then respect for free.
"""

from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

NAME = "Stand-in H100"
tally = Counter()  # of "operators" and "launches"

_ANSWERS = {"device": torch.device("cuda", 0), "is_cuda": True, "is_cpu": False}
_PRODUCTS = {"dot", "mv", "mm", "bmm", "addmv", "addmm", "addbmm", "baddbmm"}
_INDEXING = {"index", "index_put", "_index_put_impl"}
_UNSIGNED = {torch.uint16, torch.uint32, torch.uint64}
# On floats these add in whatever order the threads arrive, so a run would not repeat.
_RACING = {"index_add", "scatter_add", "scatter_reduce", "index_reduce"}


@contextmanager
def unwatched():
    """Inside, every tensor is the CPU tensor that it really is."""
    with torch._C.DisableTorchFunction(), _disable_current_modes():
        yield


def tensors_in(*values):
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif isinstance(value, tuple | list | dict):
            found += tensors_in(*(value.values() if isinstance(value, dict) else value))
    return found


def _storage(tensor):
    with torch._C.DisableTorchFunction():
        while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
            tensor = torch._C._functorch.get_unwrapped(tensor)
        return tensor.untyped_storage()


def is_on_gpu(tensor):
    return getattr(_storage(tensor), "on_gpu", False)


def place(tensor, on_gpu=True):
    _storage(tensor).on_gpu = on_gpu


class _Placement(TorchFunctionMode):
    """Answers questions about devices, and carries out moves between them."""

    creating_on_gpu = False  # for the operators that take no tensor

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name, kwargs = getattr(func, "__name__", ""), dict(kwargs or {})
        if name == "__get__" and func.__self__.__name__ in _ANSWERS and is_on_gpu(args[0]):
            return _ANSWERS[func.__self__.__name__]
        if name in ("__get__", "__set__", "device", "_parse_to"):
            return func(*args, **kwargs)

        given_on_gpu = any(map(is_on_gpu, tensors_in(args, kwargs)))
        if given_on_gpu and name in ("numpy", "__array__") and not kwargs.get("force"):
            raise TypeError("A tensor on the GPU cannot become an array before .cpu().")
        if name == "cuda":
            func = Tensor.cpu
        destination, args = _redirect(name, args, kwargs)
        on_gpu = given_on_gpu if destination is None else torch.device(destination).type == "cuda"
        if on_gpu and kwargs.get("generator"):
            raise RuntimeError("The CPU's generator cannot draw on the GPU.")

        outer, _Placement.creating_on_gpu = _Placement.creating_on_gpu, on_gpu
        try:
            result = func(*args, **kwargs)
        finally:
            _Placement.creating_on_gpu = outer
        if destination is not None and isinstance(result, Tensor) and is_on_gpu(result) != on_gpu:
            tally["operators"] += 1
            with _disable_current_modes():
                result = result.clone()
            place(result, on_gpu)
        return result


def _redirect(name, args, kwargs):
    """The device that a call asks for, if any, and its arguments with the CPU in that place."""
    if kwargs.get("device") is not None:
        destination, kwargs["device"] = kwargs["device"], "cpu"
        return destination, args
    if name in ("cpu", "cuda"):
        return name, args[:1]
    if name == "new_tensor":
        return ("cuda" if is_on_gpu(args[0]) else "cpu"), args
    target = args[1] if name == "to" and len(args) > 1 else None
    if isinstance(target, Tensor):
        return ("cuda" if is_on_gpu(target) else "cpu"), args
    if isinstance(target, str | torch.device):
        return target, (args[0], "cpu", *args[2:])
    return None, args


class _Rules(TorchDispatchMode):
    """Checks and counts every operator on the device, those of backward passes too."""

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        with torch._C.DisableTorchFunction():
            given = tensors_in(args, kwargs)
            if not (any(map(is_on_gpu, given)) if given else _Placement.creating_on_gpu):
                return func(*args, **kwargs or {})
            name = func.overloadpacket.__name__.rstrip("_")
            _require_one_device(func, name, args, given)
            _require_support(func, name, args, given)
            result = func(*args, **kwargs or {})
            storages = {id(_storage(tensor)) for tensor in given}
            for tensor in tensors_in(result):
                if id(_storage(tensor)) not in storages:
                    place(tensor)
            if not (func.is_view or "empty" in name or name in ("_unsafe_view", "scalar_tensor")):
                tally["operators"] += 1
            return result


def _require_one_device(func, name, args, given):
    if name == "copy" or all(map(is_on_gpu, given)):
        return
    reaches = func._schema.is_mutable or name in _INDEXING
    if reaches and not all(map(is_on_gpu, tensors_in(args[0]))):
        raise RuntimeError(f"{func} would reach from the GPU into a tensor on the CPU.")
    indices = {id(index) for index in tensors_in(args[1])} if name in _INDEXING else set()
    takes_scalars = torch.Tag.pointwise in func.tags or name.startswith("__")
    takes_scalars |= name in {"fill", "masked_fill", "floor_divide", "rsub", *_INDEXING}
    for tensor in given:
        if not (is_on_gpu(tensor) or id(tensor) in indices or (takes_scalars and not tensor.ndim)):
            raise RuntimeError(f"{func} was given tensors on both the GPU and the CPU.")


def _require_support(func, name, args, given):
    for tensor in given:
        whole_product = name in _PRODUCTS and not tensor.is_floating_point()
        moves = func.is_view or name in ("_to_copy", "copy", "clone", "cat")
        if whole_product or (tensor.dtype in _UNSIGNED and not moves):
            raise NotImplementedError(f"CUDA has no {name} for {tensor.dtype}.")
    accumulates = name in _RACING or (name in _INDEXING and args[3:4] == (True,))
    if accumulates and args[0].is_floating_point():
        raise RuntimeError(f"On a GPU, {func} adds floats in an order that changes between runs.")


def install():
    """From here on, this process has the device. There is no way back."""
    import torch._dynamo  # Adam imports it, and it would probe the pretended device

    torch.cuda.is_available = lambda: True
    torch.cuda.is_current_stream_capturing = lambda: False
    torch.cuda.get_device_name = lambda device=None: NAME
    torch.cuda.get_device_capability = lambda device=None: (9, 0)
    torch.cuda.get_device_properties = lambda device=None: SimpleNamespace(total_memory=80 * 2**30)
    _Placement().__enter__()
    _Rules().__enter__()
