from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")


# The defaults, then the working folder's own config. Overlays come last.
configfile: Path(workflow.basedir, "config.yaml")


if Path("config.yaml").exists():

    configfile: "config.yaml"


include: "rules/plan.smk"
include: "rules/targets.smk"
include: "rules/shards.smk"
include: "rules/products.smk"


rule all:
    default_target: True
    input:
        rules.report.input,
    localrule: True
