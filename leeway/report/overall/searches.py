"""The search of one experiment's cells for leeway, with its controls."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import pandas as pd

from leeway.report.prose import counted, estimate, listing, number, row, rows
from leeway.report.verdict import Finding, verdict
from leeway.stats.leeway_bounds import (
    LEAST_LEEWAY,
    pooled_passes,
    shows_leeway,
    testable,
    with_bounds,
)
from leeway.stats.reference_systems import HAS_LEEWAY, reference_passes

_MOST_PAIRS = 100_000  # that a control is given, in all its seeds


@dataclass(frozen=True)
class Search:
    """Over all of an experiment's entries and cells, for one `difference` between the copies."""

    cells: pd.DataFrame
    controls: pd.DataFrame  # with the seeds, pairs and correction of a typical cell
    searched: int

    @classmethod
    def of(cls, pooled: pd.DataFrame) -> Self:
        searched = max(1, int(testable(pooled).sum()))
        seeds = int(pooled["seeds"].median())
        pairs = min(pooled["pairs"].median(), _MOST_PAIRS)
        passes = reference_passes(seeds, max(1, round(pairs / seeds)))
        controls = rows(pooled_passes(passes), difference=pooled["difference"].iloc[0])
        return cls(with_bounds(pooled, searched), with_bounds(controls, searched), searched)

    @property
    def difference(self) -> str:
        return self.cells["difference"].iloc[0]

    @property
    def best(self) -> pd.DataFrame:
        """Each entry's cell with the highest lower bound, in the entries' order."""
        ranked = self.cells.assign(tested=testable(self.cells)).sort_values(
            ["tested", "low", "estimate"], ascending=False, kind="stable"
        )
        best = ranked.drop_duplicates("entry").sort_index()
        return best.assign(found=shows_leeway(best))

    def answer(self) -> list[str]:
        best = self.best
        found = best[best["found"]]
        top = best.sort_values(["tested", "low", "estimate"]).iloc[-1]
        positive = row(self.controls, system=HAS_LEEWAY[self.difference])
        nulls = self.controls[self.controls["system"] != positive["system"]]
        null = nulls.sort_values(["low", "estimate"]).iloc[-1]
        lines = verdict(
            f"{listing(found['entry'])} {'has' if len(found) == 1 else 'have'} leeway, shown in"
            f" {self._shown_for(found['entry'])}",
            f"leeway is below {number(LEAST_LEEWAY)} in every cell",
            Finding(
                not found.empty,
                f"The clearest of {counted(len(self.cells), 'cell')}: {_in_words(top)}",
            ),
            Finding(
                null["low"] > LEAST_LEEWAY,
                f"The highest of {len(nulls)} systems that have none: {estimate(null)}",
            ),
            Finding(
                positive["low"] > LEAST_LEEWAY, f"The {positive['system']}: {estimate(positive)}"
            ),
            int(self.cells["seeds"].max()),
            ruled_out=bool((self.cells["high"] < LEAST_LEEWAY).all()),
        )
        return lines + [
            f"{_in_words(own)}. Leeway is shown in {self._shown_for([own['entry']])}"
            for _, own in best.iterrows()
            if len(best) > 1
        ]

    def _shown_for(self, entries: Iterable[str]) -> str:
        """In how many of their cells, since one dropout or gain says nothing of another."""
        own = self.cells[self.cells["entry"].isin(entries)]
        return f"{shows_leeway(own).sum():,} of {counted(len(own), 'cell')}"


def _in_words(cell: pd.Series) -> str:
    return f"{estimate(cell)} for {cell['entry']}" + (
        f", at {cell['cell']}" if cell["cell"] else ""
    )
