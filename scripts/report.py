from typing import Any

from leeway.files import write_text
from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    sections = [run.results / need.path for need in run.job.needs]
    write_text(run.products[0], run.compute(run.results, *sections))
    run.stamp()
