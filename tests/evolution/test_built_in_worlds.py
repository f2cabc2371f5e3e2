"""A built-in world's name brings its laws, in a config and from Python."""

import xarray as xr

import leeway
from leeway.evolution.settings import built_in_laws
from leeway.store.datasets import settings_of
from leeway.validation import read_study

BRIEF = {"seeds": 1, "size": 16, "ticks": 30, "sample": 2, "test_ticks": 5, "replay_ticks": 5}
BRIEF |= {"fork_pairs": 0}


def test_nights_from_python_is_nights():
    def evolved(world, **settings):
        return leeway.evolve(world, watch_ticks=1, **BRIEF, **settings)

    nights, brighter = evolved({"name": "nights"}), evolved({"name": "nights"}, sight_ticks=1)
    xr.testing.assert_equal(nights, evolved({"name": "mine", **built_in_laws("nights")}))
    assert settings_of(brighter)["sight_ticks"] == 1
    assert not nights["eaten"].equals(brighter["eaten"])


def test_a_name_in_a_config_stands_for_settings_of_the_entry():
    worlds = [{"name": "seasons"}, {"name": "Nights"}, {"name": "switching", "switch_ticks": 50}]
    study = read_study({"evolution": {"growth": 0.02, "worlds": worlds}})
    assert [
        (world.sight_ticks, world.plant_energy, world.switch_ticks, world.growth)
        for world in study.evolution.worlds
    ] == [(1, 800, None, 0.02), (3, 200, None, 0.08), (1, 800, 50, 0.02)]
