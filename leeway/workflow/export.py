"""`leeway export`: what a paper and its reviewers need, in a folder of its own."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import yaml

from leeway import __version__
from leeway.errors import LeewayError
from leeway.methods import methods
from leeway.report.latex import as_latex
from leeway.settings import Study
from leeway.workflow.environment import WORKFLOW
from leeway.workflow.plan import Plan
from leeway.workflow.words import counted

_GUIDE = """\
# Exported from Leeway {version}

| Path | Holds |
|---|---|
| `report.html` | The questions, with their answers. |
| `figures/`, `captions.md` | The figures and their captions. |
| `tables/` | Every table as CSV, and rounded for LaTeX with `booktabs` and `longtable`. |
| `methods.md` | The methods, with the settings that were used. |
| `datasets/` | Every seed's results. `leeway.load` or `xarray.load_dataset` opens them. |
| `config.yaml`, `requirements.txt` | The settings, and the libraries that this version pins. |
| `versions.csv` | The devices and libraries on which each dataset was computed. |

To compute it again, install Leeway {version}, put any data and code that `config.yaml` names beside
it, and run `leeway` in this folder.
"""


def export(folder: Path, config: dict[str, Any], study: Study, plan: Plan) -> str:
    if pending := plan.pending():
        raise LeewayError(
            f"This config still has {counted(len(pending), 'job')} to run. Run the study first, or "
            "give export the same demo and --configfile as the study."
        )
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise LeewayError(f"{folder} already holds something. Name a new or empty folder.")
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as temporary:
        whole = Path(temporary, "export")
        _fill(whole, config, study, plan)
        whole.replace(folder)
    return f"Exported to {folder}. Its README.md says what is where."


def _fill(folder: Path, config: dict[str, Any], study: Study, plan: Plan) -> None:
    def copy(source: Path, name: str | Path) -> None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)

    def write(name: str | Path, text: str) -> None:
        (folder / name).write_text(text, encoding="utf-8")

    sections = [json.loads((plan.results / job.path).read_bytes()) for job in plan.drawings]
    figures = [figure for section in sections for figure in section["figures"]]
    tables = [table["path"] for section in sections for table in section["tables"].values()]
    pictures = [path for figure in figures for path in figure["paths"]]
    pages = [page for section in sections for page in section["pages"]]
    for name in "report.html", *pictures, *tables, *pages:
        copy(plan.results / name, name)
    for name in tables:
        write(Path(name).with_suffix(".tex"), as_latex(pd.read_csv(folder / name)))
    for job in plan.datasets:
        copy(plan.results / job.products[0], "datasets" / job.products[0])
    copy(WORKFLOW / "envs" / "requirements.txt", "requirements.txt")
    write("config.yaml", yaml.safe_dump(config | {"results": "results"}, sort_keys=False))
    write("versions.csv", _versions(sections).to_csv(index=False))
    write("captions.md", "\n".join(map(_captioned, figures)))
    write("methods.md", methods(study))
    write("README.md", _GUIDE.format(version=__version__))


def _captioned(figure: dict[str, Any]) -> str:
    return f"`{Path(figure['paths'][0]).stem}`: {figure['caption']}\n"


def _versions(sections: list[dict[str, Any]]) -> pd.DataFrame:
    rows = [
        {"experiment": each["experiment"], "entry": each["title"], **each["origin"]}
        for each in sections
        if each["origin"]
    ]
    recorded = ["leeway_version", "device", "engine", "libraries", "digest"]
    return pd.DataFrame(rows, columns=["experiment", "entry", *recorded])
