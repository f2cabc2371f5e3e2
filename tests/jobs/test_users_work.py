"""The user's data counts by its content, and their modules and metrics by what they load."""

import os
import shutil
import sys
from pathlib import Path
from textwrap import dedent, indent

import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.errors import LeewayError
from leeway.jobs.tryouts import cache
from leeway.store.saves import Saves
from tests.jobs.small_study import (
    BUILT_IN,
    FILES,
    FUNCTION,
    MODULE,
    NOTHING,
    TABLE,
    WIRED,
    jobs_of,
    new_stages,
    paths_of,
)

QUICK = {"max_rounds": 2, "hidden": [3], "twins": [], "masks": 0}
ONE_CELL = BUILT_IN["decision"] | {"gains": [1], "noises": [0], "seeds_per_job": 1}


def learning(target, metrics=("raw",)):
    return NOTHING | {"seeds": 2, "training": QUICK | {"targets": [target], "metrics": metrics}}


def deciding(network, seeds=2):
    return NOTHING | {"seeds": seeds, "decision": ONE_CELL | {"networks": [network]}}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(dedent(text))


def after(config, change):
    """The stages that a new launch would run after the change."""
    before = paths_of(config)
    change()
    cache.forget()
    return new_stages(config, before)


def write_netcdf(name, value):
    Path(name).unlink(missing_ok=True)
    xr.Dataset({"v": ("x", [value])}).to_netcdf(name, engine="netcdf4")


@pytest.fixture
def settled(monkeypatch):
    """Files count as old enough for their times to be trusted."""
    monkeypatch.setattr(cache, "SETTLING_SECONDS", -1)


@pytest.mark.parametrize(
    ("config", "file", "stage"),
    [(learning(TABLE), "mine.csv", "train"), (deciding(WIRED), "ring.csv", "simulate")],
)
def test_a_file_counts_by_what_is_read_from_it(folder, config, file, stage):
    resaved = FILES[file].replace(",", ";").replace("\n", "\r\n")
    assert not after(config, lambda: write({file: resaved}))
    assert stage in after(config, lambda: write({file: resaved.replace(";1\r", ";3\r")}))


def test_a_files_name_and_format_settings_rerun_no_simulation(folder):
    before = paths_of(deciding(WIRED))
    shutil.copy("ring.csv", "other.txt")
    renamed = WIRED | {"path": "other.txt", "layout": "edges", "decimal": "."}
    assert new_stages(deciding(renamed), before).keys() == {"combine", "draw", "report"}
    assert "simulate" in new_stages(deciding(WIRED | {"rewire": False}), before)


def data_function(expression, imports=""):
    return f"""
        import glob, os, subprocess{imports}
        from pathlib import Path
        HERE = Path(__file__).parent
        def make():
            return range(20), [k * float({expression}) for k in range(20)]
        """


SOURCES = {
    "a path from __file__": ('(HERE / "data" / "d.csv").read_text()', {"data/d.csv": "3"}),
    "a glob that gains a file": ('len(glob.glob("data/*.csv"))', {"data/e.csv": "3"}),
    "a pathlib glob": ('len(list(HERE.rglob("*.txt"))) + 1', {"data/deep/e.txt": ""}),
    "a file that appears": ('2 + os.path.exists("extra")', {"extra": ""}),
    "a neighbour": ('__import__("helper").K', {"helper.py": "K = 3"}),
}


@pytest.mark.parametrize("source", SOURCES)
def test_a_data_function_reruns_when_its_arrays_change(folder, source):
    expression, change = SOURCES[source]
    write({"data.py": data_function(expression), "data/d.csv": "2", "helper.py": "K = 2"})
    assert "train" in after(learning(FUNCTION), lambda: write(change))


def test_so_it_does_through_a_reader_in_c_a_variable_or_another_program(folder, monkeypatch):
    config = learning(FUNCTION)
    write({"data.py": data_function('netCDF4.Dataset("d.nc")["v"][0]', ", netCDF4")})
    write_netcdf("d.nc", 2)
    assert "train" in after(config, lambda: write_netcdf("d.nc", 3))

    write({"data.py": data_function('os.environ.get("SCALE", 2)')})
    assert "train" in after(config, lambda: monkeypatch.setenv("SCALE", "3"))

    write({"data.py": data_function('subprocess.getoutput("cat d.txt")'), "d.txt": "2"})
    relaunch = lambda: (write({"d.txt": "3"}), monkeypatch.delenv("LEEWAY_PLANNING"))  # noqa: E731
    assert "train" in after(config, relaunch)


def test_a_data_function_may_be_rewritten_if_its_arrays_stay(folder):
    rewritten = "import numpy as np\ndef make():\n    return np.arange(20), np.arange(20) / 3"
    assert not after(learning(FUNCTION), lambda: write({"data.py": rewritten}))


def test_data_is_read_once_until_it_changes_and_a_lost_cache_changes_no_digest(folder):
    counting = 'print(file=open("calls", "a")) or open("d.txt").read()'
    write({"data.py": data_function(counting).replace("k * float", "k * 1 or float"), "d.txt": "2"})
    config = learning(FUNCTION)
    assert not after(config, lambda: None)
    assert Path("calls").read_text() == "\n\n"  # the second call checks that it is repeatable
    assert not Path("results").exists()
    for entry in cache.FOLDER.iterdir():
        entry.write_text("{")
    assert not after(config, lambda: shutil.rmtree(".snakemake"))
    assert Path("calls").read_text() == "\n\n\n\n"


def test_an_unchanged_large_file_is_not_opened(folder, settled, monkeypatch):
    write({"mine.csv": FILES["mine.csv"] + "41,3\n" * 20_000})
    config = learning(TABLE)
    before, content = paths_of(config), cache.file_digest(Path("mine.csv"))
    cache.forget()
    hashed, hash_of = [], cache._hashed
    monkeypatch.setattr(cache, "_hashed", lambda name: hashed.append(name) or hash_of(name))
    monkeypatch.setattr("leeway.training.targets.table.Table.build", None)
    for job in jobs_of(config):
        if "source" in job.arguments:
            job.check_input()
    assert paths_of(config) == before
    assert cache.file_digest(Path("mine.csv")) == content
    assert str(folder / "mine.csv") not in hashed


def test_an_edit_is_seen_though_it_keeps_the_size_and_the_times(folder, monkeypatch):
    path = folder / "large"
    path.write_bytes(b"a" * 10**5)
    coarse, stat = path.stat(), Path.stat
    monkeypatch.setattr(Path, "stat", lambda self, **k: coarse if self == path else stat(self, **k))
    before = cache.file_digest(path)
    path.write_bytes(b"b" * 10**5)
    monkeypatch.setattr(cache, "SETTLING_SECONDS", -1)
    assert cache.file_digest(path) != before


def test_an_older_file_put_in_its_place_is_seen(folder, settled):
    for name in "a", "b":
        Path(name).write_text(name * 10**5)
        os.utime(name, (0, 0))
    before = cache.file_digest(Path("a"))
    Path("b").replace("a")
    assert cache.file_digest(Path("a")) != before


def module_that(expression, imports=""):
    made = f"    float({expression})\n    return Net(3, 3)"
    header = f"import glob, os{imports}\nfrom pathlib import Path\n"
    return header + FILES["net.py"].replace("    return Net(3, 3)", made)


def save_with_torch(name, value):
    torch.save(torch.tensor(value), name)


LOADERS = {
    "torch": ('torch.load(f"m{seed}.bin")', save_with_torch),
    "C, given text": ('netCDF4.Dataset(f"m{seed}.bin")["v"][0]', write_netcdf),
    "C, given a join": (
        'netCDF4.Dataset(os.path.join(".", "m%d.bin" % seed))["v"][0]',
        write_netcdf,
    ),
    "C, given a Path": (
        'netCDF4.Dataset(Path(f"m{seed}").with_suffix(".bin"))["v"][0]',
        write_netcdf,
    ),
    "one of a glob": ('torch.load(sorted(Path().glob("*.bin"))[seed])', save_with_torch),
}


@pytest.mark.parametrize("loader", LOADERS)
def test_a_file_for_each_seed_reruns_that_seed(folder, loader):
    expression, save = LOADERS[loader]
    write({"net.py": module_that(expression, ", netCDF4")})
    for seed in 0, 1:
        save(f"m{seed}.bin", 1.0)
    before = paths_of(deciding(MODULE))
    save("m1.bin", 2.0)
    new = [job for job in jobs_of(deciding(MODULE)) if job.path not in before]
    assert [job.arguments["seeds"] for job in new if job.stage == "simulate"] == [[1], [1]]
    assert "file m1.bin" in new[0].ingredients


def test_a_folder_that_a_module_lists_counts_but_not_the_results_beside_it(folder):
    config = deciding(MODULE, 1)
    write({"net.py": module_that('len(os.listdir("classes"))'), "classes/a": ""})
    assert "simulate" in after(config, lambda: write({"classes/b": ""}))
    write({"net.py": module_that('len(glob.glob("**/*.pt", recursive=True))')})
    assert not after(config, lambda: write({"results/logs/a.log": "", "notes.txt": ""}))
    assert "simulate" in after(config, lambda: write({"classes/c.pt": ""}))


def test_an_editable_package_counts_and_an_installed_one_does_not(folder, tmp_path, monkeypatch):
    editable, installed = tmp_path / "src/lab", tmp_path / "site-packages/library"
    write({editable / "__init__.py": "from .deep import K", editable / "deep.py": "K = 1"})
    write({installed / "__init__.py": "K = 1"})
    for package in editable, installed:
        monkeypatch.syspath_prepend(package.parent)
    write({"net.py": module_that("lab.K + library.K", ", lab, library")})
    config = deciding(MODULE, 1)
    assert "simulate" in after(config, lambda: write({editable / "deep.py": "K = 2"}))
    assert not after(config, lambda: write({editable / "deep.py": "'Notes.'\nK = (2)  # more"}))
    upgrade = lambda: (write({installed / "__init__.py": "K = 2"}), shutil.rmtree(".snakemake"))  # noqa: E731
    assert not after(config, upgrade)
    assert "lab" not in sys.modules


def test_a_metric_counts_by_what_it_loads_when_called_and_not_by_what_it_names(folder):
    metric = """
        from pathlib import Path
        README = "notes.txt"
        def gap(a, b, inputs):
            print("called", file=open("calls.log", "a"))
            a(inputs)
            return float((Path(__file__).parent / "factor").with_suffix(".txt").read_text())
        """
    write({"metric.py": metric, "factor.txt": "1", "notes.txt": ""})
    config = learning(TABLE, ["metric.py:gap"])
    stages = after(config, lambda: write({"factor.txt": "2"}))
    assert stages.keys() == {"compare", "combine", "draw", "report"}
    unread = {"notes.txt": "More.", "calls.log": "", "metric.py": f"{metric}# A comment."}
    assert not after(config, lambda: write(unread))


def test_leeways_own_functions_count_for_a_metric_that_calls_them(folder, editor):
    write({"metric.py": "import leeway\ndef gap(a, b):\n    return leeway.distance(a, b, 'raw')"})
    config = learning(TABLE, ["metric.py:gap"])
    edit = lambda: editor.replace("leeway/training/metrics/raw.py", "return ", "return 2 * ")  # noqa: E731
    assert "compare" in after(config, edit)


def test_digests_do_not_say_where_the_study_lies(folder, monkeypatch):
    write(
        {"net.py": module_that('(Path(__file__).resolve().parent / "a/k").read_text()'), "a/k": "1"}
    )
    config = deciding(MODULE, 1)
    before = paths_of(config)
    monkeypatch.chdir(shutil.copytree(folder, folder.with_name("moved")))
    assert paths_of(config) == before
    assert "simulate" in after(config, lambda: write({"a/k": "2"}))


def test_a_file_that_only_the_real_job_loads_stops_it_once_and_then_counts(folder):
    late = 'if gain > 1:\n            open("late.txt").close()\n        return torch'
    write({"net.py": FILES["net.py"].replace("return torch", late), "late.txt": "1"})
    config = deciding(MODULE | {"gains": [2]}, 1)

    def run():
        job = jobs_of(config)[0]
        job.require_unchanged()
        return job.compute(None, Saves())

    with pytest.raises(LeewayError, match=r"net\.py:make loaded .*late\.txt.*again"):
        run()
    assert run().sizes["seed"] == 1
    assert "simulate" in after(config, lambda: write({"late.txt": "2"}))


HABITS = {
    "a temporary file": """
        with tempfile.NamedTemporaryFile("w", delete=False, dir="..") as file:
            file.write("1")
        open(file.name).read()""",
    "a temporary folder": """
        name = os.path.join(tempfile.mkdtemp(dir=".."), "w.pt")
        torch.save(torch.ones(1), name)
        torch.load(name), os.listdir(os.path.dirname(name))""",
    "a dump by a writer in C": """
        torch.save(torch.tensor(time.time_ns()), "last.pt")""",
    "a cache of its own": """
        if os.path.exists("kept.pt"):
            torch.load("kept.pt")
        else:
            torch.save(torch.ones(1), "kept.pt")""",
    "a copy of the environment": """
        os.environ.copy().get("SCALE"), dict(os.environ)""",
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_module_with_ordinary_habits_runs_and_stays_up_to_date(folder, monkeypatch, habit):
    made = indent(dedent(HABITS[habit]), "    ") + "\n    return Net(3, 3)"
    net = FILES["net.py"].replace("    return Net(3, 3)", made)
    write({"net.py": f"import os, tempfile, time\n{net}"})
    config = deciding(MODULE, 1)

    def run_elsewhere():
        job = jobs_of(config)[0]
        job.require_unchanged()
        job.compute(None, Saves())
        job.require_unchanged(code=False)
        shutil.rmtree(".snakemake")
        monkeypatch.setenv("SSH_TTY", "another")

    assert not after(config, run_elsewhere)


@pytest.mark.parametrize(
    ("reading", "name"),
    [('os.getenv("TEMPERATURE")', "TEMPERATURE"), ('dict(os.environ).get("SHARE")', "SHARE")],
)
def test_a_variable_counts_though_it_looks_like_the_nodes_or_like_a_path(
    folder, monkeypatch, reading, name
):
    write({"net.py": module_that(f"len({reading})")})
    monkeypatch.setenv(name, "1/3")
    assert "simulate" in after(deciding(MODULE, 1), lambda: monkeypatch.setenv(name, "2/3"))


def test_a_cache_that_a_data_function_keeps_is_watched(folder):
    kept = 'open("kept").read() if os.path.exists("kept") else Path("kept").write_text("1")'
    write({"data.py": data_function(kept)})
    assert "train" in after(learning(FUNCTION), lambda: write({"kept": "3"}))


def test_what_a_data_functions_workers_read_is_read_again_at_each_launch(folder, monkeypatch):
    asked = """multiprocessing.get_context("spawn").Pool(1).apply(eval, ["open('d').read()"])"""
    write({"data.py": data_function(asked, ", multiprocessing"), "d": "2"})
    relaunch = lambda: (write({"d": "3"}), monkeypatch.delenv("LEEWAY_PLANNING"))  # noqa: E731
    assert "train" in after(learning(FUNCTION), relaunch)


def test_data_edited_after_planning_is_never_written_under_the_old_name(folder):
    job = jobs_of(learning(TABLE))[0]
    job.require_unchanged()
    write({"mine.csv": FILES["mine.csv"] + "40,1\n"})
    with pytest.raises(LeewayError, match="was edited after the study started"):
        job.compute(None)
    with pytest.raises(LeewayError, match="data was edited after the study started"):
        job.require_unchanged()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"data\.py:make failed at line 3: ZeroDivisionError"),
        ("sys.exit(2)", r"data\.py:make failed at line 3: SystemExit"),
        ("os._exit(3)", r"data\.py:make failed: it ended Python"),
        ("return numpy.random.rand(9), range(9)", "other numbers each time"),
    ],
)
def test_a_bad_function_is_refused_at_planning(folder, body, message):
    write({"data.py": f"import numpy, os, sys\ndef make():\n    {body}"})
    with pytest.raises(LeewayError, match=message):
        paths_of(learning(FUNCTION))


def test_an_evolved_networks_file_counts(folder):
    write_netcdf("world.nc", 1)
    config = deciding({"name": "old", "kind": "evolved", "path": "world.nc"})
    assert "simulate" in after(config, lambda: write_netcdf("world.nc", 2))


def test_python_calls_write_nothing_and_tell_functions_apart(folder):
    def trained(slope=1, gap=1):
        calls = []
        target = {"kind": "function", "call": lambda: (calls.append(1) or x, slope * x)}
        results = leeway.train(target, seeds=2, metrics=[lambda a, b: gap], **QUICK)
        assert len(calls) == 1
        return results.attrs["digest"]

    x = np.arange(20) / 20
    assert trained() == trained()
    assert len({trained(), trained(slope=2), trained(gap=2)}) == 3
    leeway.train(TABLE, seeds=2, metrics=["metric.py:gap"], **QUICK)
    leeway.train(TABLE, seeds=2, metrics=["metric.py:gap"], sweep={"patience": [1, 2]}, **QUICK)
    assert sorted(path.name for path in folder.iterdir()) == sorted(FILES)
