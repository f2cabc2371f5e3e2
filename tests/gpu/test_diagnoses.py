"""Each way in which a node can be unfit is named for what it is."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from leeway.compute import devices, diagnosis
from leeway.compute.diagnosis import Driver
from leeway.compute.kernels import draws
from leeway.compute.streams import CPU
from leeway.config.base import Hardware
from leeway.errors import LeewayError
from leeway.workflow import examination
from leeway.workflow.examination import examine
from leeway.workflow.findings import Finding


@pytest.fixture
def node(monkeypatch):
    """Pretends that torch cannot use the GPU of a node with this driver."""

    def refuse(*args, **settings):
        raise RuntimeError("CUDA error: something; else\nCompile with TORCH_USE_CUDA_DSA")

    def pretend(driver, build="13.0", starts=False):
        monkeypatch.setattr(diagnosis, "read_driver", lambda: driver)
        monkeypatch.setattr(diagnosis.platform, "machine", lambda: "x86_64")
        monkeypatch.setattr(torch, "__version__", "2.13.0+any")
        monkeypatch.setattr(torch.version, "cuda", build)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
        codes = diagnosis._BUILDS["x86_64"].get(build, ())
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: [f"sm_{each}" for each in codes])
        monkeypatch.setattr(torch, "ones", refuse)

    return pretend


def install(tag):
    return f"-m pip install torch==2.13.0+{tag} --index-url https://download.pytorch.org/whl/{tag}`"


@pytest.mark.parametrize(
    ("driver", "torchs", "cause", "fix"),
    [
        (None, {}, "no NVIDIA driver", "node with a GPU"),
        (Driver((13, 0), 100, None), {}, "shows no GPU", "Ask for"),
        (Driver((13, 0), 802, None), {}, "CUDA error 802", "nvidia-smi"),
        (Driver((12, 4), 0, 90), {}, "driver is too old", install("cu126")),
        (Driver((12, 8), 0, 120), {}, "driver is too old", install("cu129")),
        (Driver((11, 8), 0, 80), {}, "driver is too old", "driver 525 or later"),
        (Driver((13, 0), 0, 70), {"starts": True}, "no code for this GPU", install("cu126")),
        (Driver((13, 0), 0, 100), {"build": "12.6", "starts": True}, "no code", install("cu130")),
        (Driver((13, 0), 0, 37), {"starts": True}, "capability 3.7", "choose another"),
        (Driver((13, 1), 0, 89), {"build": None}, "built without CUDA", install("cu130")),
        (Driver((13, 0), 0, 90), {"starts": True}, "CUDA error: something", "nvidia-smi"),
    ],
)
def test_an_unusable_gpu(node, driver, torchs, cause, fix):
    node(driver, **torchs)
    (finding,) = examine(Hardware(), needs_gpu=True)
    assert not finding.ok
    assert cause in finding.text
    assert fix in finding.text
    assert "compiler" not in finding.text
    with pytest.raises(LeewayError) as refusal, devices.computing_on(Hardware(device="cuda")):
        pass
    assert finding.text in str(refusal.value)


def test_a_gpu_that_would_be_passed_over_is_pointed_out(node):
    node(Driver((12, 4), 0, 90))
    gpu, device = examine(Hardware(engine="torch"), needs_gpu=False)
    assert (gpu.ok, device.ok) == (False, True)
    assert install("cu126") in gpu.text
    assert all(each.ok for each in examine(Hardware(engine="torch", device="cpu"), False))


def test_a_gpu_before_ampere_takes_torch_and_says_so(monkeypatch):
    monkeypatch.setattr(devices, "gpu_fault", lambda: None)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (7, 5))
    with devices.computing_on(Hardware(device="cuda")) as backend:
        assert backend.engine == "torch"
        assert "this GPU has 7.5" in backend.fallback


@pytest.fixture
def build(tmp_path):
    """The error that Triton itself raises when it builds this C source."""
    builder = pytest.importorskip("triton.runtime.build")

    def error_of(source):
        (tmp_path / "probe.c").write_text(source)
        with pytest.raises((RuntimeError, OSError, subprocess.CalledProcessError)) as caught:
            builder._build("probe", str(tmp_path / "probe.c"), str(tmp_path), [], [], [], [])
        return caught.value

    return error_of


@pytest.mark.parametrize("named", [False, True])
def test_no_compiler(build, monkeypatch, tmp_path, named):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    if named:
        monkeypatch.setenv("CC", "absent-cc")
    assert diagnosis.triton_failure(build("")) == diagnosis.NO_COMPILER
    # With its launcher in the cache, Triton needs none, and another error is not put down to it.
    assert diagnosis.triton_failure(ValueError("bad grid")) == "ValueError, bad grid"
    compiler, _ = examination._tools()
    assert (compiler.ok, compiler.text) == (False, f"{diagnosis.NO_COMPILER}.")


@pytest.mark.skipif(not diagnosis.c_compiler(), reason="there is no C compiler")
def test_no_headers(build, monkeypatch, tmp_path):
    monkeypatch.setattr(diagnosis.sysconfig, "get_paths", lambda scheme: {"include": tmp_path})
    assert diagnosis.triton_failure(build("#include <Python.h>")) == diagnosis.NO_HEADERS
    assert [finding.ok for finding in examination._tools()] == [True, False]
    (tmp_path / "Python.h").touch()
    assert "could not build" in diagnosis.triton_failure(build("not C"))


def test_no_libcuda(monkeypatch):
    driver = pytest.importorskip("triton.backends.nvidia.driver")
    monkeypatch.setattr(driver.subprocess, "check_output", lambda command: b"")
    for name in "LD_LIBRARY_PATH", "TRITON_LIBCUDA_PATH":
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(AssertionError) as caught:
        driver.libcuda_dirs.__wrapped__()
    assert diagnosis.triton_failure(caught.value) == diagnosis.NO_LIBCUDA


def test_a_sound_cpu_passes_with_each_kernel():
    findings = examine(Hardware(device="cpu"), needs_gpu=False)
    assert all(finding.ok for finding in findings)
    assert sum("definitions in numba" in finding.text for finding in findings) == 4


def test_a_wrong_kernel_is_found_and_an_error_ends_no_examination(monkeypatch):
    (sound,) = draws.uniform_rehearsals(CPU)
    wrong = replace(sound, kernel=replace(sound.kernel, numba=lambda *args: None))
    kernels = {"draws": lambda device: [wrong], "trouble": lambda device: 1 / 0}
    monkeypatch.setattr(examination, "_KERNELS", kernels)
    _, found, stopped = examine(Hardware(device="cpu"), needs_gpu=False)
    assert not found.ok
    assert "kernel for random draws (uniform) differs" in found.text
    assert stopped == Finding(
        "node", False, "The check stopped: ZeroDivisionError, division by zero."
    )


def test_findings_are_read_without_torch():
    script = "import sys, leeway.workflow.findings; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
