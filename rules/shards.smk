# A shard is named by a digest of its seeds, settings, data and code. It exists or it is made.


wildcard_constraints:
    experiment="[a-z]+",
    name="[^/]+",
    digest="[0-9a-f]{16}",


for stage in SHARD_STAGES:

    rule:
        name:
            stage
        input:
            lambda wildcards: needs(planned(wildcards)),
        output:
            shard_file("shards", stage, "nc"),
        log:
            shard_file("logs", stage, "log"),
        benchmark:
            shard_file("logs", stage, "tsv")
        conda:
            ENVIRONMENT
        resources:
            gpu_share=lambda wildcards: int(planned(wildcards).may_use_gpu),
        params:
            job=planned,
            results=lambda wildcards: RESULTS,
            save_seconds=PLAN.save_seconds,
        script:
            "../scripts/compute.py"


localrules:
    prepare,
