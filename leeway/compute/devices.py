"""Where a job computes, and with which engine."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

import torch
from llvmlite.binding import get_host_cpu_name

from leeway.compute.streams import Stream
from leeway.config.base import Hardware
from leeway.errors import LeewayError

Engine = Literal["torch", "numba", "triton"]


@dataclass
class Backend:
    device: torch.device
    engine: Engine
    fallback: str = ""  # why the job gave up its kernels, in one sentence

    def origin(self) -> dict[str, str]:
        """The device, the engine and any fallback. Ask after the work, which may change them."""
        origin = {"device": self.device_name, "engine": self.engine}
        if self.fallback:
            origin["fallback"] = self.fallback
        return origin

    @property
    def device_name(self) -> str:
        if self.device.type == "cuda":
            return torch.cuda.get_device_name(self.device)
        return f"CPU ({get_host_cpu_name()}, {torch.backends.cpu.get_cpu_capability()})"


@contextmanager
def computing_on(hardware: Hardware) -> Iterator[Backend]:
    """The backend that the settings ask for, with products held to float32 accuracy."""
    if hardware.device == "cuda":
        require_gpu("device is cuda")
    on_gpu = hardware.device != "cpu" and torch.cuda.is_available()
    # The Triton kernels need the tensor cores of Ampere or later.
    too_old = on_gpu and torch.cuda.get_device_capability() < (8, 0)
    fused: Engine = "triton" if on_gpu else "numba"
    engine: Engine = "torch" if hardware.engine == "torch" or too_old else fused

    if on_gpu:
        _require_triton()

    # TF32 rounding would be a source of noise in a study of sensitivity. cuDNN uses it, and cannot
    # give the second derivatives that a user's recurrent module needs.
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.fp32_precision, cudnn.enabled
    matmul.fp32_precision, cudnn.enabled = "ieee", False
    try:
        yield Backend(torch.device("cuda" if on_gpu else "cpu"), engine)
    finally:
        matmul.fp32_precision, cudnn.enabled = before


def _require_triton() -> None:
    """Every engine draws its random numbers on a GPU through Triton."""
    try:
        Stream(0, "check", torch.device("cuda")).uniform(1)
    except (RuntimeError, OSError, subprocess.CalledProcessError) as error:
        raise LeewayError(
            f"Triton cannot run on this GPU ({error}). It needs a C compiler and Python's headers "
            "on the node: load or install them, or set `device: cpu`."
        ) from error


def require_gpu(reason: str) -> None:
    if not torch.cuda.is_available():
        cause = "the node's driver" if torch.version.cuda else "this torch, which has no CUDA"
        raise LeewayError(
            f"{reason}, but torch {torch.__version__} sees no GPU. Check {cause}, "
            "or set `device: cpu`."
        )
