"""The report's answers on evolution, each a verdict and then the numbers behind it."""

import pandas as pd

from leeway.evolution.report import questions
from leeway.evolution.report.questions import GROUPS, NULL, Question, in_words
from leeway.report.prose import Answers, Tables, estimate, number, row, rows
from leeway.report.verdict import Finding, verdict
from leeway.stats.leeway_bounds import LEAST_LEEWAY

_EVEN = 0.5
_CLEAR_WIN = 2 / 3  # twice as many as the rivals


def about_a_world(tables: Tables, learns: bool) -> Answers:
    if not tables["contests"]["seeds"].any():
        return {questions.ADAPTATION.text: ["Cannot tell: no descendants lived to be tested."]}
    asked = questions.ADAPTATION, questions.SIGHT, questions.MEMORY, questions.LEARNING
    answers = {question.text: by_contest(question, tables) for question in asked}
    if not learns:
        answers[questions.LEARNING.text] = ["Not run: `plasticity` is off in this world."]
    answers[questions.INHERITANCE] = inheritance(tables)
    answers[questions.REPLAY] = replay(tables)
    if "fork" in tables:
        answers[questions.FORK] = _fork(tables)
    return answers


def by_contest(question: Question, tables: Tables) -> list[str]:
    """Every one of the question's contests must be won, so none needs a correction."""
    contests, controls = tables["contests"], tables["controls"]
    contests = contests.set_axis([f"against {GROUPS[each]}" for each in contests["group"]])
    controls = controls.set_axis([f"of the {in_words(each)}" for each in controls["control"]])

    def finding(table: pd.DataFrame, lead: str) -> Finding:
        shares = [f"{name}, {estimate(own, percent=True)}" for name, own in table.iterrows()]
        return Finding(bool((table["low"] > _EVEN).all()), f"{lead} {'; '.join(shares)}")

    def against(groups: list[str]) -> pd.DataFrame:
        return contests[contests["group"].isin(groups)]

    lead, deciding = "Descendants' median share of the world", against(question.groups)
    lines = verdict(
        question.yes,
        question.no,
        finding(deciding, lead),
        finding(against([NULL]), lead),
        finding(controls[controls["control"].isin(question.controls)], "The share"),
        int(deciding["seeds"].min()),
        ruled_out=bool((deciding["high"] < _CLEAR_WIN).any()),
    )
    if question.also:
        lines.append(finding(against(question.also), "Not part of the verdict: their share").words)
    return lines


def inheritance(tables: Tables) -> list[str]:
    """A child's weights follow exactly from its mother's genome, so any change is an effect."""
    table = tables["inheritance"].dropna()
    most = table.max()

    def finding(name: str, words: str) -> Finding:
        return Finding(bool(most[name] > 0), f"{words} by up to {number(most[name])}")

    learned = f"Parents' weights changed by up to {number(most['parent_learning'])}"
    return verdict(
        "what parents learn changes their children's weights",
        "children are born the same whether or not their parents learned",
        finding("inherited_learning", f"{learned}, and their children's"),
        finding("inherited_null", "When parents learn nothing, children's weights change"),
        finding("inherited_positive", "When learning is written into the genome, they change"),
        len(table),
    )


def replay(tables: Tables) -> list[str]:
    ticks = tables["replay"]["replay_tick"].max()
    final = rows(tables["replay"], replay_tick=ticks).set_index("quantity")

    def finding(name: str, words: str) -> Finding:
        own = final.loc[name]
        return Finding(bool(own["low"] > 0), f"{words}: {estimate(own, percent=True)}")

    def gap(organisms: str) -> str:
        return estimate(row(tables["lineages"], stock="descendants", organisms=organisms))

    return [
        *verdict(
            f"most worlds differ from a twin with nudged weights after {ticks:,} ticks",
            f"most worlds are the same as a twin with nudged weights after {ticks:,} ticks",
            finding("parted", "The median share of squares that differ"),
            finding("parted_null", "With an untouched twin"),
            finding("parted_positive", "With a twin that has other random events"),
            int(final.loc["parted", "seeds"]),
            ruled_out=bool(final.loc["parted", "high"] == 0),
        ),
        f"On the same senses, descendants' outputs differ by {gap('of one world')} within a world,"
        f" and by {gap('of two worlds')} across worlds",
    ]


def _fork(tables: Tables) -> list[str]:
    """It describes. The verdict on leeway is the study's, which allows for every world."""
    passes = tables["leeway"].set_index("difference")
    if not passes["seeds"].all():
        return ["Too many of the copies died out to say."]
    follows = (1 + passes.loc["noise", "reason_response"]) / 2
    nudged, redrawn = passes.loc[["nudge", "noise"], "open_at_tie"] / 2

    def strength(reason: int) -> str:
        return estimate(row(tables["fork"], quantity="strength", reason=reason))

    return [
        f"The colour that is worth more, in {follows:.0%} of forks, where chance would give half.",
        f"When both are worth the same, {nudged:.0%} of nudged pairs end up clearly preferring"
        f" unlike colours, and {redrawn:.0%} of pairs with other random events",
        f"The preference's mean strength, from 0 to 1, is then {strength(0)}; when green is worth"
        f" more, it is {strength(1)}",
        f"Leeway, of which {number(LEAST_LEEWAY)} counts: {estimate(passes.loc['nudge'])} from a"
        f" nudge, and {estimate(passes.loc['noise'])} from noise",
    ]
