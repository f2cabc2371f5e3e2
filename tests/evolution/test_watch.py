"""The recording against the organisms' own senses, and the watch page in a real browser."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import leeway
from leeway.compute.controller import ACTION_NAMES, GENE_NAMES, LEAK, RATE, SENSE_NAMES
from leeway.evolution.report import watch
from leeway.evolution.worlds import genomes

TEMPLATE = Path(watch.__file__).with_name("watch.html")
SIDE = 16
BRIEF = {"seeds": 1, "ticks": 1, "size": SIDE, "sample": 64, "watch_ticks": 60}
BRIEF |= {"test_ticks": 1, "replay_ticks": 1, "fork_pairs": 0}
WORLDS = {
    "seasons": {},
    "nights": {},
    "switching": {"switch_ticks": 20},
    # Births wait for slots here, so children take those of the dying.
    "crowded": {"birth_energy": 100, "lifespan": 30, "slots_per_cell": 0.5, "growth": 0.2},
    "extinct": {"upkeep": 100, "growth": 0, "ticks": 100},
}
FORWARD = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])  # x and y, by heading


@cache
def recorded(world):
    with pytest.MonkeyPatch.context() as patch:
        # Fast learners, so that the page must get their changing weights right.
        patch.setitem(genomes._FOUNDER_RANGES, RATE, (0.5, 0.6))
        return leeway.evolve({"name": world}, **BRIEF | WORLDS[world])


def arrays(world):
    own = {name[6:]: each.values for name, each in recorded(world).items() if "watch_" in name}
    return own | {"tick": np.repeat(np.arange(len(own["count"])), own["count"])}


def beside(cell, heading, ahead, right):
    x, y = (FORWARD[heading].T * ahead + FORWARD[(heading + 1) % 4].T * right) + divmod(cell, SIDE)[
        ::-1
    ]
    return y % SIDE * SIDE + x % SIDE


@pytest.mark.parametrize("world", WORLDS)
def test_the_map_is_what_every_organism_senses(world):
    w = arrays(world)
    crowd = np.zeros_like(w["plant"], float)
    np.add.at(crowd, (w["tick"], w["cell"]), 1)

    def seen(name, ahead=0, right=0):
        layer = {"others": crowd, "soil": np.broadcast_to(w["soil"], crowd.shape)}.get(
            name, w.get(name)
        )
        return layer[w["tick"], beside(w["cell"], w["heading"], ahead, right)]

    daylight, wanted = w["daylight"][w["tick"]], {}
    for at, name in enumerate(SENSE_NAMES[:30]):
        wanted[name] = daylight & (seen("plant", at % 15 // 5, at % 5 - 2) == 1 + at // 15)
    around = {"here": (0, 0), "ahead": (1, 0), "right": (0, 1), "behind": (-1, 0), "left": (0, -1)}
    for place, offset in around.items():
        wanted[f"scent {place}"] = seen("scent", *offset)
        wanted[f"others {place}"] = ((seen("others", *offset) - (place == "here")) / 2).clip(max=1)
    for name in "storm", "soil":
        wanted |= {f"{name} here": seen(name), f"{name} 4 ahead": seen(name, 4)}
    wanted |= {"warmth": w["warmth"][w["tick"]], "daylight": daylight}
    assert list(SENSE_NAMES[:46]) == sorted(wanted, key=SENSE_NAMES.index)
    for name, values in wanted.items():
        np.testing.assert_array_equal(w["senses"][:, SENSE_NAMES.index(name)], values, name)


@pytest.mark.parametrize("world", WORLDS)
def test_what_is_said_to_be_done_was_done(world):
    w = arrays(world)
    done = dict(zip(ACTION_NAMES, w["done"].T.astype(int), strict=True))
    assert (w["outputs"][w["done"]] > 0).all()
    heading = (w["heading"] + done["turn right"] - done["turn left"]) % 4
    there = beside(w["cell"], heading, done["walk"] + done["sprint"], 0)
    plant = w["plant"][w["tick"], there]
    worth = np.choose(plant, [0, w["green_energy"][w["tick"]], w["purple_energy"][w["tick"]]])
    assert plant[done["eat"] > 0].all()
    np.testing.assert_array_equal(w["meal"], np.maximum(done["eat"] * worth, -w["energy"]))

    # Those who live, and the children, are exactly who is there on the next tick.
    for tick in range(len(w["count"]) - 1):
        now = np.flatnonzero(w["tick"] == tick)
        wanted = {w["name"][at]: (there[at], w["parent"][at]) for at in now if not w["fate"][at]}
        wanted |= {w["child"][at]: (there[at], w["name"][at]) for at in now if done["breed"][at]}
        later = np.flatnonzero(w["tick"] == tick + 1)
        assert {w["name"][at]: (w["cell"][at], w["parent"][at]) for at in later} == wanted
    if world == "crowded":
        assert set(w["fate"]) == {0, 1, 2, 3}
        assert set(w["age"][w["fate"] == 3]) == {29}
        assert w["refused"].any()


@pytest.fixture
def opened(tmp_path, open_page):
    def opened(world):
        path = tmp_path / f"{world}.html"
        path.write_text(watch.watch_page(recorded(world), TEMPLATE), encoding="utf-8")
        page = open_page(path)
        page.wait_for_selector("text=No organism is selected")
        return page

    return opened


def test_each_worlds_page_draws_its_plants_and_tells_of_its_deaths(opened):
    centres = """() => Array.from({length: 256}, (_, cell) => document.getElementById("world")
        .getContext("2d").getImageData(cell % 16 * 72 + 36, (cell >> 4) * 72 + 36, 1, 1)
        .data.join())"""
    colours = {"0,158,115,255": 1, "160,72,154,255": 2}
    for world in WORLDS:
        page, w = opened(world), arrays(world)
        dying = np.flatnonzero(w["fate"])[-1]
        tick, name = w["tick"][dying], w["name"][dying]
        page.fill("#slider", str(tick))
        drawn = np.array([colours.get(each, 0) for each in page.evaluate(centres)])
        clear = np.setdiff1d(range(SIDE**2), w["cell"][w["tick"] == tick])
        np.testing.assert_array_equal(drawn[clear], w["plant"][tick, clear])
        assert ("It is night" in page.inner_text("#weather")) != w["daylight"][tick]
        assert f"gives {max(w['green_energy'])}" in page.inner_text("#weather")

        cause = [None, "hunger", "poison", "old age"][w["fate"][dying]]
        assert f"{name} of {cause}" in page.inner_text("#events")
        page.fill("#number", str(name))
        assert f"dies of {cause} on tick {tick}" in page.inner_text("#life")
        said = page.locator("#outputs small").all_inner_texts()
        assert [each.startswith("done") for each in said] == w["done"][dying].tolist()
        assert [each == "not tried" for each in said] == (w["outputs"][dying] <= 0).tolist()

    page.fill("#slider", "59")
    assert "Every world died out" in page.inner_text("body")
    assert page.inner_text("#clock") == "tick 59, 0 organisms"
    page.click("#next")
    assert page.inner_text("#facts") == "It has died."


def test_links_keys_and_the_address_lead_to_the_same_views(opened):
    page, w = opened("seasons"), arrays("seasons")
    birth = np.flatnonzero(w["child"] >= 0)[0]
    tick, mother, child = (w[name][birth] for name in ("tick", "name", "child"))
    page.evaluate(f"location.hash = 'tick={tick}&organism={mother}&unit=h3'")
    page.wait_for_selector("text=Inside h3")
    page.click(f"#life a:text-is('{child}')")
    page.wait_for_selector(f"text=Born to {mother} on tick {tick}")
    assert page.input_value("#slider") == str(tick + 1)
    for each in "#world", "#steps":
        box = page.locator(each).bounding_box()
        assert 0 <= box["y"] <= page.viewport_size["height"] - box["height"]
    assert "h0, last tick" in page.inner_text("#terms")

    page.click("#forward")
    for key in "ArrowRight", "ArrowLeft", "ArrowLeft", "p":
        page.keyboard.press(key)
    names = w["name"][w["tick"] == tick + 1]
    previous = names[names < child].max()
    page.wait_for_function(f"location.hash == '#tick={tick + 1}&organism={previous}&unit=h3'")
    page.reload()
    page.wait_for_selector(f"text=Organism {previous}")
    page.fill("#number", "999999")
    assert page.inner_text("#facts") == "The recording has none of that number."


def shown(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => Number(each.dataset.value))")


def test_the_page_shows_the_simulations_own_values(opened):
    page, results = opened("seasons"), recorded("seasons")
    page.fill("#slider", "50")

    first = results["watch_count"][:50].sum().item()
    now = results.isel(sighting=slice(first, first + results["watch_count"][50].item()))
    cells = now["watch_cell"].values
    alone = np.bincount(cells)[cells] == 1
    own = now.isel(sighting=np.flatnonzero(alone & (now["watch_parent"] < 0))[0])
    y, x = (
        (np.array(divmod(own["watch_cell"].item(), 16)) + 0.5)
        / 16
        * page.locator("#world").bounding_box()["width"]
    )
    page.click("#world", position={"x": x, "y": y})

    name = own["watch_name"].item()
    genome = results["watch_genome"].sel(organism=name).values
    assert page.inner_text("#who") == f"Organism {name}"
    assert shown(page, "#facts output")[:2] == [genome[LEAK], own["watch_energy"]]
    for layer in "senses", "hidden", "outputs":
        assert shown(page, f"#{layer} output") == own[f"watch_{layer}"].values.tolist()

    for layer, unit, terms in ("hidden", 7, 77), ("outputs", 4, 24):
        page.locator(f"#{layer} button").nth(unit).click()
        value, weight, product = np.reshape(shown(page, "#terms output"), (terms, 3)).T
        total, with_bias, squashed, *rest = shown(page, "#steps td[data-value]")
        np.testing.assert_allclose([total, squashed], [value @ weight, np.tanh(with_bias)])
        np.testing.assert_allclose(product, value * weight)
        assert [squashed, *rest][-2] == pytest.approx(own[f"watch_{layer}"][unit].item(), abs=1e-4)
    assert abs(with_bias - total - genome[GENE_NAMES.index("bias > eat")]) > 0.003

    page.click("#play")
    page.wait_for_function("document.getElementById('slider').value > 51")
    page.click("#play")
    assert page.inner_text("#play") == "Play"
    assert page.inner_text("#who") == f"Organism {name}"


def test_the_page_is_cut_to_its_limit(monkeypatch):
    results = recorded("seasons")
    limit = int(0.8 * len(watch.watch_page(results, TEMPLATE)))
    monkeypatch.setattr(watch, "MAX_BYTES", limit)
    assert 0.7 * limit < len(watch.watch_page(results, TEMPLATE).encode()) <= limit
