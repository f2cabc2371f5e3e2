import os

import pytest
import torch

# Without a GPU, Triton's interpreter runs the same kernels on CPU tensors.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
torch.set_num_threads(1)


@pytest.fixture(params=["numba", "triton"])
def fused(request):
    """Each fused engine, with the device that it runs on here."""
    from leeway.devices import Backend

    if request.param == "triton":
        pytest.importorskip("triton")
    on_gpu = request.param == "triton" and torch.cuda.is_available()
    return Backend(torch.device("cuda" if on_gpu else "cpu"), request.param)
