from typing import Any

from leeway.store.files import write_text
from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    write_text(run.products[0], run.compute().as_html(run.results))
    run.stamp()
