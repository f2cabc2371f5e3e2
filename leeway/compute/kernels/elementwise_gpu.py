"""Triton's forms of the elementwise reads and writes: a block of elements at a time."""

import triton
import triton.language as tl


@triton.jit
def get(array: tl.tensor, index: tl.tensor) -> tl.tensor:
    return tl.load(array + index)


@triton.jit
def put(array: tl.tensor, index: tl.tensor, value: tl.tensor, when: tl.tensor) -> None:
    tl.store(array + index, value, when)


@triton.jit
def add(array: tl.tensor, index: tl.tensor, value: tl.tensor, when: tl.tensor) -> None:
    tl.atomic_add(array + index, value + tl.zeros_like(index), when, sem="relaxed")


@triton.jit
def raise_to(array: tl.tensor, index: tl.tensor, value: tl.tensor, when: tl.tensor) -> None:
    tl.atomic_max(array + index, value + tl.zeros_like(index), when, sem="relaxed")


@triton.jit
def where(condition: tl.tensor, yes: tl.tensor, no: tl.tensor) -> tl.tensor:
    return tl.where(condition, yes, no)


FORMS = {"get": get, "put": put, "add": add, "raise_to": raise_to, "where": where}
