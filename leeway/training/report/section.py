"""The report's sections on training: captions and flags."""

from functools import partial

import pandas as pd
import xarray as xr

from leeway.report.prose import listing
from leeway.report.section import Section
from leeway.stats.intervals import median_over_seeds
from leeway.store.datasets import settings_of
from leeway.training.report import answers, fit_figures
from leeway.training.report import divergence_figures as divergence
from leeway.training.report.tables import tabulate

_FIT_CAPTIONS = {
    "rings": (
        "Fits. A held-out ring under the rule, with time running down, and the same ring when a"
        " network is fed its own output. One wrong cell spreads."
    ),
    "classes": "Fits. How the held-out rows of each class are classified, over all seeds.",
}
_CURVES_CAPTION = (
    "Fits. Each seed's final output against the held-out target, for up to 64 seeds. A stuck run"
    " ends above twice the median loss."
)


def target_section(results: xr.Dataset) -> Section:
    tables = tabulate(results)
    dropouts, metrics = results["dropout"].values, results["metric"].values
    section = Section.about("Training", results, tables, _flags(results))
    section.figures = {
        "fits": (
            partial(fit_figures.fits, results),
            _FIT_CAPTIONS.get(results.attrs["form"], _CURVES_CAPTION),
        ),
        "loss": (
            partial(fit_figures.loss, results),
            (
                "Loss. Each run's mean batch loss by round, with its dropout on, until it stopped."
                " The last panel has the median held-out loss, with dropout off."
            ),
        ),
        "rounds": (
            partial(fit_figures.rounds, tables["runs"]),
            "Rounds to convergence. The share of runs that had stopped by each round.",
        ),
        "behaviours": (
            partial(fit_figures.behaviours, tables["behaviours"]),
            (
                "Distinct behaviours. Clusters of seeds in which every two are within the"
                " threshold. A long flat step marks behaviours that are clearly apart."
            ),
        ),
        "shortcuts": (
            partial(divergence.shortcuts, tables["shortcuts"], dropouts),
            (
                "Shortcuts. Predicting the end from the rounds seen, by standing still, by a"
                " straight line, or by ridge regression on other seeds. Skill 1 is exact, and 0 is"
                " no better than the other seeds' mean. Below -1 the scale is logarithmic. Runs"
                " that had already ended are left out."
            ),
        ),
    }
    section.answers = answers.about_a_target(tables, dropouts[0], list(metrics))
    if len(metrics):
        section.figures |= {
            "distance": (
                partial(divergence.distance, tables["distance"], metrics),
                (
                    "Distance between seeds. The median over pairs, at each share of a run's own"
                    " training. Dashes show the pairs with a stuck run alone. cka and barrier are"
                    " measured at the start, middle and end."
                ),
            ),
            "layers": (
                partial(divergence.layers, tables["distance"], metrics, dropouts[0]),
                (
                    f"Distance by layer, at dropout {dropouts[0]:g}. Layer 1 reads the input. In a"
                    " hidden layer, function distance compares the activity of aligned units."
                ),
            ),
            "weights_and_function": (
                partial(divergence.weights_and_function, results),
                (
                    "Weights against function. Each point is a pair of trained seeds. Points low"
                    " and far to the right compute much the same with different weights."
                ),
            ),
        }
    if "twins" in tables:
        shown = "function" if "function" in metrics else metrics[0]
        section.figures["twins"] = (
            partial(divergence.twins, tables["twins"], tables["twin_gaps"], dropouts, shown),
            (
                "Twins. Each differs from its main run in one thing; nudge_30 is nudged at 30% of"
                " training. On the left a power of time is a straight line, and an exponential"
                " bends upwards. Distances of exactly 0 do not appear, nor do rounds that most runs"
                " never reach."
            ),
        )
    if "monte_carlo" in tables:
        section.figures["monte_carlo"] = (
            partial(fit_figures.monte_carlo, results, tables["monte_carlo"]),
            (
                "Monte Carlo dropout. Left: the band that dropout masks give the seed of median"
                " loss. Right: mean variance over masks, and between the seeds' means, in the units"
                " of the loss."
            ),
        )
    return section


def causes_section(targets: list[xr.Dataset]) -> Section:
    table = pd.concat(
        median_over_seeds(each["twin_distance"].isel(progress=-1)).assign(target=_name(each))
        for each in targets
    )
    caption = (
        "Causes of divergence. How far each twin ends from its main run. Where nudge comes near"
        " init, a change of a few rounding steps matters as much as another start. Twins at exactly"
        " 0 do not appear."
    )
    return Section(
        "Training",
        "causes",
        {"causes": table},
        {"causes": (partial(divergence.causes, table), caption)},
    )


def automata_section(targets: list[xr.Dataset]) -> Section:
    table = pd.concat(
        median_over_seeds(each["accuracy"]).assign(
            target=_name(each),
            rule=settings_of(each)["rule"],
            steps=settings_of(each)["steps"],
            majority=each["majority_accuracy"].item(),
        )
        for each in targets
    )
    caption = (
        "Accuracy against steps. A network that beats the majority guess has found a shortcut"
        " through those steps. One that fails proves nothing: Rule 90 has a closed form, which is a"
        " parity and hard to learn."
    )
    return Section(
        "Training",
        "automata",
        {"automata": table},
        {"automata": (partial(divergence.automata, table), caption)},
        answers.about_automata(table),
    )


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


def _name(results: xr.Dataset) -> str:
    return settings_of(results)["name"]
