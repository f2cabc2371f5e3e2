"""The report's section on one world: captions, answers and flags."""

from pathlib import Path

import pandas as pd
import xarray as xr

from leeway.evolution.figures import Figures
from leeway.evolution.tables import tabulate
from leeway.evolution.watch import watch_page
from leeway.report.prose import estimate, listing, number, row
from leeway.report.section import Section


def world_section(results: xr.Dataset, *, template: Path) -> Section:
    tables = tabulate(results)
    figures = Figures(results, tables)
    section = Section.about("Evolution", results, tables, _flags(results))
    section.pages = {section.title: watch_page(results, template)}
    section.figures = {
        "population": (
            figures.population,
            (
                "The main run. The population follows the seasons. A generation counts the births"
                " since a founder."
            ),
        ),
        "adaptation": (
            figures.adaptation,
            (
                "Adaptation. Mean food taken in the same fresh worlds, with a line for each seed."
                " The drift group are founders mutated as often as the descendants, without"
                " selection."
            ),
        ),
        "memory": (
            figures.memory,
            (
                "Memory. Left: the population's mean leak, between its 10th and 90th percentiles,"
                " beside what mutation alone would do. Right: descendants with their hidden values"
                " set to 0 before every tick."
            ),
        ),
        "plasticity": (
            figures.plasticity,
            (
                "Plasticity. Left: its gene, whose cube is the learning rate. Middle: descendants"
                " with learning on, off, and yoked to another organism's reinforcement. Right: the"
                " mean differences. An interval that crosses 0 shows no effect."
            ),
        ),
        "inheritance": (
            figures.inheritance,
            (
                "No inheritance. Parents live with and without learning, and then breed with the"
                " same mutation draws. Each point is a seed."
            ),
        ),
        "replay": (
            figures.replay,
            (
                "Replay. Left: how a world parts from a twin whose weights were nudged, with a line"
                " for each seed. Right: how differently two organisms answer the same senses."
            ),
        ),
    }
    section.answers = _answers(results, tables)
    return section


def _answers(results: xr.Dataset, tables: dict[str, pd.DataFrame]) -> dict[str, str]:
    def effect(name: str) -> str:
        return estimate(row(tables["effects"], effect=name))

    def gap(organisms: str) -> str:
        return estimate(row(tables["lineages"], group="descendants", organisms=organisms))

    usual = number(row(tables["plasticity"], condition="as evolved")["estimate"])
    learned, inherited = tables["inheritance"][["parent_learning", "inherited_learning"]].max()
    return {
        "Do controllers that nobody trained adapt?": (
            f"Descendants take in {effect('descendants over founders')} times the food of founders,"
            f" and {effect('descendants over drift')} times that of founders mutated without"
            " selection."
        ),
        "Does memory help?": (
            "Keeping their memory changes the descendants' mean net intake by"
            f" {effect('memory less wiped')}, to {usual} a tick. Their mean leak differs from that"
            f" of mutation alone by {effect('leak less drift')}."
        ),
        "Does plasticity help?": (
            f"Learning changes mean net intake by {effect('plasticity less off')} against none, and"
            f" by {effect('plasticity less yoked')} against learning from another organism's"
            " reinforcement."
        ),
        "Is anything learned inherited?": (
            f"Parents' weights changed by up to {number(learned)}. That changed their children by"
            f" at most {number(inherited)}."
        ),
        "Does a world replay the same way?": (
            f"Ticks until a nudged twin has parted: {effect('ticks until the twin parts')}. On the"
            f" same senses, the outputs of two descendants differ by {gap('of one world')} within a"
            f" world and by {gap('of two worlds')} across worlds."
        ),
    }


def _flags(results: xr.Dataset) -> list[str]:
    kinds = {
        "died out, so all tests of their descendants are undefined": results["extinct"],
        "ran out of slots and refused births, so storage limited them; raise slots_per_cell": (
            results["refused"][:, -1] > 0
        ),
    }
    return [
        f"{len(seeds)} of {results.sizes['seed']} worlds {what} (seeds {listing(seeds)})."
        for what, holds in kinds.items()
        if len(seeds := results["seed"].values[holds.values])
    ]
