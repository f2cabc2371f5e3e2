from typing import Any

from leeway.workflow.execute import running

snakemake: Any  # Snakemake defines it before the script runs

with running(snakemake) as run:
    run.write_shard(snakemake.params.save_seconds)
