from snakemake.utils import min_version

from leeway.workflow.config_files import usual_config_files
from leeway.workflow.launch import Launch

min_version("9.27")

# A cluster job is given the whole config as it was at launch.
for path in usual_config_files() if workflow.is_main_process else []:

    configfile: path


LAUNCH = Launch(workflow, config)
PLAN, RESULTS = LAUNCH.plan, LAUNCH.plan.results


include: "rules/targets.smk"
include: "rules/shards.smk"
include: "rules/products.smk"


rule all:
    default_target: True
    input:
        LAUNCH.outputs_of(PLAN.goals),
    localrule: True
