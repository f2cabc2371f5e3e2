"""This checkout beside release 0.1.0: the demo, planning, and the full study by a sample of it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.instructions import describe_cpu

_RELEASE = "6753d53"
_ROOT = Path(__file__).parents[1]
_LAUNCH = ["-c", "from leeway.workflow.launcher import main; main()"]
_COMMANDS = {
    "The demo on two cores, compilation included": ["demo", "-c", "2"],
    "The demo again, with nothing to do": ["demo", "-c", "2"],
    "A dry run of the full study": ["-n"],
}


def print_table() -> None:
    print(f"The CPU is {describe_cpu()}.\n")
    print("| Work | 0.1.0 | Now | Ratio |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor() as pool:
        copies = _copy_both(Path(temporary))
        for name, words in _COMMANDS.items():
            _print_row(f"{name}, s", *(_seconds(copy, words) for copy in copies))
        old, new = pool.map(_sample, copies)

    for name in old["seconds"]:
        if not name.startswith("training"):
            hours = (_hours(each, [name], old["gains"]) for each in (old, new))
            _print_row(f"`{name}`, core-hours", *hours)
    targets = [name for name in old["seconds"] if name.startswith("training")]
    _print_row("Training, core-hours", *(_hours(each, targets, 0) for each in (old, new)))
    before, same_entries = (_hours(each, old["seconds"], old["gains"]) for each in (old, new))
    _print_row("All those entries, core-hours", before, same_entries)
    _print_row(
        "With the entries and the gain that are new",
        before,
        _hours(new, new["seconds"], new["gains"]),
    )


def _copy_both(folder: Path) -> list[Path]:
    """Neither has compiled anything. Both use this environment's libraries."""
    old, new = folder / "old", folder / "new"
    subprocess.run(["git", "archive", "-o", folder / "old.tar", _RELEASE], cwd=_ROOT, check=True)
    shutil.unpack_archive(folder / "old.tar", old)
    unwanted = shutil.ignore_patterns(".*", "__pycache__", "results")
    shutil.copytree(_ROOT, new, ignore=unwanted)
    return [old, new]


def _python(copy: Path, *arguments: str) -> str:
    own = {"PYTHONPATH": str(copy), "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=copy, env=os.environ | own, text=True, capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout


def _seconds(copy: Path, words: list[str]) -> float:
    start = time.perf_counter()
    _python(copy, *_LAUNCH, *words, "--config", "device=cpu")
    return time.perf_counter() - start


def _sample(copy: Path) -> Any:
    return json.loads(_python(copy, "-P", str(Path(__file__).with_name("sample.py"))))


def _hours(sample: Any, entries: list[str], gains: int) -> float:
    parts = [sample["seconds"][name] for name in entries]
    return sum(each.get("a seed", 0) + gains * each.get("a gain", 0) for each in parts) / 3600


def _print_row(name: str, old: float, new: float) -> None:
    print(f"| {name} | {old:.3g} | {new:.3g} | {new / old:.2f} |", flush=True)
