"""Triton on the stand-in device: each launch is checked, counted and compiled, but not run.

A kernel's host code runs as it is. Then its numba form, or its definition, supplies the numbers.
"""

import re
import subprocess
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import triton
from torch import Tensor
from triton.backends.compiler import GPUTarget
from triton.runtime.jit import JITFunction

from leeway.compute.devices import Backend
from leeway.compute.dispatch import Kernel
from tests.gpu.device import is_on_gpu, place, tally, tensors_in, unwatched

SHARED_BYTES = 99 * 1024  # the least that a program gets on a GPU from Ampere onwards
SPILLED_BYTES = 512

self_checks = Counter()  # the part of the tally that jobs spent on vetting their kernels
compiled = set()  # the names of the Triton functions
unrehearsed = set()  # those of which a job launched a variant that it had not vetted
_job = SimpleNamespace(backend=None, vetting=False, rehearsed=set())


def install(compiles):
    triton.runtime.driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
        )
    )
    run, vet = JITFunction.run, Backend.vet

    def launch(function, *args, grid, warmup, **options):
        with unwatched():
            _require_launchable(function.__name__, tensors_in(args, options), grid)
            tally["launches"] += 1
            if compiles:
                _note(run(function, *args, grid=grid, warmup=True, **options))

    def noted_vet(backend, rehearsals):
        if backend is not _job.backend:
            _job.backend, _job.rehearsed = backend, set()
        before, _job.vetting = tally.copy(), True
        try:
            vet(backend, rehearsals)
        finally:
            _job.vetting = False
            self_checks.update(tally - before)

    JITFunction.run, Backend.vet, Kernel.triton = launch, noted_vet, property(_standing_in)


def _require_launchable(name, tensors, grid):
    if not all(map(is_on_gpu, tensors)):
        raise ValueError(f"{name} was given a pointer to the CPU's memory.")
    if not all(tensor.is_contiguous() for tensor in tensors):
        raise ValueError(f"{name} was given a tensor with gaps, and would read the wrong numbers.")
    if grid[0] >= 2**31 or any(side >= 2**16 for side in grid[1:]):
        raise RuntimeError(f"{name} was given the grid {grid}, which is too large for CUDA.")


def _note(variant):
    _require_fit(variant)
    compiled.add(variant.name)
    if _job.vetting:
        _job.rehearsed.add(variant.hash)
    elif variant.hash not in _job.rehearsed:
        unrehearsed.add(variant.name)


@cache
def _require_fit(variant):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(variant.asm["cubin"])
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        spilled = int(re.search(r"STACK:(\d+)", subprocess.check_output(command, text=True))[1])
    if spilled > SPILLED_BYTES:
        raise RuntimeError(f"{variant.name} spills {spilled} bytes a thread from registers.")
    if variant.metadata.shared > SHARED_BYTES:
        raise triton.OutOfResources(variant.metadata.shared, SHARED_BYTES, "shared memory")
    if re.search(r"inputPrecision = tf32 : tensor<\d+x\d+xf32>", variant.asm["ttir"]):
        raise RuntimeError(f"{variant.name} has a product in plain TF32, which loses 13 bits.")


def _standing_in(kernel):
    host_code = kernel.load_triton()

    def form(*args):
        with unwatched():
            inputs = [(each, each.clone()) for each in args if isinstance(each, Tensor)]
        host_code(*args)
        with unwatched():
            for tensor, before in inputs:  # it may have copied in what no kernel had written
                tensor.copy_(before)
            result = kernel.on("numba")(*args)
            for tensor in tensors_in(result):
                place(tensor)
        return result

    return form
