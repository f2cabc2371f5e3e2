"""The report's answers of yes or no on a network, each with its two controls."""

import pandas as pd
import xarray as xr

from leeway.decision.report import questions
from leeway.decision.report.hypotheses import FEW_FLIPS, of_cells
from leeway.decision.report.wording import cell_name, in_time, readout_name
from leeway.report.prose import Answers, Tables, estimate, listing, row, rows
from leeway.report.verdict import Finding, verdict

# Effects below these would not matter.
_EXPONENT, _FLIPS, _BITS, _RISE, _SLOPE = 0.01, 2 * FEW_FLIPS, 0.01, 0.05, 0.5
_STABLE, _DEAF, _BOTH = "integrator", "deaf chaotic map", "integrator beside a chaotic map"


def verdicts(results: xr.Dataset, tables: Tables) -> Answers:
    tests = with_chaos(tables["tests"])
    answers = {
        questions.CHAOTIC: chaotic(rows(tests, quantity="ftle")),
        questions.FLIPS: flips(results, tables, rows(tests, quantity="flips")),
        questions.INFORMED: informed(results, tables),
        questions.RESPONSIVE: responsive(rows(tests, quantity="responsive")),
    }
    if "cued_slope" in results:
        answers[questions.SELECTIVE] = selective(tables, rows(tests, quantity="slope_gap"))
    if "kin" in tables:
        answers[questions.SELECTION] = selection(tables["kin"])
    return answers


def chaotic(tests: pd.DataFrame) -> list[str]:
    cells = of_cells(tests)
    found, top = cells[cells["above"]], _clearest(cells, "above")
    answer = verdict(
        f"it is shown in {len(found)} of {len(cells)} cells, from gain {found['gain'].min():g}",
        f"the exponent is below {_EXPONENT} in every cell",
        Finding(not found.empty, f"The mean exponent is {estimate(top)} at {cell_name(top)}"),
        _control(tests, _STABLE, "above", "mean exponent"),
        _control(tests, _DEAF, "above", "mean exponent"),
        _seeds(cells),
        ruled_out=cells["calm"].all(),
    )
    if found.empty and not cells["calm"].all():
        answer.append(
            f"Over so short a span the exponent may be too low by {top['shortfall']:.2g};"
            " a longer chaos_time lessens that"
        )
    return answer


def flips(results: xr.Dataset, tables: Tables, tests: pd.DataFrame) -> list[str]:
    """In trials whose evidence ties. Flips after a long silence say little of those."""
    cells = of_cells(tests)
    found, top = cells[cells["in_chaos"]], _clearest(cells, "in_chaos")
    shortest = rows(cells, duration=cells["duration"].min())
    brief = shortest.loc[shortest["estimate"].idxmax()]
    silent = row(tables["cells"], quantity="flip_probability", gain=top["gain"], noise=top["noise"])

    def flipped(each: pd.Series) -> str:
        time = in_time(results, each["duration"])
        return f"After {time}: a mean of {_share(each)} at {cell_name(each)}"

    first = in_time(results, found["duration"].min())
    answer = verdict(
        f"a nudge flips over {FEW_FLIPS:.0%} of tied choices in a trial of {first}"
        + (", but that is not shown of shorter ones" if not shortest["in_chaos"].any() else ""),
        f"no cell is both chaotic and has {_FLIPS:.0%} of its tied choices flipped by a nudge",
        Finding(not found.empty, flipped(top)),
        _control(tests, _STABLE, "in_chaos", "share flipped"),
        _control(tests, _DEAF, "in_chaos", "share flipped"),
        _seeds(cells),
        ruled_out=(cells["calm"] | _at_most(cells, _FLIPS)).all(),
    )
    return [
        *answer,
        f"The most in the shortest trials. {flipped(brief)}",
        f"After {in_time(results, results['flip_time'].max().item())} of silence: a median of"
        f" {estimate(silent, percent=True)} at {cell_name(top)}",
    ]


def informed(results: xr.Dataset, tables: Tables) -> list[str]:
    tests, by = tables["information"], readout_name(results)
    cells = of_cells(tests)
    top = _clearest(cells, "above")
    # The test sums over seeds, so a few of them can pass it.
    who = "they" if top["low"] > 0 else "those of some seeds"
    answer = verdict(
        f"by {by}, {who} carry information in {cells['above'].sum()} of {len(cells)} cells",
        f"by {by}, the median seed's carry under {_BITS} bits in every cell",
        Finding(cells["above"].any(), f"In bits: {estimate(top)} at {cell_name(top)}"),
        _control(tests, _DEAF, "above", "information"),
        _control(tests, _STABLE, "above", "information"),
        _seeds(cells),
        ruled_out=_at_most(cells, _BITS).all(),
    )
    there = rows(tables["cells"], gain=top["gain"], noise=top["noise"]).set_index("quantity")
    right = f"There it is right on {estimate(there.loc['top_accuracy'], percent=True)} of trials"
    answer.append(f"{right} at the strongest coherence")
    if "decodable_accuracy" in there.index:
        decoded = estimate(there.loc["decodable_accuracy"], percent=True)
        answer[-1] += f". A fitted readout, which shows only what can be decoded, gets {decoded}"
    return answer


def responsive(tests: pd.DataFrame) -> list[str]:
    cells = of_cells(tests)
    found, top = cells[cells["in_chaos"]], _clearest(cells, "in_chaos")
    pulses = listing(f"{size:g}" for size in sorted(found["pulse"].unique()))
    null = max(
        (_control(tests, system, "in_chaos", "share responsive") for system in (_DEAF, _STABLE)),
        key=lambda each: each.found,
    )
    return verdict(
        f"to a pulse of {pulses}, which steers most seeds for as long as they take to decide",
        f"no chaotic cell is responsive in most seeds, to pulses of up to {cells['pulse'].max():g}",
        Finding(
            not found.empty,
            f"{top['estimate']:.0%} of seeds are responsive to a pulse of {top['pulse']:g} at"
            f" {cell_name(top)}, which is {'' if top['chaotic'] else 'not shown to be '}chaotic",
        ),
        null,
        _control(tests, _BOTH, "in_chaos", "share responsive"),
        _seeds(cells),
        ruled_out=(cells["calm"] | cells["below"]).all(),
    )


def selective(tables: Tables, tests: pd.DataFrame) -> list[str]:
    cells = of_cells(tests)
    top = _clearest(cells, "above")
    there = row(tables["cells"], quantity="selectivity", gain=top["gain"], noise=top["noise"])
    return verdict(
        f"the evidence sways it more than the distractor in {cells['above'].sum()} of"
        f" {len(cells)} cells",
        "the distractor sways it about as much as the evidence does, or more, in every cell",
        Finding(
            cells["above"].any(),
            f"The mean gap between the two slopes is {estimate(top)} at {cell_name(top)}, where the"
            f" median selectivity is {estimate(there)}",
        ),
        _control(tests, "integrator of both streams", "above", "mean gap"),
        _control(tests, _STABLE, "above", "mean gap"),
        _seeds(cells),
        ruled_out=_at_most(cells, _SLOPE).all(),
    )


def selection(tests: pd.DataFrame) -> list[str]:
    def finding(comparison: str) -> Finding:
        own = row(tests, comparison=comparison)
        words = f"{own['group'].capitalize()} less {own['less']}: a mean of {estimate(own)} a tick"
        return Finding(own["above"], words)

    answer = verdict(
        "descendants have a higher exponent than controllers that mutated as often, unselected",
        f"it adds less than {_RISE} a tick to what mutation alone gives",
        finding("effect"),
        finding("null"),
        finding("positive"),
        _seeds(tests),
        ruled_out=_at_most(rows(tests, comparison="effect"), _RISE).all(),
    )
    return [*answer, finding("since the founders").words, finding("by mutation alone").words]


def with_chaos(tests: pd.DataFrame) -> pd.DataFrame:
    """Adds whether each row's cell is shown to be `chaotic` or `calm`, and above its level too."""
    keys, exponents = ["gain", "noise", "system"], rows(tests, quantity="ftle")
    calm = _at_most(exponents, _EXPONENT - exponents["shortfall"])
    chaos = exponents[keys].assign(chaotic=exponents["above"], calm=calm)
    tests = tests.merge(chaos, on=keys)
    return tests.assign(in_chaos=tests["above"] & tests["chaotic"])


def _at_most(tests: pd.DataFrame, size: float | pd.Series) -> pd.Series:
    """Seeds that all agree give no interval, and then their test must have found them lower."""
    agreed = tests["high"].isna() & tests.get("below", False)
    return (tests["high"] < size) | (agreed & (tests["estimate"] < size))


def _clearest(tests: pd.DataFrame, found: str) -> pd.Series:
    return tests.sort_values([found, *tests.columns.intersection(["chaotic"]), "estimate"]).iloc[-1]


def _control(tests: pd.DataFrame, system: str, found: str, what: str) -> Finding:
    own = _clearest(rows(tests, system=system), found)
    value = _share(own) if what.startswith("share") else estimate(own)
    return Finding(own[found], f"The {system}, {what}: {value}")


def _share(test: pd.Series) -> str:
    return estimate(test[["estimate", "low", "high"]].astype(float).clip(0, 1), percent=True)


def _seeds(tests: pd.DataFrame) -> int:
    return int(tests["seeds"].max())
