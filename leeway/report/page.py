"""The report: one page that opens from disk, and is whole when it is sent alone."""

import base64
import html
import json
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from leeway import __version__
from leeway.report.prose import readable, rounded
from leeway.report.terms import terms_in

_ROWS_SHOWN = 16  # of each table
# It starts an answer, or its part for one dropout.
_VERDICT = re.compile(r"(?:^|(?<=\d: ))((Yes|No|Cannot)(?: tell)?): ")


@dataclass(frozen=True)
class Report:
    sections: list[dict[str, Any]]  # as `Section.write` describes them, the overall answer first
    template: Path
    parts: list[Path]  # that the template includes, so that they count in the digest
    timings: list[list[str]]  # each job's experiment, stage and record of its time

    def as_html(self, results: Path) -> str:
        """The page, with the figures, tables and timings that are in the folder `results`."""
        figure_numbers, table_numbers = count(1), count(1)
        for number, section in enumerate(self.sections):
            section["anchor"] = f"section-{number}"
            section["settings"] = _settings(section["origin"])
            for figure in section["figures"]:
                data = base64.b64encode((results / figure["paths"][0]).read_bytes()).decode()
                figure.update(number=next(figure_numbers), data=data)
            for table in section["tables"].values():
                table.update(_first_rows(results / table["path"]), number=next(table_numbers))
        return fill(
            self.template,
            sections=self.sections,
            questions=_by_question(self.sections),
            compute=_compute_used(results, self.timings),
            version=__version__,
        )


def fill(template: Path, **values: Any) -> str:
    pages = Environment(
        loader=FileSystemLoader(template.parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(
        with_intervals=_with_intervals, with_verdicts=_with_verdicts, terms=terms_in
    )
    return pages.get_template(template.name).render(values)


def _by_question(sections: list[dict[str, Any]]) -> dict[str, dict[str, list[Any]]]:
    """For each experiment and question, every section's answer."""
    questions: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for section in sections:
        for question, lines in section["answers"].items():
            figures = [each for each in section["figures"] if question in each["about"]]
            own_table = section["table_behind"].get(question)
            names = dict.fromkeys([own_table, *(each["table"] for each in figures)])
            answer = {
                "section": section,
                "is_verdict": bool(_VERDICT.search(lines[0])),
                "lines": lines,
                "figures": figures,
                "tables": [section["tables"][name] for name in names if name in section["tables"]],
            }
            questions[section["experiment"]][question].append(answer)
    return questions


def _with_intervals(line: str) -> Markup:
    return Markup(re.sub(r"\[.*?\]", r'<span class="interval">\g<0></span>', html.escape(line)))


def _with_verdicts(line: str) -> Markup:
    return Markup(_VERDICT.sub(r'<span class="verdict \2">\1</span>: ', str(_with_intervals(line))))


def _first_rows(path: Path) -> dict[str, Any]:
    table = pd.read_csv(path)
    shown = rounded(table.head(_ROWS_SHOWN))
    return {"columns": list(shown.columns), "rows": shown.to_numpy().tolist(), "count": len(table)}


def _settings(origin: dict[str, str]) -> dict[str, str]:
    """The entry's settings, and then where it was computed."""
    own = json.loads(origin.get("settings", "{}"))
    rest = {key: text for key, text in origin.items() if key not in ("settings", "origins")}
    return {key: readable(value) for key, value in own.items()} | rest


def _compute_used(results: Path, timings: list[list[str]]) -> list[dict[str, Any]]:
    """By experiment and stage, from the jobs whose timings are still among the logs."""
    jobs = [
        pd.read_csv(results / path, sep="\t", na_values="-").assign(
            experiment=experiment, stage=stage
        )
        for experiment, stage, path in timings
        if (results / path).exists()
    ]
    if not jobs:
        return []
    stages = pd.concat(jobs).groupby(["experiment", "stage"], sort=False, as_index=False)
    return (
        stages.agg(jobs=("s", "size"), seconds=("s", "sum"), megabytes=("max_rss", "max"))
        .fillna(0)
        .to_dict("records")
    )
