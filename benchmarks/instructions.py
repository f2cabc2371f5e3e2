"""Naming the CPU and its instruction set, and holding every library to AVX2."""

import ctypes
import os
import platform
import re
import subprocess
from pathlib import Path

_JAX_FLAGS = "_ZZN3ynn24get_supported_arch_flagsEvE5flags"
_JAX_DETECTION = "_ZN3ynn24get_supported_arch_flagsEv"
_UP_TO_AVX2 = 0x7F  # YNNPACK's bits for SSE2 to AVX2 and FMA


def describe_cpu() -> str:
    from llvmlite import binding

    from leeway.compute.kernels.cpu import CPU_FEATURES

    names = {"+avx512f": "AVX-512", "+avx2": "AVX2", "+neon": "NEON"}
    used = next((name for flag, name in names.items() if flag in CPU_FEATURES), "no AVX2")
    listing = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", listing.read_text()) if listing.exists() else None
    return f"{model[1] if model else platform.machine()} ({binding.get_host_cpu_name()}, {used})"


def hold_to_avx2() -> None:
    """Call this before any numerical library is imported."""
    from llvmlite import binding

    features = binding.get_host_cpu_features()
    if not features.get("avx2"):
        raise SystemExit("This CPU has no AVX2. Leave out --avx2.")
    if not features.get("avx512f"):
        return
    os.environ |= {
        "NUMBA_CPU_NAME": "znver3",
        "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2",
        "XLA_FLAGS": f"{os.environ.get('XLA_FLAGS', '')} --xla_cpu_max_isa=AVX2".strip(),
        "ATEN_CPU_CAPABILITY": "avx2",
        "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "OPENBLAS_CORETYPE": "Haswell",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    }
    _hold_jax_products()


def _hold_jax_products() -> None:
    """XLA's flag misses its matrix products, whose library, YNNPACK, has no setting for this.

    So let it detect the CPU, and then clear the bits for AVX-512 in what it remembers.
    """
    import jaxlib.xla_client

    library = (Path(jaxlib.xla_client.__file__).parent / "libjax_common.so").resolve()
    try:
        listing = subprocess.run(["nm", library], capture_output=True, text=True).stdout
        symbols = {line[19:]: line[:16] for line in listing.splitlines()}
        maps = Path("/proc/self/maps").read_text().splitlines()
        base = min(int(line.split("-")[0], 16) for line in maps if line.endswith(str(library)))
        detect, flags = (base + int(symbols[name], 16) for name in (_JAX_DETECTION, _JAX_FLAGS))
    except (OSError, KeyError, ValueError) as error:
        raise SystemExit(
            "--avx2 needs Linux, binutils' `nm`, and the jaxlib of envs/benchmark.txt."
        ) from error
    ctypes.CFUNCTYPE(ctypes.c_uint64)(detect)()
    ctypes.c_uint64.from_address(flags).value &= _UP_TO_AVX2
