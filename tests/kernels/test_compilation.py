import os
import subprocess
import sys
from functools import partial

import pytest

from leeway.compute.kernels.vectors import LANES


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


def test_jobs_that_compile_at_once_leave_a_sound_cache(tmp_path):
    script = """
import sys, numpy as np
from leeway.training.measures.activity import _add_squared_gaps
total, activity = np.zeros(1), np.array([[[1, 2]], [[4, 6]]], sys.argv[1])
_add_squared_gaps(0, 1, total, activity, np.array([[0, 1]]), np.array([[0]]))
print(total[0])
"""

    def run_all():
        start = partial(
            subprocess.Popen,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            stdout=subprocess.PIPE,
        )
        jobs = [start([sys.executable, "-c", script, kind]) for kind in 2 * ["float32", "float64"]]
        assert [float(job.communicate()[0]) for job in jobs] == 4 * [25]
        return {path.name: path.stat().st_mtime_ns for path in tmp_path.rglob("*.nbc")}

    saved = run_all()
    # A second variant under one name is what two jobs could mix up.
    assert [name.split(".")[-2] for name in saved] == ["1", "1"]
    assert run_all() == saved
