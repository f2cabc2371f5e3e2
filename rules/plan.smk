import json
import os
import sys

from leeway.errors import LeewayError
from leeway.validation import read_study
from leeway.workflow.jobs import SHARD_STAGES
from leeway.workflow.plan import Plan

# Cluster jobs parse this workflow again. They get the config as it was at launch.
if workflow.is_main_process:
    os.environ.update(LEEWAY_CONFIG=json.dumps(config, default=str))
try:
    PLAN = Plan.of(read_study(json.loads(os.getenv("LEEWAY_CONFIG"))))
    if workflow.is_main_process:
        PLAN.check_inputs()
except LeewayError as error:
    sys.exit(str(error))

RESULTS = PLAN.results
ENVIRONMENT = "../envs/conda.yaml"

# A file asked for by name is up to date only if its stamp exists too.
for job in PLAN.jobs:
    if workflow.dag_settings and job.products:
        asked = {os.path.abspath(target) for target in workflow.dag_settings.targets}
        if asked.intersection(map(os.path.abspath, PLAN.outputs([job]))):
            workflow.dag_settings.targets = {*workflow.dag_settings.targets, str(RESULTS / job.path)}


def planned(wildcards):
    return PLAN.find(f"{wildcards.experiment}/{wildcards.name}", wildcards.digest)


def needs_of(job):
    # Names carry digests, so a file's age says nothing.
    return [ancient(path) for path in PLAN.outputs(job.needs)]


def needs(wildcards):
    return needs_of(planned(wildcards))


def shard_file(folder, stage, suffix):
    return RESULTS / folder / "{experiment}" / "{name}" / f"{stage}-{{digest}}.{suffix}"
