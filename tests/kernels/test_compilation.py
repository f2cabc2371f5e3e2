import json
import os
import subprocess
import sys

import pytest

from leeway.kernels.vectors import LANES

H100_SHARED_BYTES = 227 * 1024


def test_every_kernel_compiles_for_an_h100_and_fits_on_the_chip(pytestconfig):
    pytest.importorskip("triton")
    done = subprocess.run(
        [sys.executable, "-m", "tests.kernels.compile_for_h100"],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    built = [json.loads(line) for line in done.stdout.splitlines()]
    assert {each["kernel"] for each in built} == {
        *("train_resident", "train_blocked", "_resident", "_tiled", "_uniform", "_shuffles"),
        *("_each", "think", "_find_slots", "_pass_on_genes"),
    }
    assert max(each["shared"] for each in built) <= H100_SHARED_BYTES
    assert not [each for each in built if each["tf32"] or each["spilled"] > 512]


@pytest.mark.skipif(LANES == 16, reason="the other tests already use the narrow vectors here")
def test_the_cpu_kernels_also_match_torch_without_avx512(pytestconfig):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "tests/kernels/test_parity.py", "-k", "numba"],
        env=os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"},
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
