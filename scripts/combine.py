from typing import Any

from leeway.store.datasets import write_dataset
from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    write_dataset(run.compute(), run.products[0])
    run.stamp()
