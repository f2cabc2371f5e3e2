"""The answers that describe the runs: their end, their spread, their leeway and their dropout."""

import xarray as xr

from leeway.report.prose import Tables, estimate, listing, number, row, rows

_FROM = {"nudge": "a nudge", "noise": "noise"}


def about_the_end(results: xr.Dataset, tables: Tables) -> list[str]:
    loss, rounds = (
        row(tables["summary"], quantity="test_loss"),
        rows(tables["summary"], quantity="rounds"),
    )
    reached = f"a held-out loss of {number(loss['estimate'])}"
    lines = [f"Held-out loss: {estimate(loss)}"]
    lines += [f"Rounds: {estimate(each)}" for _, each in rounds.iterrows()]
    if "accuracy" in results:
        accuracy = row(tables["summary"], quantity="accuracy")
        reached = f"a held-out accuracy of {accuracy['estimate']:.1%}"
        lines.insert(
            0,
            f"Accuracy: {estimate(accuracy, percent=True)}, against the majority guess's"
            f" {results['majority_accuracy'].item():.1%}",
        )
    if results["blew_up"].all():
        return ["Nothing: every run blew up."]
    return [f"The median run reaches {reached}.", *lines]


def about_variance(results: xr.Dataset, tables: Tables) -> list[str]:
    needed = tables["seeds_needed"].dropna(subset="estimate")
    if needed.empty:
        return ["Undefined: it takes two runs that did not blow up."]
    is_accuracy = needed["quantity"].iloc[0] == "accuracy"

    def size(difference: float) -> str:
        return f"{100 * difference:g}-point" if is_accuracy else f"{difference:.0%}"

    usual = row(needed, difference=0.01 if is_accuracy else 0.1)
    total, *sources = (each for _, each in tables["variance"].iterrows())
    lines = [
        f"About {usual['estimate']:,.0f} on each side, to show a {size(usual['difference'])}"
        f" difference in held-out {'accuracy' if is_accuracy else 'loss'} four times in five.",
        "Seeds for each size: "
        + "; ".join(
            f"{size(each['difference'])} {estimate(each)}" for _, each in needed.iterrows()
        ),
        f"The standard deviation over seeds is {number(total['estimate'] ** 0.5)}",
    ]
    if sources and total["estimate"] > 0:
        shares = "; ".join(f"{each['source']} {each['share']:.0%}" for each in sources)
        lines.append(f"Of that variance, redrawing one thing alone gives: {shares}. These overlap")
    return lines


def about_leeway(results: xr.Dataset, tables: Tables) -> list[str]:
    cells = tables["leeway"].query("seeds > 0")
    if cells.empty:
        return ["Undefined: no pair of copies was trained to finite outputs."]
    strongest = rows(cells, strength=cells["strength"].max())
    amounts = " and ".join(
        f"{number(round(each['estimate'], 2))} from {_FROM[each['difference']]}"
        for _, each in strongest.iterrows()
    )
    return [
        f"With its strongest reason, leeway is about {amounts}, where the most is 1.",
        *(
            f"At strength {strength:g}: "
            + listing(
                f"{estimate(each)} from {_FROM[each['difference']]}" for _, each in own.iterrows()
            )
            + f", with {own['pairs'].min():,.0f} pairs for each reason"
            for strength, own in reversed(list(cells.groupby("strength")))
        ),
    ]


def about_masks(results: xr.Dataset, tables: Tables) -> list[str]:
    own = tables["monte_carlo"].set_index("quantity")
    if own.empty:
        return []
    within, between = (own.loc[f"variance_{name}"] for name in ("within", "between"))
    if not between["seeds"]:
        headline = "Undefined: it takes two runs with dropout that end with finite outputs."
    elif within["low"] > between["high"]:
        headline = "One network's answers vary more with its masks than they do between seeds."
    elif within["high"] < between["low"]:
        headline = "One network's answers vary less with its masks than they do between seeds."
    else:
        headline = "The two spreads cannot be told apart."
    lines = [
        f"Mean variance: {estimate(within)} within a network, {estimate(between)} between seeds"
    ]
    if own.loc["band_coverage", "seeds"]:
        covered = estimate(own.loc["band_coverage"], percent=True)
        lines.append(f"On average the 90% band covers {covered} of held-out targets")
    return [headline, *lines]
