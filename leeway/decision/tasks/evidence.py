"""One stream of evidence, whose true side is to be reported."""

from leeway.decision.settings import Procedure
from leeway.decision.tasks.task import Task


def make(procedure: Procedure) -> Task:
    return Task(lambda stimulus: stimulus.evidence[..., None], channels=1)
