"""Edits to Leeway that cannot change a number rerun no training, simulation or evolution."""

import ast
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import leeway
from leeway.errors import LeewayError
from leeway.jobs.job import Job
from leeway.jobs.leeway_code import reachable
from tests.jobs.small_study import BUILT_IN, HEAVY, TABLE, WIRED, adding, jobs_of, new_stages

ROOT = Path(leeway.__file__).parents[1]
FILES = sorted(path.relative_to(ROOT).as_posix() for path in (ROOT / "leeway").rglob("*.py"))
CONFIG = adding(BUILT_IN, [TABLE], [WIRED])


def reword(node, file):
    match node:
        case ast.Raise(ast.Call() as call):
            call.args[:1] = [ast.Constant("In other words.")]
        case ast.Call(
            ast.Name("progress")
            | ast.Attribute(ast.Name("logging"))
            | ast.Attribute(_, "use_torch")
        ):
            node.args[:1] = [ast.Constant("In other words.")]
        case _:
            return False
    return True


def reannotate(node, file):
    if not isinstance(node, ast.FunctionDef):
        return False
    node.returns = ast.Name("object")
    if not file.endswith("gpu.py"):  # Triton compiles those of arguments
        for argument in node.args.args:
            argument.annotation = ast.Name("object")
    return True


def editing_functions(is_chosen):
    def edit(node, file):
        if chosen := isinstance(node, ast.FunctionDef) and is_chosen(node, file):
            node.body.insert(0, ast.parse("edited()").body[0])
        return chosen

    return edit


def named(*parts):
    return editing_functions(lambda node, _: node.name.lstrip("_").startswith(parts))


def in_files(*parts):
    return editing_functions(lambda _, file: any(part in file for part in parts))


EDITS = {
    "messages": reword,
    "annotations": reannotate,
    "validators": editing_functions(
        lambda node, _: any("validator" in ast.unparse(each) for each in node.decorator_list)
    ),
    "checks": editing_functions(
        lambda node, _: node.name.lstrip("_").partition("_")[0] in ("check", "require")
    ),
    "the kernels' checks": named("vet", "rehearsals", "gpu_fault", "fault"),
    "cost estimates": named("rough_", "core_seconds"),
    "planning": in_files("plan.py", "planning.py", "validation.py", "workflow/", "config/"),
    "digests": in_files("leeway/jobs/"),
    "progress": in_files("progress.py"),
    "writing files": named("write_", "replacing"),
    "saves": in_files("saves.py", "packing.py", "seals.py"),
    "readers": in_files("leeway/readers/"),
    "reports": in_files("/report/"),
}


@pytest.fixture
def before(folder):
    return {job.path for job in jobs_of(CONFIG)}


@pytest.mark.parametrize("what", EDITS)
def test_editing_all_of_these_reruns_no_heavy_job(before, editor, what):
    edits = 0
    for file in FILES:
        tree = ast.parse((ROOT / file).read_bytes())
        if count := sum(bool(EDITS[what](node, file)) for node in list(ast.walk(tree))):
            editor.write(file, ast.unparse(tree))
            edits += count
    assert edits
    assert new_stages(CONFIG, before).keys().isdisjoint(HEAVY)


def test_a_new_version_reruns_no_heavy_job(before, editor):
    editor.replace("leeway/__init__.py", leeway.__version__, "9.9")
    assert new_stages(CONFIG, before).keys().isdisjoint(HEAVY)


def test_the_device_reruns_nothing_and_the_engine_does(before):
    assert not new_stages(CONFIG | {"device": "auto"}, before)
    assert not new_stages(CONFIG | {"device": "cuda"}, before)
    assert new_stages(CONFIG | {"engine": "torch"}, before).keys() >= set(HEAVY)


NEW_FILES = {
    "training/targets/ones.py": """
from typing import Literal
from leeway.training.targets.kind import Source
class Ones(Source):
    kind: Literal["ones"]
""",
    "decision/networks/ring.py": """
from typing import Literal
from leeway.decision.networks.kind import Rate
class Ring(Rate):
    kind: Literal["ring"]
""",
    "training/metrics/nothing.py": "def measure(pairs): ...\n",
    "decision/report/figures/blank.py": "def draw(results): ...\n",
}
PLAN = """
import sys
from tests.jobs.small_study import *
new = new_stages(adding(BUILT_IN, [TABLE], [WIRED]), set(map(__import__("pathlib").Path, sys.argv)))
print(sorted(new), sys.modules["leeway"].__file__)
"""


def test_a_copy_with_new_kinds_and_another_reader_only_redraws(before, tmp_path):
    """Unlike the edits above, these are in files, and the edited reader really runs."""
    code = tmp_path / "code"
    shutil.copytree(ROOT / "leeway", code / "leeway", ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copytree(ROOT / "tests" / "jobs", code / "tests" / "jobs")
    for name, text in NEW_FILES.items():
        (code / "leeway" / name).write_text(text)
    with (code / "leeway" / "readers" / "sheets.py").open("a") as file:
        file.write("\nprint('reading')\n")
    environment = os.environ | {"PYTHONPATH": str(code)}
    command = [sys.executable, "-c", PLAN, *map(str, before)]
    said = subprocess.run(command, env=environment, text=True, stdout=subprocess.PIPE).stdout
    assert said == f"reading\n['draw', 'report'] {code}/leeway/__init__.py\n"


def test_numbas_cache_is_named_by_all_that_a_kernel_can_reach(editor):
    module = "leeway.evolution.engines.ticks_cpu"
    names = [reachable.code_digest(module)]
    for file, old, new in [
        ("leeway/compute/kernels/cpu.py", '"contract"', '"reassoc"'),
        ("leeway/compute/kernels/elementwise_cpu.py", "array[", "array[1 + "),
        ("leeway/compute/kernels/vectors.py", '"fmul"', '"fadd"'),
    ]:
        editor.replace(file, old, new)
        names.append(reachable.code_digest(module))
    assert len(set(names)) == 4


def test_a_job_fails_on_edited_code_unless_it_had_imported_that_already(editor, monkeypatch):
    function = "leeway.stats.correlation:correlation"
    job = Job("train", "training/any", function)
    assert job.digest
    job = pickle.loads(pickle.dumps(job))

    def edit_while_it_runs():
        editor.undo()
        job.require_unchanged()
        editor.edited[ROOT / "leeway/stats/correlation.py"] = b"def correlation(): ..."
        monkeypatch.setitem(sys.modules, job.module, leeway)
        job.require_unchanged(code=False)

    monkeypatch.delitem(sys.modules, job.module, raising=False)
    with pytest.raises(LeewayError, match=r"code leeway/stats/correlation\.py was edited"):
        edit_while_it_runs()
    edit_while_it_runs()
    with pytest.raises(LeewayError, match="was edited after the study started"):
        job.require_unchanged()
