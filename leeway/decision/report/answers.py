"""The report's answers on deciding, each a verdict and then the numbers behind it."""

import numpy as np
import pandas as pd

from leeway.report.prose import Answers, Tables, estimate, row, rows


def about_a_network(tables: Tables) -> Answers:
    return {
        "Does chaos flip decisions?": _flips(tables),
        "How much chaos can a network bear for a decision window?": _bearable(tables),
        "Where does it best answer to evidence?": _best(tables),
    }


def _flips(tables: Tables) -> list[str]:
    noise = tables["cells"]["noise"].min()
    cells = rows(tables["cells"], noise=noise)
    extremes = rows(cells, quantity="ftle").sort_values("estimate").iloc[[0, -1]]
    lines = []
    for _, each in extremes.drop_duplicates("gain").iterrows():
        flips = estimate(row(cells, quantity="flip_probability", gain=each["gain"]), percent=True)
        lines.append(
            f"Gain {each['gain']:g}: the exponent is {estimate(each)}, and a nudge flips {flips} of"
            " choices"
        )
    across, within = (
        row(tables["correlations"], noise=noise, across=name)
        for name in ("gains", "trials, averaged over gains")
    )
    verdict = (
        f"At noise {noise:g}, flips do not vary with gain, so they cannot be set against the"
        " exponent."
    )
    if across["seeds"]:
        verdict = (
            f"At noise {noise:g}, the rank correlation of flips with the exponent across gains is"
            f" {estimate(across)}."
        )
    if within["seeds"]:
        lines.append(f"Correlation across the trials of one gain: {estimate(within)}")
    return [verdict, *lines]


def _bearable(tables: Tables) -> list[str]:
    responsive = rows(tables["cells"], quantity="responsive")["estimate"].to_numpy() > 0.5
    chaotic = rows(tables["cells"], quantity="ftle")["estimate"].to_numpy() > 0
    windows = [
        f"A window of {each['window']:g}: "
        + (
            "covered by no cell"
            if np.isnan(each["estimate"])
            else f"exponents up to {estimate(each)}"
        )
        for _, each in tables["windows"].iterrows()
    ]
    counts = (
        f"{responsive.sum()} of {len(responsive)} cells, and in {(responsive & chaotic).sum()} of"
        f" the {chaotic.sum()} that are chaotic"
    )
    return [f"Most seeds are responsive in {counts}.", *windows]


def _best(tables: Tables) -> list[str]:
    score = tables["score"]
    top, winner = (score.loc[score[column].idxmax()] for column in ("estimate", "share_won"))
    own = rows(tables["cells"], gain=top["gain"], noise=top["noise"]).set_index("quantity")
    informative = (tables["information"]["p_corrected"] < 0.05).sum()
    best = f"At {_cell(top)}, with a score of {estimate(top)}."
    return [
        (
            best
            if informative
            else (
                f"Nowhere: no cell's choices carry information. The best score is {estimate(top)},"
                f" at {_cell(top)}."
            )
        ),
        (
            f"There the exponent is {estimate(own.loc['ftle'])}, and the slope"
            f" {estimate(own.loc['slope'])}"
        ),
        f"The cell that wins most often ({winner['share_won']:.0%}) is at {_cell(winner)}",
        f"Cells on the Pareto front: {score['pareto'].sum()} of {len(score)}",
        f"Cells whose choices carry information, at a corrected p below 0.05: {informative}",
    ]


def _cell(row: pd.Series) -> str:
    return f"gain {row['gain']:g} and noise {row['noise']:g}"
