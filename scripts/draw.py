from typing import Any

from leeway.report.settings import Figures
from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    section, look = run.compute(), Figures.model_validate(run.job.settings)
    run.stamp(**section.write(run.results, run.job.subject, look))
