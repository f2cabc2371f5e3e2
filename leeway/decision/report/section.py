"""The report's section on one network."""

from collections.abc import Sequence

import xarray as xr

from leeway.decision.report import answers
from leeway.decision.report.tables import tabulate
from leeway.decision.settings import Scoring
from leeway.jobs.code import Code
from leeway.report.prose import Tables, listing, rows
from leeway.report.section import Section


def network_section(results: xr.Dataset, figures: Sequence[Code], scoring: Scoring) -> Section:
    absent = results["seed"].values[~results["present"].values]
    extinct = []
    if absent.size:
        extinct = [f"Seeds {listing(absent)} have no controller: their worlds died out."]
    if not results["present"].any():
        return Section.about("Decision", results, {}, extinct)
    results = results.sortby(["gain", "noise"]).isel(seed=results["present"].values)
    tables = tabulate(results, scoring)
    section = Section.about("Decision", results, tables, extinct + _flags(results, tables))
    section.origin["weights"] = scoring.weights.model_dump_json()
    section.add_figures(figures, results, tables)
    section.answers = answers.about_a_network(tables)
    return section


def _flags(results: xr.Dataset, tables: Tables) -> list[str]:
    exponents = rows(tables["cells"], quantity="ftle")["estimate"]
    counted = [
        (
            results["horizon_censored"],
            "control outlasted the last lag, so their horizon is a lower bound",
        ),
        (
            results["decision_time"].isnull(),
            (
                "accuracy never reached the threshold, so their decision time is undefined and"
                " ranks last"
            ),
        ),
        (
            results["trial_correlation"].isnull(),
            (
                "no trial flipped, or all had one exponent, so their correlation across trials is"
                " undefined"
            ),
        ),
    ]
    flags = [
        f"In {int(holds.sum())} of {holds.size} seeds and cells {what}."
        for holds, what in counted
        if holds.any()
    ]
    if (exponents <= 0).all() or (exponents >= 0).all():
        flags.append(
            f"{'No' if exponents.max() <= 0 else 'Every'} cell is chaotic, so the maps have no"
            " contour."
        )
    if rows(tables["correlations"], across="gains")["seeds"].min() < results.sizes["seed"]:
        flags.append(
            "Where a seed's flips are the same at every gain, its correlation across gains is"
            " undefined and left out."
        )
    if (results["dimension"].isnull() & results["spectrum"].notnull().all("rank")).any():
        flags.append(
            "Some dimensions are undefined because too few exponents were measured; raise"
            " spectrum_size."
        )
    return flags
