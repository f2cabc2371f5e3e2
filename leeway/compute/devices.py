"""Where a job computes, and with which engine."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from llvmlite.binding import get_host_cpu_name

from leeway.compute.diagnosis import gpu_fault
from leeway.compute.dispatch import Engine, gpu_engine
from leeway.compute.kernels import draws
from leeway.compute.rehearsal import Rehearsal
from leeway.config.base import Hardware
from leeway.errors import LeewayError


@dataclass
class Backend:
    """A job's device and engine. The engine may change to torch before the work, never during."""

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

    def vet(self, rehearsals: Iterable[Rehearsal]) -> None:
        """Change to torch unless Triton passes these. Other engines never start the iterable."""
        if self.engine != "triton":
            return
        for rehearsal in rehearsals:
            if fault := rehearsal.fault("triton"):
                # After an illegal access, CUDA refuses all further work from the process.
                if self.device.type == "cuda" and gpu_fault():
                    raise LeewayError(
                        f"{fault} That left the GPU unusable to this job, so set `engine: torch`."
                    )
                self.use_torch(fault)
                return

    def use_torch(self, fallback: str = "") -> None:
        """Give a reason unless the work simply has no fused kernel."""
        self.engine = "torch"
        gpu_engine.set("torch")
        if fallback:
            self.fallback = fallback
            logging.warning("%s This job uses torch instead, which is slower.", fallback)


@contextmanager
def computing_on(hardware: Hardware) -> Iterator[Backend]:
    """The backend that the settings ask for, with its random draws vetted."""
    backend = choose_backend(hardware)
    before = gpu_engine.set(backend.engine)
    try:
        with full_precision():
            backend.vet(draws.uniform_rehearsals(backend.device))
            yield backend
    finally:
        gpu_engine.reset(before)


def choose_backend(hardware: Hardware) -> Backend:
    if hardware.device == "cpu" or (hardware.device == "auto" and not torch.cuda.is_available()):
        return Backend(torch.device("cpu"), "torch" if hardware.engine == "torch" else "numba")
    require_gpu(f"device is {hardware.device}")
    backend = Backend(torch.device("cuda"), "torch" if hardware.engine == "torch" else "triton")
    major, minor = torch.cuda.get_device_capability()
    if backend.engine == "triton" and major < 8:
        backend.use_torch(
            f"The Triton kernels need compute capability 8.0, and this GPU has {major}.{minor}."
        )
    return backend


@contextmanager
def full_precision() -> Iterator[None]:
    """Hold products to float32 accuracy.

    TF32 rounding would be a source of noise in a study of sensitivity. cuDNN uses it, and cannot
    give the second derivatives that a user's recurrent module needs.
    """
    matmul, cudnn = torch.backends.cuda.matmul, torch.backends.cudnn
    before = matmul.fp32_precision, cudnn.enabled
    matmul.fp32_precision, cudnn.enabled = "ieee", False
    try:
        yield
    finally:
        matmul.fp32_precision, cudnn.enabled = before


def require_gpu(reason: str) -> None:
    if fault := gpu_fault():
        raise LeewayError(
            f"{reason}, but torch cannot use a GPU. {fault} To do without, set `device: cpu`."
        )
