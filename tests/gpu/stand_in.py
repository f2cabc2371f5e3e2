"""Gives a process the stand-in GPU. As a plugin of pytest: `-p tests.gpu.stand_in`."""

import os
import sys


def install(compiles=True):
    assert "triton" not in sys.modules, "Triton decides whether to interpret as it is imported."
    os.environ["TRITON_INTERPRET"] = "0"
    from tests.gpu import device, launches

    launches.install(compiles)
    device.install()


def pytest_load_initial_conftests():
    install()
