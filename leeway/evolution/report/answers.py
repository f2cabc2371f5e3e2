"""The report's answers on evolution, each a verdict and then the numbers behind it."""

import pandas as pd

from leeway.report.prose import Answers, estimate, number, row
from leeway.stats.intervals import FEWEST_SEEDS

_ADAPT = "Do controllers that nobody trained adapt?"


def about_a_world(tables: dict[str, pd.DataFrame]) -> Answers:
    effects = tables["effects"].set_index("effect")
    if not effects["seeds"].any():
        return {_ADAPT: ["Every world died out, so there are no descendants to test."]}

    def effect(name: str) -> str:
        return estimate(effects.loc[name])

    def verdict(*names: str, null: float = 0) -> str:
        own = effects.loc[list(names)]
        if own["seeds"].min() < FEWEST_SEEDS:
            return f"Too few worlds to say: it takes {FEWEST_SEEDS} that survive."
        if (own["low"] > null).all():
            return "Yes."
        return (
            "No: it does harm."
            if (own["high"] < null).all()
            else "The interval includes no effect."
        )

    def gap(organisms: str) -> str:
        return estimate(row(tables["lineages"], group="descendants", organisms=organisms))

    usual = number(row(tables["plasticity"], condition="as evolved")["estimate"])
    learned, inherited = tables["inheritance"][["parent_learning", "inherited_learning"]].max()
    followed = tables["replay"]["replay_tick"].max()
    parting = effect("ticks until the twin parts").replace("never", f"over {followed}")
    return {
        _ADAPT: [
            verdict("descendants over founders", "descendants over drift", null=1),
            f"Descendants' intake over founders': {effect('descendants over founders')}",
            f"Over that of founders mutated without selection: {effect('descendants over drift')}",
        ],
        "Does memory help?": [
            verdict("memory less wiped"),
            (
                f"Mean gain in net intake from memory: {effect('memory less wiped')}, of {usual} a"
                " tick"
            ),
            f"Mean leak, less that of mutation alone: {effect('leak less drift')}",
        ],
        "Does plasticity help?": [
            verdict("plasticity less off"),
            f"Mean gain in net intake over no learning: {effect('plasticity less off')}",
            f"Over learning from another's reinforcement: {effect('plasticity less yoked')}",
        ],
        "Is anything learned inherited?": [
            "Yes." if inherited else "No.",
            (
                f"Parents' weights changed by up to {number(learned)}, and their children's by"
                f" {number(inherited)}"
            ),
        ],
        "Does a world replay the same way?": [
            f"Ticks until a nudged twin has parted from it: {parting}.",
            (
                f"On the same senses, descendants' outputs differ by {gap('of one world')} within a"
                f" world, and by {gap('of two worlds')} across worlds"
            ),
        ],
    }
