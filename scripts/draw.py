from typing import Any

from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    section = run.compute()
    run.stamp(**section.write(run.results, run.job.subject))
