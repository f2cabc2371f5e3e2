"""What jobs need of their surroundings: writable caches, a Python to start, a conda environment."""

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path

import leeway
from leeway.store.files import write_text

OWN_FOLDER = Path(".snakemake", "leeway")
_PACKAGE = Path(leeway.__file__).parent
# A wheel carries the workflow inside the package. In a checkout it lies beside it.
WORKFLOW = _PACKAGE / "study" if (_PACKAGE / "study").is_dir() else _PACKAGE.parent
# Snakemake, numba and matplotlib read the first, and Triton the second.
CACHES = {"XDG_CACHE_HOME": "~/.cache", "TRITON_CACHE_DIR": "~/.triton/cache"}


def use_writable_caches() -> None:
    """Many clusters let no job write to the home folder. The working folder then stands in."""
    for variable, usual in CACHES.items():
        if not is_writable(cache_folder(variable)):
            os.environ[variable] = str(OWN_FOLDER.absolute() / usual.removeprefix("~/."))


def cache_folder(variable: str) -> Path:
    return Path(os.getenv(variable) or CACHES[variable]).expanduser()


def is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def make_python_safe_for_shells() -> None:
    """Snakemake pastes `sys.executable` into commands unquoted, so a space in it breaks them."""
    if (quoted := shlex.quote(sys.executable)) != sys.executable:
        wrapper = OWN_FOLDER / "python"
        write_text(wrapper, f'#!/bin/sh\nexec {quoted} "$@"\n', mode=0o755)
        sys.executable = str(wrapper)


def conda_environment() -> Path:
    """envs/conda.yaml with its pins written in, since Snakemake copies that one file alone.

    The script beside it, which Snakemake runs in the new environment, lets that import Leeway.
    """
    lines = (WORKFLOW / "envs" / "requirements.txt").read_text().splitlines()
    pins = "\n      - ".join(json.dumps(line) for line in lines if not line.startswith("#"))
    template = (WORKFLOW / "envs" / "conda.yaml").read_text()
    path = OWN_FOLDER.absolute() / "conda.yaml"
    write_text(path, template.replace("-r requirements.txt", pins))
    libraries = "python -c \"import sysconfig; print(sysconfig.get_path('purelib'))\""
    home = shlex.quote(str(_PACKAGE.parent))
    script = f"#!/bin/sh\nprintf '%s\\n' {home} > \"$({libraries})/leeway.pth\"\n"
    write_text(path.with_suffix(".post-deploy.sh"), script, mode=0o755)
    return path
