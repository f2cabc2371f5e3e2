"""Why a GPU, or Triton on it, does not work. A cause is named only once it has been seen."""

import ctypes
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

import torch

# The CUDA builds of torch 2.13, best first, and the compute capabilities that each has code for.
_BUILDS = {
    "x86_64": {
        "13.0": (75, 80, 86, 90, 100, 120),
        "12.6": (50, 60, 70, 75, 80, 86, 90),
        "12.9": (75, 80, 86, 90, 100, 120),
    },
    "aarch64": {"13.0": (80, 90, 100, 110, 120), "12.6": (80, 90), "12.9": (80, 90, 100, 120)},
}
_FIRST_DRIVER = {12: 525, 13: 580}  # for each major version of CUDA
_NO_DEVICE, _MAJOR, _MINOR = 100, 75, 76  # numbers from cuda.h

NO_LIBCUDA = "Triton cannot find the driver's libcuda.so.1 (set TRITON_LIBCUDA_PATH to its folder)"
NO_COMPILER = "Triton needs a C compiler and finds none (load or install gcc, or set CC)"
NO_HEADERS = (
    "Triton needs Python.h and finds none (install Python's development package, such as "
    "python3-dev, or use conda's Python)"
)


@dataclass(frozen=True)
class Driver:
    """What NVIDIA's driver says when it is asked directly, which works whatever torch's build."""

    cuda: tuple[int, int]  # the newest CUDA that it supports
    status: int  # of starting it; 0 is success
    capability: int | None  # of the first GPU, such as 90


def read_driver() -> Driver | None:
    try:
        library = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    library.cuDriverGetVersion(ctypes.byref(version))
    cuda = version.value // 1000, version.value % 1000 // 10
    if status := library.cuInit(0):
        return Driver(cuda, status, None)
    library.cuDeviceGetAttribute(ctypes.byref(major), _MAJOR, 0)
    library.cuDeviceGetAttribute(ctypes.byref(minor), _MINOR, 0)
    return Driver(cuda, status, 10 * major.value + minor.value)


def gpu_fault() -> str | None:
    """Why torch cannot compute on a GPU here, and the fix. None if it can."""
    try:
        if torch.cuda.is_available():
            torch.ones(1, device="cuda").add_(1).item()
            return None
        symptom = "sees no GPU"
    except RuntimeError as error:
        symptom = f"cannot compute on the GPU ({brief(error)})"
    driver = read_driver()
    if driver is None:
        return (
            "This machine has no NVIDIA driver: libcuda.so.1 cannot be loaded. Use a node with a "
            "GPU, or start the container with its GPU option."
        )
    if driver.status == _NO_DEVICE:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        hidden = "" if visible is None else f", and CUDA_VISIBLE_DEVICES is {visible!r}"
        return f"NVIDIA's driver shows no GPU to this process{hidden}. Ask for a node's GPU."
    if driver.capability is None:
        return (
            f"NVIDIA's driver does not start (CUDA error {driver.status}). Try nvidia-smi on this "
            "node, and tell its administrator."
        )
    if mismatch := _mismatch(driver.cuda, driver.capability):
        return f"{mismatch} {_remedy(driver.cuda, driver.capability)}"
    return f"torch {torch.__version__} suits the driver and the GPU, but {symptom}. Try nvidia-smi."


def _mismatch(cuda: tuple[int, int], capability: int) -> str | None:
    ours = f"torch {torch.__version__}"
    if not torch.version.cuda:
        return f"{ours} is built without CUDA."
    # A driver runs every build of its own major version.
    if int(torch.version.cuda.partition(".")[0]) > cuda[0]:
        return (
            f"The driver is too old for {ours}: it supports CUDA {cuda[0]}.{cuda[1]}, and the "
            f"build needs {torch.version.cuda}."
        )
    names = [name.partition("_") for name in torch.cuda.get_arch_list()]
    codes = tuple(int(number.rstrip("af")) for kind, _, number in names if kind == "sm")
    if codes and not _runs_on(capability, codes):
        return f"{ours} has no code for this GPU, of compute capability {capability / 10}."
    return None


def _remedy(cuda: tuple[int, int], capability: int) -> str:
    builds = _BUILDS.get(platform.machine(), {})
    suited = {
        build: int(build.partition(".")[0])
        for build, codes in builds.items()
        if _runs_on(capability, codes)
    }
    if not suited:
        return "No build of this torch has code for the GPU, so choose another kind."
    for build, major in suited.items():
        if major <= cuda[0]:
            tag, release = f"cu{build.replace('.', '')}", torch.__version__.partition("+")[0]
            install = [sys.executable, "-m", "pip", "install", f"torch=={release}+{tag}"]
            index = ["--index-url", f"https://download.pytorch.org/whl/{tag}"]
            return f"Install a build that suits both with `{shlex.join(install + index)}`."
    oldest = _FIRST_DRIVER[min(suited.values())]
    return f"No build of this torch suits both, so the node needs driver {oldest} or later."


def _runs_on(capability: int, codes: tuple[int, ...]) -> bool:
    return any(code // 10 == capability // 10 and code <= capability for code in codes)


def c_compiler() -> str | None:
    """The one that Triton would call."""
    if named := os.environ.get("CC"):
        return shutil.which(named)
    return shutil.which("gcc") or shutil.which("clang")


def python_header() -> Path | None:
    # Debian's own scheme points below /usr/local, where its headers are not.
    scheme = sysconfig.get_default_scheme().replace("posix_local", "posix_prefix")
    header = Path(sysconfig.get_paths(scheme)["include"], "Python.h")
    return header if header.is_file() else None


def triton_failure(error: Exception) -> str:
    """The cause of an error from Triton, which first builds its launcher with a C compiler."""
    if isinstance(error, AssertionError) and "libcuda.so" in str(error):
        return NO_LIBCUDA
    absent = isinstance(error, FileNotFoundError) and error.filename == os.environ.get("CC", "")
    if absent or "Failed to find C compiler" in str(error):
        return NO_COMPILER
    building = isinstance(error, subprocess.CalledProcessError) and "-shared" in error.cmd
    if building and not python_header():
        return NO_HEADERS
    if building:
        return f"{c_compiler()} could not build Triton's launcher, and its output is in the log"
    return brief(error)


def brief(error: BaseException) -> str:
    """An error's innermost cause, as part of a sentence."""
    while error.__cause__:
        error = error.__cause__
    # Triton's compiler quotes source before its message, and CUDA adds advice after its own.
    text = getattr(error, "error_message", None) or str(error)
    line = text.strip().partition("\n")[0][:200].rstrip(". ").replace(";", ",")
    return f"{type(error).__name__}, {line}" if line else type(error).__name__
