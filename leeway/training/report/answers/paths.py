"""The answers on what lies between two trained networks."""

import xarray as xr

from leeway.report.prose import Tables, estimate, number, row, rows
from leeway.stats.intervals import FEWEST_SEEDS
from leeway.training.report.paths import STABLE_BELOW


def about_barriers(results: xr.Dataset, tables: Tables) -> list[str]:
    table = tables["barriers"]
    if table.empty:
        return ["Undefined: no pair of finished runs was compared."]
    is_error = "error" in set(table["quantity"])
    before, after = (
        row(table, quantity="error" if is_error else "loss", alignment=each)["estimate"]
        for each in results["alignment"].values
    )
    heights = [f"{100 * each:.1f} points" if is_error else number(each) for each in (before, after)]
    return [
        f"On the straight path between them, held-out {'error' if is_error else 'loss'} rises by"
        f" {heights[0]}, and by {heights[1]} once their units are matched.",
        *(
            f"In {name}: "
            + "; ".join(
                f"{each['alignment']} {estimate(each, percent=name == 'error')}"
                for _, each in own.iterrows()
            )
            for name, own in table.groupby("quantity")  # error comes first, as in the sentence
        ),
    ]


def about_stability(results: xr.Dataset, tables: Tables) -> list[str]:
    table = tables["stability"].query("seeds > 1")
    if table.empty:
        return ["Undefined: it takes two seeds whose twins take other shuffles and stay finite."]
    stays_low = (table["high"] < STABLE_BELOW)[::-1].cummin()[::-1]
    what = "the rows" if "twin_path_error" in results else "the fall in loss"
    headline = f"It is not shown to be stable by {table['progress'].max():.0%} of training."
    if table["seeds"].max() < FEWEST_SEEDS:
        headline = f"Cannot tell: it takes {FEWEST_SEEDS} seeds."
    elif _even_seeds_have_no_barrier(results, tables):
        headline = f"Cannot tell: even between seeds the barrier may be below {STABLE_BELOW:.0%}."
    elif stays_low.any():
        first = table["progress"][stays_low].min()
        since = f"From {first:.0%} of training" if first else "From the start"
        headline = f"{since}: other shuffles leave a barrier below {STABLE_BELOW:.0%} of {what}."
    each = "; ".join(
        f"{one['progress']:.0%} {estimate(one, percent=True)}" for _, one in table.iterrows()
    )
    return [headline, f"The barrier, without alignment, by when the shuffles change: {each}"]


def _even_seeds_have_no_barrier(results: xr.Dataset, tables: Tables) -> bool:
    """The null control. A model that learns nothing would pass for stable."""
    if "path_error" not in results:
        return False
    unaligned = rows(tables["barriers"], quantity="error", alignment=results["alignment"].values[0])
    return not (unaligned["low"] > STABLE_BELOW).any()
