# Datasets, tables, figures and the report keep their names. Each job also writes a stamp, named by
# its digest, and every target asks for that: a change anywhere upstream leaves it missing.

for job in PLAN.jobs:
    if job.is_stamped:

        rule:
            name:
                job.name
            input:
                lambda wildcards, job=job: LAUNCH.inputs_of(job, ancient),
            output:
                [report(path) if path.endswith(".html") else path for path in PLAN.outputs(job)],
            log:
                RESULTS / job.log,
            benchmark:
                RESULTS / job.timing
            localrule: True
            conda:
                LAUNCH.conda_environment
            params:
                job=lambda wildcards, job=job: job,
                results=lambda wildcards: RESULTS,
            script:
                "../scripts/{params.job.stage}.py"
