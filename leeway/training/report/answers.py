"""The report's answers on training, each a verdict and then the numbers behind it."""

import pandas as pd

from leeway.report.prose import Answers, Tables, estimate, listing, number, row, rows

SHORTCUT = "Is there a shortcut to the end of training?"


def about_a_target(tables: Tables, dropout: float, metrics: list[str]) -> Answers:
    own = {name: rows(table, dropout=dropout) for name, table in tables.items()}
    answers = {"Do networks that learn the same thing really differ?": _differ(own, dropout)}
    if "twins" in tables:
        metric = "raw" if "raw" in metrics else metrics[0]
        answers["Where does the divergence come from?"] = _why(own, dropout, metric)
    if "monte_carlo" in tables:
        answers["Does dropout show how much seeds differ?"] = _dropout(tables["monte_carlo"])
    return answers | {SHORTCUT: _shortcut(own)}


def _differ(tables: Tables, dropout: float) -> list[str]:
    rounds, loss = (
        estimate(row(tables["summary"], quantity=name)) for name in ("rounds", "test_loss")
    )
    ending = f"At dropout {dropout:g}, runs end after {rounds} rounds, at a held-out loss of {loss}"
    if len(accuracy := rows(tables["summary"], quantity="accuracy")):
        majority = row(tables["summary"], quantity="majority_accuracy")["estimate"]
        ending += (
            f" and accuracy of {estimate(accuracy.iloc[0], percent=True)}, against the majority"
            f" guess's {majority:.1%}"
        )
    if "growth" not in tables or not tables["growth"]["pairs"].any():
        return ["No pair of runs was compared.", ending]
    growth = tables["growth"].query("pairs > 0")
    verdict = "There are too few seeds to test whether distances grow."
    if growth["p_of_no_growth"].notna().any():
        grow, shrink = (
            listing(growth["metric"][shown]) or "no metric"
            for shown in (growth["low"] > 0, growth["high"] < 0)
        )
        verdict = f"Training moves seeds apart by {grow}, and together by {shrink}."
    main = growth[growth["metric"].isin(["aligned", "relative", "function"])]
    changes = [
        f"{each['metric']} distance: from {number(each['start'])} to {number(each['end'])}, a"
        f" median change of {estimate(each)}"
        for _, each in (main if len(main) else growth).iterrows()
    ]
    return [verdict, *changes, ending]


def _why(tables: Tables, dropout: float, metric: str) -> list[str]:
    final = rows(tables["twins"], metric=metric, progress=1)
    if final.empty:
        return ["Undefined: no twin ended with finite weights."]
    lines = [
        f"At dropout {dropout:g}, twins end this far from their main runs, in {metric} distance:"
    ]
    apart, same = (final[(final["estimate"] > 0) == moved] for moved in (True, False))
    lines += [
        f"{each['twin']}: {estimate(each)}"
        for _, each in apart.sort_values("estimate", ascending=False).iterrows()
    ]
    if not same.empty:
        lines.append(f"{listing(same['twin'])}: 0")
    laws = rows(tables["twin_growth"], twin="nudge").query("seeds > 0")
    if len(laws):
        better = row(laws, quantity="exponential_fits_better")
        lines.append(
            "The nudge's early gap grows as the round to the power"
            f" {estimate(row(laws, quantity='power'))}; an exponential fits better in"
            f" {better['estimate'] * better['seeds']:.0f} of {better['seeds']} seeds"
        )
    return lines


def _dropout(table: pd.DataFrame) -> list[str]:
    dropout = table["dropout"].iloc[0]
    own = rows(table, dropout=dropout).set_index("quantity")
    if not own["seeds"].any():
        return ["Undefined: no run with dropout ended with finite outputs."]
    within, between = (estimate(own.loc[f"variance_{name}"]) for name in ("within", "between"))
    lines = [
        f"At dropout {dropout:g} the mean variance is {within} within a network, and {between}"
        " between seeds."
    ]
    if own.loc["band_coverage", "seeds"]:
        lines.append(
            f"The 90% band covers {estimate(own.loc['band_coverage'], percent=True)} of held-out"
            " targets"
        )
    return lines


def _shortcut(tables: Tables) -> list[str]:
    skills = tables["shortcuts"]
    if skills.empty:
        return ["Undefined: it takes at least three finite runs of more than one round."]
    typical = row(tables["summary"], quantity="rounds")["estimate"]
    seen = skills["early_round"][skills["early_round"] <= max(1, typical / 4)].max()
    lines = [
        f"Skill after {seen} of about {typical:.0f} rounds, where 1 is exact and 0 is the other"
        " seeds' mean:"
    ]
    for predicted, own in rows(skills, early_round=seen).groupby("predicted", sort=False):
        each = ", ".join(f"{one['predictor']} {estimate(one)}" for _, one in own.iterrows())
        lines.append(f"Final {predicted}: {each}")
    return lines
