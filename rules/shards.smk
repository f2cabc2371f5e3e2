# A shard is named by a digest of its seeds, settings, data and code. It exists or it is made.

from leeway.jobs.job import SHARD_STAGES
from leeway.workflow.memory import megabytes

for stage in SHARD_STAGES:
    stem = f"{{experiment}}/{{name}}/{stage}-{{digest}}"

    rule:
        name:
            stage
        input:
            lambda wildcards: LAUNCH.inputs_of(LAUNCH.job(wildcards), ancient),
        output:
            RESULTS / "shards" / f"{stem}.nc",
        log:
            RESULTS / "logs" / f"{stem}.log",
        benchmark:
            RESULTS / "logs" / f"{stem}.tsv"
        wildcard_constraints:
            experiment="[a-z]+",
            name="[^/]+",
            digest="[0-9a-f]{16}",
        localrule: stage == "prepare"
        conda:
            LAUNCH.conda_environment
        resources:
            gpu_share=lambda wildcards: int(LAUNCH.job(wildcards).may_use_gpu),
            memory_share=lambda wildcards: megabytes(LAUNCH.job(wildcards)),
        params:
            job=lambda wildcards: LAUNCH.job(wildcards),
            results=lambda wildcards: RESULTS,
            save_seconds=PLAN.save_seconds,
        script:
            "../scripts/compute.py"
