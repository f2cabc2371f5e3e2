"""The report's section on one target."""

from collections.abc import Sequence

import xarray as xr

from leeway.jobs.code import Code
from leeway.report.prose import listing
from leeway.report.section import Section
from leeway.training.report import answers
from leeway.training.report.tables import tabulate


def target_section(results: xr.Dataset, figures: Sequence[Code]) -> Section:
    tables = tabulate(results)
    section = Section.about("Training", results, tables, _flags(results))
    section.add_figures(figures, results, tables)
    dropouts, metrics = results["dropout"].values, results["metric"].values
    section.answers = answers.about_a_target(tables, dropouts[0], list(metrics))
    return section


def _flags(results: xr.Dataset) -> list[str]:
    kinds = {
        "are stuck above twice the median loss": results["stuck"],
        "reached max_rounds without converging": ~results["converged"] & ~results["blew_up"],
        "blew up, so some of their measures are undefined or meaningless": results["blew_up"],
    }
    flags = [
        f"At dropout {dropout:g}, {len(seeds)} of {results.sizes['seed']} runs {what} (seeds"
        f" {listing(seeds)})."
        for what, holds in kinds.items()
        for dropout in results["dropout"].values
        if len(seeds := results["seed"].values[holds.sel(dropout=dropout).values])
    ]
    if results.get("rows_left_out", 0):
        flags.append(
            f"{results['rows_left_out'].item()} rows were left out for a gap in a column that is"
            " used."
        )
    if results.sizes["seed"] == 1:
        flags.append(
            "One seed has no pairs, so distances between seeds and all intervals are undefined."
        )
    elif "cka" in results["metric"] and results["distance"].sel(metric="cka").isnull().all():
        flags.append("CKA is undefined: it needs at least three held-out rows.")
    if results.sizes["seed"] > results.sizes["merge"] + 1:
        flags.append(f"Behaviours are counted among the first {results.sizes['merge'] + 1} seeds.")
    return flags
