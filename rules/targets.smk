TARGETS = {
    "training": PLAN.experiment("training"),
    "decision": PLAN.experiment("decision"),
    "evolution": PLAN.experiment("evolution"),
    "figures": [*PLAN.datasets, *PLAN.drawings],
    "report": PLAN.goals,
}

for target, jobs in TARGETS.items():

    rule:
        name:
            target
        input:
            LAUNCH.outputs_of(jobs),
        localrule: True


# Lets a table, figure or page be asked for by name. The job behind its stamp writes it.
rule drawn:
    input:
        LAUNCH.drawings_behind,
    output:
        update(RESULTS / "{folder,tables|figures|watch}" / "{file,[^/]+}"),
    log:
        RESULTS / "logs" / "drawn" / "{folder}-{file}.log",
    localrule: True
    conda:
        LAUNCH.conda_environment
    shell:
        "test -e {output:q}"
