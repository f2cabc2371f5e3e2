"""Whatever a small study runs to compute its numbers is found by running it, and then edited."""

import ast
import dis
import operator
import re
import sys
import traceback
from collections import defaultdict
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

import pytest
from numba.core.typing.templates import builtin_registry

import leeway
from leeway.jobs.ingredients import Arguments
from leeway.jobs.leeway_code import reachable
from leeway.store.saves import Saves
from tests.jobs.small_study import (
    BUILT_IN,
    FUNCTION,
    MODULE,
    OWN_MODEL,
    TABLE,
    WIRED,
    adding,
    jobs_of,
)

PACKAGE = Path(leeway.__file__).parent
EXEMPT = {
    "leeway/jobs/": "calls the job, and names its result and numba's cache",
    "leeway/config/user_code.py": "finds the user's function, whose own code counts",
    "leeway/compute/devices.py:vet": "checks a GPU's kernels; both engines count regardless",
    "leeway/evolution/runs/assays.py:sorts_of_laws": "only an argument of `vet`",
    "leeway/compute/progress.py": "draws the bar",
    "leeway/store/saves.py": "a resumed run equals an unbroken one, as its own tests hold",
    "leeway/store/origins.py:provenance": "records the device and the versions",
    "leeway/store/origins.py:add_earlier": "the same, for a resumed run",
}


def is_exempt(file, name):
    is_check = name.lstrip("_").startswith(("check", "require"))  # it returns nothing, or raises
    is_check |= name.endswith("rehearsals")  # the cases for `vet`
    return is_check or f"{file}:{name}".startswith(tuple(EXEMPT))


def serves_a_check(frame):
    callers = (each.f_code for each, _ in traceback.walk_stack(frame))
    return any(
        code.co_filename.startswith(str(PACKAGE)) and re.match(r"_?(check|require)_", code.co_name)
        for code in callers
    )


def run_traced(job, results):
    """The code that Python runs for a job, and the kernels that it hands to numba."""
    ran, kernels, package = set(), set(), str(PACKAGE)

    def note(frame, event, _):
        if frame.f_code.co_filename.startswith(package):
            if frame.f_code not in ran and not serves_a_check(frame):
                ran.add(frame.f_code)
            if frame.f_code.co_qualname == "kernel.<locals>.<lambda>":
                kernels.add(frame.f_locals["variant"].__wrapped__)

    before = sys.gettrace()
    sys.settrace(note)
    try:
        results[job] = job.compute(results.__getitem__, Saves())
    finally:
        sys.settrace(before)
    return ran | compiled_with(kernels)


def compiled_with(starts):
    """What numba or Triton compiles into these, found through the live objects that they use."""
    overloads = defaultdict(list)
    for target, kind in builtin_registry.globals:
        for template in getattr(kind, "templates", []):
            overloads[id(target)].append(getattr(template, "_overload_func", None))
    found, waiting = {}, list(starts)
    while waiting:
        value = waiting.pop()
        if id(value) in found:
            continue
        found[id(value)] = value
        waiting += overloads[id(value)]
        if isinstance(value, tuple | list):
            waiting += value
        elif type(value).__module__.startswith(("numba", "triton")):
            waiting += [getattr(value, name, None) for name in ("fn", "_defn")]
        elif is_ours(value):
            waiting += [cell.cell_contents for cell in value.__closure__ or ()]
            waiting += used_by(value)
    operators = [each for name in ("add", "mul") for each in overloads[id(getattr(operator, name))]]
    uses_vectors = any(is_ours(f) and f.__module__.endswith("vectors") for f in found.values())
    return {
        f.__code__ for f in [*found.values(), *(operators if uses_vectors else [])] if is_ours(f)
    }


def is_ours(value):
    return isinstance(value, FunctionType) and value.__code__.co_filename.startswith(str(PACKAGE))


def used_by(function):
    steps = instructions_in(function.__code__)
    used = [function.__globals__.get(each.argval) for each in steps if each.opname == "LOAD_GLOBAL"]
    names = [each.argval for each in steps if each.opname in ("LOAD_ATTR", "LOAD_METHOD")]
    modules = [each for each in used if isinstance(each, ModuleType)]
    return used + [vars(module).get(name) for module in modules for name in names]


def instructions_in(code):
    inner = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [
        *dis.get_instructions(code),
        *(step for each in inner for step in instructions_in(each)),
    ]


@cache
def definitions_in(path):
    """By their first line, as a code object gives it."""
    found = [
        node for node in ast.walk(ast.parse(path.read_text())) if type(node) is ast.FunctionDef
    ]
    return {first_line(node): node for node in found}


def first_line(node):
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])


def unnoticed(editor, code_by_job):
    """Edit each function in turn, and list the jobs that ran it and yet keep their digest."""
    jobs_by_function = defaultdict(dict)
    for job, codes in code_by_job.items():
        roots = Arguments(job.arguments).roots(job.function)
        for code in codes:
            if node := definitions_in(Path(code.co_filename)).get(code.co_firstlineno):
                file = Path(code.co_filename).relative_to(PACKAGE.parent).as_posix()
                if not is_exempt(file, code.co_qualname.partition(".<locals>")[0].split(".")[-1]):
                    jobs_by_function[file, node][roots] = job
    before = {job: label_of(job) for jobs in jobs_by_function.values() for job in jobs.values()}
    missed = []
    for (file, node), jobs in jobs_by_function.items():
        lines = (editor.root / file).read_text().splitlines()
        lines.insert(first_line(node.body[0]) - 1, " " * node.body[0].col_offset + "edited()")
        editor.edited.clear()
        editor.write(file, "\n".join(lines))
        missed += [
            f"{file}:{node.name} in {job.function} of {job.subject}"
            for job in jobs.values()
            if label_of(job) == before[job]
        ]
    return missed, {node.name for _, node in jobs_by_function}


def label_of(job):
    """The user's data counts by content, so there it is enough that it would be read again."""
    given = Arguments(job.arguments)
    if job.stage == "prepare" and (given.files or given.calls):
        return reachable.verbatim_digest(given.roots(job.function))
    if given.calls:  # without another tryout
        return reachable.code_digests(given.roots(job.function))
    return replace(job).digest


def modules_in(folder):
    paths = sorted(path.relative_to(PACKAGE.parent) for path in folder.rglob("[a-z]*.py"))
    return [import_module(".".join(path.with_suffix("").parts)) for path in paths]


def test_editing_any_function_that_a_job_runs_changes_its_digest(folder, editor):
    pytest.importorskip("triton")
    for stage in "compute", "*/engines", "*/runs", "*/models", "*/metrics", "readers":
        for each in PACKAGE.glob(stage):
            modules_in(each)  # what runs on import is no part of one job
    own_metric = {"metrics": ["metric.py:gap"]}
    config = adding(
        BUILT_IN, [TABLE, FUNCTION | own_metric, OWN_MODEL | {"twins": ["nudge"]}], [WIRED, MODULE]
    )
    plain = BUILT_IN | {"engine": "torch"}
    plain["training"] = BUILT_IN["training"] | {"targets": BUILT_IN["training"]["targets"][1:2]}
    jobs = [job for job in jobs_of(config) + jobs_of(plain) if job.stage not in ("draw", "report")]
    results = {}
    missed, edited = unnoticed(editor, {job: run_traced(job, results) for job in jobs})
    assert not missed, "\n".join(missed)
    assert len(edited) > 200
    assert {"tanh_up_to_nine", "transpose_square", "_put", "_swap", "rewired"} <= edited


@pytest.mark.parametrize(
    ("experiment", "stage"),
    [("training", "train"), ("decision", "simulate"), ("evolution", "evolve")],
)
def test_every_engine_counts_though_this_machine_runs_only_some(folder, editor, experiment, stage):
    pytest.importorskip("triton")
    modules = modules_in(PACKAGE / experiment / "engines")
    engines = [each for each in modules if each.__name__.endswith(("_gpu", "_cpu", "_torch"))]
    study = adding(BUILT_IN, networks=[MODULE] if experiment == "decision" else [])
    jobs = [job for job in jobs_of(study) if job.stage == stage]
    users = {"evolved": "decision/evolved", "gated": "decision/module", "unrolled": ":teach"}
    own = defaultdict(list)
    for module in engines:
        user = users.get(module.__name__.rpartition(".")[2].partition("_")[0], "")
        job = next(job for job in jobs if user in job.subject + job.function)
        for value in vars(module).values():
            if getattr(getattr(value, "fn", value), "__module__", None) == module.__name__:
                own[job].append(value)
    missed, edited = unnoticed(editor, {job: compiled_with(own[job]) for job in own})
    assert not missed, "\n".join(missed)
    assert len(engines) >= 3
    assert "random_ticks" in edited or "half_tanh" in edited
