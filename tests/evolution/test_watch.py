"""The watch page, in a real browser."""

from pathlib import Path

import numpy as np
import pytest

import leeway
from leeway.compute.controller import GENE_NAMES, LEAK
from leeway.evolution.report import watch
from leeway.evolution.worlds import genomes

TEMPLATE = Path(watch.__file__).with_name("watch.html")


@pytest.fixture(scope="module")
def results():
    with pytest.MonkeyPatch.context() as patch:
        # Fast learners, so that the page must get their changing weights right.
        patch.setitem(genomes._FOUNDER_RANGES, leeway.compute.controller.RATE, (0.5, 0.6))
        return leeway.evolve(
            {"name": "w"},
            seeds=1,
            ticks=1,
            size=16,
            sample=64,
            test_ticks=1,
            replay_ticks=1,
            fork_pairs=0,
            watch_ticks=60,
        )


def shown(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(each => Number(each.dataset.value))")


def test_the_page_shows_the_simulations_own_values(results, tmp_path, open_page):
    (tmp_path / "watch.html").write_text(watch.watch_page(results, TEMPLATE), encoding="utf-8")
    page = open_page(tmp_path / "watch.html")
    page.wait_for_selector("text=No organism is selected")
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
    assert abs(with_bias - total - genome[GENE_NAMES.index("bias > eat")]) > 0.01

    page.click("#play")
    page.wait_for_function("document.getElementById('slider').value > 51")
    page.click("#play")
    assert page.inner_text("#play") == "Play"
    assert page.inner_text("#who") == f"Organism {name}"


def test_the_page_is_cut_to_its_limit(results, monkeypatch):
    limit = int(0.8 * len(watch.watch_page(results, TEMPLATE)))
    monkeypatch.setattr(watch, "MAX_BYTES", limit)
    assert 0.7 * limit < len(watch.watch_page(results, TEMPLATE).encode()) <= limit
