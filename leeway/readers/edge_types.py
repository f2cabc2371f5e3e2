"""What an edge list's other columns say of an edge: its type, its sign and its direction."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from leeway.config.formats import GraphFormat
from leeway.readers.fields import is_word, label, words
from leeway.readers.sheets import Sheet

_NEGATIVE = r"inh|inhib\w*|ips[pc]|neg|negative|repress(ion|or|es)"
_POSITIVE = r"\+|\+?1|e|exc?|excit\w*|eps[pc]|pos|positive|(activ|stimul)at\w*"
_SIGN_TITLE = r"(\w+ )?(sign|sgn|polarity)|inhibitory|e[ /]?i"
_TWO_WAY = r"electric.*|elec|gap.?j.*|gap|[eg]j|undirected|mutual|bidirectional|symmetric|<->"
# A column of yes and no under one of these titles stands for two types.
_OPPOSITES = {"inhibitory": "excitatory", "directed": "undirected", "electrical": "chemical"}
_OPPOSITES |= {no: yes for yes, no in _OPPOSITES.items()}
_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


class Types(NamedTuple):
    column: int
    title: str
    names: list[str]  # none, for a column of many values
    of_edge: np.ndarray  # indices among the names

    @classmethod
    def read(cls, body: Sheet, column: int) -> "Types":
        title = " ".join(words(body.titles[column])).removeprefix("is ")
        index, distinct = pd.factorize(body.fields[:, column])
        names = list(map(label, distinct)) if len(distinct) <= 100 else []
        if title in _OPPOSITES and set(names) <= set(_ANSWERS):
            names = [title if _ANSWERS[name] else _OPPOSITES[title] for name in names]
        return cls(column, title, names, index)

    def match(self, pattern: str) -> np.ndarray:
        fitting = [at for at, name in enumerate(self.names) if re.fullmatch(pattern, name)]
        return np.isin(self.of_edge, fitting)

    def are_signs(self) -> bool:
        """A lone - or i could be anything, so it counts beside a + or an e, or under no title."""
        names = set(self.names)
        return (
            any(pair <= names for pair in ({"+", "-"}, {"ex", "in"}))
            or ({"e", "i"} <= names and len(names) <= 4)
            or names == {"+"}
            or (names, self.title) in [({"-"}, ""), ({"1", "-1"}, "type")]
            or bool(re.fullmatch(_SIGN_TITLE, self.title))
            or any(re.fullmatch(_NEGATIVE, name) for name in names)
        )


def of_types(body: Sheet, columns: list[Types], wanted: list[str]) -> np.ndarray:
    """Which edges are of these types, in the column that has them all."""
    for types in columns:
        if set(map(label, wanted)) <= set(types.names):
            return types.match("|".join(re.escape(label(name)) for name in wanted))
    seen = ", ".join([name for types in columns for name in types.names if is_word(name)][:12])
    raise body.error(f"no column has the types {', '.join(wanted)}; there are {seen or 'none'}")


def signed(body: Sheet, signs: Types, weights: np.ndarray) -> np.ndarray:
    negative = signs.match(rf"-|-1(\.0+)?|in?|{_NEGATIVE}")
    positive = signs.match(f"{_POSITIVE}|{_TWO_WAY}")
    problem = "{} is no sign; write + or -, or list the values to keep in `types`"
    body.refuse(~(negative | positive), signs.column, problem)
    body.refuse(positive & (weights < 0), signs.column, "{} has a negative weight; correct one")
    return np.where(negative, -abs(weights), weights)


def to_reverse(
    body: Sheet, columns: list[Types], ends: np.ndarray, file: GraphFormat
) -> np.ndarray:
    """Which edges run both ways but are listed one way."""
    forth, back = (a * (ends.max() + 1) + b for a, b in (ends, ends[::-1]))
    reverse = np.zeros(len(forth), bool)
    for own in (of_types(body, columns, [name]) for name in file.both_ways or []):
        reverse[own] = ~np.isin(back[own], forth[own])
    for types in columns if file.both_ways is None and not file.undirected else []:
        own = types.match(_TWO_WAY)
        # Published lists that give both ways lack a few of the reverse edges.
        if (lone := own & ~np.isin(back, forth[own])).sum() > own.sum() / 10:
            names = ", ".join(sorted({types.names[at] for at in np.unique(types.of_edge[lone])}))
            problem = f"edges must be directed, but those of type {names} are listed one way"
            advice = f"set `both_ways: [{names}]`, or `both_ways: []` if they run one way"
            body.refuse(lone, types.column, f"{problem}; {advice}")
    return reverse


def refuse_echoes(body: Sheet, types: Types, ends: np.ndarray, weights: np.ndarray) -> None:
    """Some lists give each edge twice: once as sent, and once as received."""
    if 2 <= len(types.names) <= 12 and any(map(is_word, types.names)):
        forth, back = (pd.MultiIndex.from_arrays([*pair, weights]) for pair in (ends, ends[::-1]))
        for own in (types.match(re.escape(name)) for name in types.names):
            is_echo = back[own].isin(forth[~own]) & ~back[own].isin(forth[own])
            if own.sum() > 1 and is_echo.mean() > 0.9:
                problem = "edges of type {} come again reversed, under another type"
                advice = f"set `types` to those to keep, among {', '.join(types.names)}"
                body.refuse(own, types.column, f"{problem}; {advice}")
