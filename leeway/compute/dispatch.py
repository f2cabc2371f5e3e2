"""A kernel: one computation, as its definition in torch and as its fused forms."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

Engine = Literal["torch", "numba", "triton"]
Form = Callable[..., Any]

# Random numbers are drawn far from any backend, so the job in progress leaves its engine here.
gpu_engine: ContextVar[Engine] = ContextVar("gpu_engine", default="torch")


@dataclass(frozen=True)
class Kernel:
    """All forms take the same arguments. An engine that lacks one runs the definition."""

    name: str  # as in "the kernel for NAME"
    definition: Form
    numba: Form | None
    load_triton: Callable[[], Form] | None  # imports it, which only a GPU's job should pay for

    def on(self, engine: Engine) -> Form:
        if engine == "triton" and self.load_triton:
            return self.triton
        if engine == "numba" and self.numba:
            return self.numba
        return self.definition

    @cached_property
    def triton(self) -> Form:
        assert self.load_triton
        return self.load_triton()
