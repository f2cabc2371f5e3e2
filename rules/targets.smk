rule training:
    input:
        PLAN.outputs(PLAN.experiment("training")),


rule decision:
    input:
        PLAN.outputs(PLAN.experiment("decision")),


rule figures:
    input:
        PLAN.outputs([*PLAN.datasets, *PLAN.drawings]),


rule report:
    input:
        PLAN.outputs([*PLAN.datasets, *PLAN.drawings, PLAN.report]),


localrules:
    training,
    decision,
    figures,
    report,
