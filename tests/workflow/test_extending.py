"""The architecture page's four new files, added to a finished study's copy of the code."""

import re
from pathlib import Path

import numpy as np

from tests.workflow.studies import ROOT


def test_a_target_metric_network_and_figure_are_one_file_each(study):
    page = (ROOT / "docs" / "architecture.md").read_text()
    files = re.findall(r"```py\n# (\S+)\n(.*?)```", page, re.S)
    assert len(files) == 4
    for name, text in files:
        Path(study.environment["PYTHONPATH"], name).write_text(text)
    assert {name.split()[0] for name in study.would_run()} == {"draw", "report"}

    sine = {"name": "sine", "kind": "sine", "waves": 1, "metrics": ["largest"], "twins": []}
    study.config["training"]["targets"] = [sine | {"seeds": 2, "dropout": [0]}]
    study.config["decision"]["networks"] = [{"name": "even", "kind": "symmetric", "units": 8}]
    figure = "results/figures/training-sine-overfitting.png"
    study.run(figure, "results/decision/even.nc")

    runs = study.dataset("training/sine")
    np.testing.assert_allclose(runs["fit_target"][:, 0], np.sin(np.pi * runs["x"]), atol=1e-5)
    largest = abs(runs["weights"].diff("seed")).max("weight")
    np.testing.assert_allclose(runs["distance"].squeeze(), largest.squeeze())
    assert (study.dataset("decision/even")["ftle"] < 0.01).all()  # symmetry rules out chaos
    assert (study.folder / figure).stat().st_size > 10_000
