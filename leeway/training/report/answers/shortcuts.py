"""The verdict on whether the first rounds of training foretell its end."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.stats import binom

from leeway.report.prose import Tables, counted, estimate, row, rows
from leeway.report.verdict import Finding, verdict

SHORTCUT_SKILL = 0.9
_EARLY = 0.25  # of the median run's rounds


def shortcut(results: xr.Dataset, tables: Tables) -> list[str]:
    typical = row(tables["summary"], quantity="rounds")["estimate"]
    skills = tables["shortcuts"][tables["shortcuts"]["early_round"] <= _EARLY * typical]
    if skills.empty:
        return ["Cannot tell: it takes three finite runs of at least four rounds."]
    seen = skills["early_round"].max()
    early, skills = results.sel(early_round=seen), rows(skills, early_round=seen)
    searched = results.sizes["predictor"] * results.attrs["dropouts"]

    def control(name: str) -> Finding:
        found = reaches_skill(early["control_skill"].sel(control=name), searched)
        table = rows(tables["shortcut_controls"], control=name, early_round=seen)
        return Finding(found, f"A {name}: {_by_predictor(table)}")

    weights = rows(skills, predicted="weights")
    lines = verdict(
        "the first quarter of training foretells nine tenths of how the weights change",
        f"from the first {counted(seen, 'round')}, no predictor foretells nine tenths of how the"
        " weights change",
        Finding(
            reaches_skill(early["shortcut_skill"].sel(predicted="weights"), searched),
            f"Skill on the weights' change, after {seen} of about {typical:.0f} rounds:"
            f" {_by_predictor(weights)}",
        ),
        control("random walk"),
        control("linear network"),
        int(weights["seeds"].max()) if len(weights) else 0,
        ruled_out=bool((weights["high"] < SHORTCUT_SKILL).all()),
    )
    return [*lines, f"On the final outputs: {_by_predictor(rows(skills, predicted='outputs'))}"]


def reaches_skill(skills: xr.DataArray, searched: int) -> bool:
    """Whether any predictor's median skill is a shortcut's: a sign test, with Bonferroni's rule."""
    above, seeds = (skills > SHORTCUT_SKILL).sum("seed"), skills.count("seed")
    return bool(np.any(binom.sf(above - 1, seeds, 0.5) <= 0.05 / searched))


def _by_predictor(table: pd.DataFrame) -> str:
    return ", ".join(f"{one['predictor']} {estimate(one)}" for _, one in table.iterrows())
