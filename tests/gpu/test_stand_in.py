import subprocess
import sys

import pytest


def test_every_experiment_keeps_a_gpus_rules(pytestconfig):
    """The stand-in cannot be removed from a process, so it gets one of its own."""
    pytest.importorskip("triton")
    files = ["tests/gpu/experiments.py", "tests/gpu/rules.py"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "tests.gpu.stand_in", *files],
        cwd=pytestconfig.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
