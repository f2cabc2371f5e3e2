import fcntl
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.workflow.studies import INHERITED, ROOT, TINY, Study

ENVIRONMENT = "my environment"  # Snakemake trips over a space in the path of its Python


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The tiny study, run once for all workers, from a wheel and outside the checkout."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    study = Study(base / "finished", TINY, command=(str(base / ENVIRONMENT / "bin" / "leeway"),))
    with (base / "finished.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (study.results / "report.html").exists():
            install_wheel(base)
            subprocess.run([*study.command, "init"], cwd=study.folder, env=INHERITED, check=True)
            (study.folder / "first-screen.txt").write_text(study.run())
            assert str(ROOT) not in (study.results / "logs" / "snakemake.log").read_text()
    return study


def install_wheel(base):
    """Into a new environment that borrows this one's libraries, but not its Leeway."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", base, ROOT], check=True
    )
    environment = base / ENVIRONMENT
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    (wheel,) = base.glob("leeway-*.whl")
    subprocess.run(
        [*pip, "--python", environment / "bin" / "python", "install", "--no-deps", wheel],
        check=True,
    )
    (libraries,) = environment.glob("lib/*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))


@pytest.fixture
def study(finished, tmp_path):
    """A copy of the finished study, moved and with new file times, beside a copy of the code."""
    folder, code = tmp_path / "study", tmp_path / "code"
    shutil.copytree(
        finished.folder,
        folder,
        copy_function=shutil.copy,
        ignore=shutil.ignore_patterns(".snakemake"),
    )
    for name in "leeway", "rules", "scripts", "profiles", "envs":
        shutil.copytree(ROOT / name, code / name)
    for name in "Snakefile", "config.yaml":
        shutil.copy(ROOT / name, code)
    return Study(folder, TINY, {"PYTHONPATH": str(code)})


@pytest.fixture
def edit(study):
    def edit(module, addition="\nEDITED = True\n"):
        with Path(study.environment["PYTHONPATH"], module).open("a") as file:
            file.write(addition)

    return edit
