import os
import shutil

import pytest
import torch

# Without a GPU, Triton's interpreter runs the same kernels on CPU tensors.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
torch.set_num_threads(1)


@pytest.fixture
def triton_device():
    """Where Triton's kernels run here."""
    pytest.importorskip("triton")
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture(params=["numba", "triton"])
def fused(request):
    """Each fused engine, with the device that it runs on here."""
    from leeway.compute.devices import Backend

    if request.param == "triton":
        return Backend(request.getfixturevalue("triton_device"), "triton")
    return Backend(torch.device("cpu"), "numba")


@pytest.fixture
def outside_data(pytestconfig):
    """Published data that may not be shipped with the project."""
    folder = pytestconfig.rootpath.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the published data is not in {folder}")
    return folder


@pytest.fixture
def open_page():
    """Opens a file in headless Chromium. A script error or a request to a server fails the test."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith("http") and faults.append(request.url)
        )
        yield lambda path: (page.goto(path.as_uri()), page)[1]
    assert not faults
