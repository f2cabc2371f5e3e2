import numpy as np
import pytest
import torch
import xarray as xr

import leeway
from leeway.compute.controller import GENES, LEAK
from leeway.config.base import Hardware
from leeway.evolution.engines.batch import Worlds
from leeway.evolution.measures.drift import drifted
from leeway.evolution.report import figures
from leeway.evolution.report.plan import _TEMPLATE as TEMPLATE
from leeway.evolution.report.section import world_section
from leeway.evolution.runs.main_run import evolve_block
from leeway.evolution.settings import Habitat, Records
from leeway.evolution.worlds.state import Laws
from leeway.report.plan import figures_in
from leeway.store.datasets import write_dataset
from leeway.store.saves import Saves

BRIEF = {"size": 16, "sample": 8, "test_ticks": 20, "replay_ticks": 10, "watch_ticks": 3}
BRIEF |= {"fork_pairs": 1, "fork_ticks": 10}


def test_results_ignore_the_block():
    together = leeway.evolve({}, seeds=3, ticks=250, **BRIEF)
    xr.testing.assert_equal(
        together, leeway.evolve({}, seeds=3, ticks=250, seeds_per_job=2, **BRIEF)
    )
    assert together["tick"].values.tolist() == [0, 100, 200, 250]


def test_drift_mutates_each_founder_as_often_as_its_descendant():
    founders, births = torch.full((1, 3, GENES), 0.5), torch.tensor([[0, 10, 40]])
    genomes = drifted(
        founders, births, Laws.of(Habitat(mutation_rate=0.1, mutation_size=0.1)), [0]
    )[0]
    np.testing.assert_allclose(
        genomes[:, :LEAK].std(1), 0.1 * np.sqrt(0.1 * np.array([0, 10, 40])), rtol=0.08
    )


def test_the_usual_senses_weigh_day_and_night_alike():
    results = leeway.evolve({"sight_ticks": 5, "growth": 0.04}, seeds=1, ticks=300, **BRIEF)
    assert results["usual_senses"].sel(sense="daylight").item() == pytest.approx(0.2, abs=0.02)


def test_a_world_without_memory_evolves_beside_each_world():
    results = leeway.evolve({}, seeds=2, ticks=300, **BRIEF)
    assert results["memoryless_genome"].notnull().all()
    assert not np.array_equal(results["memoryless_genome"], results["genome"])


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Evolves with saves, and counts the ticks that were really taken."""
    advance, taken = Worlds.advance, []

    def run(ticks, killed_at=None, state=tmp_path / "state-a"):
        def counted(worlds, stretch):
            if worlds.tick == killed_at:
                raise KeyboardInterrupt
            taken.append(stretch)
            advance(worlds, stretch)

        taken.clear()
        monkeypatch.setattr(Worlds, "advance", counted)
        fixed = {"habitat": Habitat(size=16), "records": Records(sample=4), "hardware": Hardware()}
        return evolve_block(ticks=ticks, seeds=[0, 1], saves=Saves(state, 0), **fixed), sum(taken)

    return run


def test_a_run_resumes_after_a_kill_and_continues_when_ticks_are_raised(run, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(450, killed_at=300)
    for ticks, left in (450, 150), (730, 280), (500, 50), (730, 0):
        results, taken = run(ticks)
        assert taken == left + ticks  # and as many again for the usual senses
        xr.testing.assert_identical(results, run(ticks, state=None)[0])
    assert len(list(tmp_path.iterdir())) == 3


def test_a_damaged_save_is_passed_over(run, tmp_path):
    run(100)
    run(200)
    latest = tmp_path / "state-a-200-end.npz"
    latest.write_bytes(latest.read_bytes()[:5000])
    assert run(300)[1] == 200 + 300


def test_extinction_is_recorded_all_the_way_to_the_decision_experiments(tmp_path):
    results = leeway.evolve({"growth": 0}, seeds=2, ticks=1200, **BRIEF)
    assert results["extinct"].all()
    for name in "intake", "descendant_share", "leeway", "parted", "drift_genome", "usual_senses":
        assert results[name].isnull().all()
    section = world_section(results, figures_in(figures), TEMPLATE)
    assert list(section.figures) == ["population"]
    assert [*section.answers.values()] == [["Cannot tell: no descendants lived to be tested."]]
    write_dataset(results, tmp_path / "dead.nc")
    settings = {"seeds": 2, "gains": [1], "noises": [0], "trials": 126, "durations": [2]}
    for group in "descendants", "founders":  # a dead world has no usual senses for either
        tested = leeway.decide(
            {"kind": "evolved", "path": tmp_path / "dead.nc", "group": group}, **settings
        )
        assert not tested["present"].any()
        assert tested["horizon"].isnull().all()


def test_pressing_on_the_storage_cap_is_counted():
    results = leeway.evolve({"growth": 0.2}, seeds=1, ticks=600, **BRIEF)
    assert results["population"].max() == 256
    assert results["refused"][0, -1] > 0
