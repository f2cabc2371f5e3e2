"""The report's section on one network: captions, answers and flags."""

import numpy as np
import pandas as pd
import xarray as xr

from leeway.decision.curves import Curves
from leeway.decision.maps import Maps
from leeway.decision.settings import Scoring
from leeway.decision.tables import tabulate
from leeway.report.prose import estimate, listing, row, rows
from leeway.report.section import Section

Tables = dict[str, pd.DataFrame]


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
    section.answers = {
        "Does chaos flip decisions?": _flips(results, tables),
        "How much chaos can a network bear for a decision window?": _bearable(results, tables),
        "Where does it best answer to evidence?": _best(tables),
    }
    return section


def _flips(results: xr.Dataset, tables: Tables) -> str:
    noise = results["noise"].values[0]
    cells = rows(tables["cells"], noise=noise)
    exponents = rows(cells, quantity="ftle").sort_values("estimate")
    ends = [
        f"{estimate(row(cells, quantity='flip_probability', gain=each['gain']), percent=True)} of"
        f" choices at gain {each['gain']:g} (exponent {estimate(each)})"
        for _, each in exponents.iloc[[0, -1]].drop_duplicates("gain").iterrows()
    ]
    across, within = (
        row(tables["correlations"], noise=noise, across=k)
        for k in ("gains", "trials, averaged over gains")
    )
    return (
        f"At noise {noise:g} a nudge flips {' and '.join(ends)}. The rank correlation of flips with"
        f" the exponent across gains is {estimate(across)}. Across the trials of one gain, the"
        f" correlation is {estimate(within)}."
    )


def _bearable(results: xr.Dataset, tables: Tables) -> str:
    windows = [
        f"{each['window']:g}: " + ("no cell" if np.isnan(each["estimate"]) else estimate(each))
        for _, each in tables["windows"].iterrows()
    ]
    responsive = rows(tables["cells"], quantity="responsive")["estimate"].to_numpy() > 0.5
    chaotic = rows(tables["cells"], quantity="ftle")["estimate"].to_numpy() > 0
    return (
        f"The largest exponent whose horizon covers a window of {'; '.join(windows)}. Most seeds"
        f" are responsive in {responsive.sum()} of {len(responsive)} cells, and"
        f" {(responsive & chaotic).sum()} of those cells are chaotic."
    )


def _best(tables: Tables) -> str:
    score = tables["score"]
    top, winner = (score.loc[score[column].idxmax()] for column in ("estimate", "share_won"))
    own = rows(tables["cells"], gain=top["gain"], noise=top["noise"])
    informative = (tables["information"]["p_corrected"] < 0.05).sum()
    return (
        f"The best score is {estimate(top)}, at {_cell(top)}, where the exponent is"
        f" {estimate(row(own, quantity='ftle'))} and the slope is"
        f" {estimate(row(own, quantity='slope'))}. The cell that wins most weightings,"
        f" {winner['share_won']:.0%} of them, is at {_cell(winner)}. The Pareto front holds"
        f" {score['pareto'].sum()} of {len(score)} cells. Choices carry information in"
        f" {informative} cells (permutation test, corrected p below 0.05)."
    )


def _cell(row: pd.Series) -> str:
    return f"gain {row['gain']:g} and noise {row['noise']:g}"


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
