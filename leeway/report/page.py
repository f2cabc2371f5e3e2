"""The report: one page that opens from disk."""

import base64
import html
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from leeway import __version__


@dataclass(frozen=True)
class Report:
    sections: list[dict[str, Any]]  # as `Section.write` describes them
    template: Path
    timings: list[list[str]]  # each job's experiment, stage and record of its time

    def as_html(self, results: Path) -> str:
        """The page, with the figures and timings that are in the folder `results`."""
        questions: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for number, section in enumerate(self.sections):
            section["anchor"] = f"section-{number}"
            for question, answer in section["answers"].items():
                lines = list(map(_with_intervals, answer))
                questions[section["experiment"]][question].append((section, lines))
            for figure in section["figures"]:
                figure["data"] = base64.b64encode((results / figure["path"]).read_bytes()).decode()
        return fill(
            self.template,
            sections=self.sections,
            questions=questions,
            compute=_compute_used(results, self.timings),
            version=__version__,
        )


def _with_intervals(line: str) -> Markup:
    return Markup(re.sub(r"\[.*?\]", r'<span class="interval">\g<0></span>', html.escape(line)))


def fill(template: Path, **values: Any) -> str:
    pages = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    return pages.from_string(template.read_text(encoding="utf-8")).render(values)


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
