"""The report's section on one network: captions and flags."""

import xarray as xr

from leeway.decision.report import answers
from leeway.decision.report.curves import Curves
from leeway.decision.report.maps import Maps
from leeway.decision.report.tables import tabulate
from leeway.decision.settings import Scoring
from leeway.report.prose import Tables, listing, rows
from leeway.report.section import Section


def network_section(results: xr.Dataset, *, scoring: Scoring) -> Section:
    absent = results["seed"].values[~results["present"].values]
    extinct = [f"Seeds {listing(absent)} have no controller: their worlds died out."] * bool(
        absent.size
    )
    if not results["present"].any():
        return Section.about("Decision", results, {}, extinct).without_results()
    results = results.sortby(["gain", "noise"]).isel(seed=results["present"].values)
    tables = tabulate(results, scoring)
    curves, maps = Curves(results, tables), Maps(results, tables)
    section = Section.about("Decision", results, tables, extinct + _flags(results, tables))
    section.origin["weights"] = scoring.weights.model_dump_json()
    section.figures = {
        "flips": (
            curves.flips,
            (
                "Chaos and flips. Left: above 0, small differences grow. Middle: the share of"
                " choices that a nudge flips, with a point for each seed and gain. Right: whether,"
                " at one gain, the trials with larger exponents are the ones that flip."
            ),
        ),
        "flip_curves": (
            curves.flip_curves,
            (
                "Flips over time, at the lowest noise, and over the size of the nudge, at noise 0."
                " At 0.5 a twin's choice is as good as a coin's."
            ),
        ),
        "spectrum": (
            curves.spectrum,
            (
                "The Lyapunov spectrum at noise 0, with the dimension of the attractor and the rate"
                " at which it makes new information."
            ),
        ),
        "control": (
            curves.control,
            (
                "Control and influence. Control is how much more often the choice agrees with an"
                " earlier pulse than not, and the horizon ends where it first falls below the"
                " dotted line. Influence is how often the pulse changed the choice at all, which"
                " chaos keeps high."
            ),
        ),
        "responsive": (
            maps.responsive,
            (
                "Responsive cells. Left: the share of seeds whose horizon is at least their"
                " decision time. Right: the largest exponent of any cell whose horizon covers a"
                " window. A window with no point is covered by no cell."
            ),
        ),
        "psychometric": (
            curves.psychometric,
            (
                "Psychometric curves. Steeper curves use the evidence better. The ideal observer"
                " counts every frame."
            ),
        ),
        "maps": (
            maps.measures,
            (
                "Maps of every measure, as medians over seeds. Cells are evenly spaced whatever"
                " their values. Accuracy is at the coherence that decision time uses."
            ),
        ),
        "score": (
            maps.score,
            (
                "Weighing horizon, information, slope and flexibility. Left: the score under the"
                " configured weights; no cell is better on all four than a marked one. Right: how"
                " often each cell wins under random weights and resampled seeds."
            ),
        ),
        "learning": (
            curves.learning,
            "Learning the task. The loss on each fresh batch, at gain 1. Guessing gives 0.69.",
        ),
    }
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
