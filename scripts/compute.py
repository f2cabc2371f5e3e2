from typing import Any

from leeway.results import write_dataset
from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    write_dataset(run.compute(*run.read_datasets()), run.results / run.job.path)
