rule training:
    input:
        outputs_of(PLAN.experiment("training")),


rule decision:
    input:
        outputs_of(PLAN.experiment("decision")),


rule evolution:
    input:
        outputs_of(PLAN.experiment("evolution")),


rule figures:
    input:
        outputs_of([*PLAN.datasets, *PLAN.drawings]),


rule report:
    input:
        outputs_of([*PLAN.datasets, *PLAN.drawings, PLAN.report]),


rule prune:
    input:
        outputs_of([]),
    log:
        RESULTS / "logs" / "prune.log",
    run:
        driver.prune(PLAN)


localrules:
    training,
    decision,
    evolution,
    figures,
    report,
    prune,
