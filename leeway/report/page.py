"""The report: one page that opens from disk."""

import base64
import html
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from leeway import __version__


def render(
    sections: list[dict[str, Any]], template: Path, timings: list[list[str]]
) -> Callable[[Path], str]:
    return partial(_page, sections, template, timings)


def _page(
    sections: list[dict[str, Any]], template: Path, timings: list[list[str]], results: Path
) -> str:
    questions: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for number, section in enumerate(sections):
        section["anchor"] = f"section-{number}"
        for question, answer in section["answers"].items():
            questions[section["experiment"]][question].append(
                (section, list(map(_with_intervals, answer)))
            )
        for figure in section["figures"]:
            figure["data"] = base64.b64encode((results / figure["path"]).read_bytes()).decode()
    compute = _compute_used(results, timings)
    return fill(
        template, sections=sections, questions=questions, compute=compute, version=__version__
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
